//go:build linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

func sequence(name string, rows int) string {
	return fmt.Sprintf(`CREATE STREAM %s (k BIGINT, v BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts)
		WITH (CONNECTOR='datagen', ROWS=%d, RATE=100000, 'fields.k'='sequence');`, name, rows)
}

// BenchmarkTenMillionGroups keeps ten million groups open at once, in far less memory than they take.
func BenchmarkTenMillionGroups(b *testing.B) {
	for _, c := range []struct{ name, window, emit string }{
		{"final", "WINDOW TUMBLING (SIZE 1 DAY)", "FINAL"},
		{"changes", "", "CHANGES"},
		{"sessions", "WINDOW SESSION (1 DAY)", "FINAL"},
	} {
		b.Run(c.name, func(b *testing.B) {
			script := sequence("g", events) + fmt.Sprintf(`CREATE TABLE result AS SELECT k, count(*) AS n, sum(v) AS total FROM g %s GROUP BY k EMIT %s;
				FLUSH; SELECT count(*), sum(n) FROM result;`, c.window, c.emit)
			run(b, script, "--memory-limit", "256MiB").expect(b, fmt.Sprint(events, ",", events)).report(b, events)
		})
	}
}

// BenchmarkCheckpointCost keeps both cores busy for over a minute on 1.3 million groups, all of
// which keep changing. It compares a persistent query with the same push query, which takes no checkpoints.
func BenchmarkCheckpointCost(b *testing.B) {
	const copies = 60
	dir := must(os.MkdirTemp(scratch, "copies"))
	for i := range copies * partitions {
		must(0, os.Symlink(filepath.Join(callFiles(), fmt.Sprint(i%partitions, ".jsonl")), filepath.Join(dir, fmt.Sprint(i, ".jsonl"))))
	}
	const query = "SELECT account, " + totals + " FROM calls WINDOW TUMBLING (SIZE 1 DAY) GROUP BY account HAVING count(*) < 0 EMIT FINAL;"
	without := run(b, callsIn(dir)+query)
	with := run(b, callsIn(dir)+intoNothing+" AS "+query+"FLUSH; SELECT checkpoints FROM chronos.queries;")
	with.report(b, copies*events)
	b.ReportMetric(100*(1-without.wall.Seconds()/with.wall.Seconds()), "%-throughput-lost")
	b.ReportMetric(100*(with.cpu.Seconds()/without.cpu.Seconds()-1), "%-more-cpu")
	b.ReportMetric(must(strconv.ParseFloat(strings.Fields(with.stdout)[1], 64)), "checkpoints")
}

// BenchmarkGigabyteOfState kills a server just after a commit, and times how soon a new one
// has updated old groups. It then times a backup and a restore of that state.
func BenchmarkGigabyteOfState(b *testing.B) {
	const groups = 12_000_000
	dir := must(os.MkdirTemp(scratch, "state"))
	defer os.RemoveAll(dir)
	data := filepath.Join(dir, "data")
	s := serve(b, data)
	s.do(sequence("g", groups) + `CREATE STREAM s (k BIGINT, v BIGINT);
		CREATE TABLE result AS SELECT k, count(*) AS n, sum(v) AS total, avg(v) AS mean, max(v) AS most FROM s GROUP BY k HAVING count(*) > 1;
		INSERT INTO s SELECT k, v FROM g;
		FLUSH`)
	b.ReportMetric(float64(s.number("SELECT state_bytes FROM chronos.queries WHERE name = 'result'"))/1e9, "state-GB")
	s.kill()

	resume := func(data string) float64 {
		start := time.Now()
		s = serve(b, data)
		s.do(fmt.Sprintf("INSERT INTO s VALUES (0, 1), (%d, 1), (%d, 1); FLUSH", groups/2, groups-1))
		if n := s.number("SELECT count(*) FROM result"); n != 3 {
			b.Fatalf("%d of 3 groups kept their state", n)
		}
		return time.Since(start).Seconds()
	}
	b.ReportMetric(resume(data), "restart-s")

	place, start := "file://"+filepath.Join(dir, "backups"), time.Now()
	s.do("BACKUP TO '" + place + "'")
	b.ReportMetric(time.Since(start).Seconds(), "backup-s")
	s.kill()
	restored := filepath.Join(dir, "restored")
	b.ReportMetric(command(b, "", "restore", place, "--data-dir", restored).wall.Seconds()+resume(restored), "restore-and-restart-s")
	b.ReportMetric(0, "ns/op")
}
