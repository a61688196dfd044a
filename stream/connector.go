package stream

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/stream/internal/rowmap"
)

// Property is one entry of the WITH clause that SQL would have for a connector. Names, values and defaults are SQL's.
type Property struct{ Name, Value string }

// With returns a property, such as With("VALUE_FORMAT", "AVRO").
func With(name, value string) Property { return Property{name, value} }

// withClause returns properties by name, of which a later one overrides an earlier.
func withClause(given []Property, usual ...Property) map[string]string {
	with := map[string]string{}
	for _, p := range append(usual, given...) {
		with[strings.ToUpper(p.Name)] = p.Value
	}
	return with
}

// FromKafka gives the committed records of a topic, from the earliest, and never ends.
// VALUE_FORMAT is JSON by default. Records with a null value are skipped.
func FromKafka[T any](p *Pipeline, topic string, properties ...Property) Stream[T] {
	return fromRows[T](p, topic, engine.Endpoint{With: withClause(properties, With("KAFKA_TOPIC", topic))})
}

// FromFiles gives the records of the files that match a pattern, each file as a partition,
// and ends. FORMAT is by default CSV for names such as a.csv and a.tsv.gz, and otherwise JSON, a record to a line.
func FromFiles[T any](p *Pipeline, pattern string, properties ...Property) Stream[T] {
	return fromRows[T](p, "files", engine.Endpoint{With: withClause(properties, With("CONNECTOR", "file"), With("PATH", pattern))})
}

// FromStream gives the rows of a stream that SQL has made, from the earliest, with its times and watermarks.
func FromStream[T any](p *Pipeline, stream string) Stream[T] {
	return fromRows[T](p, stream, engine.Endpoint{Stream: stream})
}

// FromConnector gives the rows of a source of the kind that Chronos's own connectors are. Its columns
// are those of T, in order. The run closes it. [From] is easier, where speed allows a call for each record.
func FromConnector[T any](p *Pipeline, name string, source connectors.Source) Stream[T] {
	return fromRows[T](p, name, engine.Endpoint{Source: source})
}

func fromRows[T any](p *Pipeline, name string, from engine.Endpoint) Stream[T] {
	n := p.add(name)
	layout, err := rowmap.For[T]()
	n.check(err)
	n.source = &origin{
		open: func(c *compiler) (opened engine.Endpoint, err error) {
			opened = from
			opened.Columns, opened.Key = layout.Columns(), layout.Key()
			if r, found := c.engine.Relation(from.Stream); found {
				opened.Columns, err = matching(layout, r)
			}
			return opened, err
		},
		decode: func(columns []types.Column) (func(step) operator.Operator, error) {
			reader, err := layout.NewReader(columns)
			return func(s step) operator.Operator { return &rowDecoder[T]{step: s, reader: reader} }, err
		},
	}
	return Stream[T]{n}
}

// matching returns the columns of a relation that a type reads.
func matching[T any](layout *rowmap.Layout[T], r *plan.Relation) (columns []types.Column, _ error) {
	var all []types.Column
	for _, c := range r.Columns {
		all = append(all, c.Column)
	}
	positions, err := layout.Match(all)
	for _, at := range positions {
		columns = append(columns, all[at])
	}
	return columns, err
}

// rowDecoder makes records of rows.
type rowDecoder[T any] struct {
	step
	reader *rowmap.Reader[T]
	values values[T]
	valued []int32
	out    batch.Batch
}

func (d *rowDecoder[T]) Push(b *batch.Batch) (failure error) {
	rows := b.Valueless.Without(b.Sel, &d.valued)
	d.values.list = batch.Resize(d.values.list, b.Len)
	var failed batch.Bitmap
	d.reader.Read(d.values.list, b.Cols, rows, func(row int32, err error) {
		if failure == nil && !failed.Has(row) {
			failed.Add(row)
			failure = d.site.Reject(b, row, operator.Decode, d.node.blame(err))
		}
	})
	if failure != nil {
		return failure
	}
	d.out = batch.Batch{Len: b.Len, Time: b.Time, Watermarks: b.Watermarks, Origin: b.Origin, Values: &d.values}
	return d.pass(&d.out, failed.Without(rows, &d.spared))
}

// ToKafka writes the records to a topic, exactly once, and makes the topic if there is none. VALUE_FORMAT is JSON by default.
func (s Stream[T]) ToKafka(topic string, properties ...Property) {
	s.toRows(topic, engine.Endpoint{With: withClause(properties, With("KAFKA_TOPIC", topic))})
}

// ToFiles writes the records to files in a folder, exactly once. FORMAT is JSON by default.
func (s Stream[T]) ToFiles(folder string, properties ...Property) {
	s.toRows(folder, engine.Endpoint{With: withClause(properties, With("CONNECTOR", "file"), With("PATH", folder))})
}

// ToPostgres appends the records to a table, exactly once, and makes the table if there is none.
func (s Stream[T]) ToPostgres(url, table string, properties ...Property) {
	s.toRows(table, engine.Endpoint{With: withClause(properties, With("CONNECTOR", "postgres"), With("URL", url), With("TABLE", table))})
}

// ToStream appends the records to a stream that SQL can query, in the same commit as the pipeline's state.
//
// If there is no such stream when the pipeline starts, it makes a native one with T's columns. That has the
// records' event times and the pipeline's watermark, so its windows close as the pipeline's do. In a stream that
// CREATE STREAM has declared, values are converted as INSERT would convert them, and other columns are NULL.
func (s Stream[T]) ToStream(stream string) { s.toRows(stream, engine.Endpoint{Stream: stream}) }

// ToConnector sends the records to a sink of the kind that Chronos's own connectors are. Its columns are those of T, in order. The run closes it.
func (s Stream[T]) ToConnector(name string, sink connectors.Sink) {
	s.toRows(name, engine.Endpoint{Sink: sink})
}

func (s Stream[T]) toRows(name string, to engine.Endpoint) {
	n := s.sink(name)
	layout, err := rowmap.For[T]()
	if !n.check(err) {
		return
	}
	to.Part, to.Columns, to.Key = n.name, layout.Columns(), layout.Key()
	n.plan = func(c *compiler, inputs []*plan.Node) (*plan.Node, error) {
		target, columns, err := c.Write(to, fmt.Sprintf("a sink of %s", types.StructOf(to.Columns)))
		if err != nil {
			return nil, n.blame(err)
		}
		exprs, err := assignments(layout, columns)
		if err != nil {
			return nil, n.blame(err)
		}
		rows := c.then(inputs[0], n.factory(rowEncoder(layout)))
		return c.then(c.Add(&plan.Node{Project: &plan.Project{Exprs: exprs}, Input: rows}, exec.Step{}), deliverTo(target)), nil
	}
}

// assignments returns, for each column of a sink, its value over those of a layout.
func assignments[T any](layout *rowmap.Layout[T], columns []types.Column) (exprs []*plan.Expr, _ error) {
	for _, c := range columns {
		exprs = append(exprs, expr.Const(types.NullOf(c.Type)))
	}
	positions, err := layout.Match(columns)
	for i, at := range positions {
		if exprs[at], err = expr.Assign(expr.Column(i, layout.Columns()[i].Type), columns[at].Type); err != nil {
			return nil, fmt.Errorf("column %q: %w", columns[at].Name, err)
		}
	}
	return exprs, err
}

// rowEncoder returns a step that makes rows of records.
func rowEncoder[T any](layout *rowmap.Layout[T]) func(step) operator.Operator {
	return func(s step) operator.Operator {
		writer, cols := layout.NewWriter(), batch.New(batch.TypesOf(layout.Columns())).Cols
		return s.onRows(func(b *batch.Batch) error {
			in := valuesOf[T](b)
			for _, col := range cols {
				col.Reset(b.Len)
			}
			rows, err := each(&s, b, in, func(row int32) error { return writer.Write(cols, row, &in[row]) })
			// With no origin, a row that its sink's columns refuse is named by its values, and is not sought in its source.
			b.Cols, b.Values, b.Origin = cols, nil, batch.Origin{}
			return cmp.Or(err, s.pass(b, rows))
		})
	}
}
