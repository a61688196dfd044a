package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
)

// expressionsOf returns where a node keeps each expression over its input or, for a join, over its output.
func expressionsOf(n *plan.Node) (list []**plan.Expr) {
	add := func(e **plan.Expr) {
		if *e != nil {
			list = append(list, e)
		}
	}
	addAll := func(exprs []*plan.Expr) { list = append(list, placesOf(exprs)...) }
	var calls []plan.AggregateCall
	switch add(&n.Retime); {
	case n.Filter != nil:
		add(&n.Filter.Predicate)
	case n.Project != nil:
		addAll(n.Project.Exprs)
	case n.Aggregate != nil:
		addAll(n.Aggregate.Keys)
		calls = n.Aggregate.Calls
	case n.Join != nil:
		add(&n.Join.Condition)
	case n.Rank != nil:
		addAll(n.Rank.Keys)
		add(&n.Rank.Until)
	case n.Over != nil:
		addAll(n.Over.Keys)
		calls = n.Over.Calls
		for i := range n.Over.Lags {
			add(&n.Over.Lags[i].Value)
			add(&n.Over.Lags[i].Default)
		}
	case n.Unnest != nil:
		addAll(n.Unnest.Arrays)
	}
	for _, call := range calls {
		addAll(call.Args)
	}
	return list
}

func sortKeysOf(n *plan.Node) []plan.SortKey {
	switch {
	case n.Sort != nil:
		return n.Sort.By
	case n.Rank != nil:
		return n.Rank.Order
	}
	return nil
}

// prune drops the columns of n, and of the nodes under it, that neither they nor its reader need.
// It marks as needed the others that remain.
func prune(n *plan.Node, needed []bool) {
	switch {
	case n.Scan != nil:
		markUsed(needed, n.Scan.EventTime)
		for i := range needed {
			if needed[i] {
				n.Scan.Read = append(n.Scan.Read, i)
			}
		}
		n.Scan.EventTime = renumber(n.Scan.EventTime, positions(needed))
	case n.Project != nil:
		n.Project.Exprs = keep(n.Project.Exprs, needed)
		pruneInput(n, make([]bool, len(n.Input.Columns)))
	case n.Aggregate != nil:
		pruneAggregate(n, needed)
	case n.Join != nil:
		pruneJoin(n, needed)
	case n.Union != nil:
		pruneExactly(&n.Input, needed)
		pruneExactly(&n.Right, needed)
	default:
		width := len(n.Input.Columns)
		pruneAdded(n, needed[width:])
		pruneInput(n, needed[:width])
	}
	n.Columns = keep(n.Columns, needed)
}

// pruneAdded drops what it can of the columns that a node adds to its input's.
func pruneAdded(n *plan.Node, needed []bool) {
	fixed := len(needed)
	switch {
	case n.Rank != nil:
		n.Rank.Numbered, fixed = n.Rank.Numbered && needed[0], 0
	case n.Over != nil:
		o := n.Over
		o.Numbered, fixed = o.Numbered && needed[len(needed)-1], 0
		o.Calls, o.Lags = keep(o.Calls, needed), keep(o.Lags, needed[len(o.Calls):])
	case n.Unnest != nil:
		fixed = len(n.Unnest.Arrays)
		n.Unnest.Numbered = n.Unnest.Numbered && needed[fixed]
	}
	for i := range fixed {
		needed[i] = true
	}
}

// pruneAggregate can drop only calls, since the other columns decide what is a group.
func pruneAggregate(n *plan.Node, needed []bool) {
	a := n.Aggregate
	markUsed(needed, a.Conditions...)
	for i := range needed {
		needed[i] = needed[i] || i < len(a.Keys) || i >= len(a.Keys)+len(a.Calls)
	}
	a.Calls, a.Conditions = keep(a.Calls, needed[len(a.Keys):]), renumberAll(a.Conditions, positions(needed))
	pruneInput(n, make([]bool, len(n.Input.Columns)))
}

// pruneInput leaves n's input with the needed columns and those that n reads, and renumbers them.
func pruneInput(n *plan.Node, needed []bool) {
	expressions, order := expressionsOf(n), sortKeysOf(n)
	for _, e := range expressions {
		markUsed(needed, *e)
	}
	for _, key := range order {
		needed[key.Column] = true
	}
	switch {
	case n.Rank != nil && n.Rank.ByKey:
		// With this column too, no Project need come between the scan and its reader.
		markUsed(needed, producer(n.Input).Scan.EventTime)
		prune(n.Input, needed)
	case n.Rank != nil || n.Over != nil || n.Unnest != nil:
		pruneExactly(&n.Input, needed)
	default:
		prune(n.Input, needed)
	}
	moved := positions(needed)
	for _, e := range expressions {
		*e = renumber(*e, moved)
	}
	for i, key := range order {
		order[i].Column = moved[key.Column]
	}
}

// pruneExactly leaves no other column than those needed, for a reader that stores whole rows.
func pruneExactly(n **plan.Node, needed []bool) {
	kept, columns := slices.Clone(needed), (*n).Columns
	if prune(*n, kept); !slices.Equal(kept, needed) {
		exprs := renumberAll(keep(references(columns), needed), positions(kept))
		*n = &plan.Node{Project: &plan.Project{Exprs: exprs}, Input: *n, Columns: keep(columns, needed), Changes: (*n).Changes}
	}
}

func pruneJoin(n *plan.Node, needed []bool) {
	j, width := n.Join, len(n.Input.Columns)
	markUsed(needed, j.Condition)
	pruneSide := func(input **plan.Node, side *plan.JoinSide, needed []bool) {
		markUsed(needed, side.Keys...)
		markUsed(needed, side.Until, side.Time)
		if rank := (*input).Rank; j.Temporal && rank != nil && rank.ByKey {
			prune(*input, needed)
		} else {
			pruneExactly(input, needed)
		}
		moved := positions(needed)
		side.Keys, side.Until, side.Time = renumberAll(side.Keys, moved), renumber(side.Until, moved), renumber(side.Time, moved)
	}
	pruneSide(&n.Input, &j.Left, needed[:width])
	pruneSide(&n.Right, &j.Right, needed[width:])
	j.Condition = renumber(j.Condition, positions(needed))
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
	return substitute(e, func(c *plan.Expr) *plan.Expr { return expr.Column(moved[c.Column], c.Type) })
}

func renumberAll(list []*plan.Expr, moved []int) []*plan.Expr {
	return mapped(list, func(e *plan.Expr) *plan.Expr { return renumber(e, moved) })
}
