package planner

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// shapeRecords adapts a query that writes a topic. Names in upper case mean that its consumers expect what ksqlDB wrote.
func (q *selection) shapeRecords(r *plan.Relation) error {
	if err := q.unkeyValueless(r); err != nil || !q.UpperCase {
		return err
	}
	// After a join on a foreign key, each deletion from the left is a tombstone, even of a row that had no match.
	if join := q.root.Join; join != nil && q.foreign && q.unordered && q.passesRows() {
		join.Tombstones = true
	}
	if err := q.keepDecimalScales(r); err != nil || !q.aggregates() {
		return err
	}
	return cmp.Or(q.omitWindowsAcrossEpoch(), q.stampByLatestRow(r))
}

// unkeyValueless keeps PARTITION BY from computing a key out of the value of a record that has none.
func (q *selection) unkeyValueless(r *plan.Relation) (err error) {
	for i := 0; q.partition != nil && err == nil && i < len(r.Key); i++ {
		o := &q.outputs[r.Key[i]]
		if o.expr.Kind == plan.Call && reads(o.expr, func(leaf *plan.Expr) bool { return leaf.Kind == plan.ColumnRef && indexOfExpr(q.wholeKey(), leaf) < 0 }) {
			o.expr, err = expr.Bind(expr.IfValuedFunc, []*plan.Expr{o.expr})
		}
	}
	return err
}

// keepDecimalScales gives a decimal that is rounded the scale that it had, as in the schema that ksqlDB registered for it.
func (q *selection) keepDecimalScales(r *plan.Relation) (err error) {
	for i := 0; err == nil && i < len(q.outputs); i++ {
		e := q.outputs[i].expr
		if e.Type.Kind != types.Decimal || e.Func != "ceil" && e.Func != "floor" && (e.Func != "round" && e.Func != "trunc" || len(e.Args) == 1) {
			continue
		}
		from := e.Args[0].Type
		digits := max(int(from.Precision), int(e.Type.Precision-e.Type.Scale+from.Scale))
		if from.Kind == types.Decimal && digits <= types.MaxPrecision {
			r.Columns[i].Type = types.DecimalOf(digits, int(from.Scale))
			q.outputs[i].expr, err = expr.Cast(e, r.Columns[i].Type)
		}
	}
	return err
}

// omitWindowsAcrossEpoch leaves out the hopping windows that start before 1970 and end after it.
// ksqlDB never makes those, and Kafka Streams cannot read a key that has one.
func (q *selection) omitWindowsAcrossEpoch() error {
	if w := q.syntax.Window; w == nil || w.Kind != window.Hopping {
		return nil
	}
	var sides []*plan.Expr
	for i, operator := range []string{">=", "<="} {
		side, err := expr.Bind(operator, []*plan.Expr{q.ownBounds()[i], expr.Const(types.IntValue(types.Timestamp, 0))})
		if err != nil {
			return err
		}
		sides = append(sides, side)
	}
	either, err := expr.Bind("or", sides)
	q.having = []*plan.Expr{conjunction(append(q.having, either))}
	return err
}

// stampByLatestRow adds to a table of groups the latest time among each one's rows, which is its record's timestamp.
func (q *selection) stampByLatestRow(r *plan.Relation) error {
	if r.Kind != plan.Table || r.Restamped || q.changing() || q.syntax.Distinct || q.later != nil {
		return nil
	}
	latest, err := agg.Bind("max", []*plan.Expr{rowTime()}, false)
	name := ast.Name{Text: q.freeName("latest rowtime")}
	q.outputs = append(q.outputs, output{name: name, expr: expr.Column(q.firstCallSlot()+len(q.calls), timestampType), hidden: true})
	q.calls = append(slices.Clip(q.calls), latest)
	r.Columns = append(r.Columns, plan.Column{Column: types.Column{Name: name.Text, Type: timestampType}, Hidden: true, Stamp: true})
	return err
}
