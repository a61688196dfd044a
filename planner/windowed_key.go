package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// configureWindowedKey reads WINDOW_TYPE and WINDOW_SIZE, and adds the window's bounds to the key.
// A topic does not tell a session's gap, so there a session ends at its last row.
func configureWindowedKey(r *plan.Relation, w *properties) {
	kind := choice(w, "WINDOW_TYPE", "TUMBLING", "HOPPING", "SESSION")
	size, pos := w.positive("WINDOW_SIZE", ParseDuration, 0)
	switch sized := kind != "" && kind != "SESSION"; {
	case size > 0 && !sized:
		w.fail(sqlerr.New(sqlerr.InvalidDefinition, "WINDOW_SIZE goes with WINDOW_TYPE='TUMBLING' or 'HOPPING'").At(pos))
		return
	case kind == "":
		return
	case sized && size == 0:
		w.required("WINDOW_SIZE", "1 minute")
	case len(r.Key) == 0:
		w.fail(sqlerr.New(sqlerr.InvalidDefinition, "WINDOW_TYPE needs a KEY column").At(w.pos))
	}
	spec := &window.Spec{Kind: window.Session}
	if size > 0 {
		w.fail(checkLength(&ast.Duration{Micros: size, Pos: pos}, "WINDOW_SIZE", types.Millisecond))
		// Hopping windows lie in a key just as tumbling ones do.
		spec = &window.Spec{Kind: window.Tumbling, Size: size, Advance: size}
	}
	r.Window = spec
	for _, bound := range boundColumns {
		for slices.Contains(columnNames(r), bound.Name) {
			bound.Name += "_"
		}
		r.Key, r.Columns = append(r.Key, len(r.Columns)), append(r.Columns, plan.Column{Column: bound, Hidden: true})
	}
}

// keyWindowOf returns the windows that are in a relation's key, and say nothing of its rows' time.
func keyWindowOf(r *plan.Relation) *window.Spec {
	if r.RowWindow != nil {
		return nil
	}
	return r.Window
}

// keptKeyWindow returns the keyWindow of the input, if the query leaves the key as it is.
func (q *selection) keptKeyWindow() *window.Spec {
	if q.partition != nil || q.aggregates() || q.syntax.Distinct || q.lastRanking() != nil {
		return nil
	}
	return q.keyWindow
}

// keepWindowedKey carries the window in a stream's key over to the stream that a persistent query writes.
func (q *selection) keepWindowedKey(r *plan.Relation) {
	if q.depth > 0 || len(r.Key) == 0 || q.keptKeyWindow() == nil {
		return
	}
	r.Window = q.keyWindow
	for i, bound := range q.bounds {
		r.Key = append(r.Key, len(q.outputs))
		q.outputs = append(q.outputs, output{name: ast.Name{Text: q.freeName(q.fold(boundColumns[i].Name))}, expr: bound, hidden: true})
	}
}

// expandKeyWindows adds WINDOWSTART and WINDOWEND to *, as ksqlDB does wherever they do not simply stay in the key.
func (q *selection) expandKeyWindows(parts []part, pos sqlerr.Pos) error {
	for _, p := range parts {
		if p.scan == nil || keyWindowOf(p.relation) == nil || q.depth > 0 || q.aggregates() || q.persistent && !q.joins {
			continue
		}
		for _, name := range []string{"windowstart", "windowend"} {
			e, err := p.pseudoColumn(q.perRow("SELECT"), &ast.Column{At: ast.At{Pos: pos}, Name: name})
			if err != nil {
				return err
			}
			q.outputs = append(q.outputs, output{name: ast.Name{Text: q.prefixed(p.alias, q.fold(name)), Pos: pos}, expr: e})
		}
	}
	return nil
}

// equateKeyWindows makes a join of two windowed keys one of their windows too, as in ksqlDB.
// There the key of a stream's window holds its end only if it is a session.
func (j *joining) equateKeyWindows() error {
	first, second := j.sides[left], j.sides[right]
	for _, s := range j.sides {
		if s.keyWindow == nil || slices.ContainsFunc(s.key, func(e *plan.Expr) bool { return indexOfExpr(s.equated, e) < 0 }) ||
			slices.ContainsFunc(j.comparisons, func(c comparison) bool { return s.readsBounds(c.operands[slices.Index(j.sides[:], s)]) }) {
			return nil
		}
	}
	for i, bound := range first.bounds {
		if i > 0 && first.keyWindow.Kind != window.Session && !first.unique && !second.unique {
			break
		}
		equal, err := expr.Bind("=", []*plan.Expr{bound, shift(second.bounds[i], second.offset)})
		if err != nil {
			return err
		}
		j.keyBounds = append(j.keyBounds, len(first.equated))
		if err := j.addCondition(equal); err != nil {
			return err
		}
	}
	return nil
}

func (s *joinSide) readsBounds(e *plan.Expr) bool {
	return reads(e, func(leaf *plan.Expr) bool { return indexOfExpr(s.bounds, leaf) >= 0 })
}

// keepKeyWindow gives the rows of streams that were joined by their windows the window of the left, if they have one.
func (j *joining) keepKeyWindow(id *identity) (err error) {
	first, second := j.sides[left], j.sides[right]
	if id.keyWindow = first.keyWindow; id.unique {
		return nil
	}
	id.bounds = slices.Clone(first.bounds)
	for i := 0; second.Preserved && i < len(id.bounds) && err == nil; i++ {
		id.bounds[i], err = expr.Bind("coalesce", []*plan.Expr{first.bounds[i], shift(second.bounds[i], second.offset)})
	}
	return err
}
