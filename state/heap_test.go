package state

import (
	"math"
	"runtime"
	"testing"
	"time"
)

func TestTheHeapLimitGivesWayOnlyToWhatIsLive(t *testing.T) {
	const limit, held = 96 << 20, 160 << 20
	LimitHeap(limit)
	defer LimitHeap(math.MaxInt64)
	await := func(what string, reached func(limit int64) bool) {
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			runtime.GC()
			if _, now := readHeap(); reached(now) {
				return
			}
		}
		t.Fatalf("the limit never %s", what)
	}
	large := make([]byte, held)
	await("rose", func(now int64) bool { return now >= held+leastHeadroom })
	if !HeapIsOverrun() {
		t.Error("the raised limit hides that the heap is overrun")
	}
	runtime.KeepAlive(large)
	await("fell back", func(now int64) bool { return now == limit })
	if HeapIsOverrun() {
		t.Error("the heap is still overrun")
	}
}
