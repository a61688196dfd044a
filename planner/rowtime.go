package planner

import (
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// role returns what e is known to hold. A window of the query's own replaces the time and window of its input.
func (s *scope) role(e *plan.Expr) plan.Role {
	switch isColumn := e.Kind == plan.ColumnRef; {
	case len(e.Args) == 2 && s.role(e.Args[0]) == plan.WindowEnd && isWindowTime(e):
		return plan.EventTime
	case isColumn && e.Column == s.startSlot():
		return plan.WindowStart
	case isColumn && e.Column == s.endSlot():
		return plan.WindowEnd
	case s.window != nil:
	case e.Func == epochMillisFunc && len(e.Args) == 1 && e.Args[0].Kind == plan.RowTime:
		return plan.EventTime
	case isColumn && e.Column < len(s.columns):
		if s.columns[e.Column].Name == s.relation.TimeColumn {
			return plan.EventTime
		}
		return s.relation.Columns[e.Column].Role
	}
	return ""
}

func isWindowTime(e *plan.Expr) bool {
	time, err := earlier(e.Args[0], window.TimeBeforeEnd)
	return err == nil && expr.Equal(e, time)
}

// now is the wall clock: that of each row in a push query, and otherwise of the statement.
func (b binder) now() *plan.Expr {
	if b.push {
		return &plan.Expr{Kind: plan.Clock, Type: timestampType}
	}
	return expr.Const(types.IntValue(types.Timestamp, b.Now.UnixMicro()))
}

func (q *selection) hasWatermark() bool {
	return q.relation.HasWatermark || q.source.scan.ProcessingTime
}

// bindDescriptor makes sure that the named column, or with no name the clock, is the time of the input's rows.
func (q *selection) bindDescriptor(name ast.Name) (err error) {
	b := q.perRow("DESCRIPTOR")
	e := b.now()
	if name.Text != "" {
		if e, err = b.bind(&ast.Column{At: ast.At{Pos: name.Pos}, Name: name.Text}); err != nil {
			return err
		}
	}
	if q.timeBy(e) {
		return nil
	}
	if name.Text == "" {
		return sqlerr.New(sqlerr.WindowingError, "only the rows of a stream can be windowed by processing time").At(name.Pos).
			WithHint("Write DESCRIPTOR(%s).", q.timeName())
	}
	return sqlerr.New(sqlerr.WindowingError, `column "%s" is not the event time of "%s"`, name.Text, q.relation.Name).At(name.Pos).
		WithHint("Write DESCRIPTOR(%s). A stream's event time is the column of its WATERMARK FOR or TIMESTAMP.", q.timeName())
}

// timeName returns a name for the time of the input's rows.
func (q *selection) timeName() string {
	for i, c := range q.relation.Columns {
		if q.role(q.columnAt(i, 0)) == plan.EventTime {
			return c.Name
		}
	}
	return strings.ToUpper(rowTimeName)
}

// timeBy reports whether e is the time of the input's rows. Where the scan is free to, it makes it so.
func (q *selection) timeBy(e *plan.Expr) bool {
	r, scan, isClock := q.relation, q.source.scan, expr.Equal(e, q.perRow("").now())
	switch inner := q.input; {
	case q.role(e) == plan.EventTime:
		return true
	case r.Kind != plan.Stream || !isClock && e.Kind != plan.ColumnRef:
		return false
	case inner != nil:
		if !isClock {
			e = inner.outputs[e.Column].expr
		}
		return !inner.aggregates() && inner.window == nil && inner.timeBy(e)
	case isClock:
		scan.ProcessingTime, scan.EventTime, scan.Delay = true, nil, 0
		return true
	// A derived stream carries its query's watermark, which says nothing of another column.
	case r.TimeColumn != "" || e.Type.Kind != types.Timestamp || r.Derived && q.push:
		return false
	}
	scan.ProcessingTime, scan.EventTime = false, e
	return true
}

// timeTableByWindow gives the rows of a windowed table, where it is read as it stands, the time of their windows.
func (q *selection) timeTableByWindow() (err error) {
	if r := q.source.stored; r != nil && r.Window != nil && !q.push {
		q.source.scan.EventTime, err = earlier(expr.Column(r.Key[len(r.Key)-1], timestampType), window.TimeBeforeEnd)
	}
	return err
}
