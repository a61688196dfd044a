package planner

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// bindEmit settles the emit mode, now that it is known how the query groups, and binds its trigger.
func (q *selection) bindEmit() error {
	s := q.syntax
	switch {
	case !q.push || !q.aggregates():
	case q.regroups != nil && !q.readsOpenWindows():
		q.emit = ast.EmitFinal
	case s.Emit == ast.NoEmit && q.depth > 0 && q.groupWindow() == nil:
		if q.emit = ast.EmitChanges; q.endless() == nil && !q.changing() {
			q.emit = q.outerEmit
		}
	}
	if err := cmp.Or(q.checkAggregation(), q.checkFiring()); err != nil || s.Trigger == nil || !q.aggregates() {
		return err
	}
	trigger, err := q.bindTrigger(s.Trigger)
	q.trigger = &trigger
	return err
}

func (q *selection) checkAggregation() error {
	s := q.syntax
	emitPos, changing := cmp.Or(s.EmitPos, s.Pos), q.changing()
	switch {
	case s.Window != nil && !q.aggregates():
		return sqlerr.New(sqlerr.WindowingError, "WINDOW needs an aggregate function or GROUP BY").At(s.Window.Pos)
	case q.emitKindPos != 0 && !q.aggregates():
		return sqlerr.New(sqlerr.GroupingError, "emit_kind needs an aggregate function or GROUP BY").At(q.emitKindPos).
			WithHint("Select it in the query that aggregates.")
	case changing && q.window != nil:
		return notSupported(emitPos, "a window over rows that are updated or deleted").WithHint("%s", appendingHint(q.root))
	case changing && q.emit == ast.EmitFinal && (q.aggregates() || s.Emit == ast.EmitFinal && !q.versioned):
		return sqlerr.New(sqlerr.WindowingError, "EMIT FINAL cannot follow rows that are updated or deleted").At(emitPos).
			WithHint("%s Or else use EMIT CHANGES.", appendingHint(q.root))
	case q.emit == ast.EmitFinal && q.aggregates() && q.groupWindow() == nil && q.endless() != nil:
		hint := "Add a WINDOW"
		if q.rowWindow() != nil {
			hint = "Group by both bounds of the window"
		}
		return sqlerr.New(sqlerr.WindowingError, `EMIT FINAL with no WINDOW would never emit, since "%s" has no end`, q.endless().Name).
			At(emitPos).WithHint("%s, or use EMIT CHANGES, or leave out EMIT for the answer so far.", hint)
	}
	return nil
}

// endless returns a relation that keeps the input from ever ending, or nil.
func (in *input) endless() *plan.Relation {
	for _, s := range in.sources {
		if !canEnd(s.stored) {
			return s.stored
		}
	}
	return nil
}

// canEnd reports whether a relation is bounded, or is written by a query that may finish.
func canEnd(r *plan.Relation) bool {
	kind := r.Connector.Kind
	return kind == plan.File && !r.Connector.File.Follow || kind == plan.Datagen && r.Connector.Datagen.Rows > 0 || kind == plan.Native && r.Derived
}

func (q *selection) checkFiring() error {
	s := q.syntax
	what := map[ast.Firing]string{ast.Discarding: "DISCARDING", ast.Retracting: "RETRACTING"}[s.Firing]
	if s.Trigger != nil && q.aggregates() {
		what = "a trigger"
	}
	switch {
	case what == "":
	case !q.aggregates():
		return needsAggregate(what, s.EmitPos)
	case s.Firing == ast.Discarding && q.changing():
		return notSupported(s.EmitPos, "DISCARDING over rows that are updated or deleted").
			WithHint("A row could be withdrawn after its group had forgotten it. Leave out DISCARDING.")
	case q.emit == ast.EmitFinal:
		return sqlerr.New(sqlerr.WindowingError, "%s does not apply to grouping on the bounds of earlier windows", what).At(s.EmitPos).
			WithHint("Each such group is emitted once, when its window closes. Write EMIT FINAL.")
	case s.Firing == ast.Discarding && q.window != nil && q.window.MaxDuration > 0:
		return notSupported(s.EmitPos, "DISCARDING with MAX DURATION").
			WithHint("A row that comes out of order can move others to the next session after they were emitted. Leave out one of the two.")
	}
	return nil
}

func needsAggregate(what string, pos sqlerr.Pos) error {
	return sqlerr.New(sqlerr.GroupingError, "%s needs an aggregate function or GROUP BY", what).At(pos).
		WithHint("Without one each row is emitted as it comes. Write EMIT CHANGES alone, or put this on the query that aggregates.")
}

// coalesceChanges gives the trigger of a built query that does not aggregate to the Rank in which it ends.
func (q *selection) coalesceChanges() error {
	t := q.syntax.Trigger
	if t == nil || q.aggregates() || !q.push {
		return nil
	}
	switch rank := producer(q.root).Rank; {
	case rank == nil || rank.Final:
		return needsAggregate("a trigger", q.syntax.EmitPos)
	case t.Kind != window.EveryPeriod:
		return notSupported(t.Pos, triggerNames[t.Kind]+" on a ranking, a table or a join").
			WithHint("Write EMIT CHANGES EVERY and a length of time, or put the trigger on a query that aggregates.")
	default:
		rank.Every = t.N
		_, err := q.bindTrigger(t)
		return err
	}
}

var triggerNames = map[window.TriggerKind]string{
	window.EveryRows: "EVERY … ROWS", window.When: "WHEN", window.OnWatermark: "ON WATERMARK",
	window.AnyOf: "OR between triggers", window.AllOf: "AND between triggers",
}

// firing returns the way to fire that is in force. Only a client is shown retractions.
func (q *selection) firing() ast.Firing {
	if q.emit != ast.EmitChanges || q.persistent && q.syntax.Firing == ast.Retracting {
		return ast.Accumulating
	}
	return q.syntax.Firing
}

func (q *selection) bindTrigger(t *ast.Trigger) (window.Trigger, error) {
	bound := window.Trigger{Kind: t.Kind, N: t.N}
	switch t.Kind {
	case window.EveryPeriod:
		return bound, checkLength(&ast.Duration{Micros: t.N, Pos: t.Pos}, "a trigger's period", types.Millisecond)
	case window.OnWatermark:
		if q.groupWindow() == nil {
			return bound, sqlerr.New(sqlerr.WindowingError, "ON WATERMARK needs a window").At(t.Pos).
				WithHint("It fires at a window's end. Add a WINDOW, or use EVERY or WHEN.")
		}
	case window.When:
		if len(q.conditions) == window.MaxConditions {
			return bound, sqlerr.New(sqlerr.LimitExceeded, "a trigger can have at most %d WHEN conditions", window.MaxConditions).At(t.Pos).
				WithHint("Join them with AND and OR inside one WHEN (…).")
		}
		b := q.perGroup("WHEN")
		b.result = q
		condition, err := b.predicate(t.Condition)
		bound.N, q.conditions = int64(len(q.conditions)), append(q.conditions, condition)
		return bound, err
	}
	for i := range t.Of {
		part, err := q.bindTrigger(&t.Of[i])
		if err != nil {
			return bound, err
		}
		bound.Of = append(bound.Of, part)
	}
	return bound, nil
}

// checkAppends refuses a built query whose result is not a stream.
func (q *selection) checkAppends(alternative string) error {
	if q.root.Changes == plan.Appends {
		return nil
	}
	err := sqlerr.New(sqlerr.InvalidDefinition, "a stream only appends, but this query updates its rows").At(cmp.Or(q.syntax.EmitPos, q.syntax.Pos))
	if q.syntax.Firing == ast.Retracting {
		return err.WithHint("A stream cannot take back a row, as RETRACTING does. %s, or use DISCARDING.", alternative)
	}
	return err.WithHint("%s. %s", alternative, appendingHint(q.root))
}

// usesEmitKind reports whether any of the expressions reads emit_kind.
func (s *scope) usesEmitKind(list []*plan.Expr) bool {
	return slices.ContainsFunc(list, func(e *plan.Expr) bool { return readsSlot(e, s.kindSlot()) })
}
