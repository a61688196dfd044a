//go:build linux

package bench

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"
)

var spillRows = flag.Int("spill-rows", 1_000_000, "how many rows each query of BenchmarkStateTenTimesTheMemory reads")

const (
	// leastMemory keeps a small trial from measuring only what the server needs for itself.
	leastMemory = 64 << 20
	// width is how many values a row has. Wide rows make a gigabyte of state quickly.
	width = 64
)

// eachValue returns a list with an item for each value of a row. The format is given the value's number.
func eachValue(format string) string {
	items := make([]string, width)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

// scattered declares a stream whose keys come in no order, so that no cache can guess the next, and whose values hardly compress.
func scattered(name string, seed, rows, keys int) string {
	return fmt.Sprintf(`CREATE STREAM %s (k BIGINT, %s, ts TIMESTAMP, WATERMARK FOR ts AS ts)
		WITH (CONNECTOR='datagen', SEED=%d, ROWS=%d, RATE=100000, 'fields.k'='1..%d', %s);`,
		name, eachValue("v%d BIGINT"), seed, rows, keys, eachValue("'fields.v%d'='1..1000000000000000000'"))
}

// BenchmarkStateTenTimesTheMemory runs each query with room, and then with a --memory-limit of a tenth of the most state that it had.
func BenchmarkStateTenTimesTheMemory(b *testing.B) {
	rows := *spillRows
	for _, c := range []struct{ name, script string }{
		{"tumbling", scattered("s", 1, rows, 2*rows) + intoNothing +
			" AS SELECT k, count(*) AS n, " + eachValue("max(v%d) AS v%[1]d") + " FROM s WINDOW TUMBLING (SIZE 1 DAY) GROUP BY k EMIT FINAL;"},
		{"join", scattered("l", 1, rows/2, rows/2) + scattered("r", 2, rows-rows/2, rows/2) +
			"CREATE STREAM result WITH (CONNECTOR='blackhole') AS SELECT * FROM l JOIN r ON l.k = r.k;"},
		{"ranking", scattered("s", 1, rows, rows/2) + intoNothing +
			" AS SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY v0 DESC) AS place FROM s) WHERE place <= 3;"},
	} {
		b.Run(c.name, func(b *testing.B) {
			state := mostState(b, c.script)
			limit := max(state/10, leastMemory)
			script := c.script + "FLUSH; SELECT rows_in, rows_out FROM chronos.queries;"
			roomy := run(b, script)
			tight := run(b, script, "--memory-limit", fmt.Sprint(limit>>20, "MiB"))
			if tight.Stdout != roomy.Stdout || !strings.Contains(tight.Stdout, fmt.Sprint("\n", rows, ",")) {
				b.Fatalf("of %d rows, the query counted %q with room and %q without", rows, roomy.Stdout, tight.Stdout)
			}
			tight.report(b, rows)
			b.ReportMetric(roomy.Wall.Seconds()/tight.Wall.Seconds(), "x-with-room")
			b.ReportMetric(roomy.PeakMiB, "peak-MiB-with-room")
			b.ReportMetric(float64(limit>>20), "limit-MiB")
			b.ReportMetric(float64(state)/float64(limit), "state/limit")
		})
	}
}

// mostState watches a script's query in a run of its own, since a finished query has no state to measure.
func mostState(b *testing.B, script string) (most int64) {
	s := serve(b, b.TempDir())
	defer s.Kill()
	for s.do(script); s.number("SELECT count(*) FROM chronos.queries WHERE state = 'running'") > 0; time.Sleep(20 * time.Millisecond) {
		most = max(most, s.stateBytes())
	}
	return most
}
