//go:build linux

package bench

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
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
