package simulation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/storage"
)

// Every group gets a row in each round, and every round spills, so a window stays open through hundreds of evictions.
func TestALongWindowSpillsInFewLayers(t *testing.T) {
	const groups, rounds = 200, 120
	for _, window := range []string{"TUMBLING (SIZE 1 DAY)", "HOPPING (SIZE 1 DAY, ADVANCE BY 12 HOURS)"} {
		r := newRun(t, newDice(1, 0), &workload{queries: []*query{{}}}, &setup{source: native, partitions: 1, sink: native, batchRows: 64, parallelism: 1, memoryLimit: 12 << 10})
		r.open()
		t.Cleanup(r.close)
		r.query("CREATE STREAM s (k INT, v INT, ts TIMESTAMP, WATERMARK FOR ts AS ts)")
		r.query("CREATE TABLE totals AS SELECT k, count(*) AS n, sum(v) AS total, earliest_by_offset(v) AS first, latest_by_offset(v) AS last FROM s WINDOW " + window + " GROUP BY k EMIT FINAL")
		for round := range rounds {
			var values []string
			for k := range groups {
				values = append(values, fmt.Sprintf("(%d, %d, '2020-01-01 13:00')", k, round))
			}
			r.query("INSERT INTO s VALUES " + strings.Join(values, ", "))
			if r.query("FLUSH"); round == 5 || round == rounds-2 {
				r.reopen()
			}
		}
		r.close()
		if entries := r.stateEntries(); entries < 2*groups || entries > rounds/4*groups {
			r.fail("%d groups are stored as %d entries", groups, entries)
		}
		r.reopen()
		r.query("INSERT INTO s VALUES (0, 0, '2020-01-05')")
		r.query("FLUSH")
		right := r.query(fmt.Sprintf("SELECT k FROM totals WHERE n = %d AND total = %d AND first = 0 AND last = %d", rounds, rounds*(rounds-1)/2, rounds-1))
		if want := groups * (1 + strings.Count(window, "ADVANCE")); len(right) != want || len(r.query("SELECT k FROM totals")) != want {
			r.fail("%d of %d results are right", len(right), want)
		}
	}
}

func (r *run) stateEntries() (entries int) {
	db, err := storage.Open(dataDir, storage.Options{FS: r.disk.memory})
	r.must(err)
	defer func() { r.must(db.Close()) }()
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: []byte{storage.StatePrefix}, UpperBound: []byte{storage.StatePrefix + 1}})
	r.must(err)
	for ok := it.First(); ok; ok = it.Next() {
		entries++
	}
	r.must(it.Close())
	return entries
}
