package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Endpoint is a source or sink of a pipeline: a stream of the catalog, a connector that no relation names, or the program's own.
type Endpoint struct {
	// Part is its name in the pipeline.
	Part    string
	Columns []types.Column
	// Key names those of Columns that are a Kafka record's key.
	Key []string

	// One of the rest is set. With holds the properties of a WITH clause.
	Stream string
	With   map[string]string
	Source connectors.Source
	Sink   connectors.Sink
}

// Timing gives a source's rows their times and watermarks, in place of its own.
type Timing struct {
	// Timer and Punctuated are as in exec.Input, and the rest as in plan.Relation.
	Timer                       exec.Factory
	Punctuated, AdvanceWhenIdle bool
	Delay, IdleTimeout          int64
}

// Read returns the scan of a source, which has Columns among its own. Timing may be nil.
func (b *Builder) Read(from Endpoint, timing *Timing) (*plan.Node, error) {
	input, scan, shape, err := b.openInput(from)
	if err != nil {
		return nil, err
	}
	if scan.ID, err = b.Claim(from.Part, shape, nil); err != nil {
		input.Source.Close()
		return nil, err
	}
	if timing != nil {
		r := *input.Relation
		r.Delay, r.IdleTimeout, r.AdvanceWhenIdle = timing.Delay, timing.IdleTimeout, timing.AdvanceWhenIdle
		scan.Scan.Delay, scan.Scan.EventTime, scan.Scan.ProcessingTime = timing.Delay, nil, false
		input.Relation, input.Timer, input.Punctuated, input.Carried = &r, timing.Timer, timing.Punctuated, nil
	}
	b.inputs[scan.ID] = input
	return scan, nil
}

func (b *Builder) openInput(from Endpoint) (input exec.Input, scan *plan.Node, shape string, err error) {
	e := b.session.e
	if from.Source != nil {
		r := bareStream(from)
		scan = &plan.Node{Scan: &plan.Scan{Relation: r.Name, Follow: true}, Columns: from.Columns}
		for position := range r.Columns {
			scan.Scan.Read = append(scan.Scan.Read, position)
		}
		return exec.Input{Relation: r, Source: from.Source}, scan, "a source of the program's own", nil
	}
	var r *catalog.Relation
	if from.With != nil {
		r, err = b.declare(from)
	} else if r = e.catalog.Load().Find(from.Stream); r == nil || r.Kind != plan.Stream {
		err = notAStream(from.Stream)
	}
	if err == nil {
		scan, err = b.scanOf(&r.Relation, from.Columns)
	}
	switch {
	case err != nil:
	case from.With == nil:
		b.reads, shape = append(b.reads, r.Name), fmt.Sprintf("a reader of stream %s (number %d)", r.Name, r.ID)
		input, err = e.input(e.catalog.Load().Snapshot, &catalog.Query{Name: b.name}, scan)
	case r.Connector.Kind == plan.File:
		input.Relation, shape = &r.Relation, "a reader of files"
		input.Source, err = file.NewSource(&r.Relation, file.Anywhere(), true)
	default:
		input.Relation, shape = &r.Relation, "a reader of "+identityOf(&r.Relation)
		input.Source, err = e.openSource(r, scan.Scan, 0)
	}
	if err == nil {
		input.FailOnReject = r.FailOnError
	}
	return input, scan, shape, err
}

// FailOnReject has the pipeline end at the first record that it would set aside. It applies to the sources so far.
func (b *Builder) FailOnReject() {
	for id, input := range b.inputs {
		input.FailOnReject = true
		b.inputs[id] = input
	}
}

func notAStream(name string) error {
	return sqlerr.New(sqlerr.UndefinedTable, "there is no stream named %q", name)
}

// identityOf says what the positions in a source or sink are of.
func identityOf(r *plan.Relation) string {
	if kafka := r.Connector.Kafka; kafka != nil {
		return "topic " + kafka.Topic
	}
	return "the " + string(r.Connector.Kind) + " connector"
}

func bareStream(of Endpoint) *plan.Relation {
	r := &plan.Relation{Name: of.Part, Kind: plan.Stream, Connector: plan.Connector{Kind: plan.Native}}
	for position, c := range of.Columns {
		if r.Columns = append(r.Columns, plan.Column{Column: c}); slices.Contains(of.Key, c.Name) {
			r.Key = append(r.Key, position)
		}
	}
	return r
}

// overlay is the catalog with one more relation.
type overlay struct {
	*catalog.Snapshot
	extra *plan.Relation
}

func (o overlay) Relation(name string) (*plan.Relation, bool) {
	if o.extra != nil && name == o.extra.Name {
		return o.extra, true
	}
	return o.Snapshot.Relation(name)
}

// parse returns a statement, and a planner that also knows of extra, which may be nil.
func (b *Builder) parse(extra *plan.Relation, format string, args ...any) (ast.Statement, *planner.Planner, error) {
	statement, err := b.session.Parse(sql.Statement{Text: fmt.Sprintf(format, args...)})
	if err != nil {
		return nil, nil, err
	}
	c := b.session.newCall(statement, nil)
	c.planner.Catalog, c.planner.SchemaType = overlay{c.snapshot, extra}, b.session.e.schemaTypes(b.ctx)
	return statement.AST, c.planner, nil
}

func properties(with map[string]string) (list []ast.Property) {
	for _, name := range slices.Sorted(maps.Keys(with)) {
		list = append(list, ast.Property{Name: ast.Name{Text: name}, Value: with[name]})
	}
	return list
}

// declare returns the relation that CREATE STREAM would make of a source.
func (b *Builder) declare(from Endpoint) (*catalog.Relation, error) {
	var columns []string
	for _, c := range from.Columns {
		column := sql.QuoteIdentifier(c.Name) + " " + c.Type.String()
		if slices.Contains(from.Key, c.Name) {
			column += " KEY"
		}
		columns = append(columns, column)
	}
	tree, p, err := b.parse(nil, "CREATE STREAM source (%s)", strings.Join(columns, ", "))
	if err != nil {
		return nil, err
	}
	create := tree.(*ast.CreateStream)
	create.With = properties(from.With)
	r, err := p.CreateStream(create)
	if err != nil {
		return nil, err
	}
	r.Name = from.Part
	return b.connect(r)
}

// connect is Engine.connect for a relation that a program asks for, which no root confines.
func (b *Builder) connect(planned *plan.Relation) (r *catalog.Relation, err error) {
	switch r = b.session.e.newRelation(planned); r.Connector.Kind {
	case plan.Native, plan.Blackhole:
		err = sqlerr.New(sqlerr.InvalidDefinition, "a pipeline cannot use the %s connector in this way", r.Connector.Kind)
	case plan.File:
		r.Connector.File.Path, err = file.Anywhere().Resolve(r.Connector.File.Path)
	default:
		err = b.session.e.connect(b.ctx, r, nil)
	}
	return r, err
}

// scanOf returns the scan with which a push query would read some columns of a stream.
func (b *Builder) scanOf(r *plan.Relation, columns []types.Column) (*plan.Node, error) {
	var names []string
	for _, c := range columns {
		names = append(names, sql.QuoteIdentifier(c.Name))
	}
	aliased := *r
	aliased.Name = "source"
	tree, p, err := b.parse(&aliased, "SELECT %s FROM source EMIT CHANGES", strings.Join(names, ", "))
	if err != nil {
		return nil, err
	}
	q, err := p.Query(tree.(*ast.Select))
	if err != nil {
		return nil, err
	}
	scan := q.Root
	for scan.Scan == nil {
		scan = scan.Input
	}
	scan.Scan.Relation = r.Name
	return scan, nil
}

// pipelineOutput is a sink of a pipeline.
type pipelineOutput struct {
	part     *catalog.Part
	relation *catalog.Relation
	// native is true for a stream in the data directory, and creates if that is yet to be made.
	native, creates bool
	// listed is true if the relation is in the catalog.
	listed bool
	// sink is nil until it is opened, unless it is the program's own.
	sink connectors.Sink
}

// Write returns the number of a sink among the query's targets, and the columns that it takes. Shape describes the values in those of the program's own.
func (b *Builder) Write(to Endpoint, shape string) (target int, columns []types.Column, err error) {
	e := b.session.e
	out := &pipelineOutput{relation: e.newRelation(bareStream(to)), sink: to.Sink}
	switch {
	case to.With != nil:
		out.relation, err = b.derive(to)
	case to.Sink == nil:
		err = b.findStream(out, to.Stream)
	}
	if err != nil {
		return 0, nil, err
	}
	for _, c := range out.relation.Columns {
		columns = append(columns, c.Column)
	}
	if out.native {
		shape = "a writer of stream " + to.Stream
	} else if to.Sink == nil {
		shape = fmt.Sprintf("a writer of %s to %s", types.StructOf(columns), identityOf(&out.relation.Relation))
	}
	if _, err := b.Claim(to.Part, shape, nil); err != nil {
		return 0, nil, err
	}
	out.part, b.outputs = b.record.Parts[to.Part], append(b.outputs, out)
	return len(b.outputs) - 1, columns, nil
}

// derive returns the relation that CREATE STREAM … AS would make of a sink.
func (b *Builder) derive(to Endpoint) (*catalog.Relation, error) {
	source := bareStream(to)
	source.Name = "source"
	tree, p, err := b.parse(source, "CREATE STREAM sink AS SELECT * FROM source")
	if err != nil {
		return nil, err
	}
	create := tree.(*ast.CreateAs)
	create.With = properties(to.With)
	r, _, err := p.CreateAs(create)
	if err != nil {
		return nil, err
	}
	r.Name = to.Part
	return b.connect(r)
}

// findStream has an output go to a stream of the catalog, which it will make if there is none.
func (b *Builder) findStream(out *pipelineOutput, name string) error {
	e := b.session.e
	snapshot := e.catalog.Load()
	out.listed = true
	switch r := snapshot.Find(name); {
	case slices.ContainsFunc(b.outputs, func(other *pipelineOutput) bool { return other.listed && other.relation.Name == name }):
		return sqlerr.New(sqlerr.DuplicateObject, "pipeline %q writes stream %q twice", b.name, name).WithHint("Write the Union of the two.")
	case r == nil && (name == "" || strings.Contains(name, ".") || snapshot.Query(name) != nil):
		return sqlerr.New(sqlerr.ReservedName, "a stream cannot be named %q", name)
	case r == nil:
		out.relation.Name, out.relation.HasWatermark, out.native, out.creates = name, true, true, true
	case r.Kind != plan.Stream:
		return notAStream(name)
	case r.Derived || r.ReadOnly || r.ID < catalog.FirstID || !e.isLog(&r.Relation) && r.Connector.Kind != plan.Kafka:
		return sqlerr.New(sqlerr.WrongObjectType, "stream %q cannot be written to", name).WithHint("A pipeline writes native and Kafka streams that CREATE STREAM has declared.")
	default:
		out.relation, out.native = r, e.isLog(&r.Relation)
	}
	return nil
}

func (b *Builder) openSink(out *pipelineOutput) (connectors.Sink, error) {
	if out.relation.Connector.Kind == plan.File {
		return file.NewSink(&out.relation.Relation, out.part.Writer, file.Anywhere())
	}
	return b.session.e.openSink(&out.relation.Relation, out.part.Writer)
}
