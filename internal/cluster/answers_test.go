package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

var shopSources = []string{
	`CREATE STREAM orders (id BIGINT, who INT, amount DECIMAL(10,2), ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '2' SECOND)
		WITH (KAFKA_TOPIC='orders', VALUE_FORMAT='JSON', PARTITIONS=4, IDLE_TIMEOUT='1 day')`,
	`CREATE STREAM payments (id BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '2' SECOND)
		WITH (KAFKA_TOPIC='payments', VALUE_FORMAT='JSON', PARTITIONS=2, IDLE_TIMEOUT='1 day')`,
	`CREATE TABLE people (who INT PRIMARY KEY, region INT) WITH (KAFKA_TOPIC='people', VALUE_FORMAT='JSON', PARTITIONS=3)`,
}

// shopQueries has a query for each way that rows cross an exchange.
var shopQueries = []struct{ kind, name, sql string }{
	// It leaves out the late orders. Whether they are late for its readers depends on when it commits.
	{"STREAM", "large", "SELECT id, who, amount, ts FROM orders WHERE amount > 3 AND id % 211 <> 210"},
	{"TABLE", "totals", "SELECT who, sum(amount) AS total, count(DISTINCT id) AS n FROM orders GROUP BY who"},
	{"TABLE", "everything", "SELECT count(*) AS n, max(amount) AS most FROM orders"},
	{"TABLE", "hops", "SELECT who, window_end, sum(amount) AS total FROM orders WINDOW HOPPING (SIZE 30 SECONDS, ADVANCE BY 20 SECONDS) GROUP BY who EMIT FINAL"},
	{"TABLE", "visits", "SELECT who, count(*) AS n FROM orders WINDOW SESSION (2 SECONDS) GROUP BY who EMIT FINAL"},
	{"TABLE", "open_visits", "SELECT who, count(*) AS n FROM orders WINDOW SESSION (2 SECONDS) GROUP BY who EMIT CHANGES"},
	{"TABLE", "chained", "SELECT who, count(*) AS n FROM large WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY who EMIT FINAL"},
	{"TABLE", "histogram", "SELECT n, count(*) AS people FROM totals GROUP BY n"},
	{"STREAM", "paid", "SELECT o.id, o.who, p.ts AS paid_at FROM orders o LEFT JOIN payments p WITHIN 3 SECONDS ON o.id = p.id"},
	{"STREAM", "placed", "SELECT o.id, p.region FROM orders o JOIN people p ON o.who = p.who"},
	{"TABLE", "regional", "SELECT p.region, sum(t.total) AS total FROM totals t JOIN people p ON t.who = p.who GROUP BY p.region"},
	{"STREAM", "both_kinds", "SELECT id FROM orders UNION ALL SELECT id FROM payments"},
	{"STREAM", "running", "SELECT id, count(*) OVER (PARTITION BY who ORDER BY ts RANGE BETWEEN INTERVAL '5' SECOND PRECEDING AND CURRENT ROW) AS n FROM orders"},
}

const (
	shopPeople = 20
	shopStart  = 1_700_000_000_000
)

// shopRecords returns some orders and payments, of which a few are late and a few cannot be read.
func shopRecords(random *rand.Rand, from, to int) (records []*kgo.Record) {
	for id := from; id < to; id++ {
		at := shopStart + id*100 - random.IntN(2000)
		if id%211 == 210 {
			at -= 60_000
		}
		records = append(records, jsonRecord("orders", random.IntN(4), `{"id":%d,"who":%d,"amount":%d.25,"ts":%d}`, id, random.IntN(shopPeople), random.IntN(10), at))
		if id%3 > 0 {
			records = append(records, jsonRecord("payments", random.IntN(2), `{"id":%d,"ts":%d}`, id, shopStart+id*100+random.IntN(2000)))
		}
		if id%499 == 0 {
			records = append(records, jsonRecord("orders", random.IntN(4), "not JSON"))
		}
	}
	return records
}

// TestSameAnswersAsOneNode runs the same queries alone and in a cluster whose nodes come and go.
func TestSameAnswersAsOneNode(t *testing.T) {
	s := newSite(t)
	single, first, second := s.alone(), s.join(), s.join()
	single.run(shopSources...)
	first.run(shopSources...)
	for who := range shopPeople - 2 {
		second.run(fmt.Sprintf("INSERT INTO people VALUES (%d, %d)", who, who%3))
	}
	for _, q := range shopQueries {
		statement := fmt.Sprintf("CREATE %s %s WITH (CONNECTOR='native') AS %s", q.kind, q.name, q.sql)
		single.run(statement)
		second.run(statement)
	}
	random := rand.New(rand.NewPCG(1, 2))
	s.produce(shopRecords(random, 0, 600)...)
	first.run("FLUSH")
	first.expect("SELECT count(DISTINCT node) FROM chronos.shards WHERE query = 'totals'", "2")

	s.produce(shopRecords(random, 600, 1200)...)
	second.stop()
	third := s.join()
	s.produce(shopRecords(random, 1200, 1800)...)
	third.run("FLUSH")
	// The second comes back with old state, and what only the first has must come from the changelog.
	first.stop()
	second = s.start(second.config)
	s.produce(shopRecords(random, 1800, 2400)...)

	for _, n := range []*node{single, third} {
		n.run("ALTER STREAM orders ADVANCE WATERMARK TO '2024-01-01'", "ALTER STREAM payments ADVANCE WATERMARK TO '2024-01-01'", "FLUSH")
	}
	for _, q := range shopQueries {
		want := single.run("SELECT * FROM " + q.name)
		if len(want) == 0 {
			t.Errorf("%s has no rows", q.name)
		}
		second.expect("SELECT * FROM "+q.name, want...)
	}
	for _, text := range []string{
		"SELECT * FROM totals WHERE who = 7",
		"SELECT query, source, partition, position, reason, record FROM chronos.rejects WHERE source = 'orders'",
		"SELECT name, state, rows_in, rows_rejected FROM chronos.queries WHERE source = 'orders'",
		"SELECT query, partition, watermark, lag, position FROM chronos.watermarks WHERE source = 'orders'",
	} {
		third.expect(text, single.run(text)...)
	}
	ends := third.run(fmt.Sprintf("SELECT window_end FROM hops EMIT CHANGES LIMIT %d", len(single.run("SELECT * FROM hops"))))
	if !slices.IsSorted(ends) {
		t.Errorf("windows are out of order: %s", strings.Join(ends, ", "))
	}
}

// TestTableComesFirst has each change of a table come just before the stream's row that needs it, by way of other shards.
func TestTableComesFirst(t *testing.T) {
	s := newSite(t)
	n, _ := s.join(), s.join()
	n.run(shopSources...)
	n.run("CREATE TABLE doubled WITH (CONNECTOR='native') AS SELECT who, region * 2 AS region FROM people",
		"CREATE STREAM placed WITH (CONNECTOR='native') AS SELECT o.id, p.region, d.region AS twice FROM orders o LEFT JOIN people p ON o.who = p.who LEFT JOIN doubled d ON o.who = d.who",
		"FLUSH")
	var want []string
	for id := range 30 {
		n.run(fmt.Sprintf("INSERT INTO people VALUES (%d, %d)", id, id+100))
		s.produce(jsonRecord("orders", id%4, `{"id":%d,"who":%d,"ts":%d}`, id, id, shopStart+id))
		want = append(want, fmt.Sprintf("%d|%d|%d", id, id+100, 2*(id+100)))
	}
	n.run("FLUSH")
	n.expect("SELECT * FROM placed", want...)
}

// TestIdlenessSpansShards has a silent partition follow one that another shard reads.
func TestIdlenessSpansShards(t *testing.T) {
	s := newSite(t)
	n := s.join()
	n.run(`CREATE STREAM events (ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND)
			WITH (KAFKA_TOPIC='events', VALUE_FORMAT='JSON', PARTITIONS=3, IDLE_TIMEOUT='400 milliseconds')`,
		"CREATE TABLE counts AS SELECT count(*) AS n FROM events WINDOW TUMBLING (SIZE 10 SECONDS) EMIT FINAL")
	s.produce(jsonRecord("events", 0, `{"ts":%d}`, shopStart), jsonRecord("events", 1, `{"ts":%d}`, shopStart+1), jsonRecord("events", 1, `{"ts":%d}`, shopStart+25_000))
	n.eventually("SELECT n FROM counts", "2")
	n.eventually("SELECT count(DISTINCT watermark), count(*) FROM chronos.watermarks WHERE idle", "1|3")
}
