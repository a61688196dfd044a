//go:build linux

package bench

import (
	"fmt"
	"testing"

	"github.com/chronos-sql/chronos/bench/internal/calls"
)

// timeQuery runs a persistent query over the calls twice, and returns the faster run.
func timeQuery(b *testing.B, create, query string) outcome {
	script := calls.InFiles(callFiles()) + create + " AS " + query + "; FLUSH; SELECT rows_in, rows_rejected FROM chronos.queries;"
	return faster(b, script).expect(b, fmt.Sprint(events, ",0"))
}

const intoNothing = "CREATE TABLE result WITH (CONNECTOR='blackhole')"

// BenchmarkWindows times the queries that the race leaves out.
func BenchmarkWindows(b *testing.B) {
	changes := calls.Windowed("customer", "TUMBLING (SIZE 1 MINUTE)", "CHANGES")
	for _, c := range []struct{ name, create, query string }{
		{"tumbling_stored", "CREATE TABLE result", calls.Tumbling},
		{"changes_stored", "CREATE TABLE result", changes},
		{"changes_having", intoNothing, "SELECT customer, " + calls.Totals + " FROM calls WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY customer HAVING count(*) > 100 EMIT CHANGES"},
		{"triggered", intoNothing, changes + " EVERY 1 SECOND OR ON WATERMARK"},
		{"sessions_changes", intoNothing, calls.Windowed("visit", "SESSION (5 SECONDS)", "CHANGES")},
		{"sessions_bounded", intoNothing, calls.Windowed("visit", "SESSION (5 SECONDS, MAX DURATION 30 SECONDS)", "FINAL")},
		{"percentiles", intoNothing, "SELECT route, approx_percentile(millis, 0.99) AS p99, percentile_cont(millis, 0.5) AS p50 FROM calls WINDOW TUMBLING (SIZE 5 MINUTES) GROUP BY route EMIT FINAL"},
		{"copy_stored", "CREATE STREAM result", "SELECT ts, customer, account, millis FROM calls"},
	} {
		b.Run(c.name, func(b *testing.B) { timeQuery(b, c.create, c.query).report(b, events) })
	}
}

// BenchmarkOverlap compares a FINAL hopping window of 600 overlaps with tumbling ones of its size and of its advance.
func BenchmarkOverlap(b *testing.B) {
	for _, c := range []struct {
		key     string
		advance int
	}{{"route", 1}, {"customer", 6}, {"customer", 1}} {
		b.Run(fmt.Sprintf("%s_every_%ds", c.key, c.advance), func(b *testing.B) {
			seconds := func(window string) float64 {
				return timeQuery(b, intoNothing, calls.Windowed(c.key, window, "FINAL")).Wall.Seconds()
			}
			hopping := seconds(fmt.Sprintf("HOPPING (SIZE %d SECONDS, ADVANCE BY %d SECONDS)", 600*c.advance, c.advance))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(events/1e6/hopping, "Mrows/s")
			b.ReportMetric(seconds(fmt.Sprintf("TUMBLING (SIZE %d SECONDS)", 600*c.advance))/hopping, "x-tumbling-of-size")
			b.ReportMetric(seconds(fmt.Sprintf("TUMBLING (SIZE %d SECONDS)", c.advance))/hopping, "x-tumbling-of-advance")
		})
	}
}

// BenchmarkTenRows is the cost of starting, creating a data directory, running a query and stopping.
func BenchmarkTenRows(b *testing.B) {
	const script = `CREATE STREAM g (k VARCHAR) WITH (CONNECTOR='datagen', ROWS=10);
		SELECT count(*) FROM g WINDOW TUMBLING (SIZE 1 MINUTE) EMIT FINAL;`
	binary()
	for b.Loop() {
		run(b, script).expect(b, "10")
	}
}
