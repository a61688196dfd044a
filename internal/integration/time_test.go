//go:build integration

package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

var countWindows = `CREATE TABLE counts WITH (CONNECTOR='native') AS SELECT k, ` + windowSecond + ` AS start, count(*) AS n
	FROM events WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL`

const (
	windowCounts    = "SELECT k, start, n FROM counts"
	rejectedRecords = "SELECT query, partition, position, reason FROM chronos.rejects"
	idlePartitions  = "SELECT partition FROM chronos.watermarks WHERE idle"
)

func TestEmptyPartitionBlocksUntilItIsIdle(t *testing.T) {
	s := newScene(t)
	s.declareEvents(2, "5 seconds")
	s.produce(0, "a@1", "a@25")
	began := time.Now()
	s.run(countWindows)
	s.await("SELECT partition FROM chronos.watermarks WHERE blocking", "1")
	s.await(windowCounts, "a|0|1")
	if waited := time.Since(began); waited < 5*time.Second {
		t.Fatalf("the window closed after %s, before the partition could be idle", waited)
	}
}

func TestUnreadRecordCountsAfterAPauseLongerThanTheIdleTimeout(t *testing.T) {
	s := newScene(t)
	s.declareEvents(2, "500 milliseconds")
	s.run(countWindows + "; FLUSH; PAUSE counts")
	s.produce(1, "a@2")
	s.produce(0, "a@100")
	// A second query shows when the timeout has passed.
	s.run(keepIDs)
	s.await(idlePartitions+" AND query = 'kept'", "0", "1")
	s.run("RESUME counts")
	s.await(windowCounts, "a|0|1")
	s.expect(rejectedRecords)
}

func TestPartitionFarAheadMakesNoRowLate(t *testing.T) {
	s := newScene(t)
	s.declareEvents(2, neverIdle)
	s.produce(0, "a@1", "a@1000")
	s.run(countWindows + "; FLUSH")
	s.produce(1, "a@2", "a@10")
	s.run("FLUSH")
	s.expect(windowCounts, "a|0|2")
	s.expect(rejectedRecords)
}

func TestHistoryAfterALongSilenceIsNotLate(t *testing.T) {
	s := newScene(t)
	s.declareEvents(2, "5 seconds")
	s.run(countWindows)
	s.await(idlePartitions, "0", "1")
	var hour []string
	for second := 1; second <= 3600; second++ {
		hour = append(hour, fmt.Sprint("a@", second))
	}
	s.produce(0, hour...)
	s.run("FLUSH")
	time.Sleep(50 * time.Millisecond)
	s.produce(1, hour...)
	s.run("FLUSH")
	s.expect(rejectedRecords)
	s.expect("SELECT count(*), sum(n) FROM counts", "360|7198")
}

func TestOpenTransactionIsNotIdleness(t *testing.T) {
	s := newScene(t)
	s.declareEvents(2, "300 milliseconds")
	writer := s.newKafka(kgo.TransactionalID(s.unique), kgo.TransactionTimeout(5*time.Minute))
	s.must(writer.BeginTransaction())
	s.must(writer.ProduceSync(s.ctx, s.timed(1, "a@2")...).FirstErr())
	s.produce(0, "a@1", "a@100")
	s.run(countWindows)
	s.await(idlePartitions, "0")
	s.run("FLUSH")
	s.expect(idlePartitions, "0")
	s.expect(windowCounts)

	s.must(writer.EndTransaction(s.ctx, kgo.TryCommit))
	s.await(windowCounts, "a|0|2")
}

// The first query interleaves its partitions' rows, so by their own times many would be late for the second.
func TestChainedBackfillThroughATopicMakesNoRowLate(t *testing.T) {
	const partitions, seconds = 3, 20_000
	s := newScene(t, "--parallelism", "3")
	s.declareEvents(partitions, neverIdle)
	for partition := range int32(partitions) {
		var records []*kgo.Record
		for second := range seconds + 1 {
			records = append(records, s.record(partition, fmt.Sprint("k", second%11), second, second, ""))
		}
		s.send(records...)
	}
	chain := func(name string) {
		s.run("CREATE TABLE " + name + ` WITH (CONNECTOR='native') AS
			SELECT count(*) AS n FROM #_copy WINDOW TUMBLING (SIZE 10 SECONDS) EMIT FINAL`)
	}
	s.run("CREATE STREAM #_copy WITH (PARTITIONS=4) AS SELECT k, id FROM events")
	chain("alongside")
	s.killAndRestart()
	s.run("FLUSH")
	chain("afterwards")
	s.run("FLUSH")
	s.expect(rejectedRecords)
	for _, table := range []string{"alongside", "afterwards"} {
		s.expect("SELECT count(*), min(n), max(n) FROM "+table, fmt.Sprintf("%d|%d|%[2]d", seconds/10, 10*partitions))
	}
}

func TestDeadLetterTopicHasEachRejectOnceAcrossKills(t *testing.T) {
	const rounds, perRound = 4, 500
	s := newScene(t)
	s.declareEvents(1, neverIdle)
	s.run(countWindows)
	s.run(`CREATE STREAM dead WITH (KAFKA_TOPIC='#_dead', VALUE_FORMAT='JSON') AS
		SELECT position, reason, record FROM chronos.rejects WHERE query = 'counts'`)
	s.produce(0, "a@100")
	for round := range rounds {
		var records []*kgo.Record
		for range perRound / 2 {
			records = append(records, s.record(0, "late", 0, 1, ""), &kgo.Record{Topic: s.unique, Value: []byte("garbage")})
		}
		s.send(records...)
		// The kills fall in turn once the rejects are counted, and once they are passed on.
		s.await([]string{
			"SELECT rows_rejected FROM chronos.queries WHERE name = 'counts'",
			"SELECT rows_in FROM chronos.queries WHERE name = 'dead'",
		}[round%2], fmt.Sprint((round+1)*perRound))
		s.killAndRestart()
	}
	s.run("FLUSH")
	s.same("the positions in the dead-letter topic", s.committedField("#_dead", "position"), numbers(1, 1+rounds*perRound)...)
	s.expect("SELECT reason, count(*) FROM dead GROUP BY reason", "late|1000", "decode|1000")
	s.expect("SELECT record FROM dead WHERE reason = 'decode' GROUP BY record", "garbage")
}
