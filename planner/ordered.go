package planner

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const listFunc = "collect_list"

// orderedAggregate binds f(x ORDER BY …). It collects each value with its sort key, and sorts them for the
// result, so the answer does not depend on how rows arrive, and they can be withdrawn.
func (b binder) orderedAggregate(c *ast.Call, args []*plan.Expr) (*plan.Expr, error) {
	if b.Registered.Aggregates[c.Name] != nil {
		return nil, notSupported(c.Pos, "ORDER BY in the arguments of a Go function")
	}
	plain, err := agg.Bind(c.Name, args, c.Distinct)
	if err != nil {
		return nil, err
	}
	key, err := b.sortKey(c, args)
	if err != nil {
		return nil, err
	}
	// The values are the last arguments but for the row's time and place.
	values := agg.Retracting(plain).Args
	value, present := values[len(values)-1], trueValue
	switch plain.Func {
	case "string_agg":
		present = isPresent(values[0])
		value, err = tuple(values...)
	case "array_agg", listFunc, "collect_set":
	case "earliest_by_offset", "latest_by_offset", "earliest", "latest":
		return nil, notSupported(c.Pos, "ORDER BY in the arguments of "+c.Name).WithHint("It has an order of its own. For another, use arg_min or arg_max.")
	default:
		return b.aggregateSlot(c, plain, args)
	}
	if err == nil {
		value, err = tuple(key, value)
	}
	if err != nil {
		return nil, err
	}
	list, err := agg.Bind(listFunc, []*plan.Expr{value}, c.Distinct)
	if err == nil && present != trueValue {
		list, err = agg.Filter(list, present)
	}
	if err != nil {
		return nil, err
	}
	e, err := b.aggregateSlot(c, list, nil)
	if err == nil {
		e, err = b.apply(expr.InOrderFunc, e)
	}
	switch {
	case err != nil || plain.Func == "array_agg":
		return e, err
	case plain.Func == "string_agg":
		return b.apply(expr.JoinedFunc, e)
	case plain.Func == "collect_set":
		e = callOf("array_distinct", e.Type, e)
	}
	return callOf("coalesce", e.Type, e, expr.Const(types.Value{Type: e.Type})), nil
}

func (b binder) sortKey(c *ast.Call, args []*plan.Expr) (*plan.Expr, error) {
	b.clause, b.grouped = "an aggregate's argument", false
	var parts []*plan.Expr
	for _, item := range c.OrderBy {
		key, err := b.bind(item.Expr)
		if err != nil {
			return nil, err
		}
		if c.Distinct && indexOfExpr(args, key) < 0 {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list").
				At(item.Expr.Position())
		}
		parts = append(parts, key, truth(item.Descending), truth(item.NullsFirst))
	}
	return expr.Bind(expr.SortKeyFunc, parts)
}

// byArrival has a call that goes by the order of records go by the order in which rows come to it instead.
func byArrival(call plan.AggregateCall) plan.AggregateCall {
	own := len(agg.Retracting(call).Args)
	call.Args = slices.Clone(call.Args)
	for i, e := range call.Args[own:] {
		if call.Args[own+i] = null(e.Type); e.Kind == plan.RowPosition {
			call.Args[own+i] = callOf(expr.ArrivalFunc, numberType)
		}
	}
	return call
}

// readsList reports whether the query's rows come in an order of their own, as from ORDER BY or an array, and not that of records.
func (q *selection) readsList() bool {
	n := producer(q.root)
	return !q.push && !q.timed && (n.Sort != nil || n.Unnest != nil)
}

// bindDistinctOn notes which of the outputs and sort keys tell rows apart.
func (q *selection) bindDistinctOn() error {
	on := q.syntax.DistinctOn
	if on != nil && q.push {
		return notSupported(on[0].Position(), "DISTINCT ON in a push or persistent query").
			WithHint("Number the rows with row_number() OVER (PARTITION BY … ORDER BY …) in a subquery, and keep number 1.")
	}
	for _, item := range on {
		column, err := q.sortColumn(item)
		if err = cmp.Or(err, checkCount(len(on), "DISTINCT ON items", q.syntax.Pos)); err != nil {
			return at(err, item.Position())
		}
		q.distinctOn = append(q.distinctOn, column)
	}
	missing := slices.Clone(q.distinctOn)
	for _, key := range q.order {
		if len(missing) > 0 && !slices.Contains(q.distinctOn, key.Column) {
			return sqlerr.New(sqlerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions").At(on[0].Position())
		}
		missing = slices.DeleteFunc(missing, func(column int) bool { return column == key.Column })
	}
	return nil
}

// keepFirsts adds DISTINCT ON.
func (q *selection) keepFirsts() {
	keys := mapped(q.distinctOn, func(i int) *plan.Expr { return columnOf(q.root, i) })
	q.rank(&plan.Rank{Keys: keys, Order: slices.Clone(q.order), Limit: 1, Final: true})
}

// limitSubquery adds LIMIT and OFFSET with a Rank, since a Limit would end the whole query.
func (q *selection) limitSubquery() {
	rank, columns := &plan.Rank{Order: slices.Clone(q.order), Limit: q.limit.Count, Final: true}, q.root.Columns
	if q.limit.Offset == 0 {
		q.rank(rank)
		return
	}
	if rank.Numbered = true; rank.Limit >= 0 {
		rank.Limit += q.limit.Offset // An overflow is negative, which is no limit.
	}
	q.rank(rank, types.Column{Name: rowNumberFunc, Type: numberType})
	q.root = projection(filtering(q.root, test(">", columnOf(q.root, len(columns)), number64(q.limit.Offset))), references(columns)...)
}

// peerNumberings are the window functions that give rows which sort alike the same number.
var peerNumberings = map[string]plan.Numbering{"rank": plan.WithGaps, "dense_rank": plan.Dense}

// addPeerRanks adds a Rank for each call of rank or dense_rank.
func (s *laterStage) addPeerRanks() {
	for _, call := range s.laterBy(byPeers) {
		keys, order, _ := s.resolved(call)
		rank := &plan.Rank{Keys: keys, Order: s.sortKeys(call, order), Limit: -1, Numbered: true, Final: true, Ties: peerNumberings[call.syntax.Name]}
		s.rank(rank, s.place([]*laterCall{call})...)
	}
}
