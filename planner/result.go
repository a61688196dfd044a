package planner

import (
	"fmt"
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// result describes the query's rows as a relation, adding the outputs that a table's key lacks.
func (q *selection) result(name string, kind plan.RelationKind) *plan.Relation {
	r := &plan.Relation{Name: name, Kind: kind, Derived: true}
	switch kind {
	case plan.Stream:
		r.Key = q.streamKey()
	case plan.Table:
		r.Key, r.Window = q.tableKey(), q.resultWindow()
	}
	timed := kind != plan.View && (!q.aggregates() || q.resultWindow() != nil)
	if kind != plan.View {
		r.HasWatermark, r.RowWindow = q.hasWatermark(), q.resultRowWindow()
	}
	for _, o := range q.outputs {
		c := plan.Column{Column: types.Column{Name: o.name.Text, Type: o.expr.Type}, Hidden: o.hidden}
		if timed {
			c.Role = q.role(o.expr)
		}
		r.Columns = append(r.Columns, c)
	}
	return r
}

// resultWindow returns the windows that the query's rows belong to, if they do.
func (q *selection) resultWindow() *window.Spec {
	switch {
	case !q.aggregates() || q.regroups != nil:
		return q.rowWindow()
	case q.expands:
		return nil
	}
	return q.window
}

// resultRowWindow is resultWindow with no grace after an aggregate, which holds the watermark back by that much.
func (q *selection) resultRowWindow() *window.Spec {
	spec := q.resultWindow()
	if spec == nil || !q.aggregates() {
		return spec
	}
	closed := *spec
	closed.Grace = 0
	return &closed
}

// resultKey returns what identifies a row: the group's key or, with no aggregate, the input's. The bounds of its window come apart.
func (q *selection) resultKey() (key, bounds []*plan.Expr) {
	switch {
	case q.regroups != nil:
		return slices.DeleteFunc(slices.Clone(q.keys), func(e *plan.Expr) bool { return q.role(e) != "" }), q.regroups
	case q.aggregates() && q.resultWindow() != nil:
		return q.keys, q.ownBounds()
	case q.aggregates():
		return q.keys, nil
	}
	for _, column := range q.relation.Key {
		key = append(key, q.columnAt(column, 0))
	}
	n := len(q.relation.GroupKey())
	return key[:n], key[n:]
}

// streamKey returns those parts of the key that are selected.
func (q *selection) streamKey() (positions []int) {
	key, _ := q.resultKey()
	for _, e := range key {
		if i := q.outputOf(e); i >= 0 {
			positions = append(positions, i)
		}
	}
	return positions
}

// tableKey returns the outputs that make a table's key, adding those that are not selected.
func (q *selection) tableKey() (positions []int) {
	include := func(e *plan.Expr, name string, hidden bool) {
		i := q.outputOf(e)
		if i < 0 {
			i = len(q.outputs)
			q.outputs = append(q.outputs, output{name: ast.Name{Text: q.freeName(name)}, expr: e, hidden: hidden})
		}
		positions = append(positions, i)
	}
	key, bounds := q.resultKey()
	selectsBound := slices.ContainsFunc(q.outputs, func(o output) bool {
		return reads(o.expr, func(leaf *plan.Expr) bool { return indexOfExpr(bounds, leaf) >= 0 })
	})
	for _, e := range key {
		include(e, q.describe(e), true)
	}
	for i, bound := range bounds {
		include(bound, q.fold(boundColumns[i].Name), selectsBound || q.depth > 0)
	}
	return positions
}

func (q *selection) freeName(wanted string) string {
	name := wanted
	for n := 1; q.hasOutput(name); n++ {
		name = fmt.Sprint(wanted, "_", n)
	}
	return name
}
