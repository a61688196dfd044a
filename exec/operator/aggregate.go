package operator

import (
	"cmp"
	"math"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/watermark"
	"github.com/chronos-sql/chronos/window"
)

// NewAggregate returns the half of an Aggregate node that comes after the exchange, resuming from what is stored for it.
func NewAggregate(env *Env, node *plan.Node, next Operator) (Stateful, error) {
	spec := node.Aggregate
	store := state.NewScope(env.DB, env.Query, node.ID, env.Share)
	base := &keyed{Operator: next, env: env, spec: spec, store: store, out: newEmitter(env, node, env.BatchRows, next)}
	base.progress = store.Progress()
	base.saved = base.progress
	base.notePassed()

	var (
		op   Stateful
		fire *firer
		err  error
	)
	if isTriggered(spec) {
		if fire, err = newFirer(base, node); err != nil {
			return nil, err
		}
	}
	if isSession(spec) {
		return newSessions(base, fire), store.Release()
	}
	panes, err := newPanes(base, fire != nil)
	switch {
	case err != nil:
	case spec.Final:
		op = newFinal(panes)
	case fire != nil:
		op = newTriggered(panes, fire)
	default:
		op = &changes{panes: panes}
	}
	return op, cmp.Or(store.Release(), err)
}

func isSession(spec *plan.Aggregate) bool {
	return spec.Window != nil && spec.Window.Kind == window.Session
}

// isTriggered reports whether groups must remember how they were last emitted.
func isTriggered(spec *plan.Aggregate) bool {
	return !spec.Final && (spec.Trigger != nil || spec.EmitReplaced || spec.Discarding || spec.EmitKind || spec.Retracting || isSession(spec))
}

// WatchesWindowEnds reports whether an aggregate's output depends on whether a
// row comes before or after the watermark reaches the end of its window.
func WatchesWindowEnds(spec *plan.Aggregate) bool {
	return spec.Window != nil && !spec.Final && (spec.EmitKind || spec.Trigger != nil && spec.Trigger.Has(window.OnWatermark))
}

// keyed is what every stateful half of an aggregate has.
type keyed struct {
	Operator
	env   *Env
	spec  *plan.Aggregate
	store *state.Scope
	out   *emitter
	// saved is the progress that the store has.
	progress, saved state.Progress
	// passed is the last finite watermark passed on.
	passed int64
}

func (k *keyed) Scope() *state.Scope { return k.store }

// finish ends a bout of work. Rows are pushed only if every read behind them succeeded.
func (k *keyed) finish(err error) error {
	if err = cmp.Or(k.store.Release(), err); err != nil {
		return err
	}
	return k.out.flush()
}

// passWatermark finishes an Advance.
func (k *keyed) passWatermark(err error) error {
	if err := k.finish(err); err != nil {
		return err
	}
	k.notePassed()
	if k.spec.Window != nil && (k.spec.Final || k.spec.Discarding) {
		return k.Advance(watermark.Behind(k.progress.Watermark, k.spec.Window.Holdback()))
	}
	return k.Advance(k.progress.Watermark)
}

func (k *keyed) notePassed() {
	if k.progress.Watermark != batch.EndOfTime {
		k.passed = k.progress.Watermark
	}
}

// passBarrier finishes a Barrier.
func (k *keyed) passBarrier(b Barrier, err error) error {
	if b.Save && k.progress != k.saved {
		k.store.PutProgress(k.progress)
		k.saved = k.progress
	}
	if err := k.finish(err); err != nil {
		return err
	}
	return k.Barrier(b)
}

// timeline is a grid of windows or, without one, a single window that ends with the input.
type timeline struct {
	grid     window.Grid
	windowed bool
}

func newTimeline(spec *window.Spec) (timeline, error) {
	if spec == nil {
		return timeline{}, nil
	}
	grid, err := window.NewGrid(*spec)
	return timeline{grid: grid, windowed: true}, err
}

func (t *timeline) firstOpen(wm int64) int64 {
	return t.firstUnended(watermark.Behind(wm, t.grid.Grace))
}

func (t *timeline) firstUnended(wm int64) int64 {
	switch {
	case wm == batch.EndOfTime:
		return math.MaxInt64
	case t.windowed:
		return t.grid.FirstUnended(wm)
	default:
		return math.MinInt64
	}
}

func (t *timeline) bounds(n int64) bounds {
	if !t.windowed {
		return bounds{}
	}
	return bounds{t.grid.Start(n), t.grid.End(n)}
}
