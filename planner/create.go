package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func checkNewName(name ast.Name) error {
	switch schema, _, qualified := strings.Cut(name.Text, "."); {
	case strings.HasPrefix(name.Text, systemPrefix):
		return sqlerr.New(sqlerr.InsufficientPrivilege, `schema "%s" belongs to the system`, schema).At(name.Pos)
	case qualified:
		return notSupported(name.Pos, "a schema other than public").WithHint("Choose a name without a dot.")
	}
	return nil
}

// CreateStream checks the definition of a stream.
func (p *Planner) CreateStream(s *ast.CreateStream) (*plan.Relation, error) {
	if err := cmp.Or(checkNewName(s.Name), checkCount(len(s.Columns), "columns", s.Name.Pos)); err != nil {
		return nil, err
	}
	r := &plan.Relation{Name: s.Name.Text, Kind: plan.Stream}
	for _, c := range s.Columns {
		if err := addColumn(r, c); err != nil {
			return nil, err
		}
	}
	if len(r.Columns) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidDefinition, "a stream needs at least one column that is not computed").At(s.Name.Pos)
	}
	if w := s.Watermark; w != nil {
		if err := cmp.Or(setTimeColumn(r, w.Column), checkLength(&w.Delay, "a watermark's delay", 0)); err != nil {
			return nil, err
		}
		r.HasWatermark, r.Delay = true, w.Delay.Micros
	}
	if err := p.configureSource(r, newProperties(s.With, s.Name.Pos)); err != nil {
		return nil, err
	}
	return r, nil
}

func addColumn(r *plan.Relation, c ast.ColumnDef) error {
	switch name := c.Name.Text; {
	case name == r.ClockColumn || slices.ContainsFunc(r.Columns, func(other plan.Column) bool { return other.Name == name }):
		return duplicateColumn(c.Name)
	case c.ProcessingTime && r.ClockColumn != "":
		return sqlerr.New(sqlerr.InvalidDefinition, "a stream has only one PROCTIME() column").At(c.Name.Pos)
	case c.ProcessingTime:
		r.ClockColumn = name
		return nil
	case c.Type.Kind == types.Decimal && c.Type.Precision == 0:
		return sqlerr.New(sqlerr.InvalidDefinition, `DECIMAL column "%s" needs a precision and a scale`, name).
			At(c.Name.Pos).WithHint("For example, DECIMAL(18,2) holds 18 digits, 2 of them after the point.")
	case c.Key:
		r.Key = append(r.Key, len(r.Columns))
	}
	r.Columns = append(r.Columns, plan.Column{Column: types.Column{Name: c.Name.Text, Type: c.Type}})
	return nil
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

// CreateAs plans a persistent query and the relation that it writes. The
// query's columns are exactly the relation's, hidden ones included.
func (p *Planner) CreateAs(s *ast.CreateAs) (*plan.Relation, *Query, error) {
	if err := checkNewName(s.Name); err != nil {
		return nil, nil, err
	}
	q, err := p.bindSelect(s.Query, true)
	if err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(q.typeOutputs(), q.nameOutputs()); err != nil {
		return nil, nil, err
	}
	kind := plan.Stream
	if s.Table {
		if kind = plan.Table; !q.aggregates() && q.kind() != plan.Table {
			return nil, nil, sqlerr.New(sqlerr.InvalidDefinition, "a table needs a key, but this query has no GROUP BY or aggregate").
				At(s.Query.Pos).WithHint("Write CREATE STREAM instead.")
		}
	}
	r := q.result(s.Name.Text, kind)
	query, err := q.finish()
	if err == nil && !s.Table {
		err = q.checkAppends("Write CREATE TABLE instead")
	}
	if err != nil {
		return nil, nil, err
	}
	if r.Changes = query.Root.Changes; s.Table && q.firing() == ast.Discarding {
		r.Changes = plan.Upserts
	}
	if err := q.configureSink(r, newProperties(s.With, s.Name.Pos)); err != nil {
		return nil, nil, err
	}
	return r, query, nil
}

// nameOutputs names expressions as ksqlDB does, and refuses two columns of one name.
func (q *selection) nameOutputs() error {
	taken := map[string]bool{}
	for _, o := range q.outputs {
		if o.unnamed {
			continue
		}
		if taken[o.name.Text] {
			return duplicateColumn(o.name).WithHint("Rename one with AS.")
		}
		taken[o.name.Text] = true
	}
	next := 0
	for i := range q.outputs {
		for o := &q.outputs[i]; o.unnamed; next++ {
			o.name.Text = q.fold(fmt.Sprint("ksql_col_", next))
			o.unnamed = taken[o.name.Text]
		}
	}
	return nil
}
