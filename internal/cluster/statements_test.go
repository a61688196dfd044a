package cluster_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/internal/cluster"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/script"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// together has every node do something at once, and returns how each fared.
func together(nodes []*node, do func(*node) error) []error {
	errs := make([]error, len(nodes))
	var all sync.WaitGroup
	for i, n := range nodes {
		all.Go(func() { errs[i] = do(n) })
	}
	all.Wait()
	return errs
}

func TestNodesChangeOneCatalog(t *testing.T) {
	s := newSite(t)
	nodes := []*node{s.join(), s.join(), s.join()}
	errs := together(nodes, func(n *node) error {
		for i := range 3 {
			if _, err := try(s.ctx, n.session, fmt.Sprintf("CREATE STREAM own_%d_%d (a INT)", slices.Index(nodes, n), i)); err != nil {
				return err
			}
		}
		_, err := try(s.ctx, n.session, "CREATE STREAM contested (a INT)")
		return err
	})
	if errs = slices.DeleteFunc(errs, func(err error) bool { return err != nil && strings.Contains(err.Error(), "already exists") }); len(errs) != 1 || errs[0] != nil {
		t.Fatalf("want one node to create the stream, and got %v", errs)
	}
	for _, n := range nodes {
		if streams := n.run("SHOW STREAMS"); len(streams) != 10 {
			t.Errorf("a node has the streams %q", streams)
		}
	}
	nodes[0].run("CREATE TABLE counted AS SELECT a, count(*) AS n FROM contested GROUP BY a", "DROP TABLE counted", "DROP STREAM contested")
	// The losers' topics are gone too.
	if topics := s.ownTopics(); len(topics) != 3+9 {
		t.Errorf("the cluster has the topics %q", topics)
	}
}

func TestStartUpScriptRunsOnce(t *testing.T) {
	s := newSite(t)
	nodes := []*node{s.join(), s.join(), s.join()}
	for _, err := range together(nodes, func(n *node) error {
		source, err := script.Read("init.sql", strings.NewReader(`
			CREATE STREAM plain (a INT);
			CREATE STREAM topical (a INT) WITH (KAFKA_TOPIC='topical', VALUE_FORMAT='JSON', PARTITIONS=2);
			CREATE TABLE counter (id INT PRIMARY KEY, n INT);
			INSERT INTO plain VALUES (1); INSERT INTO plain VALUES (1); INSERT INTO topical VALUES (2);
			INSERT INTO counter VALUES (1, 0); UPDATE counter SET n = n + 1;
			INSERT INTO plain SELECT a FROM topical;`))
		if err != nil {
			return err
		}
		return script.Init(s.ctx, n.engine, []*script.Source{source}, func(string, *sqlerr.Error) {})
	}) {
		s.must(err)
	}
	nodes[0].run("FLUSH")
	nodes[1].expect("SELECT a FROM plain", "1", "1", "2")
	nodes[2].expect("SELECT n FROM counter", "1")
}

func TestUpdatesAreSerializable(t *testing.T) {
	s := newSite(t)
	nodes := []*node{s.join(), s.join()}
	nodes[0].run("CREATE TABLE counter (id INT PRIMARY KEY, n INT)", "INSERT INTO counter VALUES (1, 0), (2, 0)")
	for _, err := range together(nodes, func(n *node) (err error) {
		for i := 0; i < 10 && err == nil; i++ {
			_, err = try(s.ctx, n.session, "UPDATE counter SET n = n + 1")
		}
		return err
	}) {
		s.must(err)
	}
	nodes[1].run("DELETE FROM counter WHERE id = 2")
	nodes[0].expect("SELECT * FROM counter", "1|20")

	nodes[0].run("BEGIN", "UPDATE counter SET n = 0")
	nodes[1].run("INSERT INTO counter VALUES (1, 7)")
	nodes[0].refuses("COMMIT", "has changed since")
	nodes[0].expect("SELECT * FROM counter", "1|7")
}

func TestFlushCoversOtherNodesCursors(t *testing.T) {
	s := newSite(t)
	a, b := s.join(), s.join()
	a.run("CREATE STREAM events (k INT)", "CREATE TABLE counts AS SELECT k, count(*) AS n FROM events GROUP BY k", "INSERT INTO events VALUES (1), (1)")
	a.eventually("SELECT count(*) FROM chronos.nodes", "2")
	a.run("FLUSH")
	b.run("DECLARE changes CURSOR FOR SELECT * FROM counts EMIT CHANGES", "DECLARE inverse CURSOR FOR SELECT 2 / (k - 2) FROM events EMIT CHANGES")
	a.run("INSERT INTO events VALUES (1), (2)", "FLUSH")
	b.expect("FETCH ALL FROM changes", "1|2", "1|3", "2|1")
	a.expect("SELECT query, record FROM chronos.rejects", `inverse|{"k":2}`)
	a.eventually("SELECT count(*) FROM chronos.watermarks WHERE query LIKE 'inverse@%'", "1")

	a.run("DROP TABLE counts")
	b.run("SHOW TABLES")
	b.refuses("FETCH ALL FROM changes", "was dropped")
}

func TestQueriesAreControlledFromAnyNode(t *testing.T) {
	s := newSite(t)
	a, b := s.join(), s.join()
	a.run("CREATE STREAM events (k INT) WITH (KAFKA_TOPIC='events', VALUE_FORMAT='JSON', PARTITIONS=2, ON_ERROR='fail')",
		"CREATE TABLE counts AS SELECT k, count(*) AS n FROM events GROUP BY k")
	s.produce(jsonRecord("events", 0, `{"k":1}`), jsonRecord("events", 1, `{"k":1}`))
	b.run("FLUSH", "PAUSE counts")
	s.produce(jsonRecord("events", 1, `{"k":1}`))
	a.run("FLUSH")
	a.expect("SELECT * FROM counts", "1|2")
	a.expect("SELECT state FROM chronos.queries", "paused")
	a.run("RESUME counts", "FLUSH")
	b.expect("SELECT * FROM counts", "1|3")

	s.produce(jsonRecord("events", 1, "not JSON"), jsonRecord("events", 1, `{"k":1}`))
	a.refuses("FLUSH", "offset 2 in partition 1 of events")
	b.expect("SELECT state FROM chronos.queries", "failed")
	b.run("ALTER QUERY counts RESET TO OFFSET 3 PARTITION 1", "FLUSH")
	a.expect("SELECT * FROM counts", "1|4")

	s.must(s.kafka.ProduceSync(s.ctx, jsonRecord("events", 0, `{"k":2}`)).FirstErr())
	a.run("FLUSH", "ALTER QUERY counts RESET TO OFFSET 1")
	a.refuses("FLUSH", "offset 2 in partition 1 of events")
	a.run("TERMINATE counts", "FLUSH")
	b.expect("SELECT count(*) FROM chronos.shards", "0")
}

func TestStrangersAreKeptOut(t *testing.T) {
	s := newSite(t)
	n, single := s.join(), s.alone()
	single.run("CREATE STREAM mine (a INT)")
	single.stop()
	n.run("CREATE USER alice PASSWORD 'open sesame'", "CREATE STREAM notes (note VARCHAR)", "CREATE TABLE words AS SELECT note, count(*) FROM notes GROUP BY note",
		"INSERT INTO notes VALUES ('confidential')", "FLUSH")
	if other := s.join(); other.engine.Verifier("alice") == "" {
		t.Error("a new node does not know the user")
	}
	n.refuses("CREATE STREAM local (a INT) WITH (CONNECTOR='file', PATH='a.csv', FORMAT='CSV')", "a file is on one machine")
	n.refuses("BACKUP TO 'file:///backups'", "only a cache")
	for _, topic := range s.ownTopics() {
		s.must(s.kafka.EachCommitted(s.ctx, "_chronos."+clusterName+"."+topic, func(r *kgo.Record) error {
			for _, text := range []string{"alice", "SCRAM", "confidential", "notes", secret} {
				if bytes.Contains(slices.Concat(r.Key, r.Value), []byte(text)) {
					return fmt.Errorf("topic %s shows %q", topic, text)
				}
			}
			return nil
		}))
	}
	n.stop()

	for because, change := range map[string]func(*engine.Config){
		"without its secret":        func(c *engine.Config) { c.Cluster.Secret = "" },
		"secret is not that of":     func(c *engine.Config) { c.Cluster.Secret = "a guess" },
		"cannot name a cluster":     func(c *engine.Config) { c.Cluster.Name = "a.b" },
		"none is configured":        func(c *engine.Config) { c.Kafka = nil },
		"of a single server":        func(c *engine.Config) { c.FS = single.config.FS },
		`node of cluster "test"`:    func(c *engine.Config) { c.FS, c.Cluster = n.config.FS, cluster.Options{} },
		"belongs to a node of clus": func(c *engine.Config) { c.FS, c.Cluster.Name = n.config.FS, "other" },
	} {
		config := s.config()
		change(&config)
		if e, err := engine.Open(config); err == nil {
			t.Errorf("a node started, and should not have (%s): %v", because, e.Close())
		} else if !strings.Contains(err.Error(), because) {
			t.Errorf("got %v, want an error with %q", err, because)
		}
	}
}

func TestQueriesAreReplacedInPlace(t *testing.T) {
	s := newSite(t)
	a, b := s.join(), s.join()
	a.run("CREATE STREAM events (k INT, v INT) WITH (KAFKA_TOPIC='events', VALUE_FORMAT='JSON', PARTITIONS=2)",
		"CREATE STREAM copies WITH (CONNECTOR='native') AS SELECT k FROM events",
		"CREATE TABLE counts WITH (CONNECTOR='native') AS SELECT k, count(*) AS n FROM events GROUP BY k",
		"CREATE TABLE names (id INT PRIMARY KEY)", "INSERT INTO names VALUES (1)")
	s.produce(jsonRecord("events", 0, `{"k":1,"w":5}`), jsonRecord("events", 1, `{"k":1,"w":5}`))
	b.run("FLUSH", "SELECT * FROM names", "ALTER STREAM events ADD COLUMN w INT",
		"CREATE OR REPLACE STREAM copies WITH (CONNECTOR='native') AS SELECT k, w FROM events")
	a.run("ALTER TABLE names ADD COLUMN name VARCHAR", "INSERT INTO names VALUES (2, 'two')",
		"CREATE OR REPLACE TABLE counts WITH (CONNECTOR='native') AS SELECT k, count(*) AS n FROM events GROUP BY k")
	a.refuses("CREATE OR REPLACE TABLE counts WITH (CONNECTOR='native') AS SELECT k, count(*) AS n, sum(v) AS total FROM events GROUP BY k", "would have to be rebuilt")
	s.produce(jsonRecord("events", 0, `{"k":1,"w":6}`))
	a.run("FLUSH")
	b.expect("SELECT * FROM copies", "1|NULL", "1|NULL", "1|6")
	b.expect("SELECT * FROM counts", "1|3")
	b.expect("SELECT * FROM names", "1|NULL", "2|two")
}
