package engine_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func TestJoinToATableThatTheQueryItselfFeeds(t *testing.T) {
	c := newKafkaCase(t, 2)
	c.run(`CREATE TABLE seen (k VARCHAR PRIMARY KEY, n INT) WITH (KAFKA_TOPIC='seen', VALUE_FORMAT='JSON', PARTITIONS=1)`)
	c.run(`CREATE STREAM firsts WITH (CONNECTOR='native') AS
		SELECT e.k AS k, 1 AS n FROM events e LEFT JOIN seen s ON e.k = s.k WHERE s.n IS NULL`)
	c.run(`CREATE STREAM marks WITH (KAFKA_TOPIC='seen', KEY_FORMAT='KAFKA', VALUE_FORMAT='JSON') AS SELECT k, n FROM firsts PARTITION BY k`)
	c.produce(0, "a@1")
	// A loop has no first query, so it takes a second FLUSH to be sure that the row has gone round.
	c.run("FLUSH")
	c.run("FLUSH")
	c.produce(0, "a@2", "b@3")
	c.run("FLUSH")
	c.expect("SELECT k FROM firsts", "a", "b")
}

func TestFlushOfALongChainOfJoins(t *testing.T) {
	c := newKafkaCase(t, 1)
	c.run(`CREATE STREAM s (k INT)`)
	c.run(`CREATE TABLE t0 AS SELECT k, count(*) AS n FROM s GROUP BY k`)
	const links = 30
	for i := range links {
		c.run(fmt.Sprintf(`CREATE TABLE t%d AS SELECT s.k AS k, max(t.n) + 1 AS n FROM s JOIN t%d t ON s.k = t.k GROUP BY s.k`, i+1, i))
	}
	c.run(`INSERT INTO s VALUES (7)`)
	c.run("FLUSH")
	c.expect(fmt.Sprintf("SELECT k, n FROM t%d", links), fmt.Sprintf("7|%d", links+1))
}

func TestFailedQueryStaysFailedUntilResumed(t *testing.T) {
	c := newKafkaCase(t, 1)
	c.run(`CREATE STREAM s (k INT) WITH (ON_ERROR='fail')`)
	c.run(`CREATE TABLE t AS SELECT k, sum(1 / k) AS n FROM s GROUP BY k`)
	c.run(`INSERT INTO s VALUES (0)`)
	const state = "SELECT state FROM chronos.queries WHERE name = 't'"
	c.await(state, "failed")

	c.run(`CREATE TABLE follower AS SELECT n, count(*) AS keys FROM t GROUP BY n`)
	c.expect(state, "failed")
	c.run(`DROP TABLE follower`)
	c.expect(state, "failed")
	if _, err := execute(c.ctx, c.session, `ALTER QUERY t RESET TO OFFSET 99`); err == nil {
		t.Fatal("an offset past the end was accepted")
	}
	c.expect(state, "failed")
}

func TestResetToLatestKeepsTheStateOfAQueryThatIsReading(t *testing.T) {
	c := newKafkaCase(t, 2)
	c.run(`CREATE STREAM s (k INT)`)
	c.run(`CREATE TABLE total AS SELECT k, count(*) AS n FROM s GROUP BY k`)
	c.run(`INSERT INTO s VALUES (1)`)
	c.run("FLUSH")
	ctx, stop := context.WithCancel(c.ctx)
	var inserting sync.WaitGroup
	inserting.Go(func() {
		other := c.engine.NewSession(engine.SessionOptions{})
		defer other.Close()
		for err := error(nil); err == nil; {
			_, err = execute(ctx, other, `INSERT INTO s VALUES (2)`)
		}
	})
	for range 100 {
		c.run("FLUSH")
		c.run(`ALTER QUERY total RESET TO LATEST`)
	}
	stop()
	inserting.Wait()
	c.run(`INSERT INTO s VALUES (1)`)
	c.run("FLUSH")
	c.expect("SELECT n FROM total WHERE k = 1", "2")
}

func TestWaitBehindAStatementThatWaitsForKafkaCanBeCancelled(t *testing.T) {
	c := newKafkaCase(t, 1)
	asked, released := make(chan struct{}), make(chan struct{})
	c.fake.ControlKey(int16(kmsg.CreateTopics), func(kmsg.Request) (kmsg.Response, error, bool) {
		c.fake.DropControl()
		close(asked)
		c.fake.SleepControl(func() { <-released })
		return nil, nil, false
	})
	created := make(chan error)
	go func() {
		other := c.engine.NewSession(engine.SessionOptions{})
		defer other.Close()
		_, err := execute(c.ctx, other, `CREATE STREAM slow (k INT) WITH (KAFKA_TOPIC='slow', VALUE_FORMAT='JSON', PARTITIONS=1)`)
		created <- err
	}()
	<-asked
	cancelled, cancel := context.WithCancel(c.ctx)
	cancel()
	_, err := execute(cancelled, c.session, `CREATE STREAM s (k INT)`)
	close(released)
	if c.must(<-created); !errors.Is(err, context.Canceled) {
		t.Fatalf("the cancelled statement gave %v", err)
	}
}

func TestDropEndsAQueryThatWasStarting(t *testing.T) {
	c := newKafkaCase(t, 1)
	other := c.engine.NewSession(engine.SessionOptions{})
	defer other.Close()
	for range 200 {
		c.run(`CREATE STREAM s (k INT)`)
		ended := make(chan error)
		go func() {
			result, err := execute(c.ctx, other, `SELECT * FROM s EMIT CHANGES`)
			if err == nil {
				_, err = result.Next(c.ctx)
				result.Close()
			}
			ended <- err
		}()
		c.run(`DROP STREAM s`)
		if err := <-ended; sqlerr.From(err).Code != sqlerr.UndefinedTable {
			t.Fatalf("the query ended with %v", err)
		}
	}
}

func TestRejectsThatFlowBackToARunningQueryDoNotLoop(t *testing.T) {
	c := newKafkaCase(t, 1)
	c.run(`CREATE STREAM s (k INT)`)
	c.run(`CREATE STREAM inverse AS SELECT 1 / k AS n FROM s`)
	c.run(`INSERT INTO s VALUES (0)`)
	c.run("FLUSH")
	c.run(`INSERT INTO s SELECT 0 FROM chronos.rejects`)
	for range 3 {
		c.run("FLUSH")
	}
	c.expect("SELECT count(*) FROM s", "2")
	c.expect("SELECT rows_rejected FROM chronos.queries WHERE name = 'inverse'", "2")
}
