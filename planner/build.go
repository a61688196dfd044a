package planner

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// finish builds the outermost query, and prunes the whole plan.
func (q *selection) finish() (*Query, error) {
	if err := q.typeOutputs(); err != nil {
		return nil, err
	}
	if err := q.build(); err != nil {
		return nil, err
	}
	prune(q.root, slices.Repeat([]bool{true}, len(q.root.Columns)))
	query := &Query{Root: q.root, Push: q.push}
	for _, name := range q.root.Relations() {
		r, _ := q.Catalog.Relation(name)
		query.Sources = append(query.Sources, r)
	}
	return query, nil
}

// build stacks the query's nodes on those of its input. Each keeps every column until the plan is pruned.
func (q *selection) build() error {
	var results []*plan.Expr
	var columns []types.Column
	for _, o := range q.outputs {
		results, columns = append(results, o.expr), append(columns, types.Column{Name: o.name.Text, Type: o.expr.Type})
	}
	for _, e := range q.sortOnly {
		results, columns = append(results, e), append(columns, types.Column{Name: q.describe(e), Type: e.Type})
	}
	if err := q.addRows(results); err != nil {
		return err
	}
	results, err := q.group(results)
	if err != nil {
		return err
	}
	q.add(plan.Node{Project: &plan.Project{Exprs: results}, Columns: columns})
	if q.syntax.Distinct {
		q.add(plan.Node{Aggregate: &plan.Aggregate{Keys: references(columns), Final: true}, Columns: columns})
	}
	if len(q.order) > 0 {
		q.add(plan.Node{Sort: &plan.Sort{By: q.order}, Columns: columns})
	}
	if columns = columns[:len(q.outputs)]; len(q.sortOnly) > 0 {
		q.add(plan.Node{Project: &plan.Project{Exprs: references(columns)}, Columns: columns})
	}
	if q.limit != nil {
		q.add(plan.Node{Limit: q.limit, Columns: columns})
	}
	return nil
}

func (q *selection) typeOutputs() (err error) {
	for i := range q.outputs {
		if q.outputs[i].expr, err = q.typed(q.outputs[i].expr); err != nil {
			return at(err, q.outputs[i].name.Pos)
		}
	}
	return nil
}

func references(columns []types.Column) []*plan.Expr {
	list := make([]*plan.Expr, len(columns))
	for i, c := range columns {
		list[i] = expr.Column(i, c.Type)
	}
	return list
}

// add puts a node on top. It changes in at least the ways that its input does.
func (q *selection) add(n plan.Node) {
	n.ID, n.Input = 1, q.root
	if q.root != nil {
		n.ID, n.Changes = q.root.ID+1, max(n.Changes, q.root.Changes)
	}
	q.root = &n
}

// addRows adds WHERE and, if rows need their windows, the Windows node. What can be filtered below that is.
func (q *selection) addRows(results []*plan.Expr) error {
	if !q.nested && !q.push && q.relation != nil && q.relation.Kind == plan.Table {
		q.source.scan.Keys = q.keyRanges()
	}
	var below, above []*plan.Expr
	for _, conjunct := range q.where {
		if q.usesWindow(conjunct) {
			above = append(above, conjunct)
		} else {
			below = append(below, conjunct)
		}
	}
	if err := q.filterRows(below); err != nil || !q.expands {
		return err
	}
	// The node replaces each row's time with its window's, so the row's own goes through as a column.
	if slices.ContainsFunc(slices.Concat(results, q.keys, q.arguments(), above), readsRowTime) {
		q.add(plan.Node{
			Project: &plan.Project{Exprs: append(references(q.columns), rowTime())},
			Columns: append(slices.Clip(q.columns), types.Column{Name: rowTimeName, Type: timestampType}),
		})
	}
	q.add(plan.Node{Windows: q.window, Columns: slices.Concat(q.root.Columns, boundColumns)})
	return q.filterRows(q.overRows(above))
}

func readsRowTime(e *plan.Expr) bool {
	return reads(e, func(leaf *plan.Expr) bool { return leaf.Kind == plan.RowTime })
}

// overRows maps expressions over slots to be over the top node, before any aggregate.
func (q *selection) overRows(list []*plan.Expr) (mapped []*plan.Expr) {
	start := len(q.root.Columns) - len(boundColumns)
	for _, e := range list {
		mapped = append(mapped, rewrite(e, func(e *plan.Expr) *plan.Expr {
			switch {
			case !q.expands:
				return e
			case e.Kind == plan.RowTime:
				return expr.Column(len(q.columns), e.Type)
			case e.Kind == plan.ColumnRef && q.isBoundSlot(e.Column):
				return expr.Column(start+e.Column-q.startSlot(), e.Type)
			}
			return nil
		}))
	}
	return mapped
}

func (q *selection) filterRows(conjuncts []*plan.Expr) (err error) {
	if len(conjuncts) == 0 {
		return nil
	}
	predicate := conjuncts[0]
	if len(conjuncts) > 1 {
		if predicate, err = expr.Bind("and", conjuncts); err != nil {
			return err
		}
	}
	q.filter(predicate, !reads(predicate, func(leaf *plan.Expr) bool {
		return leaf.Kind == plan.RowTime || !slices.Contains(q.relation.Key, leaf.Column)
	}))
	return nil
}

// filter must withdraw a row that an update takes out of the result, unless the key alone decides.
func (q *selection) filter(predicate *plan.Expr, keyDecides bool) {
	node := plan.Node{Filter: &plan.Filter{Predicate: predicate}, Columns: q.root.Columns}
	if q.root.Changes != plan.Appends && !keyDecides {
		node.Changes = plan.Deletes
		if a := topAggregate(q.root); a != nil {
			a.EmitReplaced = true
		}
	}
	q.add(node)
}

// topAggregate returns the nearest aggregate at or under n, or nil.
func topAggregate(n *plan.Node) *plan.Aggregate {
	for n.Aggregate == nil && n.Input != nil {
		n = n.Input
	}
	return n.Aggregate
}

// group adds the aggregate and HAVING, if the query has them, and returns results as expressions over the top node.
func (q *selection) group(results []*plan.Expr) ([]*plan.Expr, error) {
	if !q.aggregates() {
		return q.overRows(results), nil
	}
	a := q.addAggregate(slices.Concat(results, q.having, q.conditions))
	results, err := q.overGroups(results)
	if err != nil {
		return nil, err
	}
	having, err := q.overGroups(q.having)
	if err != nil {
		return nil, err
	}
	if !a.Final {
		a.Trigger = q.trigger
		a.Conditions, err = q.overGroups(q.conditions)
	}
	if len(having) > 0 {
		q.filter(having[0], !q.usesAggregate(q.having[0]))
	}
	return results, err
}

// addAggregate adds the node whose output the readers will be over.
func (q *selection) addAggregate(readers []*plan.Expr) *plan.Aggregate {
	a := &plan.Aggregate{Keys: q.overRows(q.keys), Window: q.groupWindow(), Final: q.emit != ast.EmitChanges}
	node := plan.Node{Aggregate: a}
	for _, key := range q.keys {
		node.Columns = append(node.Columns, types.Column{Name: q.describe(key), Type: key.Type})
	}
	for _, call := range q.calls {
		call.Args = q.overRows(call.Args)
		node.Columns = append(node.Columns, types.Column{Name: formatCall(call, q.root.Columns), Type: call.Type})
		a.Calls = append(a.Calls, call)
	}
	if a.Window != nil {
		node.Columns = append(node.Columns, boundColumns...)
	}
	if a.EmitKind = !a.Final && q.usesEmitKind(readers); a.EmitKind {
		node.Columns = append(node.Columns, emitKindColumn)
	}
	switch {
	case a.Final:
	case q.firing() == ast.Discarding:
		a.Discarding = true
	case q.firing() == ast.Retracting:
		a.EmitReplaced, node.Changes = true, plan.Retracts
	case a.Window != nil && a.Window.Kind == window.Session:
		node.Changes = plan.Deletes
	default:
		node.Changes = plan.Upserts
	}
	q.add(node)
	return a
}

// overGroups maps expressions over slots to be over the aggregate on top, which has no column that is not grouped.
func (q *selection) overGroups(list []*plan.Expr) (mapped []*plan.Expr, err error) {
	var ungrouped *plan.Expr
	replace := func(e *plan.Expr) *plan.Expr {
		if e.Kind == plan.Constant {
			return e
		}
		switch key := indexOfExpr(q.keys, e); {
		case key >= 0:
			return expr.Column(key, e.Type)
		case e.Kind == plan.Call || e.Kind == plan.Clock:
			return nil
		case e.Kind == plan.RowTime || e.Column < len(q.columns) || q.expands && q.isBoundSlot(e.Column):
			ungrouped = cmp.Or(ungrouped, e)
			return e
		case q.isBoundSlot(e.Column):
			return expr.Column(len(q.keys)+len(q.calls)+e.Column-q.startSlot(), e.Type)
		case e.Column != q.kindSlot():
			return expr.Column(len(q.keys)+e.Column-q.firstCallSlot(), e.Type)
		case q.root.Aggregate.EmitKind:
			return expr.Column(len(q.root.Columns)-1, e.Type)
		default:
			return expr.Const(types.Value{Type: e.Type, Str: "on_time"})
		}
	}
	for _, e := range list {
		if mapped = append(mapped, rewrite(e, replace)); ungrouped != nil {
			return nil, q.ungroupedError(ungrouped)
		}
	}
	return mapped, nil
}

func (q *selection) ungroupedError(e *plan.Expr) error {
	name := rowTimeName
	if e.Kind == plan.ColumnRef {
		name = q.describe(e)
	}
	err := sqlerr.New(sqlerr.GroupingError, `column "%s" must appear in the GROUP BY clause or be used in an aggregate function`, name).
		At(q.places[e]).At(q.syntax.Pos)
	if q.window != nil && (e.Kind == plan.RowTime || name == q.relation.TimeColumn) {
		return err.WithHint("For the window's time, select window_start or window_end.")
	}
	return err.WithHint("Add it to GROUP BY, or aggregate it, as in max(%s).", name)
}
