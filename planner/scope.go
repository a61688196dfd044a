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
// then the start and end of the query's window, emit_kind, and each aggregate's result.
// Only once all are known is that mapped to what each node really outputs.
type scope struct {
	// relation is nil if there is no FROM. It is nested if it describes a subquery.
	relation *plan.Relation
	nested   bool
	alias    string
	columns  []types.Column
	// window is the query's own. With perRowWindow it is a table function's, whose bounds each row has.
	window       *window.Spec
	perRowWindow bool
	calls        []plan.AggregateCall
	push         bool
	// places holds where each reference to a column was written.
	places map[*plan.Expr]sqlerr.Pos
	// emitKindPos is where emit_kind was last named, or 0.
	emitKindPos sqlerr.Pos
}

func (s *scope) startSlot() int     { return len(s.columns) }
func (s *scope) endSlot() int       { return len(s.columns) + 1 }
func (s *scope) kindSlot() int      { return len(s.columns) + 2 }
func (s *scope) firstCallSlot() int { return len(s.columns) + 3 }

func (s *scope) isBoundSlot(slot int) bool { return slot == s.startSlot() || slot == s.endSlot() }

func (s *scope) ownBounds() []*plan.Expr {
	return []*plan.Expr{expr.Column(s.startSlot(), timestampType), expr.Column(s.endSlot(), timestampType)}
}

// arguments returns those of every aggregate.
func (s *scope) arguments() (list []*plan.Expr) {
	for _, call := range s.calls {
		list = append(list, call.Args...)
	}
	return list
}

const (
	rowTimeName     = "rowtime"
	epochMillisFunc = "unix_timestamp"
)

var (
	timestampType  = types.Of(types.Timestamp)
	boundColumns   = []types.Column{{Name: "window_start", Type: timestampType}, {Name: "window_end", Type: timestampType}}
	emitKindColumn = types.Column{Name: "emit_kind", Type: types.Of(types.String)}

	timestampWindowColumns = []string{"window_start", "window_end", "window_time"}
	windowColumns          = slices.Concat(timestampWindowColumns, []string{"windowstart", "windowend"})
)

func isWindowColumn(name string) bool { return slices.Contains(windowColumns, strings.ToLower(name)) }

func rowTime() *plan.Expr { return &plan.Expr{Kind: plan.RowTime, Type: timestampType} }

// checkQualifier checks the relation's name in front of a column or star, if there is one.
func (s *scope) checkQualifier(name string, pos sqlerr.Pos) error {
	if name == "" || name == s.alias || s.isSystem() && s.alias == systemPrefix+strings.ToLower(name) {
		return nil
	}
	err := sqlerr.New(sqlerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name).At(pos)
	if s.alias != "" {
		return err.WithHint(`The query calls its relation "%s".`, s.alias)
	}
	return err
}

func (s *scope) isSystem() bool {
	return s.relation != nil && !s.nested && strings.HasPrefix(s.relation.Name, systemPrefix)
}

// find returns the position of a real column, or -1. Those of the system can be named in either case.
func (s *scope) find(name string) int {
	if s.isSystem() {
		name = strings.ToLower(name)
	}
	i := slices.IndexFunc(s.columns, func(c types.Column) bool { return c.Name == name })
	if i >= 0 && s.nested && s.relation.Columns[i].Hidden {
		return -1
	}
	return i
}

func (s *scope) placed(e *plan.Expr, pos sqlerr.Pos) *plan.Expr {
	s.places[e] = pos
	return e
}

func (s *scope) columnAt(i int, pos sqlerr.Pos) *plan.Expr {
	return s.placed(expr.Column(i, s.columns[i].Type), pos)
}

// resolve finds a column or pseudo-column. Where the input has windows too, window_start and
// its like are the query's own wherever those exist, and elsewhere the input's.
func (b binder) resolve(c *ast.Column) (*plan.Expr, error) {
	if err := b.checkQualifier(c.Relation, c.Pos); err != nil {
		return nil, err
	}
	pseudo, r := strings.ToLower(c.Name), b.relation
	if isWindowColumn(pseudo) && (b.perRowWindow || b.grouped && b.window != nil && r.RowWindow != nil) {
		return b.windowColumn(pseudo, true, c.Pos)
	}
	if i := b.find(c.Name); i >= 0 {
		if b.nested && slices.ContainsFunc(b.columns[i+1:], func(other types.Column) bool { return other.Name == c.Name }) {
			return nil, sqlerr.New(sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, c.Name).At(c.Pos).
				WithHint("Rename one with AS in the subquery.")
		}
		return b.columnAt(i, c.Pos), nil
	}
	err := sqlerr.New(sqlerr.UndefinedColumn, `column "%s" does not exist`, c.Name).At(c.Pos)
	if c.Quoted {
		err = err.WithHint("Double quotes make a name. A string takes single quotes: '%s'.", c.Name)
	}
	switch {
	case r == nil:
		return nil, err
	case c.Name == r.ClockColumn:
		return b.now(), nil
	case pseudo == rowTimeName && r.Kind != plan.View:
		return epochMillis(b.placed(rowTime(), c.Pos))
	case pseudo == emitKindColumn.Name:
		b.emitKindPos = c.Pos
		return expr.Column(b.kindSlot(), emitKindColumn.Type), nil
	case !isWindowColumn(pseudo):
		return nil, suggesting(err, c.Name, b.names())
	case b.window != nil || r.Window != nil:
		return b.windowColumn(pseudo, r.Window == nil, c.Pos)
	case r.RowWindow != nil:
		return nil, err.WithHint(`"%s" does not select it under this name.`, r.Name)
	default:
		return nil, err.WithHint("It needs a window: add WINDOW TUMBLING (SIZE 1 MINUTE) after FROM.")
	}
}

// names returns the columns that are worth suggesting.
func (s *scope) names() (list []string) {
	for _, c := range s.relation.Columns {
		if !c.Hidden || !s.nested {
			list = append(list, c.Name)
		}
	}
	if s.window != nil || s.relation.Window != nil {
		list = append(list, windowColumns...)
	}
	return list
}

// windowColumn computes a pseudo-column from the bounds of the query's own window, or else the table's.
func (s *scope) windowColumn(name string, own bool, pos sqlerr.Pos) (*plan.Expr, error) {
	spec, bounds := s.window, []int{s.startSlot(), s.endSlot()}
	if !own {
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
	return expr.Bind(epochMillisFunc, []*plan.Expr{timestamp})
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

func readsSlot(e *plan.Expr, slot int) bool {
	return reads(e, func(leaf *plan.Expr) bool { return leaf.Kind == plan.ColumnRef && leaf.Column == slot })
}

// usesWindow reports whether e depends on the bounds of the query's own window.
func (s *scope) usesWindow(e *plan.Expr) bool {
	return readsSlot(e, s.startSlot()) || readsSlot(e, s.endSlot())
}

// usesAggregate reports whether e can differ between two emissions of a group.
func (s *scope) usesAggregate(e *plan.Expr) bool {
	return reads(e, func(leaf *plan.Expr) bool { return leaf.Kind == plan.ColumnRef && leaf.Column >= s.kindSlot() })
}

// describe writes an expression over the scope's slots as text.
func (s *scope) describe(e *plan.Expr) string {
	if e.Kind == plan.ColumnRef && e.Column < len(s.columns) {
		return s.columns[e.Column].Name
	}
	slots := append(slices.Concat(s.columns, boundColumns), emitKindColumn)
	if s.usesAggregate(e) {
		for _, call := range s.calls {
			slots = append(slots, types.Column{Name: call.Func, Type: call.Type})
		}
	}
	return expr.Format(e, slots)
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
