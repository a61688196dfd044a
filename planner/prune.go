package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
)

// prune drops the columns of n, and of the nodes under it, that neither they nor its reader need.
// It returns where each column that remains has moved to, and may mark more as needed.
func prune(n *plan.Node, needed []bool) (moved []int) {
	switch {
	case n.Scan != nil:
		markUsed(needed, n.Scan.EventTime)
		for i := range needed {
			if needed[i] {
				n.Scan.Read = append(n.Scan.Read, i)
			}
		}
		moved = positions(needed)
		if n.Scan.EventTime != nil {
			n.Scan.EventTime = renumber(n.Scan.EventTime, moved)
		}
	case n.Project != nil:
		moved, n.Project.Exprs = positions(needed), keep(n.Project.Exprs, needed)
		pruneInput(n, n.Project.Exprs)
	case n.Aggregate != nil:
		moved = pruneAggregate(n, needed)
	case n.Windows != nil:
		width := len(n.Input.Columns)
		prune(n.Input, needed[:width])
		needed[width], needed[width+1] = true, true
		moved = positions(needed)
	case n.Filter != nil:
		markUsed(needed, n.Filter.Predicate)
		moved = prune(n.Input, needed)
		n.Filter.Predicate = renumber(n.Filter.Predicate, moved)
	case n.Sort != nil:
		for _, key := range n.Sort.By {
			needed[key.Column] = true
		}
		moved = prune(n.Input, needed)
		for i, key := range n.Sort.By {
			n.Sort.By[i].Column = moved[key.Column]
		}
	default:
		moved = prune(n.Input, needed)
	}
	n.Columns = keep(n.Columns, needed)
	return moved
}

// pruneAggregate can drop only calls, since the other columns decide what is a group.
func pruneAggregate(n *plan.Node, needed []bool) (moved []int) {
	a := n.Aggregate
	markUsed(needed, a.Conditions...)
	for i := range needed {
		needed[i] = needed[i] || i < len(a.Keys) || i >= len(a.Keys)+len(a.Calls)
	}
	moved, a.Calls = positions(needed), keep(a.Calls, needed[len(a.Keys):])
	for i, condition := range a.Conditions {
		a.Conditions[i] = renumber(condition, moved)
	}
	lists := [][]*plan.Expr{a.Keys}
	for _, call := range a.Calls {
		lists = append(lists, call.Args)
	}
	pruneInput(n, lists...)
	return moved
}

// pruneInput leaves n's input with what the expressions read, and renumbers them in place.
func pruneInput(n *plan.Node, lists ...[]*plan.Expr) {
	needed := make([]bool, len(n.Input.Columns))
	markUsed(needed, slices.Concat(lists...)...)
	moved := prune(n.Input, needed)
	for _, list := range lists {
		for i, e := range list {
			list[i] = renumber(e, moved)
		}
	}
}

// markUsed marks the columns that the expressions, which may be nil, read.
func markUsed(used []bool, list ...*plan.Expr) {
	for _, e := range list {
		if e == nil {
			continue
		}
		if e.Kind == plan.ColumnRef {
			used[e.Column] = true
		}
		markUsed(used, e.Args...)
	}
}

func positions(kept []bool) []int {
	moved, next := make([]int, len(kept)), 0
	for i := range kept {
		if moved[i] = next; kept[i] {
			next++
		}
	}
	return moved
}

func keep[T any](list []T, kept []bool) (remaining []T) {
	for i, item := range list {
		if kept[i] {
			remaining = append(remaining, item)
		}
	}
	return remaining
}

func renumber(e *plan.Expr, moved []int) *plan.Expr {
	return rewrite(e, func(e *plan.Expr) *plan.Expr {
		if e.Kind != plan.ColumnRef {
			return nil
		}
		return expr.Column(moved[e.Column], e.Type)
	})
}
