package planner

import (
	"fmt"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
)

// tracer numbers values by how they are computed from the columns of relations. So those of
// two plans can be compared, whatever their names and whatever other columns the plans carry.
type tracer struct {
	numbers map[string]int
	known   map[traced]int
}

type traced struct {
	node   *plan.Node
	column int
}

func newTracer() *tracer { return &tracer{numbers: map[string]int{}, known: map[traced]int{}} }

func (t *tracer) number(parts ...any) int {
	key := fmt.Sprintln(parts...)
	if t.numbers[key] == 0 {
		t.numbers[key] = len(t.numbers) + 1
	}
	return t.numbers[key]
}

// value numbers an expression over a node's output, which may be nil.
func (t *tracer) value(n *plan.Node, e *plan.Expr) int {
	switch {
	case e == nil:
		return 0
	case e.Kind == plan.ColumnRef:
		return t.column(n, e.Column)
	}
	return t.number(signature(*substitute(e, func(c *plan.Expr) *plan.Expr { return expr.Column(t.column(n, c.Column), c.Type) })))
}

func (t *tracer) values(n *plan.Node, list ...*plan.Expr) []int {
	return mapped(list, func(e *plan.Expr) int { return t.value(n, e) })
}

func (t *tracer) column(n *plan.Node, i int) int {
	at := traced{n, i}
	if t.known[at] == 0 {
		t.known[at] = t.trace(n, i)
	}
	return t.known[at]
}

func (t *tracer) trace(n *plan.Node, i int) int {
	switch a := n.Aggregate; {
	case n.Scan != nil:
		return t.number("scan", n.Scan.Relation, n.Scan.Read[i])
	case n.Project != nil:
		return t.value(n.Input, n.Project.Exprs[i])
	case a != nil && i < len(a.Keys):
		return t.value(n.Input, a.Keys[i])
	case a != nil && i < len(a.Keys)+len(a.Calls):
		call := a.Calls[i-len(a.Keys)]
		args := t.values(n.Input, call.Args...)
		call.Args = nil
		return t.number("call", signature(call), args)
	case a != nil:
		return t.number("window", i-len(a.Keys)-len(a.Calls))
	case n.Union != nil:
		return t.number("union", t.column(n.Input, i), t.column(n.Right, i))
	case i < len(n.Input.Columns):
		return t.column(n.Input, i)
	case n.Join != nil:
		return t.number("right", t.column(n.Right, i-len(n.Input.Columns)))
	}
	return t.number("added", i-len(n.Input.Columns), signature(plan.Node{Windows: n.Windows, Rank: n.Rank, Over: n.Over, Unnest: n.Unnest}))
}

// pairing numbers the terms on which a join pairs rows.
func (t *tracer) pairing(n *plan.Node) int {
	side := func(input *plan.Node, s plan.JoinSide) []int {
		return append(t.values(input, s.Keys...), t.values(input, s.Until, s.Time)...)
	}
	return t.number("join", side(n.Input, n.Join.Left), side(n.Right, n.Join.Right), t.value(n, n.Join.Condition))
}

// matching numbers all that decides whether a row on the given sides of a join finds a match.
func (t *tracer) matching(n *plan.Node, left, right bool) int {
	terms := []int{t.pairing(n)}
	searched := func(side *plan.Node) {
		for under := range side.All {
			switch {
			case under.Scan != nil:
				terms = append(terms, t.number("scan", under.Scan.Relation))
			case under.Filter != nil:
				terms = append(terms, t.value(under.Input, under.Filter.Predicate))
			case under.Join != nil:
				terms = append(terms, t.pairing(under))
			}
		}
	}
	if left {
		searched(n.Right)
	}
	if right {
		searched(n.Input)
	}
	return t.number("matching", terms)
}
