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
	"github.com/chronos-sql/chronos/window"
)

// maxNodes keeps a plan within the depth that can be stored and read back.
const maxNodes = 5000

// finish builds the outermost query, and improves the whole plan.
func (q *selection) finish() (*Query, error) {
	if err := q.typeOutputs(); err != nil {
		return nil, err
	}
	if err := q.build(); err != nil {
		return nil, err
	}
	if q.stamp != nil {
		q.retime(q.stamp)
	}
	// With no key, a client can tell which row has been replaced only by seeing it withdrawn.
	if (!q.isUnique() || q.hidesOrdinality()) && replacesRows(q.root) && q.root.Changes != plan.Retracts {
		needOldRows(q.root)
		q.root.Changes = plan.Rewrites
	}
	if err := q.improve(); err != nil {
		return nil, at(err, q.syntax.Pos)
	}
	query := &Query{Root: q.root, Named: q.named, Push: q.push}
	for _, s := range slices.Concat(q.sources, slices.Concat(mapped(q.subplans, func(s *subplan) []source { return s.sources })...)) {
		if query.source(s.stored.Name) == nil {
			query.Sources = append(query.Sources, s.stored)
		}
	}
	return query, nil
}

// improve rewrites the whole plan into the one that runs.
func (q *selection) improve() (err error) {
	pushFilters(&q.root)
	common := commonRows{}
	if q.subplans != nil {
		if q.root, err = (&expander{subplans: q.subplans, common: common}).expand(q.root); err != nil {
			return err
		}
	}
	parts := common.inOrder(q.root)
	prune(q.root, slices.Repeat([]bool{true}, len(q.root.Columns)))
	forest := common.prune(q.root, parts)
	alignScans(&forest)
	simplify(forest)
	if !isWithdrawable(forest, false) {
		return notSupported(0, "joining, ranking or aggregating the clock, a random value or the ROWTIME of rows that change").
			WithHint("It would differ when the row came to be withdrawn. Compute it in the outermost select list, or store it in a column.")
	}
	if len(slices.Collect(forest.All)) > maxNodes {
		return tooManySteps()
	}
	q.root = common.link(forest, parts)
	number(q.root)
	return nil
}

func tooManySteps() error {
	return sqlerr.New(sqlerr.StatementTooComplex, "query needs more than %d steps", maxNodes)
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
	operands := q.laterOperands()
	q.addRows()
	all, err := q.group(slices.Concat(results, operands))
	if err != nil {
		return err
	}
	if q.depth == 0 && q.unordered && q.passesRows() {
		q.rank(&plan.Rank{Keys: q.wholeKey(), Newest: true, Limit: 1, Tombstones: q.root.Join != nil && q.root.Join.Tombstones})
	}
	if results, err = q.addLater(all[:len(results)], all[len(results):]); err != nil {
		return err
	}
	// If a group's new row fails an expression then so will its deletion, so the old row must go first.
	if a := producer(q.root).Aggregate; a != nil && deletesGroups(a) && slices.ContainsFunc(results, func(e *plan.Expr) bool { return e.Kind == plan.Call }) {
		needOldRows(q.root)
	}
	q.add(plan.Node{Project: &plan.Project{Exprs: results, Barrier: q.barrier}, Columns: columns})
	if q.syntax.Distinct {
		q.distinct()
	}
	if q.distinctOn != nil {
		q.keepFirsts()
	}
	if q.limit != nil && q.depth > 0 {
		q.limitSubquery()
	}
	if len(q.order) > 0 {
		q.add(plan.Node{Sort: &plan.Sort{By: q.order}, Columns: columns})
	}
	if columns = columns[:len(q.outputs)]; len(q.sortOnly) > 0 {
		q.add(plan.Node{Project: &plan.Project{Exprs: references(columns)}, Columns: columns})
	}
	if q.limit != nil && q.depth == 0 {
		q.add(plan.Node{Limit: q.limit, Columns: columns})
	}
	return q.coalesceChanges()
}

// distinct keeps the first of each row where rows only append, and otherwise counts them.
func (q *selection) distinct() {
	columns := q.root.Columns
	switch keys := references(columns); {
	case q.changing():
		needOldRows(q.root)
		q.stack(plan.Node{Aggregate: &plan.Aggregate{Keys: keys, Retracting: true}, Columns: columns, Changes: plan.Deletes})
	case q.push:
		q.rank(&plan.Rank{Keys: keys, Limit: 1})
	default:
		q.add(plan.Node{Aggregate: &plan.Aggregate{Keys: keys, Final: true}, Columns: columns})
	}
}

func (q *selection) typeOutputs() (err error) {
	for i := range q.outputs {
		if q.outputs[i].expr, err = q.typed(q.outputs[i].expr); err != nil {
			return at(err, q.outputs[i].name.Pos)
		}
	}
	return nil
}

// addRows adds WHERE and, if rows need their windows, the Windows node. What can be filtered below that is.
func (q *selection) addRows() {
	for _, p := range q.parts {
		if p.scan != nil && !q.push && !p.scan.Changelog && p.relation.Kind == plan.Table {
			p.scan.Keys = q.keyRanges(p)
		}
	}
	var below, above []*plan.Expr
	for _, conjunct := range q.where {
		if q.usesWindow(conjunct) {
			above = append(above, conjunct)
		} else {
			below = append(below, conjunct)
		}
	}
	// A subquery becomes a join, after which rows would no longer stand for records.
	if !q.expands && slices.ContainsFunc(below, hasSubquery) {
		q.keptRecord = q.storeRecord()
	}
	if q.filterRows(below); !q.expands {
		return
	}
	// The node replaces each row's time with its window's, so the row's own goes through as a column.
	q.storeRecord()
	q.add(plan.Node{Windows: q.window, Columns: slices.Concat(q.root.Columns, boundColumns)})
	q.filterRows(q.overRows(above))
}

// overRows maps expressions over slots to be over the top node, before any aggregate.
func (q *selection) overRows(list []*plan.Expr) []*plan.Expr {
	if q.keptRecord > 0 {
		return mapped(list, func(e *plan.Expr) *plan.Expr { return overRecord(e, q.keptRecord) })
	}
	if !q.expands {
		return slices.Clone(list)
	}
	start := len(q.root.Columns) - len(boundColumns)
	return mapped(list, func(e *plan.Expr) *plan.Expr {
		return overRecord(substitute(e, func(c *plan.Expr) *plan.Expr {
			if q.isBoundSlot(c.Column) {
				return expr.Column(start+c.Column-q.startSlot(), c.Type)
			}
			return c
		}), len(q.columns))
	})
}

// group adds the aggregate and HAVING, if the query has them, and returns results as expressions over the top node.
func (q *selection) group(results []*plan.Expr) ([]*plan.Expr, error) {
	if !q.aggregates() {
		return q.overRows(results), nil
	}
	a := q.addAggregate(slices.Concat(results, q.having, q.conditions))
	for _, call := range a.Calls {
		if err := checkRetractable(call); err != nil {
			return nil, at(err, q.syntax.Pos)
		}
	}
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

func checkRetractable(call plan.AggregateCall) error {
	if !call.Retracting {
		return nil
	}
	return agg.CheckRetractable(call)
}

// addAggregate adds the node whose output the readers will be over.
func (q *selection) addAggregate(readers []*plan.Expr) *plan.Aggregate {
	a := &plan.Aggregate{Keys: q.overRows(q.keys), Window: q.groupWindow(), Final: q.emit != ast.EmitChanges, Retracting: q.changing()}
	needOldRows(q.root)
	node := plan.Node{Aggregate: a}
	for _, key := range q.keys {
		node.Columns = append(node.Columns, types.Column{Name: q.describe(key), Type: key.Type})
	}
	for _, call := range q.calls {
		if a.Retracting {
			call = agg.Retracting(call)
		} else if q.readsList() {
			call = byArrival(call)
		}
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
	case a.Retracting || a.Window != nil && a.Window.Kind == window.Session:
		node.Changes = plan.Deletes
	default:
		node.Changes = plan.Upserts
	}
	q.stack(node)
	return a
}

// overGroups maps expressions over slots to be over the aggregate on top, which has no column that is not grouped.
func (q *selection) overGroups(list []*plan.Expr) (results []*plan.Expr, err error) {
	var ungrouped *plan.Expr
	replace := func(e *plan.Expr) *plan.Expr {
		if e.Kind == plan.Constant || q.laterCall(e) != nil {
			return e
		}
		switch key := indexOfExpr(q.keys, e); {
		case key >= 0:
			return expr.Column(key, e.Type)
		case e.Kind != plan.ColumnRef && !slices.Contains(recordKinds, e.Kind):
			return nil
		case e.Kind != plan.ColumnRef || e.Column < len(q.columns) || q.expands && q.isBoundSlot(e.Column):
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
		if results = append(results, rewrite(e, replace)); ungrouped != nil {
			return nil, q.ungroupedError(ungrouped)
		}
	}
	return results, nil
}

func (q *selection) ungroupedError(e *plan.Expr) error {
	name := q.describe(e)
	if i := slices.Index(recordKinds, e.Kind); i >= 0 {
		name = recordColumns[i].Name
	}
	err := sqlerr.New(sqlerr.GroupingError, `column "%s" must appear in the GROUP BY clause or be used in an aggregate function`, name).
		At(q.places[e]).At(q.syntax.Pos)
	if q.window != nil && q.roleOf(e) == plan.EventTime {
		return err.WithHint("For the window's time, select window_start or window_end.")
	}
	return err.WithHint("Add it to GROUP BY, or aggregate it, as in max(%s).", name)
}

// deletesGroups reports whether an aggregate withdraws groups by itself: those that lose their rows, or sessions that grow.
func deletesGroups(a *plan.Aggregate) bool {
	return a.Retracting || a.Window != nil && a.Window.Kind == window.Session && !a.Final && !a.Discarding
}
