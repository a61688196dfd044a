package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/window"
)

// placeWindows decides which node makes the query's windows, and whether it groups rows that have theirs already.
func (q *selection) placeWindows() error {
	if q.perRowWindow {
		if err := q.placeFunction(q.syntax.From.Function); err != nil {
			return err
		}
	}
	if q.rowWindow() == nil || q.changing() {
		return nil
	}
	if q.regroups = q.boundsAmong(q.keys); q.regroups == nil {
		return nil
	}
	return q.timeTablesByWindow()
}

// boundsAmong returns the start and end of the rows' window, or nil unless both are in the list.
func (s *scope) boundsAmong(list []*plan.Expr) (bounds []*plan.Expr) {
	for _, role := range boundRoles {
		i := slices.IndexFunc(list, func(e *plan.Expr) bool { return s.role(e) == role })
		if i < 0 {
			return nil
		}
		bounds = append(bounds, list[i])
	}
	return bounds
}

// placeFunction gives a table function's windows to the aggregate, as a WINDOW clause does, unless single rows need their bounds.
func (q *selection) placeFunction(f *ast.WindowFunction) error {
	var others []*plan.Expr
	grouped := map[string]bool{}
	for _, key := range q.keys {
		if name := q.windowColumnName(key); name != "" {
			grouped[name] = true
		} else {
			others = append(others, key)
		}
	}
	byBounds := (grouped["window_start"] || grouped["windowstart"]) && (grouped["window_end"] || grouped["windowend"])
	q.expands = !byBounds || slices.ContainsFunc(slices.Concat(others, q.arguments(), q.where), q.usesWindow)
	if !q.expands {
		q.keys = others
	}
	switch {
	case f.Window.Kind != window.Session:
		return nil
	case q.expands:
		return notSupported(f.Window.Pos, "giving single rows their SESSION").
			WithHint("Group by window_start and window_end, and use them only in the select list and HAVING.")
	}
	return q.checkPartitionBy(f)
}

// checkPartitionBy requires sessions to be those of each group, since the aggregate makes them.
func (q *selection) checkPartitionBy(f *ast.WindowFunction) error {
	mismatch := sqlerr.New(sqlerr.WindowingError, "a session's PARTITION BY must be the same as the other keys of GROUP BY").
		WithHint("Write SESSION(TABLE s PARTITION BY k, …) … GROUP BY k, window_start, window_end.")
	matched := make([]bool, len(q.keys))
	for _, name := range f.PartitionBy {
		column, err := q.perRow("PARTITION BY").bind(&ast.Column{At: ast.At{Pos: name.Pos}, Name: name.Text})
		if err != nil {
			return err
		}
		i := indexOfExpr(q.keys, column)
		if i < 0 {
			return mismatch.At(name.Pos)
		}
		matched[i] = true
	}
	if slices.Contains(matched, false) {
		return mismatch.At(f.Window.Pos)
	}
	return nil
}

// windowColumnName returns the pseudo-column of the query's own window that e is, or "".
func (s *scope) windowColumnName(e *plan.Expr) string {
	for _, name := range windowColumns {
		if pseudo, err := s.windowColumn(name, 0); err == nil && expr.Equal(pseudo, e) {
			return name
		}
	}
	return ""
}

// rowWindow returns the windows that rows have before they are grouped, if they do.
func (q *selection) rowWindow() *window.Spec {
	switch {
	case q.expands:
		return q.window
	case q.window != nil:
		return nil
	}
	return q.windows
}

// groupWindow returns the window of the query's aggregate. The rows of one earlier window
// all have its window_time, so the millisecond that holds them closes just when it does.
func (q *selection) groupWindow() *window.Spec {
	if q.regroups == nil {
		return q.resultWindow()
	}
	return &window.Spec{Kind: window.Tumbling, Size: window.TimeBeforeEnd, Advance: window.TimeBeforeEnd, Grace: q.rowWindow().Grace}
}

// readsOpenWindows reports whether rows come from a Windows node, with no aggregate between.
func (q *selection) readsOpenWindows() bool {
	return q.expands || q.open
}
