package exec

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chronos-sql/chronos/planner/plan"
)

// Instruments measure a query across its runs. The zero value is ready, and it is safe for concurrent use.
type Instruments struct {
	backPressure atomic.Int64

	mu sync.Mutex
	// root is the plan that the meters are of.
	root           *plan.Node
	meters         map[taskPlace]*meter
	seconds, bytes Histogram
}

// Place is where in a plan work is done.
type Place struct {
	// Node is a node's id, unless Part is Passing.
	Node int
	Part Part
}

// Part tells apart the operators of one node.
type Part byte

// The parts.
const (
	// Main gives the node's rows.
	Main Part = iota
	// Keying readies its input for an exchange, and may combine rows.
	Keying
	// Passing belongs to no node: it takes rows to other tasks, or to the output.
	Passing
)

var passing = Place{Part: Passing}

type taskPlace struct {
	Place
	task int
}

// measures compares plans by value, since a node of a cluster loads them again with each catalog.
func (in *Instruments) measures(root *plan.Node) bool { return reflect.DeepEqual(in.root, root) }

// measure starts the meters anew if they were of another plan.
func (in *Instruments) measure(root *plan.Node) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.measures(root) {
		in.root, in.meters = root, map[taskPlace]*meter{}
	}
}

func (in *Instruments) meter(at Place, task int) *meter {
	in.mu.Lock()
	defer in.mu.Unlock()
	key := taskPlace{at, task}
	if in.meters[key] == nil {
		in.meters[key] = &meter{}
	}
	return in.meters[key]
}

// Work is what one task has done at one place.
type Work struct {
	RowsIn, RowsOut    int64
	Time               time.Duration
	Memory, PeakMemory int64
}

// Profile returns each task's work at each place of a plan. It is empty if that plan has not run.
func (in *Instruments) Profile(root *plan.Node) map[Place][]Work {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.measures(root) {
		return nil
	}
	profile := map[Place][]Work{}
	for _, key := range slices.SortedFunc(maps.Keys(in.meters), func(a, b taskPlace) int { return cmp.Compare(a.task, b.task) }) {
		m := in.meters[key]
		profile[key.Place] = append(profile[key.Place], Work{m.rowsIn.Load(), m.rowsOut.Load(), time.Duration(m.nanos.Load()), m.memory.Load(), m.peakMemory.Load()})
	}
	return profile
}

// BackPressure returns how long a source task has, on average, waited for a later stage, a commit, a sink or a client.
func (in *Instruments) BackPressure() time.Duration { return time.Duration(in.backPressure.Load()) }

// Histogram summarises some measurements.
type Histogram struct {
	Count uint64
	Sum   float64
	// AtMost holds, by upper bound, how many were no greater.
	AtMost map[float64]uint64
}

var (
	secondsBounds = []float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60}
	bytesBounds   = []float64{1 << 10, 16 << 10, 256 << 10, 1 << 20, 4 << 20, 16 << 20, 128 << 20, 1 << 30}
)

func (h *Histogram) observe(bounds []float64, value float64) {
	if h.Count == 0 {
		h.AtMost = map[float64]uint64{}
	}
	h.Count, h.Sum = h.Count+1, h.Sum+value
	for _, bound := range bounds {
		if value <= bound {
			h.AtMost[bound]++
		}
	}
}

// with returns a copy that has every bound.
func (h *Histogram) with(bounds []float64) Histogram {
	full := Histogram{h.Count, h.Sum, make(map[float64]uint64, len(bounds))}
	for _, bound := range bounds {
		full.AtMost[bound] = h.AtMost[bound]
	}
	return full
}

// sizeOf returns the bytes of an epoch that has yet to be committed.
func sizeOf(shares []share) (bytes int64) {
	for _, s := range shares {
		for _, changes := range s.changes {
			bytes += changes.Bytes()
		}
		for _, spool := range s.output {
			bytes += spool.Bytes()
		}
	}
	return bytes
}

func (in *Instruments) noteCheckpoint(took time.Duration, bytes int64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.seconds.observe(secondsBounds, took.Seconds())
	in.bytes.observe(bytesBounds, float64(bytes))
}

// Checkpoints returns how long each took from its barrier until it was durable, and the size of its changes of state and its output.
func (in *Instruments) Checkpoints() (seconds, bytes Histogram) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.seconds.with(secondsBounds), in.bytes.with(bytesBounds)
}

// Instruments returns those that measure the run.
func (q *Query) Instruments() *Instruments { return q.instruments }
