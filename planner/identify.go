package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/window"
)

// visibleKey returns the outputs that tell a push query's rows apart, or nil if those selected do not.
func (q *selection) visibleKey() []int {
	if !q.push || !q.isUnique() {
		return nil
	}
	key, bounds := q.resultKey()
	if slices.ContainsFunc(key, func(e *plan.Expr) bool { return q.keyOutput(e) < 0 }) {
		return nil
	}
	positions := append([]int{}, q.streamKey()...)
	// Either bound names a window, except that cumulating ones share a start.
	spec := q.resultWindow()
	named, startNames := len(bounds) == 0, spec == nil || spec.Kind != window.Cumulating
	for i, o := range q.outputs {
		if role := q.role(underlyingTime(o.expr)); len(bounds) > 0 && (role == plan.WindowStart || role == plan.WindowEnd) {
			positions, named = append(positions, i), named || startNames || role == plan.WindowEnd
		}
	}
	if !named {
		return nil
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

// underlyingTime looks through what makes WINDOWSTART, WINDOWEND and window_time out of a bound.
func underlyingTime(e *plan.Expr) *plan.Expr {
	for e.Func == epochMillisFunc && len(e.Args) == 1 || e.Func == "-" && len(e.Args) == 2 && e.Args[1].Kind == plan.Constant {
		e = e.Args[0]
	}
	return e
}
