package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// kind returns what a subquery's result is most like. As in a system view, rows that are sorted have neither key nor time.
func (q *selection) kind() plan.RelationKind {
	switch {
	case len(q.order) == 0 && q.isUnique():
		return plan.Table
	case q.isTimed():
		return plan.Stream
	}
	return plan.View
}

// passesRows reports whether the query only filters and projects.
func (q *selection) passesRows() bool {
	return !q.aggregates() && !q.syntax.Distinct && !q.expands && q.later == nil && q.distinctOn == nil && (q.limit == nil || q.depth == 0)
}

// isUnique reports whether resultKey identifies a row.
func (q *selection) isUnique() bool {
	switch {
	case q.syntax.Distinct:
		return true
	case q.explodes():
		return false
	case q.lastRanking() != nil:
		return true
	case q.aggregates():
		return q.firing() != ast.Discarding
	}
	return q.unique && !q.expands
}

// isTimed reports whether the query's rows can go into windows.
func (q *selection) isTimed() bool {
	switch {
	case len(q.order) > 0 || q.syntax.Distinct && !q.push:
		return false
	case q.aggregates():
		return q.resultWindow() != nil || q.firing() == ast.Discarding
	}
	return q.timed
}

// waits reports whether a node of the query holds the watermark back by a grace period.
func (q *selection) waits() bool {
	return q.aggregates() && q.resultWindow() != nil || slices.ContainsFunc(q.later, (*laterCall).waits)
}

// result describes the query's rows as a relation, adding the outputs that a table's key lacks.
func (q *selection) result(name string, kind plan.RelationKind) *plan.Relation {
	r := &plan.Relation{Name: name, Kind: kind, Derived: true}
	switch kind {
	case plan.Stream:
		r.Key = q.streamKey()
		q.keepWindowedKey(r)
	case plan.Table:
		r.Key, r.Window = q.tableKey()
	}
	timed := kind != plan.View && (q.isTimed() || q.push) && (!q.aggregates() || q.resultWindow() != nil)
	if kind != plan.View {
		r.HasWatermark = q.hasWatermark() || q.firstOver() != nil
	}
	if timed {
		r.RowWindow = q.resultRowWindow()
	}
	for _, o := range q.outputs {
		c := plan.Column{Column: types.Column{Name: o.name.Text, Type: o.expr.Type}, Hidden: o.hidden, InKey: o.inKey}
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

// resultRowWindow is resultWindow with no grace after a node that holds the watermark back by that much.
func (q *selection) resultRowWindow() *window.Spec {
	spec := q.resultWindow()
	if spec == nil || !q.waits() {
		return spec
	}
	closed := *spec
	closed.Grace = 0
	return &closed
}

// resultKey returns what identifies a row: the group's key or, with no aggregate, the input's. The bounds of its window come apart.
func (q *selection) resultKey() (key, bounds []*plan.Expr) {
	switch ranking := q.lastRanking(); {
	case q.partition != nil:
		return q.partition, nil
	case q.syntax.Distinct:
		return mapped(q.outputs, func(o output) *plan.Expr { return o.expr }), nil
	case ranking != nil:
		key = slices.Clip(ranking.keys)
		if bounds = ranking.bounds; bounds != nil {
			key = q.withoutBounds(key)
		}
		if ranking.limit != 1 {
			key = append(key, ranking.slot)
		}
		return key, bounds
	case q.regroups != nil:
		return q.withoutBounds(q.keys), q.regroups
	case q.aggregates() && q.resultWindow() != nil:
		return q.keys, q.ownBounds()
	case q.aggregates():
		return q.keys, nil
	}
	return q.key, q.bounds
}

func (q *selection) withoutBounds(key []*plan.Expr) []*plan.Expr {
	return slices.DeleteFunc(slices.Clone(key), func(e *plan.Expr) bool {
		return q.role(e) != ""
	})
}

// keyOutput returns the output that is a part of the key or can stand for it, or -1.
func (q *selection) keyOutput(e *plan.Expr) int { return q.outputAmong(e, q.same) }

// outputAmong returns the output that is e or is linked to it by some pairs, or -1.
func (q *selection) outputAmong(e *plan.Expr, pairs [][2]*plan.Expr) int {
	equals := []*plan.Expr{e}
	for next := 0; next < len(equals); next++ {
		if i := q.outputOf(equals[next]); i >= 0 {
			return i
		}
		for _, pair := range pairs {
			if i := indexOfExpr(pair[:], equals[next]); i >= 0 && !q.aggregates() && indexOfExpr(equals, pair[1-i]) < 0 {
				equals = append(equals, pair[1-i])
			}
		}
	}
	return -1
}

// streamKey returns those parts of the key that are selected.
func (q *selection) streamKey() (positions []int) {
	key, _ := q.resultKey()
	for _, e := range key {
		if i := q.keyOutput(e); i >= 0 && !slices.Contains(positions, i) {
			positions = append(positions, i)
		}
	}
	return positions
}

// tableKey returns the outputs that make a table's key, adding those that are not selected, and its window.
func (q *selection) tableKey() (positions []int, spec *window.Spec) {
	include := func(e *plan.Expr, name string, hidden bool) int {
		i := q.keyOutput(e)
		if i < 0 {
			// To ksqlDB, the other side of an outer join's condition is the key too.
			if other := q.outputAmong(e, q.alike); other >= 0 {
				q.outputs[other].inKey = true
			}
			i = len(q.outputs)
			q.outputs = append(q.outputs, output{name: ast.Name{Text: q.freeName(name)}, expr: e, hidden: hidden, inKey: !hidden})
		}
		return i
	}
	key, bounds := q.resultKey()
	selectsBound := slices.ContainsFunc(q.outputs, func(o output) bool {
		return reads(o.expr, func(leaf *plan.Expr) bool { return indexOfExpr(bounds, leaf) >= 0 })
	})
	for _, e := range key {
		if i := include(e, q.keyName(e), true); !slices.Contains(positions, i) {
			positions = append(positions, i)
		}
	}
	for i, bound := range bounds {
		positions, spec = append(positions, include(bound, q.fold(boundColumns[i].Name), selectsBound || q.depth > 0 || q.keptKeyWindow() != nil)), cmp.Or(q.resultWindow(), q.keptKeyWindow())
	}
	return positions, spec
}

// keyName names a hidden column. What a full join has computed for its key is ROWKEY, as in ksqlDB.
func (q *selection) keyName(e *plan.Expr) string {
	if e.Kind == plan.Call && indexOfExpr(q.key, e) >= 0 {
		return q.fold(q.joinKeyName())
	}
	return q.describe(e)
}

func (q *selection) freeName(wanted string) string {
	name := wanted
	for n := 1; q.hasOutput(name); n++ {
		name = fmt.Sprint(wanted, "_", n)
	}
	return name
}
