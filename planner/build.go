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

// builder stacks the nodes of a selection, from the scan up.
type builder struct {
	*selection
	root *plan.Node
	// read lists the relation's columns that the scan outputs, in ascending order.
	read []int
}

func (q *selection) build() (*Query, error) {
	if err := q.typeOutputs(); err != nil {
		return nil, err
	}
	var results []*plan.Expr
	var columns []types.Column
	for _, o := range q.outputs {
		results, columns = append(results, o.expr), append(columns, types.Column{Name: o.name.Text, Type: o.expr.Type})
	}
	for _, e := range q.sortOnly {
		results, columns = append(results, e), append(columns, types.Column{Name: q.describe(e), Type: e.Type})
	}

	b := &builder{selection: q}
	if err := b.scan(results); err != nil {
		return nil, err
	}
	if q.where != nil {
		b.filter(b.overScan(q.where), q.onlyKeyDecides(q.where))
	}
	results, err := b.group(results)
	if err != nil {
		return nil, err
	}
	b.add(plan.Node{Project: &plan.Project{Exprs: results}, Columns: columns})
	if q.syntax.Distinct {
		b.add(plan.Node{Aggregate: &plan.Aggregate{Keys: references(columns), Final: true}, Columns: columns})
	}
	if len(q.order) > 0 {
		b.add(plan.Node{Sort: &plan.Sort{By: q.order}, Columns: columns})
	}
	if columns = columns[:len(q.outputs)]; len(q.sortOnly) > 0 {
		b.add(plan.Node{Project: &plan.Project{Exprs: references(columns)}, Columns: columns})
	}
	if q.limit != nil {
		b.add(plan.Node{Limit: q.limit, Columns: columns})
	}
	return &Query{Root: b.root, Source: q.relation, Push: q.push}, nil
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
func (b *builder) add(n plan.Node) {
	n.ID, n.Input = 1, b.root
	if b.root != nil {
		n.ID, n.Changes = b.root.ID+1, max(n.Changes, b.root.Changes)
	}
	b.root = &n
}

func (b *builder) scan(results []*plan.Expr) error {
	r := b.relation
	if r == nil {
		b.add(plan.Node{Scan: &plan.Scan{}})
		return nil
	}
	needed := slices.Concat(results, b.keys, []*plan.Expr{b.where})
	for _, call := range b.calls {
		needed = append(needed, call.Args...)
	}
	var eventTime *plan.Expr
	if r.TimeColumn != "" {
		var err error
		if eventTime, err = asTimestamp(b.columnAt(b.find(r.TimeColumn), 0)); err != nil {
			return err
		}
	}
	node := plan.Node{Scan: &plan.Scan{Relation: r.Name, Delay: r.Delay, Follow: b.push}}
	used := make([]bool, len(b.columns))
	markUsed(used, append(needed, eventTime))
	for i := range used {
		if used[i] {
			b.read, node.Columns = append(b.read, i), append(node.Columns, b.columns[i])
		}
	}
	node.Scan.Read = b.read
	if eventTime != nil {
		node.Scan.EventTime = b.overScan(eventTime)
	}
	if r.Kind == plan.Table && b.push {
		node.Changes = r.Changes
	} else if r.Kind == plan.Table {
		node.Scan.Keys = b.keyRanges()
	}
	b.add(node)
	return nil
}

// markUsed marks the relation's columns that any of the expressions, which may be nil, reads.
func markUsed(used []bool, list []*plan.Expr) {
	for _, e := range list {
		if e == nil {
			continue
		}
		if e.Kind == plan.ColumnRef && e.Column < len(used) {
			used[e.Column] = true
		}
		markUsed(used, e.Args)
	}
}

// overScan renumbers an expression over the relation's columns to be over those that are read.
func (b *builder) overScan(e *plan.Expr) *plan.Expr {
	return rewrite(e, func(e *plan.Expr) *plan.Expr {
		if e.Kind != plan.ColumnRef {
			return nil
		}
		i, _ := slices.BinarySearch(b.read, e.Column)
		return expr.Column(i, e.Type)
	})
}

func (b *builder) allOverScan(list []*plan.Expr) (mapped []*plan.Expr) {
	for _, e := range list {
		mapped = append(mapped, b.overScan(e))
	}
	return mapped
}

// onlyKeyDecides reports whether e reads nothing of the relation but its key.
func (q *selection) onlyKeyDecides(e *plan.Expr) bool {
	return !reads(e, func(leaf *plan.Expr) bool {
		return leaf.Kind == plan.RowTime || !slices.Contains(q.relation.Key, leaf.Column)
	})
}

// filter must withdraw a row that an update takes out of the result, unless the key alone decides.
func (b *builder) filter(predicate *plan.Expr, keyDecides bool) {
	node := plan.Node{Filter: &plan.Filter{Predicate: predicate}, Columns: b.root.Columns}
	if b.root.Changes != plan.Appends && !keyDecides {
		node.Changes = plan.Deletes
	}
	b.add(node)
}

// group adds the aggregate and HAVING, if the query has them, and returns results as expressions over the top node.
func (b *builder) group(results []*plan.Expr) ([]*plan.Expr, error) {
	if !b.aggregates() {
		return b.allOverScan(results), nil
	}
	aggregate := b.aggregate()
	grouped := make([]*plan.Expr, len(results))
	for i, e := range results {
		var err error
		if grouped[i], err = b.overGroups(e); err != nil {
			return nil, err
		}
	}
	if b.having != nil {
		predicate, err := b.overGroups(b.having)
		if err != nil {
			return nil, err
		}
		keyDecides := !b.usesAggregate(b.having)
		aggregate.EmitReplaced = !aggregate.Final && !keyDecides
		b.filter(predicate, keyDecides)
	}
	return grouped, nil
}

func (b *builder) aggregate() *plan.Aggregate {
	a := &plan.Aggregate{Keys: b.allOverScan(b.keys), Window: b.window, Final: b.emit != ast.EmitChanges, TTL: b.ttl}
	node := plan.Node{Aggregate: a}
	for _, key := range b.keys {
		node.Columns = append(node.Columns, types.Column{Name: b.describe(key), Type: key.Type})
	}
	for _, call := range b.calls {
		node.Columns = append(node.Columns, types.Column{Name: formatCall(call, b.columns), Type: call.Type})
		call.Args = b.allOverScan(call.Args)
		a.Calls = append(a.Calls, call)
	}
	if b.window != nil {
		node.Columns = append(node.Columns, boundColumns...)
	}
	switch {
	case a.Final:
	case b.window != nil && b.window.Kind == window.Session:
		node.Changes = plan.Deletes
	default:
		node.Changes = plan.Upserts
	}
	b.add(node)
	return a
}

var boundColumns = []types.Column{{Name: "window_start", Type: timestampType}, {Name: "window_end", Type: timestampType}}

// overGroups renumbers an expression to be over the aggregate's output, which has no column that is not grouped.
func (b *builder) overGroups(e *plan.Expr) (*plan.Expr, error) {
	var ungrouped *plan.Expr
	mapped := rewrite(e, func(e *plan.Expr) *plan.Expr {
		if e.Kind == plan.Constant {
			return e
		}
		switch key := indexOfExpr(b.keys, e); {
		case key >= 0:
			return expr.Column(key, e.Type)
		case e.Kind == plan.Call:
			return nil
		case e.Kind == plan.RowTime || e.Column < len(b.columns):
			ungrouped = cmp.Or(ungrouped, e)
			return e
		case b.isBoundSlot(e.Column):
			return expr.Column(len(b.keys)+len(b.calls)+e.Column-b.startSlot(), e.Type)
		default:
			return expr.Column(len(b.keys)+e.Column-b.firstCallSlot(), e.Type)
		}
	})
	if ungrouped == nil {
		return mapped, nil
	}
	name := rowTimeName
	if ungrouped.Kind == plan.ColumnRef {
		name = b.columns[ungrouped.Column].Name
	}
	err := sqlerr.New(sqlerr.GroupingError, `column "%s" must appear in the GROUP BY clause or be used in an aggregate function`, name).
		At(b.places[ungrouped]).At(b.syntax.Pos)
	if b.window != nil && (ungrouped.Kind == plan.RowTime || name == b.relation.TimeColumn) {
		return nil, err.WithHint("For the window's time, select window_start or window_end.")
	}
	return nil, err.WithHint("Add it to GROUP BY, or aggregate it, as in max(%s).", name)
}

// describe writes an expression over the scope's slots as text.
func (s *scope) describe(e *plan.Expr) string {
	if e.Kind == plan.ColumnRef && e.Column < len(s.columns) {
		return s.columns[e.Column].Name
	}
	slots := slices.Concat(s.columns, boundColumns)
	if s.usesAggregate(e) {
		for _, call := range s.calls {
			slots = append(slots, types.Column{Name: call.Func, Type: call.Type})
		}
	}
	return expr.Format(e, slots)
}
