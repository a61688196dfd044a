package web

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
)

func TestMetricsFollowQueries(t *testing.T) {
	f := newFixture(t).withQueries()
	f.sql(`CREATE STREAM "a""b" AS SELECT 6/n AS m FROM open; INSERT INTO open VALUES (0), (2); FLUSH;
		PAUSE open_copy; INSERT INTO open VALUES (3), (4); FLUSH`)
	text := f.get("/metrics")
	f.contains(text,
		`chronos_rows_in_total{query="a\"b"} 5`, `chronos_rows_out_total{query="a\"b"} 4`, `chronos_rows_rejected_total{query="a\"b"} 1`,
		`chronos_consumer_lag{query="a\"b"} 0`, `chronos_consumer_lag{query="open_copy"} 2`, `chronos_rows_in_total{query="open_copy"} 3`,
		`chronos_query_state{query="open_copy",state="paused"} 1`, `chronos_query_state{query="open_copy",state="running"} 0`,
		`chronos_watermark_lag_seconds{query="open_copy"}`, `chronos_connections{protocol="http"}`, "go_goroutines")
	for _, name := range []string{"state_bytes", "checkpoint_size_bytes_sum", "checkpoint_duration_seconds_count"} {
		series := "chronos_" + name + `{query="secret/sum"} `
		f.contains(text, series)
		f.lacks(text, series+"0\n")
	}
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
	for _, path := range []string{"../../deploy/alerts.yaml", "../../docs/monitoring.md"} {
		written, err := os.ReadFile(path)
		must(t, err)
		for _, name := range regexp.MustCompile(`chronos_\w+`).FindAllString(string(written), -1) {
			if !regexp.MustCompile(`[\n ]` + name + `[ {]`).MatchString(text) {
				t.Errorf("%s names %s, which does not exist", path, name)
			}
		}
	}

	f.contains(f.as("ann").get("/metrics"), "open_copy")
	f.lacks(f.as("ann").get("/metrics"), "secret")
	f.sql(`DROP TABLE "secret/sum"`)
	f.lacks(f.get("/metrics"), "secret")
}
