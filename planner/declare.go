package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// CreateStream checks the definition of a stream.
func (p *Planner) CreateStream(s *ast.CreateStream) (*plan.Relation, error) {
	columns, _, err := p.inferColumns(plan.Stream, s.Name, s.Columns, nil, s.With)
	if err != nil {
		return nil, err
	}
	r, err := p.declare(plan.Stream, s.Name, columns, s.Watermark)
	if err != nil {
		return nil, err
	}
	r.ReadOnly = s.Source
	return r, p.configureSource(r, newProperties(s.With, s.Name.Pos))
}

// CreateTable checks the definition of a table that is declared by its columns.
func (p *Planner) CreateTable(s *ast.CreateTable) (*plan.Relation, error) {
	columns, key, err := p.inferColumns(plan.Table, s.Name, s.Columns, s.PrimaryKey, s.With)
	if err != nil {
		return nil, err
	}
	r, err := p.declare(plan.Table, s.Name, columns, s.Watermark)
	if err != nil {
		return nil, err
	}
	if len(key) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidDefinition, "a table needs a PRIMARY KEY").At(s.Name.Pos).
			WithHint("Write PRIMARY KEY after the column that identifies a row, or use CREATE STREAM for rows that only append.")
	}
	for _, name := range key {
		switch i := slices.Index(columnNames(r), name.Text); {
		case i < 0:
			return nil, undefinedColumn(name, r)
		case slices.Contains(r.Key, i):
			return nil, duplicateColumn(name)
		case r.Columns[i].Headers:
			return nil, sqlerr.New(sqlerr.InvalidDefinition, `column "%s" comes from headers, and cannot be in the key`, name.Text).At(name.Pos)
		default:
			r.Key = append(r.Key, i)
		}
	}
	r.Changes, r.ReadOnly = plan.Deletes, s.Source
	return r, p.configureSource(r, newProperties(s.With, s.Name.Pos))
}

func (p *Planner) declare(kind plan.RelationKind, name ast.Name, columns []ast.ColumnDef, w *ast.Watermark) (*plan.Relation, error) {
	if err := cmp.Or(checkNewName(name), checkCount(len(columns), "columns", name.Pos)); err != nil {
		return nil, err
	}
	r := &plan.Relation{Name: name.Text, Kind: kind}
	for _, c := range columns {
		if err := p.addColumn(r, c); err != nil {
			return nil, err
		}
	}
	if len(r.Columns) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidDefinition, "a %s needs at least one column that is not computed", kind).At(name.Pos)
	}
	if w != nil {
		if err := cmp.Or(setTimeColumn(r, w.Column), checkLength(&w.Delay, "a watermark's delay", 0)); err != nil {
			return nil, err
		}
		r.HasWatermark, r.Delay = true, w.Delay.Micros
	}
	return r, nil
}

func (p *Planner) addColumn(r *plan.Relation, c ast.ColumnDef) error {
	switch name := c.Name.Text; {
	case name == r.ClockColumn || slices.ContainsFunc(r.Columns, func(other plan.Column) bool { return other.Name == name }):
		return duplicateColumn(c.Name)
	case c.ProcessingTime && (r.ClockColumn != "" || r.Kind == plan.Table):
		return sqlerr.New(sqlerr.InvalidDefinition, "a stream has only one PROCTIME() column, and a table none").At(c.Name.Pos)
	case c.ProcessingTime:
		r.ClockColumn = name
		return nil
	case c.Type.Scalar.Kind == types.Decimal && c.Type.Scalar.Precision == 0:
		return needsPrecision(`DECIMAL column "` + name + `"`).At(c.Name.Pos)
	case c.Key:
		r.Key = append(r.Key, len(r.Columns))
	}
	t, err := p.ResolveType(c.Type)
	if err == nil && c.Headers {
		err = checkHeader(r, c, t)
	}
	r.Columns = append(r.Columns, plan.Column{Column: types.Column{Name: c.Name.Text, Type: t}, Headers: c.Headers, HeaderName: c.HeaderName})
	return at(err, c.Name.Pos)
}

// checkHeader checks a column of type t that is filled from headers, against those that r has so far.
func checkHeader(r *plan.Relation, c ast.ColumnDef, t types.Type) error {
	switch {
	case c.HeaderName != "" && t.Kind != types.Bytes:
		return sqlerr.New(sqlerr.DatatypeMismatch, `HEADER column "%s" must be BYTES, not %s`, c.Name.Text, t)
	case c.HeaderName == "" && !holdsHeaders(t):
		return sqlerr.New(sqlerr.DatatypeMismatch, `HEADERS column "%s" must be ARRAY<STRUCT<key STRING, value BYTES>>, not %s`, c.Name.Text, t)
	}
	for _, other := range r.Columns {
		if other.Headers && (other.HeaderName == c.HeaderName || other.HeaderName == "" || c.HeaderName == "") {
			return sqlerr.New(sqlerr.InvalidDefinition, `columns "%s" and "%s" take the same header`, other.Name, c.Name.Text).
				WithHint("Declare one HEADERS column, or one HEADER column for each name.")
		}
	}
	return nil
}

func holdsHeaders(t types.Type) bool {
	if t.Kind != types.Array || t.Elem().Kind != types.Struct {
		return false
	}
	wanted := []types.Column{{Name: "key", Type: types.Of(types.String)}, {Name: "value", Type: types.Of(types.Bytes)}}
	return slices.EqualFunc(t.Elem().Fields(), wanted, func(a, b types.Column) bool { return a.Type == b.Type && strings.EqualFold(a.Name, b.Name) })
}

func setTimeColumn(r *plan.Relation, name ast.Name) error {
	if name.Text == r.ClockColumn {
		return sqlerr.New(sqlerr.InvalidDefinition, `column "%s" is PROCTIME(), which needs no watermark`, name.Text).At(name.Pos).
			WithHint("To have WINDOW use the wall clock, write WITH (TIMESTAMP='proctime()').")
	}
	i := slices.Index(columnNames(r), name.Text)
	if i < 0 {
		return undefinedColumn(name, r)
	}
	if t := r.Columns[i].Type; t.Kind != types.Timestamp && t.Kind != types.BigInt && t.Kind != types.String {
		return sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" of type %s cannot be the event time`, name.Text, t).At(name.Pos).
			WithHint("It must be a TIMESTAMP, a BIGINT of epoch milliseconds, or a VARCHAR in ISO 8601.")
	}
	if r.TimeColumn != "" && r.TimeColumn != name.Text {
		return sqlerr.New(sqlerr.InvalidDefinition, "TIMESTAMP and WATERMARK name different columns").At(name.Pos)
	}
	r.TimeColumn = name.Text
	return nil
}
