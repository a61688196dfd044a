package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/sql"
)

// TestMirrorShowsWholeTransactions reads a table while transactions that take several fetches and commits rewrite all of it.
func TestMirrorShowsWholeTransactions(t *testing.T) {
	s := newSite(t)
	writer, reader := s.join(), s.join()
	var rows []string
	for id := range 3000 {
		rows = append(rows, fmt.Sprintf("(%d, 0, repeat('x', 4000))", id))
	}
	writer.run("CREATE TABLE wide (id INT PRIMARY KEY, version INT, padding VARCHAR)", "INSERT INTO wide VALUES "+strings.Join(rows, ", "))
	written := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 3 && err == nil; i++ {
			_, err = try(s.ctx, writer.session, "UPDATE wide SET version = version + 1")
		}
		written <- err
	}()
	for len(written) == 0 && !t.Failed() {
		reader.expect("SELECT count(DISTINCT version), count(*) FROM wide WHERE id IN (0, 2999)", "1|2")
	}
	s.must(<-written)
	reader.expect("SELECT min(version), max(version), count(*) FROM wide", "3|3|3000")
}

func TestRedeclaringKeepsRows(t *testing.T) {
	s := newSite(t)
	a, b := s.join(), s.join()
	a.run("CREATE STREAM events (k INT)", "CREATE TABLE names (k INT PRIMARY KEY)", "CREATE STREAM copies AS SELECT k, 1 / k AS inverse FROM events",
		"INSERT INTO events VALUES (0), (1)", "INSERT INTO names VALUES (1)", "FLUSH")
	b.run("CREATE OR REPLACE STREAM events (k INT, v INT)", "CREATE OR REPLACE TABLE names (k INT PRIMARY KEY, v INT)",
		"CREATE OR REPLACE STREAM copies AS SELECT k, 1 / k AS inverse FROM events WHERE k < 9", "INSERT INTO events VALUES (2, 2)", "FLUSH")
	a.expect("SELECT * FROM events", "0|NULL", "1|NULL", "2|2")
	a.expect("SELECT * FROM names", "1|NULL")
	a.expect("SELECT k FROM copies", "1", "2")
	a.expect("SELECT query FROM chronos.rejects", "copies")
}

func TestDeclaredTableKeepsItsHistory(t *testing.T) {
	s := newSite(t)
	n := s.join()
	expect := func(want ...string) {
		t.Helper()
		topics := s.ownTopics()
		topic := topics[slices.IndexFunc(topics, func(name string) bool { return strings.HasPrefix(name, "rows-") })]
		described, err := s.kafka.Admin.DescribeTopicConfigs(s.ctx, "_chronos."+clusterName+"."+topic)
		s.must(err)
		var got []string
		for _, c := range described[0].Configs {
			got = append(got, c.Key+"="+c.MaybeValue())
		}
		for _, setting := range want {
			if !slices.Contains(got, setting) {
				t.Errorf("the topic has %q, and not %s", got, setting)
			}
		}
	}
	n.run("CREATE TABLE prices (item VARCHAR PRIMARY KEY, price INT)")
	expect("cleanup.policy=delete", "retention.ms=-1")
	n.run("CREATE OR REPLACE TABLE prices (item VARCHAR PRIMARY KEY, price INT) WITH (RETENTION='1 day')")
	expect("cleanup.policy=compact,delete", "min.compaction.lag.ms=86400000")
}

func TestNewMirrorHasNoExpiredWindows(t *testing.T) {
	s := newSite(t)
	n := s.join()
	n.run("CREATE STREAM events (ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND)",
		"CREATE TABLE counts AS SELECT count(*) AS n FROM events WINDOW TUMBLING (SIZE 1 MINUTE, RETENTION 1 HOUR)",
		"INSERT INTO events VALUES ('2024-01-01 00:00')", "FLUSH", "INSERT INTO events VALUES ('2024-01-01 00:01')", "FLUSH",
		"INSERT INTO events VALUES ('2024-01-02 00:00')", "FLUSH")
	n.expect("SELECT count(*) FROM counts", "1")
}

// TestCancelledWriteTellsTheTruth cancels an INSERT just as its commit reaches the broker.
func TestCancelledWriteTellsTheTruth(t *testing.T) {
	s := newSite(t)
	n := s.join()
	n.run("CREATE STREAM events (a INT)")
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	s.fake.ControlKey(int16(kmsg.EndTxn), func(kmsg.Request) (kmsg.Response, error, bool) {
		cancel()
		return nil, errors.New("the connection is cut"), true
	})
	source, _, err := sql.Next("INSERT INTO events VALUES (1)", 0)
	s.must(err)
	statement, err := n.session.Parse(source)
	s.must(err)
	result, err := n.session.Execute(ctx, statement, nil)
	s.must(err)
	result.Close()
	n.expect("SELECT a FROM events", "1")
}
