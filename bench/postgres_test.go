//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"
)

// BenchmarkAgainstPostgres gives the same work, through psql and pgbench, to Chronos and to the
// PostgreSQL at $CHRONOS_TEST_POSTGRES, which must sync its commits. Each takes turns, and keeps its best.
func BenchmarkAgainstPostgres(b *testing.B) {
	const rows, turns = 2_000_000, 3
	postgres := os.Getenv("CHRONOS_TEST_POSTGRES")
	if postgres == "" {
		b.Fatal("set CHRONOS_TEST_POSTGRES to a server's URL")
	}
	chronos := serve(b, must(os.MkdirTemp(scratch, "data"))).Config().ConnString()
	client := func(program string, args ...string) string {
		out, err := exec.Command(program, args...).CombinedOutput()
		if err != nil {
			b.Fatalf("%s: %v\n%s", program, err, out)
		}
		return string(out)
	}
	psql := func(url, command string) { client("psql", "-Xqv", "ON_ERROR_STOP=1", "-c", command, url) }
	race := func(name, unit string, rate func(url string) float64) {
		b.Run(name, func(b *testing.B) {
			var ours, theirs float64
			for range turns {
				ours, theirs = max(ours, rate(chronos)), max(theirs, rate(postgres))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours, unit)
			b.ReportMetric(theirs, "postgres-"+unit)
			b.ReportMetric(ours/theirs, "ratio")
		})
	}

	var lines []byte
	for i := range rows {
		lines = fmt.Appendf(lines, "%d,name-%d,%d.25\n", i, i%1000, i%977)
	}
	data, script := filepath.Join(scratch, "rows.csv"), filepath.Join(scratch, "lookup.sql")
	must(0, os.WriteFile(data, lines, 0o600))
	must(0, os.WriteFile(script, fmt.Appendf(nil, "\\set k random(0, %d)\nSELECT name, v FROM bench_keyed WHERE k = :k;\n", rows-1), 0o600))

	const columns = "name VARCHAR, v DOUBLE PRECISION"
	psql(chronos, "CREATE STREAM bench_log (k BIGINT, "+columns+")")
	psql(postgres, "CREATE TABLE bench_log (k BIGINT, "+columns+")")
	defer psql(postgres, "DROP TABLE bench_log, bench_keyed")
	for _, url := range []string{chronos, postgres} {
		psql(url, "CREATE TABLE bench_keyed (k BIGINT PRIMARY KEY, "+columns+")")
		psql(url, `\copy bench_keyed FROM '`+data+`' CSV`)
	}
	psql(postgres, "VACUUM ANALYZE bench_keyed")

	tps := regexp.MustCompile(`tps = ([\d.]+)`)
	for _, clients := range []string{"1", "8"} {
		race("key_lookup/clients="+clients, "lookups/s", func(url string) float64 {
			report := client("pgbench", "-n", "-M", "prepared", "-T", "4", "-c", clients, "-f", script, url)
			return must(strconv.ParseFloat(tps.FindStringSubmatch(report)[1], 64))
		})
	}
	race("copy_in", "rows/s", func(url string) float64 {
		start := time.Now()
		psql(url, `\copy bench_log FROM '`+data+`' CSV`)
		return rows / time.Since(start).Seconds()
	})
}
