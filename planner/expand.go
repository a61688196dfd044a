package planner

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
)

// expander replaces each Subquery by a join. The different arguments that rows give a subquery are
// its domain. The subquery is answered for all of them at once, and each row then looks its answer up.
type expander struct {
	subplans []*subplan
	common   commonRows
	// nodes counts those that have been copied from subplans.
	nodes int
}

func parameterName(i int) string { return "p" + strconv.Itoa(i+1) }

// expand returns a plan with the columns of n, and no Subquery.
func (x *expander) expand(n *plan.Node) (_ *plan.Node, err error) {
	if n == nil {
		return nil, nil
	}
	if x.nodes > maxNodes {
		return nil, tooManySteps()
	}
	if n.Join != nil && n.Join.Condition != nil && hasSubquery(n.Join.Condition) {
		return x.expandCondition(n)
	}
	if n.Input, err = x.expand(n.Input); err != nil {
		return nil, err
	}
	if n.Right, err = x.expand(n.Right); err != nil {
		return nil, err
	}
	switch {
	case !computes(n, hasSubquery):
		return n, nil
	case n.Join != nil:
		return x.expandKeys(n)
	case n.Filter != nil:
		return x.expandFilter(n.Input, conjunctsOf(n.Filter.Predicate))
	}
	return x.expandNode(n)
}

// expandNode answers the subqueries of a node with one input.
func (x *expander) expandNode(n *plan.Node) (_ *plan.Node, err error) {
	width := len(n.Input.Columns)
	if n.Input, err = x.answerAll(n.Input, expressionsOf(n)); err != nil || n.Project != nil || n.Aggregate != nil {
		return n, err
	}
	n.Columns = slices.Concat(n.Input.Columns, n.Columns[width:])
	return projection(n, slices.Delete(references(n.Columns), width, len(n.Input.Columns))...), nil
}

// expandFilter runs each subquery only for the rows that the conditions before it have let by.
func (x *expander) expandFilter(rows *plan.Node, conjuncts []*plan.Expr) (_ *plan.Node, err error) {
	var plain, rest []*plan.Expr
	for _, e := range conjuncts {
		if !hasSubquery(e) && (rest == nil || !mayFail(e)) {
			plain = append(plain, e)
		} else {
			rest = append(rest, e)
		}
	}
	if rows = filtering(rows, plain...); rest == nil {
		return rows, nil
	}
	if rows, err = x.expandNode(filtering(rows, rest[0])); err != nil {
		return nil, err
	}
	return x.expandFilter(rows, rest[1:])
}

// expandKeys answers the subqueries in a join's keys, each on its own side.
func (x *expander) expandKeys(n *plan.Node) (_ *plan.Node, err error) {
	j, width, total := n.Join, len(n.Input.Columns), len(n.Columns)
	if n.Input, err = x.answerAll(n.Input, placesOf(j.Left.Keys)); err != nil {
		return nil, err
	}
	if n.Right, err = x.answerAll(n.Right, placesOf(j.Right.Keys)); err != nil {
		return nil, err
	}
	n.Columns = slices.Concat(n.Input.Columns, n.Right.Columns)
	original := slices.Delete(references(n.Columns), width, len(n.Input.Columns))[:total]
	j.Condition = inline(j.Condition, original)
	return projection(n, original...), nil
}

// expandCondition filters an inner join. For an outer join it adds the rows that are like none that matched.
func (x *expander) expandCondition(n *plan.Node) (_ *plan.Node, err error) {
	j, width := n.Join, len(n.Input.Columns)
	condition, sides := j.Condition, [2]plan.JoinSide{j.Left, j.Right}
	if j.Condition = nil; !j.Left.Preserved && !j.Right.Preserved {
		return x.expand(filtering(n, condition))
	}
	deciding := make([]bool, len(n.Columns))
	markUsed(deciding, slices.Concat([]*plan.Expr{condition}, j.Left.Keys, shiftAll(j.Right.Keys, width))...)
	var inputs [2]func() *plan.Node
	for side, input := range []*plan.Node{n.Input, n.Right} {
		if input, err = x.expand(input); err != nil {
			return nil, err
		}
		inputs[side] = x.common.share(input)
	}
	n.Input, n.Right, j.Left.Preserved, j.Right.Preserved = inputs[left](), inputs[right](), false, false
	columns := n.Columns
	if n, err = x.expand(filtering(n, condition)); err != nil {
		return nil, err
	}
	pairs := x.common.share(n)
	all := pairs()
	for side, offset := range []int{0, width} {
		if !sides[side].Preserved {
			continue
		}
		rows := inputs[side]()
		own := references(rows.Columns)
		key, err := tuple(keep(own, deciding[offset:])...)
		if err != nil {
			return nil, err
		}
		rows, found := lookingUp(rows, grouping(pairs(), []*plan.Expr{shift(key, offset)}), key)
		padded := nullsFor(columns)
		copy(padded[offset:], own)
		all = union(all, projection(filtering(rows, isNull(found[0])), padded...))
	}
	return all, nil
}

// answerAll adds columns to rows, and has some expressions read those in place of their subqueries.
func (x *expander) answerAll(rows *plan.Node, places []**plan.Expr) (*plan.Node, error) {
	in := input{root: rows}
	record := in.storeRecord()
	for _, e := range places {
		*e = overRecord(*e, record)
	}
	for _, place := range places {
		for hasSubquery(*place) {
			call := firstSubquery(*place)
			var guard *plan.Expr
			for _, e := range places {
				guard = either(guard, reaches(*e, call))
			}
			answer, err := x.answer(&in.root, call, guard)
			if err != nil {
				return nil, err
			}
			for _, e := range places {
				*e = replaced(*e, call, answer)
			}
		}
	}
	return in.root, nil
}

// firstSubquery returns the one that is evaluated first, or nil.
func firstSubquery(e *plan.Expr) *plan.Expr {
	for _, arg := range e.Args {
		if call := firstSubquery(arg); call != nil {
			return call
		}
	}
	if e.Kind == plan.Subquery {
		return e
	}
	return nil
}

func replaced(e, old, by *plan.Expr) *plan.Expr {
	return rewrite(e, func(e *plan.Expr) *plan.Expr {
		if e.Kind == plan.Subquery && expr.Equal(e, old) {
			return by
		}
		return nil
	})
}

// either is OR for conditions of which nil never holds.
func either(a, b *plan.Expr) *plan.Expr {
	switch {
	case a == nil || b == nil:
		return cmp.Or(a, b)
	case a == trueValue || b == trueValue:
		return trueValue
	}
	return test("or", a, b)
}

// stopsAt gives, for the functions that skip their later arguments, the test of one that makes them.
var stopsAt = map[string]string{"and": "is false", "or": "is true", "coalesce": "is not null", "case": "is true"}

// reaches returns a condition that holds wherever evaluating e evaluates call, or nil if it never does.
func reaches(e, call *plan.Expr) (later *plan.Expr) {
	if e.Kind == plan.Subquery && expr.Equal(e, call) {
		return trueValue
	}
	for i := len(e.Args) - 1; i >= 0; i-- {
		var chosen *plan.Expr
		if e.Func == "case" && i%2 == 1 {
			chosen = reaches(e.Args[i], call)
			i--
		}
		arg := e.Args[i]
		switch {
		case chosen == nil && later == nil:
		case stopsAt[e.Func] == "" || hasSubquery(arg) || draws(arg):
			later = either(chosen, later)
		default:
			later = caseOf(test(stopsAt[e.Func], arg), cmp.Or(chosen, falseValue), cmp.Or(later, falseValue))
		}
		later = either(reaches(arg, call), later)
	}
	return later
}

// answer joins rows to the results of one subquery, and returns its value. That is right only where guard holds.
func (x *expander) answer(rows **plan.Node, call, guard *plan.Expr) (*plan.Expr, error) {
	sub, args := x.subplans[call.Column], call.Args
	var operand *plan.Expr
	if sub.kind == ast.AnyRow {
		args, operand = args[:len(args)-1], args[len(args)-1]
	}
	root := copyPlan(sub.root, &x.nodes)
	pushFilters(&root)
	var keys []*plan.Expr
	if len(args) > 0 || guard != trueValue {
		key, err := tuple(args...)
		if err != nil {
			return nil, err
		}
		if guard != trueValue {
			key = caseOf(guard, key)
		}
		outer := x.common.share(projection(*rows, append(references((*rows).Columns), key)...))
		*rows = outer()
		keys = []*plan.Expr{columnOf(*rows, len((*rows).Columns)-1)}
		if root, err = x.newDomain(filtering(outer(), isPresent(keys[0])), keys[0], guard != trueValue).attach(root); err != nil {
			return nil, err
		}
	}
	if sub.kind == ast.Exists {
		root = projection(root, append(references(root.Columns[:len(keys)]), trueValue)...)
	}
	root, err := x.expand(root)
	if err != nil {
		return nil, err
	}
	s := &summary{rows: rows, keys: keys, result: root, value: columnOf(root, len(keys))}
	switch sub.kind {
	case ast.OneValue:
		found := s.lookUp(s.call("count"), s.call("min", s.value))
		return callOf(expr.OnlyRowFunc, call.Type, found...), s.err
	case ast.Exists:
		return s.hasRows(s.lookUp(s.call("count"))[0]), s.err
	case ast.ArrayOf:
		columns := references(root.Columns)[len(keys):]
		found := s.lookUp(mapped(columns, func(e *plan.Expr) plan.AggregateCall { return byArrival(s.call("array_agg", e)) })...)
		if sub.spread {
			arrays, err := tuple(found...)
			return arrays, cmp.Or(s.err, err)
		}
		return callOf("coalesce", call.Type, found[0], expr.Const(types.Value{Type: call.Type})), s.err
	}
	if guard != trueValue {
		operand = caseOf(guard, operand)
	}
	return s.anyRow(x.common, sub.comparison, operand), s.err
}

// summary aggregates a subquery's result, and has each of the outer rows look up its own.
type summary struct {
	rows **plan.Node
	// keys are over rows, and are the first columns of result too. There are none if all the rows have the same answer.
	keys   []*plan.Expr
	result *plan.Node
	value  *plan.Expr
	err    error
}

func (s *summary) call(name string, args ...*plan.Expr) plan.AggregateCall {
	call, err := agg.Bind(name, args, false)
	s.err = cmp.Or(s.err, err)
	return call
}

func (s *summary) groupKeys() []*plan.Expr { return references(s.result.Columns[:len(s.keys)]) }

// lookUp returns the results of some calls, over rows. They may be null where the subquery has no row.
func (s *summary) lookUp(calls ...plan.AggregateCall) (found []*plan.Expr) {
	*s.rows, found = lookingUp(*s.rows, grouping(s.result, s.groupKeys(), calls...), slices.Clone(s.keys)...)
	return found[len(s.keys):]
}

func (s *summary) hasRows(count *plan.Expr) *plan.Expr {
	return test("is true", test(">", count, number64(0)))
}

// anyRow is true if operand compares so with some row's value, null if it might have but for a null, and otherwise false.
func (s *summary) anyRow(common commonRows, comparison string, operand *plan.Expr) *plan.Expr {
	calls := []plan.AggregateCall{s.call("count"), s.call("count", s.value)}
	var holds *plan.Expr
	var found []*plan.Expr
	if comparison == "=" {
		result := common.share(s.result)
		*s.rows, found = lookingUp(*s.rows, grouping(result(), append(s.groupKeys(), s.value)), append(slices.Clone(s.keys), operand)...)
		s.result, holds = result(), isPresent(found[len(s.keys)])
		found = s.lookUp(calls...)
	} else {
		found = s.lookUp(append(calls, s.call("min", s.value), s.call("max", s.value))...)
		holds = test("or", test(comparison, operand, found[2]), test(comparison, operand, found[3]))
	}
	unsure := test("or", isNull(operand), test("<", found[1], found[0]))
	return caseOf(negation(s.hasRows(found[0])), falseValue, holds, trueValue, unsure, null(boolType), falseValue)
}
