package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
)

// pushFilters moves each condition as far down as it can go among rows that only append.
func pushFilters(at **plan.Node) {
	n := *at
	if n == nil {
		return
	}
	pushFilters(&n.Input)
	pushFilters(&n.Right)
	if n.Filter == nil {
		return
	}
	conjuncts, sunk := conjunctsOf(n.Filter.Predicate), 0
	// A condition may guard those after it, so once one stays the rest do.
	for sunk < len(conjuncts) && sink(n.Input, conjuncts[sunk]) {
		sunk++
	}
	if n.Filter.Predicate = conjunction(conjuncts[sunk:]); n.Filter.Predicate == nil {
		*at = n.Input
	}
}

// sink applies a condition over n's output somewhere under n, and reports whether it could.
func sink(n *plan.Node, condition *plan.Expr) bool {
	through := func(exprs []*plan.Expr) bool {
		return readsOnly(condition, func(column int) bool { return column < len(exprs) && exprs[column].Kind == plan.ColumnRef }) &&
			filterAt(&n.Input, inline(condition, exprs))
	}
	among := func(keys []*plan.Expr) bool {
		return isRepeatable(condition) && !reads(condition, func(leaf *plan.Expr) bool { return indexOfExpr(keys, leaf) < 0 }) &&
			filterAt(&n.Input, condition)
	}
	switch {
	case hasSubquery(condition), n.Join != nil && staysAbove(condition):
	case n.Project != nil:
		return (!n.Project.Barrier || !mayFail(condition)) && through(n.Project.Exprs)
	case n.Aggregate != nil:
		return through(n.Aggregate.Keys)
	case n.Unnest != nil, n.Retime != nil, n.Sort != nil, n.Windows != nil:
		return through(references(n.Input.Columns))
	case n.Rank != nil:
		return among(n.Rank.Keys)
	case n.Over != nil:
		return among(n.Over.Keys)
	case n.Union != nil:
		return n.Changes == plan.Appends && isRepeatable(condition) && filterAt(&n.Input, condition) && filterAt(&n.Right, condition)
	case n.Join != nil:
		width := len(n.Input.Columns)
		return !n.Join.Right.Preserved && through(references(n.Input.Columns)) ||
			!n.Join.Left.Preserved && !n.Join.Temporal && readsOnly(condition, func(column int) bool { return column >= width }) &&
				filterAt(&n.Right, shift(condition, -width))
	}
	return false
}

// filterAt applies a condition to a node's output, or further down, and reports whether it could.
func filterAt(at **plan.Node, condition *plan.Expr) bool {
	switch n := *at; {
	case sink(n, condition):
	case n.Changes != plan.Appends:
		return false
	case n.Filter != nil:
		n.Filter.Predicate = conjunction(append(conjunctsOf(n.Filter.Predicate), condition))
	default:
		*at = filtering(n, condition)
	}
	return true
}

// simplify removes the nodes under n that pruning has left with nothing to do.
func simplify(n *plan.Node) {
	for _, at := range []**plan.Node{&n.Input, &n.Right} {
		if under := *at; under != nil {
			if simplify(under); under.Project != nil && passesAll(under) {
				*at = under.Input
			}
		}
	}
	if under := n.Input; n.Project != nil && under.Project != nil &&
		!slices.ContainsFunc(under.Project.Exprs, func(e *plan.Expr) bool { return e.Kind == plan.Call }) {
		n.Project.Exprs = mapped(n.Project.Exprs, func(e *plan.Expr) *plan.Expr { return inline(e, under.Project.Exprs) })
		n.Input = under.Input
	}
	// A temporal join keeps a table's versions itself.
	if table := n.Right; looksUp(n) && table.Rank != nil && table.Rank.ByKey && table.Input.Scan != nil {
		n.Right = table.Input
	}
}

func passesAll(project *plan.Node) bool {
	columns := project.Input.Columns
	return slices.Equal(project.Columns, columns) && slices.EqualFunc(project.Project.Exprs, references(columns), expr.Equal)
}
