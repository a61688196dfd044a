package operator

import (
	"cmp"
	"math"
	"slices"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/window"
)

// occasion is why groups are put to their trigger.
type occasion uint8

const (
	onChange occasion = iota // a row came or the clock ticked
	onEnd                    // the watermark reached the window's end
	onClose                  // whatever is pending goes out
)

// subject is a group that may be due.
type subject struct {
	id     int32
	key    string
	window bounds
	ended  bool
	// conditions has a bit for each of the trigger's conditions that holds, or may.
	conditions uint64
}

// firer applies an aggregate's trigger to groups, and emits those that are due.
type firer struct {
	*keyed
	trigger *window.Trigger
	// byRows is true if one row can make a group due, and byEnd if the end of its window can.
	byRows, byEnd bool
	// remembers is true if emitted rows may have to be withdrawn.
	remembers bool
	// nextTick is when a period next ends.
	nextTick int64

	conditions []*expr.Program
	probe      *emitter
	failed     expr.Failures

	subjects  []subject
	ids, rows []int32
	fired     []int32
	windows   []bounds
	values    []byte
	old       []emittedRow
}

type emittedRow struct {
	window bounds
	values []byte
}

func newFirer(base *keyed, node *plan.Node) (*firer, error) {
	spec := base.spec
	f := &firer{keyed: base, trigger: spec.Trigger, probe: newEmitter(base.env, node, base.env.BatchRows, nil), nextTick: math.MinInt64}
	if f.trigger == nil {
		f.trigger = &window.Trigger{Kind: window.EveryRows, N: 1}
	}
	f.byRows = f.trigger.Has(window.EveryRows) || f.trigger.Has(window.When)
	f.byEnd = f.trigger.Has(window.OnWatermark)
	f.remembers = !spec.Discarding && (spec.EmitReplaced || spec.Retracting || isSession(spec))
	conditions, err := newEvaluator(base.env, spec.Conditions)
	if err != nil {
		return nil, err
	}
	f.conditions = conditions.programs
	return f, nil
}

// ticked reports whether a period has ended since it last did so, or since before a restart.
func (f *firer) ticked(now int64) bool {
	if now < f.nextTick {
		return false
	}
	f.nextTick = f.trigger.NextTick(now, math.MaxInt64)
	return f.nextTick != math.MaxInt64
}

// offer lists a group for the next decide.
func (f *firer) offer(id int32, key string, w bounds, ended bool) {
	f.subjects = append(f.subjects, subject{id: id, key: key, window: w, ended: ended, conditions: math.MaxUint64})
}

// decide emits those of the offered groups that are due, and returns them. None may be offered twice.
func (f *firer) decide(accs *agg.Set, states *firings, why occasion, now int64) ([]int32, error) {
	offered := f.subjects
	f.subjects, f.fired = f.subjects[:0], f.fired[:0]
	notDue := func(s subject) bool {
		state := &states.of[s.id]
		// Where the user can see emit_kind, reaching the end changes the row.
		if state.rows == 0 && (why != onEnd || !f.spec.EmitKind || f.spec.Discarding) {
			return true
		}
		return why != onClose && !f.trigger.Due(&window.Facts{Rows: state.rows, Since: state.since, Now: now, Ended: s.ended, Conditions: s.conditions})
	}
	for chunk := range slices.Chunk(offered, f.env.BatchRows) {
		chunk = slices.DeleteFunc(chunk, notDue)
		if len(f.conditions) > 0 && why != onClose && len(chunk) > 0 {
			f.test(accs, states, chunk)
			chunk = slices.DeleteFunc(chunk, notDue)
		}
		if err := f.emit(accs, states, chunk); err != nil {
			return nil, err
		}
	}
	return f.fired, nil
}

// test evaluates the trigger's conditions. One that fails does not hold.
func (f *firer) test(accs *agg.Set, states *firings, subjects []subject) {
	f.probe.extend(len(subjects))
	f.ids = f.ids[:0]
	for i := range subjects {
		s := &subjects[i]
		state := &states.of[s.id]
		f.probe.set(int32(i), s.key, s.window, state.time, emitKind(s, state))
		f.ids, s.conditions = append(f.ids, s.id), 0
	}
	f.probe.setResults(accs, f.ids, batch.All(len(subjects)))
	f.probe.failed.Reset()
	b := f.probe.take()
	for n, condition := range f.conditions {
		for _, row := range condition.Select(b, b.Sel, &f.failed) {
			subjects[row].conditions |= 1 << n
		}
		f.failed.Reset()
	}
}

func emitKind(s *subject, state *firing) string {
	switch {
	case !s.ended:
		return early
	case state.late:
		return late
	default:
		return onTime
	}
}

func (f *firer) emit(accs *agg.Set, states *firings, subjects []subject) error {
	f.ids, f.rows = f.ids[:0], f.rows[:0]
	// makeRoom pushes what has been added if the batch is full. A Replaced row and its Put stay together.
	makeRoom := func() error {
		if !f.out.full() {
			return nil
		}
		f.complete(accs, states)
		return f.finish(nil)
	}
	for i := range subjects {
		s := &subjects[i]
		state := &states.of[s.id]
		time := f.rowTime(s, state)
		var replaced []byte
		for _, old := range f.oldRows(state) {
			if old.window == s.window && !f.isGone(state) {
				replaced = old.values
				continue
			}
			if err := makeRoom(); err != nil {
				return err
			}
			f.withdraw(s.key, old.values, time, batch.Delete)
		}
		if err := makeRoom(); err != nil {
			return err
		}
		if f.isGone(state) {
			state.rows, state.emitted, f.fired = 0, nil, append(f.fired, s.id)
			continue
		}
		if replaced != nil && f.spec.EmitReplaced {
			f.withdraw(s.key, replaced, time, batch.Replaced)
		}
		row := f.out.extend(1)
		f.out.set(row, f.out.arena.Copy(s.key), s.window, time, emitKind(s, state))
		f.ids, f.rows, f.windows = append(f.ids, s.id), append(f.rows, row), append(f.windows, s.window)
	}
	f.complete(accs, states)
	return nil
}

// isGone reports whether a group has lost its last row. The aggregates of no rows, with no GROUP BY, are still a row.
func (k *keyed) isGone(state *firing) bool {
	return k.spec.Retracting && state.members == 0 && len(k.spec.Keys) > 0
}

// rowTime returns the event time to emit a group with. A DISCARDING result is a
// stream that others may window, so its rows are never behind its watermark.
func (f *firer) rowTime(s *subject, state *firing) int64 {
	switch {
	case !f.spec.Discarding:
		return state.time
	case f.spec.Window != nil:
		return f.out.windowTime(s.window)
	default:
		return max(state.time, f.passed)
	}
}

func (f *firer) oldRows(state *firing) []emittedRow {
	f.old = f.old[:0]
	for w, values := range eachEmitted(state.emitted) {
		f.old = append(f.old, emittedRow{w, values})
	}
	if len(f.old) > 1 {
		slices.SortFunc(f.old, func(a, b emittedRow) int { return cmp.Compare(a.window.start, b.window.start) })
	}
	return f.old
}

func (f *firer) withdraw(key string, values []byte, time int64, op batch.Op) {
	row := f.out.extend(1)
	f.out.set(row, f.out.arena.Copy(key), bounds{}, time, "")
	batch.DecodeKey(f.out.arena.Copy(batch.View(values)), f.out.values, row)
	f.out.setOp(row, op)
}

// complete fills in the results of the subjects just added, and notes that they have fired.
func (f *firer) complete(accs *agg.Set, states *firings) {
	f.out.setResults(accs, f.ids, f.rows)
	for i, id := range f.ids {
		state := &states.of[id]
		state.rows, state.since, state.late, state.emitted = 0, 0, false, state.emitted[:0]
		if f.remembers && !f.out.failed.Rows.Has(f.rows[i]) {
			f.values = batch.AppendKey(f.values[:0], f.out.values, f.rows[i])
			state.emitted = appendEmitted(state.emitted, f.windows[i], f.values)
			states.emittedBytes = max(states.emittedBytes, len(state.emitted))
		}
	}
	if f.spec.Discarding {
		accs.Empty(f.ids)
	}
	f.fired = append(f.fired, f.ids...)
	f.ids, f.rows, f.windows = f.ids[:0], f.rows[:0], f.windows[:0]
}
