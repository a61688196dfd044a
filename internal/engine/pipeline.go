package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors/outbox"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

// Pipeline is one run of a Go program's plan. It commits as a persistent query
// does, but its program starts it, and must stop it before the engine is closed. It is safe for concurrent use.
type Pipeline struct {
	e      *Engine
	name   string
	root   *plan.Node
	inputs map[int]exec.Input
	// reads and writes list the streams of the catalog that it uses.
	reads, writes []string
	from          state.Checkpoint
	// run is nil if an earlier run read all the input.
	run        *exec.Query
	publishers []*outbox.Publisher

	// stop ends it, for a sink's failure or else for exec.ErrStopped.
	stop context.CancelCauseFunc
	done chan struct{}
	err  error
}

func (b *Builder) start(root *plan.Node) (*Pipeline, error) {
	e := b.session.e
	p := &Pipeline{e: e, name: b.name, root: root, inputs: b.inputs, reads: b.reads, done: make(chan struct{})}
	targets, err := b.openTargets()
	if err == nil {
		p.from, err = state.LoadCheckpoint(e.db, b.record.ID)
	}
	if err != nil {
		b.abandon()
		return nil, err
	}
	var ctx context.Context
	ctx, p.stop = context.WithCancelCause(context.Background())
	for i, out := range b.outputs {
		if out.listed {
			p.writes = append(p.writes, out.relation.Name)
		}
		if !out.native {
			p.publishers = append(p.publishers, outbox.Start(targets[i].Log, out.relation.Types(), out.sink, outbox.Options{
				Log:       e.config.Log.With("query", p.name),
				OnFailure: func(err error) { p.stop(fmt.Errorf("sink %q: %w", out.relation.Name, err)) },
			}))
			out.sink = nil
		}
	}
	// To whatever concerns the readers of a stream, it is a push query.
	reader := &transient{e: e, name: p.name, sources: p.reads, push: true, permit: permit{who: b.session.who}}
	if p.from.Finished {
		b.abandon()
		e.config.Log.Info("pipeline has read all its input already", "query", p.name)
	} else {
		p.run = e.runtime.Start(exec.Config{
			ID: b.record.ID, Name: p.name, Root: root, Inputs: b.inputs, Steps: b.steps, From: p.from,
			Output: exec.Output{Targets: targets, Backlog: p.backlog}, RejectLog: e.rejects,
			ReadsRejects: func() bool { return e.catalog.Load().DerivesFromRejects(p.reads) },
			Notify:       e.notifier(p.name),
		})
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.pipelines, reader.run = append(e.pipelines, p), p.run; p.run != nil {
		e.transients[reader] = struct{}{}
	}
	go p.supervise(ctx, reader)
	return p, nil
}

// openTargets opens the log of each output, and the sink of any that has an outbox.
func (b *Builder) openTargets() (targets []exec.Target, err error) {
	for _, out := range b.outputs {
		id := out.relation.ID
		if !out.native {
			id = out.part.Outbox
		}
		target := exec.Target{Writes: out.native && out.part.Stream == id}
		if target.Log, err = b.session.e.store.Log(id, out.relation.Types()); err != nil {
			return nil, err
		}
		if targets = append(targets, target); !out.native && out.sink == nil {
			sink, err := b.openSink(out)
			if err != nil {
				return nil, err
			}
			out.sink = sink
		}
	}
	return targets, nil
}

// supervise waits for the input to end or the pipeline to be stopped, and then for the sinks.
func (p *Pipeline) supervise(ctx context.Context, reader *transient) {
	defer close(p.done)
	if p.run != nil {
		select {
		case <-p.run.Done():
		case <-ctx.Done():
			p.run.Stop()
		}
		if p.err = p.run.Wait(); errors.Is(p.err, exec.ErrStopped) {
			p.err = nil
		}
		reader.close()
	}
	if p.err != nil || p.publish(ctx) != nil {
		drain, cancel := context.WithTimeout(context.Background(), drainTimeout)
		defer cancel()
		p.err = cmp.Or(p.err, p.drain(drain))
	}
	for _, publisher := range p.publishers {
		publisher.Close()
	}
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, exec.ErrStopped) {
		p.err = cause
	}
	p.stop(exec.ErrStopped)
	p.e.mu.Lock()
	defer p.e.mu.Unlock()
	p.e.pipelines = slices.DeleteFunc(p.e.pipelines, func(other *Pipeline) bool { return other == p })
}

func (p *Pipeline) publish(ctx context.Context) error {
	for _, publisher := range p.publishers {
		if err := publisher.Flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

// drain gives each sink that can be reached a little while to take what is in its outbox.
func (p *Pipeline) drain(ctx context.Context) (failure error) {
	for _, publisher := range p.publishers {
		err := publisher.Outage()
		if err == nil {
			err = publisher.Flush(ctx)
		}
		if err != nil && publisher.Backlog() > 0 {
			failure = cmp.Or(failure, fmt.Errorf("output that a sink has not taken is kept for the next run: %w", err))
		}
	}
	return failure
}

func (p *Pipeline) backlog() (bytes int64) {
	for _, publisher := range p.publishers {
		bytes += publisher.Backlog()
	}
	return bytes
}

// Done is closed once the pipeline has ended and freed all that it held.
func (p *Pipeline) Done() <-chan struct{} { return p.done }

// Wait returns the failure that ended the pipeline, or nil once its sinks have all that it committed.
func (p *Pipeline) Wait() error {
	<-p.done
	return p.err
}

// Stop has the pipeline commit what it has processed, give its sinks a few seconds, and end. No window closes.
func (p *Pipeline) Stop() { p.stop(exec.ErrStopped) }

// Flush returns once the pipeline has committed, and its sinks have taken, what comes of the input that exists now.
func (p *Pipeline) Flush(ctx context.Context) (err error) {
	if p.run != nil {
		err = p.run.Flush(ctx, true)
	}
	if err == nil {
		err = p.publish(ctx)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	if p.run != nil && !errors.Is(err, exec.ErrStopped) {
		select {
		case <-p.run.Done():
		default:
			return err
		}
	}
	return p.Wait()
}

// Raise says that the watermark of every source is at least the one given, once its present records have been read.
func (p *Pipeline) Raise(ctx context.Context, watermark int64) error {
	for n := range p.root.All {
		if n.Scan == nil || p.run == nil || p.inputs[n.ID].Source.Bounded() {
			continue
		}
		partitions, err := p.inputs[n.ID].Source.Partitions(ctx)
		if err != nil {
			return err
		}
		p.run.Raise(n.Scan.Relation, exec.MarkAt(partitions, watermark))
	}
	return nil
}

// Stats returns the pipeline's progress over all its runs.
func (p *Pipeline) Stats() exec.Stats {
	if p.run == nil {
		return exec.StatsOf(p.root, p.from)
	}
	return p.run.Stats()
}

func (e *Engine) livePipelines() []*Pipeline {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.pipelines)
}

// flushPipelines flushes the pipelines that write streams of the catalog, or else the others.
func (e *Engine) flushPipelines(ctx context.Context, writers bool, note func(name string, err error)) {
	for _, p := range e.livePipelines() {
		if len(p.writes) > 0 == writers {
			if err := p.Flush(ctx); err != nil {
				note(p.name, fmt.Errorf("pipeline %s failed: %w", p.name, err))
			}
		}
	}
}

// checkNoPipelineUses refuses to drop a stream from under a pipeline.
func (e *Engine) checkNoPipelineUses(stream string) error {
	for _, p := range e.livePipelines() {
		if slices.Contains(p.reads, stream) || slices.Contains(p.writes, stream) {
			return sqlerr.New(sqlerr.DependentObjectsExist, "cannot drop stream %q because pipeline %s uses it", stream, p.name).
				WithHint("The program that runs the pipeline must stop it first.")
		}
	}
	return nil
}

func (p *Pipeline) status() QueryStatus {
	stats := p.Stats()
	trouble := stats.Outage
	for _, publisher := range p.publishers {
		trouble = cmp.Or(trouble, publisher.Outage())
	}
	return QueryStatus{
		Name: p.name, State: running, Sources: p.root.Relations(), Target: strings.Join(p.writes, ", "),
		Trouble: trouble, Stats: stats, StateBytes: stats.MemoryBytes, BacklogBytes: p.backlog(),
	}
}
