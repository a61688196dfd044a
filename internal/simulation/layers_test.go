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

// openWithOneGroup fills a stream with the numbers from 1 to a thousand times thousands, over one day.
func openWithOneGroup(t *testing.T, thousands, batchRows int) *run {
	r := newRun(t, newDice(1, 0), &workload{queries: []*query{{}}}, &setup{source: native, partitions: 1, sink: native, batchRows: batchRows, parallelism: 1, memoryLimit: 3 << 20})
	r.open()
	t.Cleanup(r.close)
	r.query("CREATE STREAM seed (n INT, ts TIMESTAMP, WATERMARK FOR ts AS ts)")
	r.query("CREATE STREAM s AS SELECT ts, CAST(n * 1000 + i AS DOUBLE) AS v FROM seed, unnest(generate_series(1, 1000)) AS u (i)")
	var values []string
	for n := range thousands {
		values = append(values, fmt.Sprintf("(%d, '2020-01-01 %d:00')", n, n*24/thousands))
	}
	r.query("INSERT INTO seed VALUES " + strings.Join(values, ", "))
	r.query("FLUSH")
	return r
}

const median = "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY v) AS median FROM s WINDOW "

func TestAHugeGroupIsNotRewrittenForEachBatch(t *testing.T) {
	const thousands, batchRows = 300, 64
	r := openWithOneGroup(t, thousands, batchRows)
	r.query("CREATE TABLE medians AS " + median + "TUMBLING (SIZE 1 DAY) GROUP BY window_start EMIT FINAL")
	r.query("INSERT INTO seed VALUES (0, '2020-01-05')")
	r.query("FLUSH")
	if len(r.query(fmt.Sprint("SELECT median FROM medians WHERE median = ", thousands*1000/2))) != 1 {
		r.fail("the medians are %v", r.query("SELECT median FROM medians"))
	}
	if many := r.query("SELECT checkpoints FROM chronos.queries WHERE name = 'medians' AND checkpoints > 500"); len(many) > 0 {
		r.fail("it took %v checkpoints", many)
	}
}

func TestAClientCannotMergeLayersThatOutgrowMemory(t *testing.T) {
	r := openWithOneGroup(t, 800, 1000)
	for _, window := range []string{"TUMBLING (SIZE 1 DAY)", "HOPPING (SIZE 1 DAY, ADVANCE BY 4 HOURS)"} {
		_, err := r.try(r.ctx, median+window+" GROUP BY window_start")
		if err == nil || !strings.Contains(err.Error(), "the values of one key") {
			r.fail("%s: got %v", window, err)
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
