//go:build linux

package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// BenchmarkClients times rows going in and out through the Postgres protocol, on one connection.
func BenchmarkClients(b *testing.B) {
	const rows = 2_000_000
	ctx := context.Background()
	s := serve(b, must(os.MkdirTemp(scratch, "data")))
	s.do(`CREATE STREAM s (k BIGINT, name VARCHAR, v DOUBLE)`)
	rate := func(name string, count int, work func()) {
		b.Run(name, func(b *testing.B) {
			start := time.Now()
			work()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(count)/time.Since(start).Seconds(), "rows/s")
		})
	}
	var lines []byte
	var values []string
	for i := range rows {
		lines = fmt.Appendf(lines, "%d,name-%d,%d.25\n", i, i%1000, i%977)
		if i < 1000 {
			values = append(values, fmt.Sprintf("(%d, 'name-%d', %d.25)", i, i, i%977))
		}
	}
	rate("copy_in", rows, func() { must(s.PgConn().CopyFrom(ctx, bytes.NewReader(lines), "COPY s FROM STDIN (FORMAT csv)")) })
	rate("select", rows, func() {
		result, count := must(s.Query(ctx, "SELECT * FROM s")), 0
		for result.Next() {
			count++
		}
		if count != rows {
			b.Fatalf("read %d rows: %v", count, result.Err())
		}
	})
	rate("insert_1000_at_once", 200*len(values), func() {
		for range 200 {
			s.do("INSERT INTO s VALUES " + strings.Join(values, ","))
		}
	})
	rate("insert_one", 2000, func() {
		for i := range 2000 {
			must(s.Exec(ctx, "INSERT INTO s VALUES ($1, $2, $3)", i, "one", 1.5))
		}
	})
	s.do("CREATE TABLE t AS SELECT name, count(*) AS n FROM s GROUP BY name; FLUSH")
	rate("key_lookup", 20000, func() {
		for i := range 20000 {
			var n int64
			must(0, s.QueryRow(ctx, "SELECT n FROM t WHERE name = $1", fmt.Sprint("name-", i%1000)).Scan(&n))
		}
	})
}

// BenchmarkKafka reads a backlog from the broker at $CHRONOS_TEST_KAFKA, which tools/kafka starts, and writes back exactly once.
func BenchmarkKafka(b *testing.B) {
	broker := os.Getenv("CHRONOS_TEST_KAFKA")
	if broker == "" {
		b.Fatal("set CHRONOS_TEST_KAFKA to a broker's address")
	}
	ctx, topic := context.Background(), "bench-"+rand.Text()
	client := must(kgo.NewClient(kgo.SeedBrokers(broker), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.Lz4Compression())))
	defer client.Close()
	admin := kadm.NewClient(client)
	must(admin.CreateTopic(ctx, partitions, 1, nil, topic))
	defer func() { must(admin.DeleteTopics(ctx, topic, topic+"-final", topic+"-changes", topic+"-copy")) }()
	r := mathrand.New(mathrand.NewPCG(1, 1))
	for i := range events {
		client.Produce(ctx, &kgo.Record{Topic: topic, Partition: int32(i % partitions), Value: appendCall(nil, i, r)}, func(_ *kgo.Record, err error) { must(0, err) })
	}
	must(0, client.Flush(ctx))

	for _, c := range []struct{ name, kind, query string }{
		{"final", "TABLE", windowed("customer", "TUMBLING (SIZE 1 MINUTE)", "FINAL")},
		{"changes", "TABLE", windowed("customer", "TUMBLING (SIZE 1 MINUTE)", "CHANGES")},
		{"copy", "STREAM", "SELECT ts, customer, account, millis FROM calls"},
	} {
		b.Run(c.name, func(b *testing.B) {
			script := fmt.Sprintf(`CREATE STREAM calls (%s) WITH (KAFKA_TOPIC='%s', VALUE_FORMAT='JSON');
				CREATE %s result WITH (KAFKA_TOPIC='%[2]s-%[4]s') AS %[5]s; FLUSH; SELECT rows_in FROM chronos.queries;`, callColumns, topic, c.kind, c.name, c.query)
			run(b, script, "--kafka", broker).expect(b, fmt.Sprint(events)).report(b, events)
		})
	}
}
