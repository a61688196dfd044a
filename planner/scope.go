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

// scope is what the expressions of a query can name.
//
// They are first bound over one row of numbered slots: the relation's columns,
// then the start and end of the query's window, then each aggregate's result.
// Only once all are known is that mapped to what each node really outputs.
type scope struct {
	// relation is nil if there is no FROM.
	relation *plan.Relation
	alias    string
	columns  []types.Column
	// window is the query's own, if it has a WINDOW clause.
	window *window.Spec
	calls  []plan.AggregateCall
	push   bool
	// places holds where each reference to a column was written.
	places map[*plan.Expr]sqlerr.Pos
}

func (s *scope) startSlot() int     { return len(s.columns) }
func (s *scope) endSlot() int       { return len(s.columns) + 1 }
func (s *scope) firstCallSlot() int { return len(s.columns) + 2 }

func (s *scope) isBoundSlot(slot int) bool { return slot == s.startSlot() || slot == s.endSlot() }

var timestampType = types.Of(types.Timestamp)

const rowTimeName = "rowtime"

var windowColumns = []string{"window_start", "window_end", "window_time", "windowstart", "windowend"}

// checkQualifier checks the relation's name in front of a column or star, if there is one.
func (s *scope) checkQualifier(name string, pos sqlerr.Pos) error {
	if name == "" || name == s.alias || s.isSystem() && s.alias == systemPrefix+strings.ToLower(name) {
		return nil
	}
	err := sqlerr.New(sqlerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name).At(pos)
	if s.relation != nil {
		return err.WithHint(`The query calls its relation "%s".`, s.alias)
	}
	return err
}

func (s *scope) isSystem() bool {
	return s.relation != nil && strings.HasPrefix(s.relation.Name, systemPrefix)
}

// find returns the position of a real column, or -1. Those of the system can be named in either case.
func (s *scope) find(name string) int {
	if s.isSystem() {
		name = strings.ToLower(name)
	}
	return slices.IndexFunc(s.columns, func(c types.Column) bool { return c.Name == name })
}

func (s *scope) placed(e *plan.Expr, pos sqlerr.Pos) *plan.Expr {
	s.places[e] = pos
	return e
}

func (s *scope) columnAt(i int, pos sqlerr.Pos) *plan.Expr {
	return s.placed(expr.Column(i, s.columns[i].Type), pos)
}

func (s *scope) resolve(c *ast.Column) (*plan.Expr, error) {
	if err := s.checkQualifier(c.Relation, c.Pos); err != nil {
		return nil, err
	}
	if i := s.find(c.Name); i >= 0 {
		return s.columnAt(i, c.Pos), nil
	}
	err := sqlerr.New(sqlerr.UndefinedColumn, `column "%s" does not exist`, c.Name).At(c.Pos)
	if c.Quoted {
		err = err.WithHint("Double quotes make a name. A string takes single quotes: '%s'.", c.Name)
	}
	if s.relation == nil {
		return nil, err
	}
	switch pseudo := strings.ToLower(c.Name); {
	case pseudo == rowTimeName && s.relation.Kind != plan.View:
		return epochMillis(s.placed(&plan.Expr{Kind: plan.RowTime, Type: timestampType}, c.Pos))
	case !slices.Contains(windowColumns, pseudo):
		return nil, suggesting(err, c.Name, slices.Concat(columnNames(s.relation), s.pseudoColumns()))
	case s.window == nil && s.relation.Window == nil:
		return nil, err.WithHint("It needs a window: add WINDOW TUMBLING (SIZE 1 MINUTE) after FROM.")
	default:
		return s.windowColumn(pseudo, c.Pos)
	}
}

func (s *scope) pseudoColumns() []string {
	if s.window == nil && s.relation.Window == nil {
		return nil
	}
	return windowColumns
}

// windowColumn computes a pseudo-column from the bounds of the query's window, or else the table's.
func (s *scope) windowColumn(name string, pos sqlerr.Pos) (*plan.Expr, error) {
	spec, bounds := s.window, []int{s.startSlot(), s.endSlot()}
	if spec == nil {
		spec, bounds = s.relation.Window, s.relation.Key[len(s.relation.GroupKey()):]
	}
	start := s.placed(expr.Column(bounds[0], timestampType), pos)
	end := s.placed(expr.Column(bounds[1], timestampType), pos)
	switch name {
	case "window_start":
		return start, nil
	case "window_end":
		return end, nil
	case "window_time":
		return earlier(end, window.TimeBeforeEnd)
	case "windowstart":
		return epochMillis(start)
	}
	last, err := earlier(end, spec.Gap)
	if err != nil {
		return nil, err
	}
	return epochMillis(last)
}

func earlier(timestamp *plan.Expr, micros int64) (*plan.Expr, error) {
	if micros == 0 {
		return timestamp, nil
	}
	return expr.Bind("-", []*plan.Expr{timestamp, expr.Const(types.IntValue(types.Interval, micros))})
}

func epochMillis(timestamp *plan.Expr) (*plan.Expr, error) {
	return expr.Bind("unix_timestamp", []*plan.Expr{timestamp})
}

// asTimestamp reads an event time from epoch milliseconds, ISO 8601 text or a timestamp.
func asTimestamp(e *plan.Expr) (*plan.Expr, error) {
	if e.Type.Kind == types.BigInt {
		return expr.Bind("from_unixtime", []*plan.Expr{e})
	}
	return expr.Cast(e, timestampType)
}

// reads reports whether any column or row time in e matches.
func reads(e *plan.Expr, matches func(leaf *plan.Expr) bool) bool {
	if e.Kind == plan.ColumnRef || e.Kind == plan.RowTime {
		return matches(e)
	}
	return slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return reads(arg, matches) })
}

// usesWindow reports whether e depends on the bounds of the query's own window.
func (s *scope) usesWindow(e *plan.Expr) bool {
	return reads(e, func(leaf *plan.Expr) bool { return leaf.Kind == plan.ColumnRef && s.isBoundSlot(leaf.Column) })
}

func (s *scope) usesAggregate(e *plan.Expr) bool {
	return reads(e, func(leaf *plan.Expr) bool { return leaf.Kind == plan.ColumnRef && leaf.Column >= s.firstCallSlot() })
}

// rewrite copies e from the top down, stopping wherever replace returns an expression.
func rewrite(e *plan.Expr, replace func(*plan.Expr) *plan.Expr) *plan.Expr {
	if replacement := replace(e); replacement != nil {
		return replacement
	}
	if len(e.Args) == 0 {
		return e
	}
	copied := *e
	copied.Args = make([]*plan.Expr, len(e.Args))
	for i, arg := range e.Args {
		copied.Args[i] = rewrite(arg, replace)
	}
	return &copied
}

func indexOfExpr(list []*plan.Expr, e *plan.Expr) int {
	return slices.IndexFunc(list, func(other *plan.Expr) bool { return expr.Equal(other, e) })
}
