package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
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
	if len(s.Columns) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidDefinition, "a stream needs at least one column").At(s.Name.Pos)
	}
	r := &plan.Relation{Name: s.Name.Text, Kind: plan.Stream}
	for i, c := range s.Columns {
		if slices.ContainsFunc(r.Columns, func(other plan.Column) bool { return other.Name == c.Name.Text }) {
			return nil, duplicateColumn(c.Name)
		}
		if c.Type.Kind == types.Decimal && c.Type.Precision == 0 {
			return nil, sqlerr.New(sqlerr.InvalidDefinition, `DECIMAL column "%s" needs a precision and a scale`, c.Name.Text).
				At(c.Name.Pos).WithHint("For example, DECIMAL(18,2) holds 18 digits, 2 of them after the point.")
		}
		r.Columns = append(r.Columns, plan.Column{Column: types.Column{Name: c.Name.Text, Type: c.Type}})
		if c.Key {
			r.Key = append(r.Key, i)
		}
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

func setTimeColumn(r *plan.Relation, name ast.Name) error {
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
	r := &plan.Relation{Name: s.Name.Text, Kind: plan.Stream, Derived: true, HasWatermark: q.relation.HasWatermark}
	switch {
	case !s.Table:
		r.Key = q.streamKey()
	case q.aggregates():
		r.Kind, r.Key, r.Window = plan.Table, q.tableKey(), q.window
	default:
		return nil, nil, sqlerr.New(sqlerr.InvalidDefinition, "a table needs a key, but this query has no GROUP BY or aggregate").
			At(s.Query.Pos).WithHint("Write CREATE STREAM instead.")
	}
	for _, o := range q.outputs {
		r.Columns = append(r.Columns, plan.Column{Column: types.Column{Name: o.name.Text, Type: o.expr.Type}, Hidden: o.hidden})
	}
	if !s.Table {
		if err := q.checkAppends("Write CREATE TABLE instead"); err != nil {
			return nil, nil, err
		}
	}
	if err := q.configureSink(r, newProperties(s.With, s.Name.Pos)); err != nil {
		return nil, nil, err
	}
	query, err := q.build()
	if err != nil {
		return nil, nil, err
	}
	r.Changes = query.Root.Changes
	return r, query, nil
}

// checkAppends refuses a query over a stream whose result is not itself one.
func (q *selection) checkAppends(alternative string) error {
	if !q.aggregates() || q.emit == ast.EmitFinal {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidDefinition, "a stream only appends, but this query updates its rows").
		At(cmp.Or(q.syntax.EmitPos, q.syntax.Pos)).WithHint("%s, or use a WINDOW with EMIT FINAL.", alternative)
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

// streamKey returns the outputs that are group keys or, with no aggregate, the source's KEY columns.
func (q *selection) streamKey() (positions []int) {
	keys := q.keys
	if !q.aggregates() {
		for _, column := range q.relation.Key {
			keys = append(keys, q.columnAt(column, 0))
		}
	}
	for _, key := range keys {
		if i := q.outputOf(key); i >= 0 {
			positions = append(positions, i)
		}
	}
	return positions
}

// tableKey returns the outputs that make a table's key, adding those that are not selected.
func (q *selection) tableKey() (positions []int) {
	include := func(e *plan.Expr, name string, hidden bool) {
		i := q.outputOf(e)
		if i < 0 {
			i = len(q.outputs)
			q.outputs = append(q.outputs, output{name: ast.Name{Text: q.freeName(name)}, expr: e, hidden: hidden})
		}
		positions = append(positions, i)
	}
	for _, key := range q.keys {
		include(key, q.describe(key), true)
	}
	if q.window != nil {
		selectsBound := slices.ContainsFunc(q.outputs, func(o output) bool { return q.usesWindow(o.expr) })
		for i, bound := range boundColumns {
			include(expr.Column(q.startSlot()+i, bound.Type), q.fold(bound.Name), selectsBound)
		}
	}
	return positions
}

func (q *selection) freeName(wanted string) string {
	name := wanted
	for n := 1; q.hasOutput(name); n++ {
		name = fmt.Sprint(wanted, "_", n)
	}
	return name
}
