package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	_ "time/tzdata" // The model must know the zones on any machine.
)

var (
	seedCount = flag.Uint64("seeds", 0, "how many seeds to run, if not the default")
	firstSeed = flag.Uint64("seed", 0, "the first seed to run; without -seeds, the only one")
)

// eachSeed runs a test on the workload of each seed that the flags ask for.
func eachSeed(t *testing.T, usual uint64, test func(t *testing.T, seed uint64, w *workload)) {
	first, count := max(*firstSeed, 1), *seedCount
	if count == 0 && *firstSeed != 0 {
		count = 1
	} else if count == 0 {
		count = usual
	}
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w, err := newWorkload(newDice(seed, 0))
			if err != nil {
				t.Fatal(err)
			}
			test(t, seed, w)
		})
	}
}

// newDice returns one of a seed's independent series of choices.
func newDice(seed, series uint64) dice { return dice{rand.New(rand.NewPCG(seed, series))} }

func TestEngineAgreesWithModel(t *testing.T) {
	eachSeed(t, 60, func(t *testing.T, seed uint64, w *workload) {
		for i, source := range []string{native, files, kafka} {
			t.Run(source, func(t *testing.T) {
				d := newDice(seed, uint64(1+i))
				simulate(t, d, w, newSetup(d, w, source))
			})
		}
	})
}

// TestCrashAtEveryWrite runs a short workload again and again, with its crash one write later each time.
func TestCrashAtEveryWrite(t *testing.T) {
	const mostRows = 16
	eachSeed(t, 2, func(t *testing.T, seed uint64, w *workload) {
		w.rows = w.rows[:min(len(w.rows), mostRows)]
		for writes, crashesLeft := 0, 0; crashesLeft == 0; writes++ {
			d := newDice(seed, 1)
			s := newSetup(d, w, native)
			s.persistent, s.push, s.sink, s.memoryLimit = true, false, files, 6<<10
			s.restartOdds, s.fullDiskOdds, s.crashes = 0, 0, []int{writes}
			crashesLeft = simulate(t, d, w, s)
		}
	})
}
