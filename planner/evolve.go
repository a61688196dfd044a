package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// Stored rows and plans know a column by its position, so a new one always goes last.
// Where a definition lists it elsewhere, Relation.Order says so.

// Conform returns a new definition of a relation with old's columns in old's positions, and where in next each of its
// columns is, or -1 for one that old has dropped. It fails, naming the cause, if next does more to them than add and reorder.
func Conform(old, next *plan.Relation) (*plan.Relation, []int, error) {
	refuse := func(problem string, args ...any) (*plan.Relation, []int, error) {
		return nil, nil, sqlerr.New(sqlerr.InvalidDefinition, `cannot replace %s "%s": `+problem, append([]any{old.Kind, old.Name}, args...)...)
	}
	var from []int
	names := columnNames(next)
	for _, was := range old.Columns {
		at := slices.Index(names, was.Name)
		switch {
		case was.Dropped:
			at = -1
		case at < 0 && slices.Contains(old.Key, len(from)):
			return refuse("its key would change from %s to %s", keyNames(old), keyNames(next))
		case at < 0:
			return refuse(`column "%s" would be removed`, was.Name)
		case next.Columns[at].Type != was.Type:
			return refuse(`column "%s" would change from %s to %s`, was.Name, was.Type, next.Columns[at].Type)
		case next.Columns[at].Headers != was.Headers || next.Columns[at].HeaderName != was.HeaderName:
			return refuse(`column "%s" would take other headers`, was.Name)
		}
		from = append(from, at)
	}
	for at := range next.Columns {
		if !slices.Contains(from[:len(old.Columns)], at) {
			from = append(from, at)
		}
	}
	r := *next
	r.ID, r.Columns, r.Order = old.ID, make([]plan.Column, len(from)), make([]int, len(next.Columns))
	for position, at := range from {
		if at < 0 {
			r.Columns[position] = old.Columns[position]
			continue
		}
		r.Columns[position], r.Order[at] = next.Columns[at], position
		r.Columns[position].Added = position >= len(old.Columns) || old.Columns[position].Added
	}
	if r.Key = nil; len(next.Key) > 0 {
		r.Key = mapped(next.Key, func(at int) int { return r.Order[at] })
	}
	if slices.IsSorted(r.Order) && len(r.Order) == len(r.Columns) {
		r.Order = nil
	}
	switch k := old.Connector.Kafka; {
	case !slices.Equal(r.Key, old.Key) || (r.Window == nil) != (old.Window == nil):
		return refuse("its key would change from %s to %s", keyNames(old), keyNames(&r))
	case old.ClockColumn != "" && r.ClockColumn != old.ClockColumn:
		return refuse(`column "%s" would be removed`, old.ClockColumn)
	case k == nil:
	case r.Window != nil && (r.Window.Kind == window.Session) != (old.Window.Kind == window.Session):
		return refuse("the keys in its topic would hold another kind of window")
	case k.ValueFormat == plan.Delimited || k.ValueFormat == plan.PlainProtobuf:
		values, before := r.ValueColumns(), old.ValueColumns()
		listed := slices.DeleteFunc(r.Listed(), func(position int) bool { return !slices.Contains(values, position) })
		if !slices.IsSorted(listed) || len(values) < len(before) || !slices.Equal(values[:len(before)], before) {
			return refuse("%s knows columns by their order, so new ones must come last", k.ValueFormat)
		}
	}
	return &r, from, nil
}

func keyNames(r *plan.Relation) string {
	return "(" + strings.Join(mapped(r.Key, func(position int) string { return r.Columns[position].Name }), ", ") + ")"
}

// Rearrange returns a plan of what Conform has made of another's relation.
func Rearrange(root *plan.Node, r *plan.Relation, from []int) *plan.Node {
	if r.Order == nil {
		return root
	}
	n := &plan.Node{ID: lastID(root) + 1, Input: root, Changes: root.Changes}
	exprs := references(root.Columns)
	if root.Project != nil {
		n.ID, n.Input, exprs = root.ID, root.Input, root.Project.Exprs
	}
	n.Project = &plan.Project{}
	for position, at := range from {
		column := r.Columns[position].Column
		value := expr.Const(types.NullOf(column.Type))
		if at >= 0 {
			column, value = root.Columns[at], exprs[at]
		}
		n.Columns, n.Project.Exprs = append(n.Columns, column), append(n.Project.Exprs, value)
	}
	return n
}

// AddColumns returns a declared relation with more columns, and the names of those that it was told to skip if present.
func (p *Planner) AddColumns(s *ast.AddColumns) (_ *plan.Relation, skipped []string, err error) {
	old, err := p.Relation(s.Name)
	if err != nil {
		return nil, nil, err
	}
	r := *old
	r.Columns, r.Order = slices.Clone(old.Columns), slices.Clone(old.Order)
	for _, c := range s.Columns {
		switch name := c.Name.Text; {
		case name != r.ClockColumn && !slices.Contains(columnNames(&r), name):
		case c.IfNotExists:
			skipped = append(skipped, name)
			continue
		default:
			return nil, nil, sqlerr.New(sqlerr.DuplicateColumn, `column "%s" of %s "%s" already exists`, name, r.Kind, r.Name).At(c.Name.Pos)
		}
		if c.Headers && r.Connector.Kafka == nil {
			return nil, nil, sqlerr.New(sqlerr.InvalidDefinition, `column "%s" takes headers, which only Kafka records have`, c.Name.Text).At(c.Name.Pos)
		}
		position := len(r.Columns)
		if err := p.addColumn(&r, c.ColumnDef); err != nil {
			return nil, nil, err
		}
		if c.ProcessingTime {
			continue
		}
		if r.Columns[position].Added = true; r.Order != nil {
			r.Order = append(r.Order, position)
		}
	}
	return &r, skipped, at(cmp.Or(checkCount(len(r.Columns), "columns", s.Name.Pos), checkWider(old, &r)), s.Name.Pos)
}

// checkWider refuses columns that a topic's values cannot take on.
func checkWider(old, r *plan.Relation) error {
	k := r.Connector.Kafka
	if k == nil {
		return nil
	}
	if k.ValueOptions.Unwrapped && len(r.ValueColumns()) > len(old.ValueColumns()) {
		return sqlerr.New(sqlerr.InvalidDefinition, `the value of "%s" is one bare column, and cannot hold another`, r.Name)
	}
	return checkFormat(r, k.Value(), r.ValueColumns())
}

// ReplaceOptions is what a CREATE … AS SELECT says of how it may replace a running query.
type ReplaceOptions struct {
	// IgnoreMissingHistory rebuilds from whatever the sources still have.
	IgnoreMissingHistory bool
	// KeepClosedWindows leaves the rows of a table that only appends as they are, as a stream's are left.
	KeepClosedWindows bool
}

// ReplaceOptionsOf reads the options of a statement that has been planned.
func ReplaceOptionsOf(s *ast.CreateAs) ReplaceOptions {
	return replaceOptions(newProperties(s.With, s.Name.Pos))
}

// takeReplaceOptions checks the options. They say nothing of the relation, so they are not among the properties that it is said to take.
func takeReplaceOptions(w *properties) {
	asked := len(w.asked)
	replaceOptions(w)
	w.asked = w.asked[:asked]
}

func replaceOptions(w *properties) ReplaceOptions {
	return ReplaceOptions{
		IgnoreMissingHistory: choice(w, "MISSING_HISTORY", "refuse", "ignore") == "ignore",
		KeepClosedWindows:    choice(w, "CLOSED_WINDOWS", "rebuild", "keep") == "keep",
	}
}
