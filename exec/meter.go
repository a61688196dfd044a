package exec

import (
	"sync/atomic"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/planner/plan"
)

// meter totals one task's work at one place in a plan.
type meter struct {
	rowsIn, rowsOut, nanos atomic.Int64
	memory, peakMemory     atomic.Int64
}

func (m *meter) hold(bytes int64) {
	if m.memory.Store(bytes); bytes > m.peakMemory.Load() {
		m.peakMemory.Store(bytes)
	}
}

// stopwatch charges each moment of a task to the one meter that is running, so that
// an operator's time leaves out that of those it calls. It reads the clock for each call, never for each row.
type stopwatch struct {
	// running is nil between calls.
	running *meter
	since   time.Duration
}

var stopwatchOrigin = time.Now()

// turnTo runs another meter, and returns the one that was running.
func (w *stopwatch) turnTo(m *meter) (before *meter) {
	now := time.Since(stopwatchOrigin)
	if before = w.running; before != nil {
		before.nanos.Add(int64(now - w.since))
	}
	w.running, w.since = m, now
	return before
}

// twoSided is a join, or what meters one.
type twoSided interface{ Right() operator.Operator }

// metered is an operator whose calls are counted and timed.
type metered struct {
	inner operator.Operator
	meter *meter
	watch *stopwatch
}

func (t *task) metered(op operator.Operator, at Place) *metered {
	return &metered{op, t.q.instruments.meter(at, t.index), &t.watch}
}

func (m *metered) Push(b *batch.Batch) error {
	caller := m.watch.turnTo(m.meter)
	defer m.watch.turnTo(caller)
	if m.meter.rowsIn.Add(int64(len(b.Sel))); caller != nil {
		caller.rowsOut.Add(int64(len(b.Sel)))
	}
	return m.inner.Push(b)
}

func (m *metered) Advance(watermark int64) error {
	defer m.watch.turnTo(m.watch.turnTo(m.meter))
	return m.inner.Advance(watermark)
}

func (m *metered) Flush() error {
	defer m.watch.turnTo(m.watch.turnTo(m.meter))
	return m.inner.Flush()
}

func (m *metered) Barrier(b operator.Barrier) error {
	defer m.watch.turnTo(m.watch.turnTo(m.meter))
	return m.inner.Barrier(b)
}

func (m *metered) Right() operator.Operator {
	return &metered{m.inner.(twoSided).Right(), m.meter, m.watch}
}

// stall begins a wait for what is downstream, which is no operator's time. Call resume at its end.
func (t *task) stall() (resume func()) {
	running := t.watch.turnTo(nil)
	began := t.watch.since
	return func() {
		if t.watch.turnTo(running); t.scan != nil {
			t.q.instruments.backPressure.Add(int64(t.watch.since-began) / int64(t.q.sourceTasks))
		}
	}
}

// label assigns to a node the steps that have just been added for it. The last of the
// stage's own gives the node's rows, and any others, here or in its inputs, lead up to that.
func (s *stage) label(n *plan.Node) *stage {
	for _, input := range s.inputs {
		input.labelRest(Place{n.ID, Keying})
	}
	if len(s.places) < len(s.steps) {
		s.labelRest(Place{n.ID, Keying})
		s.places[len(s.places)-1].Part = Main
	}
	return s
}

func (s *stage) labelRest(at Place) {
	for len(s.places) < len(s.steps) {
		s.places = append(s.places, at)
	}
}
