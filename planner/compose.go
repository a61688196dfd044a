package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// These put together the expressions and nodes that the planner makes up, whose types it knows to fit.

var (
	trueValue  = truth(true)
	falseValue = truth(false)
)

func truth(b bool) *plan.Expr {
	if b {
		return expr.Const(types.IntValue(types.Bool, 1))
	}
	return expr.Const(types.IntValue(types.Bool, 0))
}

func null(t types.Type) *plan.Expr { return expr.Const(types.NullOf(t)) }

func number64(n int64) *plan.Expr { return expr.Const(types.IntValue(types.BigInt, n)) }

func callOf(name string, t types.Type, args ...*plan.Expr) *plan.Expr {
	return &plan.Expr{Kind: plan.Call, Type: t, Func: name, Args: args}
}

func test(name string, args ...*plan.Expr) *plan.Expr { return callOf(name, boolType, args...) }

func negation(e *plan.Expr) *plan.Expr { return test("not", e) }

func isNull(e *plan.Expr) *plan.Expr { return test("is null", e) }

func isPresent(e *plan.Expr) *plan.Expr { return test("is not null", e) }

// caseOf is a CASE of conditions and values, and perhaps a last value.
func caseOf(args ...*plan.Expr) *plan.Expr { return callOf("case", args[1].Type, args...) }

// tuple makes one value of several. As a join's key, it matches even where they are null.
func tuple(values ...*plan.Expr) (*plan.Expr, error) {
	names := make([]string, len(values))
	for i := range names {
		names[i] = parameterName(i)
	}
	return expr.Struct(names, values)
}

func contains(e *plan.Expr, matches func(*plan.Expr) bool) bool {
	return matches(e) || slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return contains(arg, matches) })
}

func hasParameter(e *plan.Expr) bool {
	return contains(e, func(e *plan.Expr) bool { return e.Kind == plan.Parameter })
}

func hasSubquery(e *plan.Expr) bool {
	return contains(e, func(e *plan.Expr) bool { return e.Kind == plan.Subquery })
}

func readsRow(e *plan.Expr) bool { return reads(e, func(*plan.Expr) bool { return true }) }

var neverFail = []string{"=", "<>", "<", "<=", ">", ">=", "is distinct from", "in", "and", "or", "not", "is null", "is not null", "case", "coalesce"}

// mayFail is false only of what no row can make fail.
func mayFail(e *plan.Expr) bool {
	return contains(e, func(e *plan.Expr) bool { return e.Func != "" && !slices.Contains(neverFail, e.Func) && uncast(e) == e })
}

// allExpressionsOf is expressionsOf with a join's keys too.
func allExpressionsOf(n *plan.Node) []**plan.Expr {
	list := expressionsOf(n)
	if j := n.Join; j != nil {
		list = slices.Concat(list, placesOf(j.Left.Keys), placesOf(j.Right.Keys))
	}
	return list
}

func placesOf(list []*plan.Expr) (places []**plan.Expr) {
	for i := range list {
		places = append(places, &list[i])
	}
	return places
}

// computes reports whether any of a node's own expressions matches.
func computes(n *plan.Node, matches func(*plan.Expr) bool) bool {
	return slices.ContainsFunc(allExpressionsOf(n), func(e **plan.Expr) bool { return matches(*e) })
}

func computesAnywhere(tree *plan.Node, matches func(*plan.Expr) bool) bool {
	for n := range tree.All {
		if computes(n, matches) {
			return true
		}
	}
	return false
}

func columnOf(n *plan.Node, i int) *plan.Expr { return expr.Column(i, n.Columns[i].Type) }

func columnsFor(input *plan.Node, exprs []*plan.Expr) []types.Column {
	return mapped(exprs, func(e *plan.Expr) types.Column {
		// The text of an expression would grow with each that is made from it.
		name := "key"
		if e.Kind == plan.ColumnRef {
			name = input.Columns[e.Column].Name
		}
		return types.Column{Name: name, Type: e.Type}
	})
}

func projection(input *plan.Node, exprs ...*plan.Expr) *plan.Node {
	return &plan.Node{Project: &plan.Project{Exprs: exprs}, Input: input, Columns: columnsFor(input, exprs)}
}

// filtering returns input itself for no conjuncts.
func filtering(input *plan.Node, conjuncts ...*plan.Expr) *plan.Node {
	if len(conjuncts) == 0 {
		return input
	}
	return &plan.Node{Filter: &plan.Filter{Predicate: conjunction(conjuncts)}, Input: input, Columns: input.Columns}
}

func grouping(input *plan.Node, keys []*plan.Expr, calls ...plan.AggregateCall) *plan.Node {
	columns := columnsFor(input, keys)
	for _, call := range calls {
		columns = append(columns, types.Column{Name: call.Func, Type: call.Type})
	}
	return &plan.Node{Aggregate: &plan.Aggregate{Keys: keys, Calls: calls, Final: true}, Input: input, Columns: columns}
}

func pairing(first, second *plan.Node, sides [2]plan.JoinSide) *plan.Node {
	return &plan.Node{
		Join: &plan.Join{Left: sides[left], Right: sides[right], Final: true}, Input: first, Right: second,
		Columns: slices.Concat(first.Columns, second.Columns),
	}
}

// lookingUp gives each row the one of a table whose first columns are its keys, or nulls. It also returns the table's columns.
func lookingUp(rows, table *plan.Node, keys ...*plan.Expr) (*plan.Node, []*plan.Expr) {
	columns := references(table.Columns)
	joined := pairing(rows, table, [2]plan.JoinSide{{Keys: keys, Preserved: true}, {Keys: columns[:len(keys)]}})
	return joined, shiftAll(columns, len(rows.Columns))
}

func union(first, second *plan.Node) *plan.Node {
	return &plan.Node{Union: &struct{}{}, Input: first, Right: second, Columns: first.Columns}
}

func nullsFor(columns []types.Column) []*plan.Expr {
	return mapped(columns, func(c types.Column) *plan.Expr { return null(c.Type) })
}

// copyPlan returns a tree that can be changed without changing n, and adds its nodes to a count.
func copyPlan(n *plan.Node, count *int) *plan.Node {
	if n == nil {
		return nil
	}
	*count++
	c := *n
	c.Input, c.Right = copyPlan(n.Input, count), copyPlan(n.Right, count)
	c.Scan, c.Filter, c.Project, c.Aggregate = copyOf(n.Scan), copyOf(n.Filter), copyOf(n.Project), copyOf(n.Aggregate)
	c.Join, c.Rank, c.Over, c.Unnest, c.Sort = copyOf(n.Join), copyOf(n.Rank), copyOf(n.Over), copyOf(n.Unnest), copyOf(n.Sort)
	switch {
	case c.Project != nil:
		c.Project.Exprs = slices.Clone(c.Project.Exprs)
	case c.Aggregate != nil:
		c.Aggregate.Keys, c.Aggregate.Calls = slices.Clone(c.Aggregate.Keys), copyCalls(c.Aggregate.Calls)
	case c.Join != nil:
		c.Join.Left.Keys, c.Join.Right.Keys = slices.Clone(c.Join.Left.Keys), slices.Clone(c.Join.Right.Keys)
	case c.Rank != nil:
		c.Rank.Keys, c.Rank.Order = slices.Clone(c.Rank.Keys), slices.Clone(c.Rank.Order)
	case c.Over != nil:
		c.Over.Keys, c.Over.Calls, c.Over.Lags = slices.Clone(c.Over.Keys), copyCalls(c.Over.Calls), slices.Clone(c.Over.Lags)
	case c.Unnest != nil:
		c.Unnest.Arrays = slices.Clone(c.Unnest.Arrays)
	case c.Sort != nil:
		c.Sort.By = slices.Clone(c.Sort.By)
	}
	return &c
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

func copyCalls(calls []plan.AggregateCall) []plan.AggregateCall {
	return mapped(calls, func(call plan.AggregateCall) plan.AggregateCall {
		call.Args = slices.Clone(call.Args)
		return call
	})
}
