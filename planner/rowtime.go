package planner

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// role says what an expression is known to hold.
type role struct {
	expr  *plan.Expr
	holds plan.Role
}

// timing is how an expression can serve as the time of some rows.
type timing uint8

const (
	never    timing = iota
	already         // it is their event time
	byRetime        // the watermark applies to it, but it is not their event time
)

// roleAmong returns what e holds, given what some expressions do.
func roleAmong(e *plan.Expr, known func(*plan.Expr) plan.Role) plan.Role {
	switch holds := known(e); {
	case holds != "" || len(e.Args) == 0:
		return holds
	case len(e.Args) == 2 && known(e.Args[0]) == plan.WindowEnd && isWindowTime(e),
		e.Func == epochMillisFunc && len(e.Args) == 1 && known(e.Args[0]) == plan.EventTime:
		return plan.EventTime
	}
	return ""
}

func (c *chronology) roleOf(e *plan.Expr) plan.Role {
	return roleAmong(e, func(e *plan.Expr) plan.Role {
		if i := slices.IndexFunc(c.roles, func(r role) bool { return expr.Equal(r.expr, e) }); i >= 0 {
			return c.roles[i].holds
		}
		if e.Kind == plan.RowTime {
			return plan.EventTime
		}
		return ""
	})
}

// role returns what e is known to hold. A window of the query's own replaces the time and window of its input.
func (s *scope) role(e *plan.Expr) plan.Role {
	if s.window == nil {
		return s.roleOf(e)
	}
	return roleAmong(e, func(e *plan.Expr) plan.Role {
		if i := indexOfExpr(s.ownBounds(), e); i >= 0 {
			return boundRoles[i]
		}
		return ""
	})
}

var boundRoles = []plan.Role{plan.WindowStart, plan.WindowEnd}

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

func (in *input) hasWatermark() bool { return in.watermarked || in.byClock() }

// byClock reports whether every source is timed by the wall clock.
func (in *input) byClock() bool {
	return !slices.ContainsFunc(in.sources, func(s source) bool { return !s.scan.ProcessingTime })
}

// timingOf tries to make the watermark apply to e.
func (c *chronology) timingOf(e *plan.Expr, rescan bool) timing {
	switch {
	case c.roleOf(e) == plan.EventTime:
		return already
	case c.offer == nil:
		return never
	}
	return c.offer(e, rescan)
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
	switch timing := q.timingOf(e, true); {
	case timing == already:
		return nil
	case timing == byRetime:
		if e, err = asTimestamp(e); err == nil {
			q.retime(e)
		}
		return at(err, name.Pos)
	case name.Text == "":
		return sqlerr.New(sqlerr.WindowingError, "only the rows of a stream can be windowed by processing time").At(name.Pos).
			WithHint("Write DESCRIPTOR(%s).", q.timeName())
	}
	return sqlerr.New(sqlerr.WindowingError, `column "%s" is not the event time of "%s"`, name.Text, q.parts[0].relation.Name).At(name.Pos).
		WithHint("Write DESCRIPTOR(%s). A stream's event time is the column of its WATERMARK FOR or TIMESTAMP.", q.timeName())
}

// timeName returns a name for the time of the input's rows.
func (in *input) timeName() string {
	for _, c := range in.star {
		if in.roleOf(c.expr) == plan.EventTime {
			return c.name
		}
	}
	return strings.ToUpper(rowTimeName)
}

func (q *selection) isClock(e *plan.Expr) bool { return expr.Equal(e, q.perRow("").now()) }

// timeScanBy makes e the time of a stream's rows, where the scan is free to.
func (q *selection) timeScanBy(s source, e *plan.Expr, rescan bool) timing {
	switch r, scan := s.stored, s.scan; {
	case !rescan:
		return never
	case q.isClock(e):
		scan.ProcessingTime, scan.EventTime, scan.Delay = true, nil, 0
	// A derived stream carries its query's watermark, which says nothing of another column.
	case e.Kind != plan.ColumnRef || r.TimeColumn != "" || e.Type.Kind != types.Timestamp || r.Derived && q.push:
		return never
	default:
		scan.ProcessingTime, scan.EventTime = false, e
	}
	return already
}

// offerOutput is the offer of a subquery's result.
func (q *selection) offerOutput(e *plan.Expr, rescan bool) timing {
	switch {
	case e.Kind == plan.ColumnRef && e.Column < len(q.outputs):
		e = q.outputs[e.Column].expr
	case !q.isClock(e):
		return never
	}
	if q.aggregates() || q.window != nil || !q.isTimed() || usesLater(e) {
		return never
	}
	// Rows have waited for the time that they are ordered by, and may be far behind in any other.
	if over := q.firstOver(); over != nil && q.push && !expr.Equal(over.order[0], e) {
		return never
	}
	return q.timingOf(e, rescan)
}

// timeTablesByWindow gives the rows of a windowed table, where it is read as it stands, the time of their windows.
func (q *selection) timeTablesByWindow() (err error) {
	for _, s := range q.sources {
		if r := s.stored; r.Kind == plan.Table && r.Window != nil && !q.push && err == nil {
			s.scan.EventTime, err = earlier(expr.Column(r.Key[len(r.Key)-1], timestampType), window.TimeBeforeEnd)
		}
	}
	return err
}
