package native

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/exec/batch"
)

// lastOfEachKey is the naive compaction.
func lastOfEachKey(changes []row) (kept []row) {
	for _, change := range changes {
		if kept = slices.DeleteFunc(kept, func(r row) bool { return r.key == change.key }); change.op == batch.Put {
			kept = append(kept, change)
		}
	}
	return kept
}

func TestCompactKeepsWhatTheChangesComeTo(t *testing.T) {
	const keys = 20
	random, mem := rand.New(rand.NewPCG(1, 2)), vfs.NewMem()
	f := openOn(t, mem)
	var all []row
	spared := 0
	for range 200 {
		changes := make([]row, 1+random.IntN(8))
		for i := range changes {
			if changes[i] = put(random.Int64N(keys), strconv.Itoa(len(all)+i)); random.IntN(4) == 0 {
				changes[i].op = batch.Delete
			}
		}
		f.deliver(Delivery{Log: f.log(1)}, changes...)
		all = append(all, changes...)
		spared = random.IntN(min(spared+len(changes), 10) + 1)
		apply, err := f.log(1).Compaction(int64(len(all)-spared), []int{0})
		check(t, err)
		check(t, apply())
		if random.IntN(20) == 0 {
			f.close()
			f = openOn(t, mem)
		}
		got := readAll(t, f.log(1).Source())
		equalRows(t, lastOfEachKey(got), lastOfEachKey(all))
		equalRows(t, got[len(got)-spared:], all[len(all)-spared:])
		equal(t, bounds(t, f.log(1).Source()).End.Offset, int64(len(all)))
		equal(t, len(got) < 4*keys, true)
	}
	f.close()
}
