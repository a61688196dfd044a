package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func (q *selection) bindPartitionBy() error {
	items := q.syntax.PartitionBy
	if items == nil {
		return nil
	}
	if q.aggregates() || q.syntax.Distinct {
		return sqlerr.New(sqlerr.GroupingError, "PARTITION BY cannot go with GROUP BY, DISTINCT or an aggregate").At(items[0].Position()).
			WithHint("What they group by is the key already.")
	}
	if q.depth > 0 {
		return notSupported(items[0].Position(), "PARTITION BY in a subquery").WithHint("Put it on the outermost query. No join or aggregate needs it.")
	}
	q.partition = []*plan.Expr{}
	if l, ok := items[0].(*ast.Literal); ok && l.Kind == ast.Null && len(items) == 1 {
		return nil
	}
	for _, item := range items {
		key, err := q.partitionKey(item)
		if err != nil {
			return at(err, item.Position())
		}
		if indexOfExpr(q.partition, key) >= 0 {
			return sqlerr.New(sqlerr.DuplicateColumn, "PARTITION BY has this expression already").At(item.Position())
		}
		q.partition = append(q.partition, key)
	}
	return checkCount(len(items), "PARTITION BY items", q.syntax.Pos)
}

// partitionKey lets an input's name win over an output's, as in GROUP BY.
func (q *selection) partitionKey(item ast.Expr) (*plan.Expr, error) {
	if c, isColumn := item.(*ast.Column); isColumn && q.find(c, q.parts) == nil {
		if i, err := q.outputFor(c, "PARTITION BY"); err != nil {
			return nil, err
		} else if i >= 0 {
			return q.typed(q.outputs[i].expr)
		}
	}
	key, err := q.perRow("PARTITION BY").bind(item)
	if err != nil {
		return nil, err
	}
	return q.typed(key)
}

// selectKey adds the keys of PARTITION BY that are not selected. As in ksqlDB, * puts them first and
// what was the key last, and starts with ROWKEY if the key of a join is no column of its inputs.
func (q *selection) selectKey() {
	for i, key := range slices.Backward(q.partition) {
		if q.outputOf(key) < 0 {
			item := q.syntax.PartitionBy[i]
			_, isColumn := item.(*ast.Column)
			_, isField := item.(*ast.Field)
			name := ast.Name{Text: impliedName(item), Pos: item.Position()}
			q.outputs = slices.Insert(q.outputs, 0, output{name: name, expr: key, unnamed: !isColumn || q.hasOutput(name.Text), ofField: isField})
		}
	}
	star, isStar := q.syntax.Items[0].Expr.(*ast.Star)
	if !isStar {
		return
	}
	if q.partition == nil {
		if star.Relation == "" && q.joins && q.passesRows() && len(q.key) == 1 && q.key[0].Kind == plan.Call && q.keyOutput(q.key[0]) < 0 {
			q.outputs = slices.Insert(q.outputs, 0, output{name: ast.Name{Text: q.freeName(q.fold(q.joinKeyName()))}, expr: q.key[0]})
		}
		return
	}
	place := func(o output) int {
		if i := indexOfExpr(q.partition, o.expr); i >= 0 {
			return i - len(q.partition)
		}
		return indexOfExpr(q.key, o.expr) + 1
	}
	slices.SortStableFunc(q.outputs, func(a, b output) int { return place(a) - place(b) })
}
