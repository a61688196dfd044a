package planner

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// rowTimePosition stands for the ROWTIME pseudo-column among the positions of real ones.
const rowTimePosition = -1

// Target returns a stream or declared table that can be written, and the position in it of each
// named column. With no names, that is every column but those of headers.
func (p *Planner) Target(name ast.Name, columns []ast.Name) (*plan.Relation, []int, error) {
	r, positions, err := p.target(name, columns)
	if i := slices.Index(positions, rowTimePosition); i >= 0 {
		return nil, nil, notSupported(columns[i].Pos, "setting ROWTIME other than by INSERT … VALUES")
	}
	return r, positions, err
}

func (p *Planner) target(name ast.Name, columns []ast.Name) (*plan.Relation, []int, error) {
	r, err := p.relationFor(ast.InsertPrivilege, name)
	if err != nil {
		return nil, nil, err
	}
	if err := CheckWritable(r); err != nil {
		return nil, nil, at(err, name.Pos)
	}
	var positions []int
	if len(columns) == 0 {
		for _, i := range r.Listed() {
			if !r.Columns[i].Headers {
				positions = append(positions, i)
			}
		}
	}
	names := columnNames(r)
	for _, c := range columns {
		i := slices.Index(names, c.Text)
		if c.Text == r.ClockColumn {
			return nil, nil, sqlerr.New(sqlerr.InvalidColumnReference, `column "%s" is PROCTIME(), and takes no value`, c.Text).At(c.Pos)
		}
		if i == rowTimePosition && !strings.EqualFold(c.Text, rowTimeName) {
			return nil, nil, undefinedColumn(c, r)
		}
		if i != rowTimePosition && r.Columns[i].Headers {
			return nil, nil, notSupported(c.Pos, "inserting into a column that takes headers")
		}
		if slices.Contains(positions, i) {
			return nil, nil, duplicateColumn(c)
		}
		positions = append(positions, i)
	}
	return r, positions, nil
}

// CheckWritable fails unless INSERT can add rows to a relation.
func CheckWritable(r *plan.Relation) error {
	switch kind := r.Connector.Kind; {
	case isSystemName(r.Name):
		return sqlerr.New(sqlerr.InsufficientPrivilege, `"%s" belongs to the system, and cannot be written`, r.Name)
	case r.ReadOnly:
		return sqlerr.New(sqlerr.WrongObjectType, `source %s "%s" is read-only`, r.Kind, r.Name).WithHint("To write to it, declare it without SOURCE.")
	case r.Kind != plan.Stream && !isDeclaredTable(r):
		return sqlerr.New(sqlerr.WrongObjectType, `cannot insert into %s "%s"`, r.Kind, r.Name).
			WithHint("Insert into the stream that it is made from.")
	case kind != plan.Native && kind != plan.Kafka:
		return sqlerr.New(sqlerr.WrongObjectType, `cannot insert into %s %s "%s"`, kind, r.Kind, r.Name).
			WithHint("Only native and Kafka %ss take rows.", r.Kind)
	}
	return nil
}

// checkWidth allows too few values only if no columns were named: the rest are then NULL.
func checkWidth(values, targets int, named bool, pos sqlerr.Pos) error {
	switch {
	case values > targets:
		return sqlerr.New(sqlerr.SyntaxError, "INSERT has more expressions than target columns").At(pos)
	case values < targets && named:
		return sqlerr.New(sqlerr.SyntaxError, "INSERT has more target columns than expressions").At(pos)
	}
	return nil
}

func inColumn(err error, name string) error {
	failure := sqlerr.From(err)
	if failure.Detail != "" {
		return failure
	}
	return failure.WithDetail(`The value is for column "%s".`, name)
}

// InsertQuery plans a persistent query into an existing stream, whose columns it outputs.
func (p *Planner) InsertQuery(s *ast.InsertQuery) (*plan.Relation, *Query, error) {
	r, positions, err := p.Target(s.Target, s.Columns)
	if err != nil {
		return nil, nil, err
	}
	if r.Kind == plan.Table {
		return nil, nil, notSupported(s.Target.Pos, "INSERT … SELECT into a table").WithHint("Write CREATE TABLE … AS SELECT.")
	}
	q, err := p.bindSelect(s.Query, plan.Stream)
	if err != nil {
		return nil, nil, err
	}
	if err := q.checkInsert(r); err != nil {
		return nil, nil, err
	}
	if len(s.Columns) == 0 && r.Connector.Kind == plan.Kafka {
		q.alignKeys(r, positions)
	}
	if err := checkWidth(len(q.outputs), len(positions), len(s.Columns) > 0, s.Query.Pos); err != nil {
		return nil, nil, err
	}
	outputs := make([]output, len(r.Columns))
	for i, c := range r.Columns {
		outputs[i] = output{name: ast.Name{Text: c.Name}, expr: expr.Const(types.NullOf(c.Type))}
	}
	if r.Window != nil && q.keptKeyWindow() != nil {
		for i, position := range r.Key[len(r.GroupKey()):] {
			outputs[position].expr = q.bounds[i]
		}
	}
	for i, o := range q.outputs {
		c := r.Columns[positions[i]]
		if outputs[positions[i]].expr, err = p.assign(o.expr, c.Type); err != nil {
			return nil, nil, at(inColumn(err, c.Name), o.name.Pos)
		}
	}
	q.outputs = outputs
	query, err := q.finish()
	if err != nil {
		return nil, nil, err
	}
	return r, query, q.checkAppends("Keep the result with CREATE TABLE … AS")
}

// alignKeys puts the outputs in the target's order if they have just its names, and only the key's are out of place.
// ksqlDB matches keys with keys and values with values, wherever the keys stand in the select list.
func (q *selection) alignKeys(target *plan.Relation, positions []int) {
	stored := *q
	stored.outputs = slices.Clone(q.outputs)
	if stored.selectKey(); stored.nameOutputs() != nil || len(stored.outputs) != len(positions) {
		return
	}
	aligned, lastValue := make([]output, len(positions)), -1
	for i, position := range positions {
		at := slices.IndexFunc(stored.outputs, func(o output) bool { return o.name.Text == target.Columns[position].Name })
		isValue := !slices.Contains(target.Key, position)
		if at < 0 || isValue && at < lastValue {
			return
		}
		if aligned[i] = stored.outputs[at]; isValue {
			lastValue = at
		}
	}
	q.outputs = aligned
}

func (q *selection) checkInsert(target *plan.Relation) error {
	if w := q.syntax.Window; w != nil && w.Retention != nil {
		return sqlerr.New(sqlerr.InvalidDefinition, "RETENTION does not apply to INSERT").At(w.Retention.Pos).
			WithHint("Set it where the stream is created.")
	}
	for _, s := range q.sources {
		if s.stored.Name == target.Name || sameTopic(s.stored, target) {
			return feedsItself(s.pos)
		}
	}
	return nil
}

func sameTopic(a, b *plan.Relation) bool {
	return a.Connector.Kafka != nil && b.Connector.Kafka != nil && a.Connector.Kafka.Topic == b.Connector.Kafka.Topic &&
		a.Connector.Connection == b.Connector.Connection
}

func feedsItself(pos sqlerr.Pos) error {
	return sqlerr.New(sqlerr.InvalidDefinition, "the query would read its own output without end").At(pos).
		WithHint("Write to another stream or topic.")
}

// InsertValues computes the rows to insert, with all the target's columns. A row has no time unless it gives ROWTIME.
func (p *Planner) InsertValues(s *ast.InsertValues) (*plan.Relation, []*batch.Batch, error) {
	r, positions, err := p.target(s.Target, s.Columns)
	if err != nil {
		return nil, nil, err
	}
	values := make([]types.Value, len(r.Columns))
	for i, c := range r.Columns {
		values[i] = types.NullOf(c.Type)
	}
	constants := p.constants("VALUES")
	var batches []*batch.Batch
	for rows := range slices.Chunk(s.Rows, batch.DefaultRows) {
		b := batch.New(r.Types())
		for _, row := range rows {
			if len(row) != len(s.Rows[0]) {
				return nil, nil, sqlerr.New(sqlerr.SyntaxError, "VALUES lists must all be the same length").At(row[0].Position())
			}
			if err := checkWidth(len(row), len(positions), len(s.Columns) > 0, row[0].Position()); err != nil {
				return nil, nil, err
			}
			time, err := constants.fill(values, r, positions, row)
			if err != nil {
				return nil, nil, err
			}
			b.AppendValues(values...)
			b.Time[b.Len-1] = time
		}
		batches = append(batches, b)
	}
	return r, batches, nil
}

// fill evaluates a row into values, and returns its time.
func (b binder) fill(values []types.Value, r *plan.Relation, positions []int, row []ast.Expr) (time int64, err error) {
	time = batch.NoTime
	for i, e := range row {
		if column := positions[i]; column == rowTimePosition {
			if time, err = b.rowTime(e); err != nil {
				return 0, inColumn(err, rowTimeName)
			}
		} else if values[column], err = b.value(e, r.Columns[column].Type); err != nil {
			return 0, inColumn(err, r.Columns[column].Name)
		}
	}
	for _, column := range r.Key {
		if r.Kind == plan.Table && values[column].Null && !b.Describing {
			return 0, sqlerr.New(sqlerr.NotNullViolation, `column "%s" is in the primary key of "%s", and cannot be NULL`, r.Columns[column].Name, r.Name).
				At(row[0].Position())
		}
	}
	return time, nil
}

func (b binder) rowTime(e ast.Expr) (int64, error) {
	millis, err := b.value(e, types.Of(types.BigInt))
	if err != nil || millis.Null {
		return batch.NoTime, err
	}
	micros, err := types.TimestampFromMillis(millis.Int)
	return micros, at(err, e.Position())
}

// value is evaluate, without building an expression for a literal that is already text of the column's type.
func (b binder) value(e ast.Expr, t types.Type) (types.Value, error) {
	if l, ok := e.(*ast.Literal); ok && spells(l.Kind, t.Kind) {
		if value, err := types.Parse(t, l.Text); err == nil {
			return value, nil
		}
	}
	// The limit on terms is for each value: there may be any number of rows.
	b.terms = 0
	return b.evaluate(e, t)
}

func spells(literal ast.LiteralKind, kind types.Kind) bool {
	numeric := kind == types.Int || kind == types.BigInt || kind == types.Double || kind == types.Decimal
	return literal == ast.String || literal == ast.Number && numeric || literal == ast.Bool && kind == types.Bool
}
