package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

// Builder puts together the plan of a Go program's pipeline, and matches its parts with what they stored in earlier runs.
type Builder struct {
	ctx     context.Context
	session *Session
	name    string
	record  *catalog.Pipeline
	// claimed holds the parts of this plan, and retired those that are to be dropped if it lacks them.
	claimed map[string]bool
	retired []string
	// lastLoose is the last id given to a node that stores nothing. They are negative.
	lastLoose int
	inputs    map[int]exec.Input
	steps     map[int]exec.Step
	outputs   []*pipelineOutput
	// reads lists the streams of the catalog that it reads.
	reads []string
}

// StartPipeline runs the plan that build returns, from the last commit of the pipeline of that name. ctx covers this call only.
func (e *Engine) StartPipeline(ctx context.Context, name string, build func(*Builder) (*plan.Node, error)) (*Pipeline, error) {
	b, err := e.openPipeline(ctx, name)
	if err != nil {
		return nil, err
	}
	defer e.ddl.release()
	root, err := build(b)
	if err == nil {
		err = b.checkNoneLost()
	}
	if err == nil {
		err = b.session.editCatalog(b.store)
	}
	if err != nil {
		b.abandon()
		return nil, err
	}
	return b.start(root)
}

// ResetPipeline deletes all that a pipeline has stored, but for the rows that it has put in streams.
func (e *Engine) ResetPipeline(ctx context.Context, name string) error {
	b, err := e.openPipeline(ctx, name)
	if err != nil {
		return err
	}
	defer e.ddl.release()
	if b.record.ID == 0 {
		return nil
	}
	return b.session.pruneCatalog(func(edit *catalog.Edit) {
		for _, part := range b.record.Parts {
			b.dropOutput(edit, part)
		}
		edit.Check(state.DropQuery(edit.Batch, b.record.ID))
		edit.DeletePipeline(name)
	})
}

// openPipeline loads the record of a pipeline that is not running. Unless it fails, the caller then holds Engine.ddl.
func (e *Engine) openPipeline(ctx context.Context, name string) (*Builder, error) {
	if err := e.ddl.acquire(ctx); err != nil {
		return nil, err
	}
	record, err := catalog.LoadPipeline(e.db, name)
	if slices.ContainsFunc(e.livePipelines(), func(p *Pipeline) bool { return p.name == name }) {
		err = sqlerr.New(sqlerr.ObjectInUse, "pipeline %q is running already", name)
	}
	if err != nil {
		e.ddl.release()
		return nil, err
	}
	return &Builder{
		ctx: ctx, session: e.NewSession(SessionOptions{}), name: name, record: record,
		claimed: map[string]bool{}, inputs: map[int]exec.Input{}, steps: map[int]exec.Step{},
	}, nil
}

// Retire has what some parts stored dropped, if the plan no longer has them.
func (b *Builder) Retire(parts ...string) { b.retired = append(b.retired, parts...) }

// Claim returns the first of the two node ids of a part that stores something. It refuses one whose shape, or that of a variable, has changed.
func (b *Builder) Claim(name, shape string, variables map[string]string) (int, error) {
	if b.claimed[name] {
		return 0, sqlerr.New(sqlerr.DuplicateObject, "pipeline %q has two parts named %q", b.name, name)
	}
	b.claimed[name] = true
	part := b.record.Parts[name]
	if part == nil {
		part = &catalog.Part{Node: b.record.LastNode + 1, Shape: shape}
		b.record.Parts[name], b.record.LastNode = part, b.record.LastNode+2
	}
	const hint = "Give it another name to start it afresh, or reset the pipeline."
	if part.Shape != shape {
		return 0, sqlerr.New(sqlerr.DatatypeMismatch, "%q of pipeline %q was stored as %s, and is now %s", name, b.name, part.Shape, shape).WithHint(hint)
	}
	for _, variable := range slices.Sorted(maps.Keys(variables)) {
		if was, known := part.Variables[variable]; known && was != variables[variable] {
			return 0, sqlerr.New(sqlerr.DatatypeMismatch, "state %q of step %q of pipeline %q was stored as %s, and is now %s",
				variable, name, b.name, was, variables[variable]).WithHint(hint)
		}
	}
	if part.Variables == nil {
		part.Variables = map[string]string{}
	}
	maps.Copy(part.Variables, variables)
	return part.Node, nil
}

// Add returns n, with its operators noted if it is a plan.Step. Without an id from Claim, it gets one that stores nothing.
func (b *Builder) Add(n *plan.Node, step exec.Step) *plan.Node {
	if n.ID == 0 {
		b.lastLoose--
		n.ID = b.lastLoose
	}
	b.steps[n.ID] = step
	return n
}

// checkNoneLost refuses a plan that would leave state, or output not yet published, behind unasked.
func (b *Builder) checkNoneLost() error {
	for _, name := range slices.Sorted(maps.Keys(b.record.Parts)) {
		if !b.claimed[name] && !slices.Contains(b.retired, name) {
			return sqlerr.New(sqlerr.InvalidDefinition, "pipeline %q has stored the state of %q, and now has no part of that name", b.name, name).
				WithHint("Give the part its old name with Named, or drop the state with Retire.")
		}
	}
	return nil
}

func (b *Builder) store(edit *catalog.Edit) {
	if b.record.ID == 0 {
		b.record.ID = edit.NewID()
	}
	for name, part := range b.record.Parts {
		if !b.claimed[name] {
			b.dropOutput(edit, part)
			edit.Check(cmp.Or(state.DropOperator(edit.Batch, b.record.ID, part.Node), state.DropOperator(edit.Batch, b.record.ID, part.Node+1)))
			delete(b.record.Parts, name)
		}
	}
	for _, out := range b.outputs {
		switch {
		case out.creates:
			out.relation.ID = edit.NewID()
			out.part.Stream = out.relation.ID
			edit.PutRelation(out.relation)
			b.session.e.registerWriter(edit, b.writer(), out.relation, true)
		case !out.native && out.part.Outbox == 0:
			out.part.Outbox, out.part.Writer = edit.NewID(), newWriterName()
		}
	}
	edit.PutPipeline(b.name, b.record)
}

// writer returns the pipeline as the writer of a stream that it has made.
func (b *Builder) writer() *catalog.Query { return &catalog.Query{ID: b.record.ID, Carries: true} }

func (b *Builder) dropOutput(edit *catalog.Edit, part *catalog.Part) {
	e := b.session.e
	e.dropStorage(edit, part.Outbox)
	for _, name := range edit.Names() {
		if r := edit.Find(name); part.Stream != 0 && r.ID == part.Stream {
			e.registerWriter(edit, b.writer(), r, false)
		}
	}
}

// abandon closes the sources and sinks of a plan that will not run.
func (b *Builder) abandon() {
	for _, input := range b.inputs {
		input.Source.Close()
	}
	for _, out := range b.outputs {
		if out.sink != nil {
			out.sink.Close()
		}
	}
}
