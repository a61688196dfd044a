package planner

import (
	"math"
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
)

// Lookup is a plan that holds for any values of its parameters: some columns of the rows of a
// table whose leading key columns equal them. It lasts as long as the catalog stays the same.
type Lookup struct {
	// Query reads the whole table, and is to be given only the rows in Keys.
	Query *Query
	// Columns is set if the parameters give one row: it holds the position in the table of each output.
	Columns []int
	key     []keyParam
}

type keyParam struct {
	index int
	of    types.Type
}

// Lookup returns the plan of a query that has planned without error, or nil if that is no Lookup.
func (p *Planner) Lookup(s *ast.Select) *Lookup {
	if s.From == nil || s.Where == nil || s.Emit != ast.NoEmit || s.With != nil || s.From.Columns != nil || s.Offset != nil {
		return nil
	}
	if _, fixed := s.Limit.(*ast.Literal); s.Limit != nil && !fixed || slices.ContainsFunc(s.Items, isComputed) {
		return nil
	}
	table, found := p.Catalog.Relation(s.From.Relation.Text)
	params := map[string]int{}
	if !found || table.Kind != plan.Table || !equatesToParams(s.Where, params) || len(params) > len(table.Key) {
		return nil
	}
	l := &Lookup{}
	for _, position := range table.Key[:len(params)] {
		column := table.Columns[position]
		index, given := params[column.Name]
		if !given || column.Hidden {
			return nil
		}
		l.key = append(l.key, keyParam{index, column.Type})
	}
	whole := *s
	whole.Where = nil
	var err error
	if l.Query, err = p.Query(&whole); err != nil {
		return nil
	}
	for n := range l.Query.Root.All {
		if n.Scan == nil && n.Project == nil && n.Limit == nil {
			return nil
		}
	}
	if len(l.key) == len(table.Key) {
		l.Columns = tableColumns(l.Query.Root)
	}
	return l
}

// tableColumns returns the position in its table of each of a plan's outputs, or nil if the plan does more than pick them.
func tableColumns(n *plan.Node) (positions []int) {
	if n.Scan != nil {
		return n.Scan.Read
	}
	input := tableColumns(n.Input)
	if n.Project == nil || input == nil {
		return nil
	}
	for _, e := range n.Project.Exprs {
		if e.Kind != plan.ColumnRef {
			return nil
		}
		positions = append(positions, input[e.Column])
	}
	return positions
}

// isComputed reports whether an output might depend on a parameter, the time or the session.
func isComputed(item ast.SelectItem) bool {
	switch item.Expr.(type) {
	case *ast.Column, *ast.Star:
		return false
	}
	return true
}

// equatesToParams reports whether a condition only sets columns, each once, equal to parameters, whose indexes it notes.
func equatesToParams(condition ast.Expr, params map[string]int) bool {
	o, ok := condition.(*ast.Operator)
	if ok && o.Name == "and" {
		return !slices.ContainsFunc(o.Args, func(conjunct ast.Expr) bool { return !equatesToParams(conjunct, params) })
	}
	if !ok || o.Name != "=" {
		return false
	}
	column, isColumn := o.Args[0].(*ast.Column)
	param, isParam := o.Args[1].(*ast.Param)
	if !isColumn || !isParam {
		return false
	}
	_, again := params[column.Name]
	params[column.Name] = param.Number - 1
	return !again
}

// Keys returns the rows that some parameters select, or nil if it takes the planner to tell.
func (l *Lookup) Keys(params []types.Value) []plan.KeyRange {
	prefix := make([]types.Value, len(l.key))
	for i, key := range l.key {
		if key.index >= len(params) {
			return nil
		}
		var exact bool
		if prefix[i], exact = asKey(params[key.index], key.of); !exact {
			return nil
		}
	}
	return []plan.KeyRange{{Prefix: prefix}}
}

// asKey returns the one value of a type that equals v, where that is plain.
func asKey(v types.Value, t types.Type) (_ types.Value, exact bool) {
	switch from := v.Type.Kind; {
	case v.Null || t.Kind == types.Double || t.Kind == types.Decimal || t.Nested():
		return v, false
	case from == types.Unknown:
		parsed, err := types.Parse(t, v.Str)
		return parsed, err == nil
	case from == types.Int && t.Kind == types.BigInt, from == types.BigInt && t.Kind == types.Int && v.Int >= math.MinInt32 && v.Int <= math.MaxInt32:
		return types.IntValue(t.Kind, v.Int), true
	}
	return v, v.Type == t
}
