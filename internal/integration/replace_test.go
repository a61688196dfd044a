//go:build integration

package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

const (
	counting = "CREATE OR REPLACE TABLE #_totals AS SELECT k, count(*) AS n FROM events GROUP BY k"
	summing  = "CREATE OR REPLACE TABLE #_totals AS SELECT k, count(*) AS n, sum(id) AS total FROM events GROUP BY k"
)

// TestF7ThroughKills kills the server as the rebuild starts, and again as soon as it has switched, while its sink takes the difference.
func TestF7ThroughKills(t *testing.T) {
	const others = 20_000
	s := newScene(t)
	s.declareEvents(2, neverIdle)
	s.run(counting)
	records := []*kgo.Record{s.record(0, "a", 1, 0, ""), s.record(0, "a", 10, 0, "")}
	want := []string{`"a" 1 `, `"a" 2 `, `"a" 2 11`, `"a" 3 111`}
	for i := range others {
		records = append(records, s.record(int32(i%2), fmt.Sprint(i), i, 0, ""))
		want = append(want, fmt.Sprintf(`"%d" 1 `, i), fmt.Sprintf(`"%d" 1 %d`, i, i))
	}
	s.send(records...)
	s.run("FLUSH")

	s.run(summing)
	s.killAndRestart()
	s.await("SELECT count(*) FROM chronos.queries WHERE replacement IS NULL", "1")
	s.killAndRestart()
	s.send(s.record(0, "a", 100, 0, ""))
	s.run("FLUSH")
	s.expect("SELECT n, total FROM #_totals WHERE k = 'a'", "3|111")

	var got []string
	for _, record := range s.committed("#_totals") {
		var value struct{ N, Total json.Number }
		s.must(json.Unmarshal(record.Value, &value))
		got = append(got, fmt.Sprintf("%q %s %s", record.Key, value.N, value.Total))
	}
	s.same("the table's topic", got, want...)
}

func TestReplacementSendsPostgresTheDifference(t *testing.T) {
	s := newScene(t)
	db := s.database()
	s.declareEvents(1, neverIdle)
	define := func(selection string) {
		s.run("CREATE OR REPLACE TABLE #_copy WITH (CONNECTOR='postgres', URL=" + rig.Quote(postgresURL) + ") AS " + selection + " GROUP BY k; FLUSH")
	}
	s.send(s.record(0, "same", 1, 0, ""), s.record(0, "changed", 2, 0, ""), s.record(0, "changed", -2, 0, ""), s.record(0, "gone", -1, 0, ""))
	define("SELECT k, count(*) AS n FROM events")
	const lastWrite = "SELECT xmin FROM #_copy WHERE k = 'same'"
	written := s.rowsOf(db, lastWrite)

	define("SELECT k, count(*) AS n FROM events WHERE id > 0")
	s.same("the filtered rows", s.rowsOf(db, "SELECT k, n FROM #_copy"), "same|1", "changed|1")
	s.same("the last write of the equal row", s.rowsOf(db, lastWrite), written...)

	define("SELECT k, max(id) AS most, count(*) AS n FROM events WHERE id > 0")
	s.same("the wider rows", s.rowsOf(db, "SELECT k, n, most FROM #_copy"), "same|1|1", "changed|1|2")
}

func TestRebuildNeedsKafkaToHaveKeptTheHistory(t *testing.T) {
	s := newScene(t)
	s.declareEvents(1, neverIdle)
	s.run(counting)
	s.send(s.record(0, "a", 1, 0, ""), s.record(0, "a", 10, 0, ""), s.record(0, "a", 100, 0, ""))
	s.run("FLUSH")
	var firstKept kadm.Offsets
	firstKept.AddOffset(s.unique, 0, 2, -1)
	deleted, err := s.kafka.Admin.DeleteRecords(s.ctx, firstKept)
	s.must(errors.Join(err, deleted.Error()))
	s.refused(summing, "offsets 0 to 1 of partition 0")
	s.run(strings.Replace(summing, " AS ", " WITH (MISSING_HISTORY='ignore') AS ", 1) + "; FLUSH")
	s.expect("SELECT n, total FROM #_totals", "1|100")

	s.run(`CREATE STREAM changes (k VARCHAR KEY, n BIGINT) WITH (KAFKA_TOPIC='#_totals');
		CREATE TABLE #_seen AS SELECT k, count(*) AS n FROM changes GROUP BY k; FLUSH`)
	s.refused("CREATE OR REPLACE TABLE #_seen AS SELECT k, count(*) AS n, max(n) AS most FROM changes GROUP BY k", "compacted")
}
