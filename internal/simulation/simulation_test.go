package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	_ "time/tzdata" // The model must know the zones on any machine.
)

var (
	seedCount = flag.Uint64("seeds", 0, "how many seeds to run, if not the default")
	firstSeed = flag.Uint64("seed", 0, "the first seed to run; without -seeds, the only one")

	sources = []string{native, files, kafka}
)

// eachSeed runs a test on each seed that the flags ask for.
func eachSeed(t *testing.T, usual uint64, test func(t *testing.T, seed uint64)) {
	first, count := max(*firstSeed, 1), *seedCount
	if count == 0 && *firstSeed != 0 {
		count = 1
	} else if count == 0 {
		count = usual
	}
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { test(t, seed) })
	}
}

// newDice returns one of a seed's independent series of choices.
func newDice(seed, series uint64) dice { return dice{rand.New(rand.NewPCG(seed, series))} }

func TestEngineAgreesWithModel(t *testing.T) {
	eachSeed(t, 25, func(t *testing.T, seed uint64) {
		d := newDice(seed, 0)
		w := newWorkload(t, d)
		w.addRows(d, 5, 40, 150, 150, 400, 1200)
		for i, source := range sources {
			t.Run(fmt.Sprint("setup=", i+1), func(t *testing.T) {
				d := newDice(seed, uint64(i+1))
				simulate(t, d, w, newSetup(d, w, source))
			})
		}
	})
}

// corners are the combinations that are both easy to get wrong and too rare for a short run to meet by chance.
var corners = []struct {
	name string
	has  func(w *workload, q *query, s *setup) bool
}{
	{"withdrawals gathered from several tasks", func(_ *workload, q *query, s *setup) bool {
		return q.having != nil && q.having.call.argument.name == "v" && q.trigger == nil && !q.final && q.firing == "" &&
			slices.Contains(q.keys, "k") && q.window.kind == hopping && s.push && s.partitions > 1 && s.parallelism > 1
	}},
	{"the end of a window between two batches", func(w *workload, q *query, s *setup) bool {
		return q.showsKind && q.window.grace > w.unit && q.window.kind != session && s.partitions == 1 && s.parallelism > 1 && s.batchRows == 3
	}},
	{"sessions shorter than their gap", func(w *workload, q *query, s *setup) bool {
		return q.window.maxDuration > 0 && q.window.maxDuration < q.window.gap && !q.final && q.trigger == nil && w.delay > w.unit && s.partitions == 1 && s.push
	}},
	{"overlapping sets closed from the store", func(_ *workload, q *query, s *setup) bool {
		return q.final && q.window.kind == hopping && hasSets(q) && spills(q, s)
	}},
	{"sessions closed from the store", func(_ *workload, q *query, s *setup) bool {
		return q.final && q.window.kind == session && spills(q, s) && len(s.crashes) > 0
	}},
	{"stored groups due by the clock", func(_ *workload, q *query, s *setup) bool {
		return q.trigger.mentions(isPeriodic) && q.trigger.mentions(isOnWatermark) && spills(q, s) && s.source == native
	}},
	{"stored sets discarded", func(_ *workload, q *query, s *setup) bool {
		return q.firing == discarding && q.trigger != nil && hasSets(q) && spills(q, s) && s.partitions == 1
	}},
	{"stored sets with a time to live", func(_ *workload, q *query, s *setup) bool {
		return s.hasTTL && hasSets(q) && spills(q, s) && s.source != files
	}},
	{"days across a change of the clocks", func(_ *workload, q *query, _ *setup) bool {
		return q.window.zone != nil && q.window.size%day == 0
	}},
}

func hasSets(q *query) bool {
	return slices.ContainsFunc(q.calls, func(c call) bool { return strings.Contains(c.format, "DISTINCT") })
}

func spills(q *query, s *setup) bool { return len(q.keys) > 0 && s.memoryLimit <= tinyMemory }

func TestCorners(t *testing.T) {
	for i, corner := range corners {
		t.Run(corner.name, func(t *testing.T) {
			eachSeed(t, 3, func(t *testing.T, seed uint64) {
				for d := newDice(seed, uint64(i)); ; {
					w := newWorkload(t, d)
					if s := newSetup(d, w, pick(d, sources...)); len(w.queries) == 1 && !s.relays && corner.has(w, w.last(), s) {
						w.addRows(d, 300)
						simulate(t, d, w, s)
						return
					}
				}
			})
		})
	}
}

// TestManyRows fills batches of the usual size, and the queues and combiners between tasks.
func TestManyRows(t *testing.T) {
	eachSeed(t, 2, func(t *testing.T, seed uint64) {
		d := newDice(seed, 0)
		w := newWorkload(t, d)
		// The model takes too long over the changes of large groups.
		for !w.last().final || len(w.queries[0].keys) < 2 {
			w = newWorkload(t, d)
		}
		w.addRows(d, 12_000)
		s := newSetup(d, w, pick(d, sources...))
		s.batchRows, s.memoryLimit = 0, max(s.memoryLimit, 1<<20)
		simulate(t, d, w, s)
	})
}

// TestRowsDoNotPutOffTheClock sends rows while the groups that a period has made due are still coming back from the store.
// Such a group may be emitted before its new row or after, so the model does not apply.
func TestRowsDoNotPutOffTheClock(t *testing.T) {
	const groups = 500
	var records []record
	for g := range groups {
		records = append(records, record{row: row{"ts": number(0), "g": number(g)}})
	}
	for _, window := range []windowing{{}, {kind: session, gap: hour}} {
		q := &query{window: window, keys: []string{"g"}, calls: []call{countRows}, prefix: "a", trigger: &trigger{period: second}}
		r := newRun(t, newDice(1, 0), &workload{queries: []*query{q}},
			&setup{source: native, partitions: 1, sink: native, persistent: true, batchRows: 4, parallelism: 1, memoryLimit: tinyMemory})
		r.open()
		t.Cleanup(r.close)
		r.define()
		r.query(insertSQL(records))
		r.query("FLUSH")
		r.query("PAUSE ALL")
		r.query(insertSQL(records))
		r.clock.Add(second)
		r.query("RESUME ALL")
		r.query("FLUSH")
		if emitted := len(r.query("SELECT * FROM " + resultName)); emitted != groups {
			r.fail("%d of %d groups were emitted when their period ended", emitted, groups)
		}
	}
}

// TestCrashAtEveryWrite runs a short workload again and again, with its crash one write later each time.
func TestCrashAtEveryWrite(t *testing.T) {
	eachSeed(t, 1, func(t *testing.T, seed uint64) {
		d := newDice(seed, 0)
		w := newWorkload(t, d)
		// The time taken grows with the square of the number of commits.
		for len(w.queries) > 1 || w.last().window.size > 2*w.last().window.advance {
			w = newWorkload(t, d)
		}
		w.addRows(d, 4)
		for writes, crashesLeft := 0, 0; crashesLeft == 0; writes++ {
			d := newDice(seed, 1)
			s := newSetup(d, w, native)
			s.persistent, s.push, s.sink, s.memoryLimit = true, false, files, tinyMemory/8
			s.restartOdds, s.fullDiskOdds, s.crashes = 0, 0, []int{writes}
			if crashesLeft = simulate(t, d, w, s); crashesLeft > 0 {
				t.Logf("crashed before each of %d writes", writes)
			}
		}
	})
}
