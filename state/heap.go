package state

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// heapLimit is what LimitHeap was last given, or 0.
var heapLimit atomic.Int64

// leastHeadroom is the room above the live heap for the runtime's own memory and for garbage. With
// none, collections follow one another without a pause, free nothing, and take a third of the CPU.
const leastHeadroom = 32 << 20

// LimitHeap has the collector keep the memory of the whole process within a limit,
// except while what is live leaves no headroom under it.
func LimitHeap(bytes int64) {
	debug.SetMemoryLimit(bytes)
	if heapLimit.Swap(bytes) == 0 {
		keepHeadroom(struct{}{})
	}
}

// keepHeadroom runs again after each collection.
func keepHeadroom(struct{}) {
	live, _ := readHeap()
	debug.SetMemoryLimit(max(heapLimit.Load(), live+leastHeadroom))
	runtime.AddCleanup(new(*byte), keepHeadroom, struct{}{})
}

// HeapIsOverrun is the last defence, against memory that no budget counts. It reports
// whether what the last collection could not free is half as much again as the process may have.
func HeapIsOverrun() bool {
	live, limit := readHeap()
	return live/3*2 > cmp.Or(heapLimit.Load(), limit)
}

func readHeap() (live, limit int64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
}
