package planner

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// rank adds a Rank, which is Retracting if the rows so far change.
func (in *input) rank(spec *plan.Rank, added ...types.Column) {
	node := plan.Node{Rank: spec, Columns: slices.Concat(in.root.Columns, added), Changes: plan.Deletes}
	spec.Retracting = in.changing() && !spec.ByKey
	switch keepsFirst := len(spec.Order) == 0 && !spec.Newest; {
	case spec.Final || keepsFirst && !in.changing():
		node.Changes = plan.Appends
	case spec.ByKey:
		node.Changes = in.root.Changes
	case spec.Limit == 1 && !spec.Retracting:
		node.Changes = plan.Upserts
	}
	needOldRows(in.root)
	in.stack(node)
}

// rankings returns the calls that Ranks compute, in order. One that drops rows comes last, since the others must count them.
func (s *scope) rankings() []*laterCall {
	list := s.laterBy(byRank)
	slices.SortStableFunc(list, func(a, b *laterCall) int { return cmp.Compare(a.limit, b.limit) })
	return list
}

func (s *scope) lastRanking() *laterCall {
	if list := s.rankings(); len(list) > 0 {
		return list[len(list)-1]
	}
	return nil
}

// limitRanking finds a row_number of which the reader's WHERE wants only the first few, and gives it that limit.
func (q *selection) limitRanking() *laterCall {
	if q.reader == nil || q.limit != nil || q.distinctOn != nil {
		return nil
	}
	for _, call := range q.laterBy(byRank) {
		i := q.outputOf(call.slot)
		if i < 0 {
			continue
		}
		for _, conjunct := range writtenConjuncts(q.reader.syntax.Where) {
			if _, last, ok := q.reader.placesAllowed(conjunct, q.outputs[i].name.Text); ok && (call.limit < 0 || last < call.limit) {
				call.limit = last
			}
		}
		if call.limit >= 0 {
			return call
		}
	}
	return nil
}

// impliedByLimit returns the conjuncts of WHERE that hold of every place up to a limit.
func (q *selection) impliedByLimit(name string, limit int64) []ast.Expr {
	return slices.DeleteFunc(writtenConjuncts(q.syntax.Where), func(conjunct ast.Expr) bool {
		first, last, ok := q.placesAllowed(conjunct, name)
		return !ok || first > 1 || last < limit
	})
}

// placesAllowed returns the range to which a conjunct keeps the named column of the query's one input, if it has an upper end.
func (q *selection) placesAllowed(conjunct ast.Expr, name string) (first, last int64, ok bool) {
	o, isOperator := conjunct.(*ast.Operator)
	if !isOperator || mirrored[o.Name] == "" && o.Name != "between" {
		return 0, 0, false
	}
	isPlace := func(e ast.Expr) bool {
		c, isColumn := e.(*ast.Column)
		return isColumn && c.Name == name && (c.Relation == "" || c.Relation == aliasOf(q.syntax.From))
	}
	operator, limits := o.Name, o.Args[1:]
	if !isPlace(o.Args[0]) {
		if operator, limits = mirrored[operator], o.Args[:1]; !isPlace(o.Args[1]) {
			return 0, 0, false
		}
	}
	var ends []int64
	for _, e := range limits {
		value, exact := q.exactValue(e, numberType)
		if !exact {
			return 0, 0, false
		}
		ends = append(ends, max(value.Int, 0))
	}
	switch operator {
	case "<":
		return 0, max(ends[0]-1, 0), true
	case "<=":
		return 0, ends[0], true
	}
	return ends[0], ends[len(ends)-1], operator == "=" || operator == "between"
}

// placeRanking decides how a row_number is computed.
func (q *selection) placeRanking(call *laterCall) {
	changes := q.rowsChange()
	// No two rows arrive together, so keys after that one decide nothing.
	if i := slices.IndexFunc(call.order, func(e *plan.Expr) bool { return q.isClock(e) || e.Kind == plan.RowPosition && q.push }); i >= 0 {
		call.order, call.newest = call.order[:i], call.syntax.Over.OrderBy[i].Descending
	}
	if q.resultWindow() != nil && !changes {
		call.bounds = q.boundsAmong(call.keys)
	}
	mustAppend := (q.mustAppend || q.isFinal()) && !changes
	switch {
	case !q.push || call.bounds != nil || len(call.order) == 0 && !call.newest:
	case len(call.order) == len(call.syntax.Over.OrderBy) && (call.limit < 0 || mustAppend) && q.orderByTime(call, mustAppend):
		call.method = byOver
	}
}

// sortKeys returns the order of a call's rows, adding a column for each key that is computed.
func (s *laterStage) sortKeys(call *laterCall, order []*plan.Expr) (keys []plan.SortKey) {
	for i, e := range order {
		if e.Kind != plan.ColumnRef {
			column := types.Column{Name: expr.Format(e, s.root.Columns), Type: e.Type}
			e = expr.Column(s.extend([]types.Column{column}, []*plan.Expr{e}), e.Type)
		}
		item := call.syntax.Over.OrderBy[i]
		keys = append(keys, plan.SortKey{Column: e.Column, Descending: item.Descending, NullsFirst: item.NullsFirst})
	}
	return keys
}

func (s *laterStage) addRanks() error {
	grace := s.closingGrace()
	if s.firstOver() != nil {
		grace = windowSlack
	}
	for _, call := range s.rankings() {
		keys, order, _ := s.resolved(call)
		rank := &plan.Rank{Keys: keys, Newest: call.newest, Limit: call.limit, Numbered: call.limit != 1, Final: !s.push}
		rank.Order = s.sortKeys(call, order)
		if s.push && call.bounds != nil && !s.changing() {
			until, err := earlier(keys[indexOfExpr(call.keys, call.bounds[1])], window.TimeBeforeEnd)
			if err != nil {
				return err
			}
			rank.Final, rank.Until, rank.Grace, grace = true, until, grace, windowSlack
		}
		if rank.Numbered {
			s.rank(rank, s.place([]*laterCall{call})...)
		} else {
			s.rank(rank)
			s.computed[call.slot.Column] = number64(1)
		}
	}
	return nil
}
