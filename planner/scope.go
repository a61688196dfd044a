package planner

import (
	"fmt"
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
// They are first bound over one row of numbered slots: the input's columns, then the start and
// end of the query's window, emit_kind, each aggregate's result and, from firstLaterSlot, what
// OVER and EXPLODE give. Only once all are known is that mapped to what each node really outputs.
type scope struct {
	// input has no parts if there is no FROM.
	input
	// query is nil where there can be no subquery.
	query *selection
	// window is the query's own. With perRowWindow it is a table function's, whose bounds each row has.
	window       *window.Spec
	perRowWindow bool
	calls        []plan.AggregateCall
	later        []*laterCall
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
	rowTimeName      = "rowtime"
	rowPartitionName = "rowpartition"
	rowOffsetName    = "rowoffset"
	rowKeyName       = "rowkey"
	epochMillisFunc  = "unix_timestamp"
)

var (
	boolType       = types.Of(types.Bool)
	timestampType  = types.Of(types.Timestamp)
	boundColumns   = []types.Column{{Name: "window_start", Type: timestampType}, {Name: "window_end", Type: timestampType}}
	emitKindColumn = types.Column{Name: "emit_kind", Type: types.Of(types.String)}

	timestampWindowColumns = []string{"window_start", "window_end", "window_time"}
	windowColumns          = slices.Concat(timestampWindowColumns, []string{"windowstart", "windowend"})
)

func isWindowColumn(name string) bool { return slices.Contains(windowColumns, strings.ToLower(name)) }

func rowTime() *plan.Expr { return recordLeaf(plan.RowTime) }

// partsCalled returns the part that the name in front of a column or star means or, with no name, all of them.
func (s *scope) partsCalled(name string, pos sqlerr.Pos) ([]part, error) {
	if name == "" {
		return s.parts, nil
	}
	var aliases []string
	for i, p := range s.parts {
		if p.isCalled(name) {
			return s.parts[i : i+1], nil
		}
		if p.alias != "" {
			aliases = append(aliases, p.alias)
		}
	}
	err := sqlerr.New(sqlerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name).At(pos)
	switch {
	case slices.ContainsFunc(s.find(&ast.Column{Name: name}, s.parts), func(e *plan.Expr) bool { return e.Type.Kind == types.Struct }):
		return nil, err.WithHint("A struct's field is read with an arrow: %s->field.", name)
	case len(aliases) == 1:
		return nil, err.WithHint(`The query calls its relation "%s".`, aliases[0])
	case len(aliases) > 1:
		return nil, err.WithHint(`The relations here are "%s".`, strings.Join(aliases, `", "`))
	}
	return nil, err
}

// find returns the real columns that a name could mean.
func (s *scope) find(c *ast.Column, parts []part) (found []*plan.Expr) {
	for _, column := range s.star {
		if c.Relation == "" && column.name == c.Name {
			found = append(found, column.expr)
		}
	}
	if found != nil {
		return found
	}
	for _, p := range parts {
		found = append(found, p.find(c.Name)...)
	}
	return found
}

// placed returns a copy of e that errors can point at.
func (s *scope) placed(e *plan.Expr, pos sqlerr.Pos) *plan.Expr {
	copied := *e
	s.places[&copied] = pos
	return &copied
}

// resolve finds a column or pseudo-column. Where the input has windows too, window_start and
// its like are the query's own wherever those exist, and elsewhere the input's.
func (b binder) resolve(c *ast.Column) (*plan.Expr, error) {
	parts, err := b.partsCalled(c.Relation, c.Pos)
	if err != nil {
		return nil, err
	}
	pseudo := strings.ToLower(c.Name)
	if isWindowColumn(pseudo) && (b.perRowWindow || b.grouped && b.window != nil && b.windows != nil) {
		return b.windowColumn(pseudo, c.Pos)
	}
	found := b.find(c, parts)
	if found == nil {
		if found, err = b.pseudoColumns(c, parts); err != nil {
			return nil, err
		}
	}
	switch {
	case len(found) == 1:
		return b.placed(found[0], c.Pos), nil
	case len(found) > 1 && len(parts) > 1:
		return nil, ambiguous(c).WithHint("Put its relation's name and a dot before it.")
	case len(found) > 1:
		return nil, ambiguous(c).WithHint("Rename one with AS in the subquery.")
	case pseudo == emitKindColumn.Name && parts != nil:
		b.emitKindPos = c.Pos
		return expr.Column(b.kindSlot(), emitKindColumn.Type), nil
	case isWindowColumn(pseudo) && b.window != nil:
		return b.windowColumn(pseudo, c.Pos)
	case len(parts) > 1 && len(b.key) == 1 && pseudo == b.joinKeyName():
		return b.placed(b.key[0], c.Pos), nil
	}
	return nil, b.undefined(c, parts)
}

// joinKeyName is what ksqlDB calls the key of a join: the first of rowkey, rowkey_1 and so on that is no column.
func (s *scope) joinKeyName() string {
	name := rowKeyName
	for n := 1; slices.ContainsFunc(s.star, func(c starColumn) bool { return strings.EqualFold(c.name, name) }); n++ {
		name = fmt.Sprint(rowKeyName, "_", n)
	}
	return name
}

// pseudoColumns returns those that a name could mean. The ROWTIME of a join is its own.
func (b binder) pseudoColumns(c *ast.Column, parts []part) (found []*plan.Expr, err error) {
	for _, p := range parts {
		e, err := p.pseudoColumn(b, c)
		if err != nil {
			return nil, err
		}
		if e != nil {
			found = append(found, e)
		}
	}
	if len(found) > 1 && strings.EqualFold(c.Name, rowTimeName) {
		found = found[:1]
		found[0], err = epochMillis(b.placed(rowTime(), c.Pos))
	}
	return found, err
}

func ambiguous(c *ast.Column) *sqlerr.Error {
	return sqlerr.New(sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, c.Name).At(c.Pos)
}

func (s *scope) undefined(c *ast.Column, parts []part) error {
	err := sqlerr.New(sqlerr.UndefinedColumn, `column "%s" does not exist`, c.Name).At(c.Pos)
	if c.Quoted {
		err = err.WithHint("Double quotes make a name. A string takes single quotes: '%s'.", c.Name)
	}
	switch {
	case parts == nil:
		return err
	case !isWindowColumn(c.Name):
		return suggesting(err, c.Name, s.names(parts))
	case parts[0].relation.RowWindow != nil:
		return err.WithHint(`"%s" does not select it under this name.`, parts[0].relation.Name)
	}
	return err.WithHint("It needs a window: add WINDOW TUMBLING (SIZE 1 MINUTE) after FROM.")
}

// names returns the columns that are worth suggesting.
func (s *scope) names(parts []part) (list []string) {
	for _, p := range parts {
		for _, c := range p.relation.Columns {
			if p.mayName(c) {
				list = append(list, c.Name)
			}
		}
		if s.window != nil || p.relation.Window != nil {
			list = append(list, windowColumns...)
		}
	}
	return list
}

// windowColumn returns a pseudo-column of the query's own window.
func (s *scope) windowColumn(name string, pos sqlerr.Pos) (*plan.Expr, error) {
	bounds := s.ownBounds()
	return windowColumn(name, s.window, s.placed(bounds[0], pos), s.placed(bounds[1], pos))
}

func windowColumn(name string, spec *window.Spec, start, end *plan.Expr) (*plan.Expr, error) {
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
	if call := s.laterCall(e); call != nil {
		return call.syntax.Name
	}
	if usesLater(e) {
		return "?column?"
	}
	slots := append(slices.Concat(s.columns, boundColumns), emitKindColumn)
	if s.usesAggregate(e) {
		for _, call := range s.calls {
			slots = append(slots, types.Column{Name: call.Func, Type: call.Type})
		}
	}
	return expr.Format(e, slots)
}
