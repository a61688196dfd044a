package stream

import (
	"cmp"
	"context"
	"time"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/planner/plan"
)

// Job is one run of a pipeline.
type Job struct {
	run *engine.Pipeline
	// done is closed once it has ended. Interrupted is then why its context had, if that is what stopped it.
	done        chan struct{}
	interrupted error
}

// Run starts a pipeline and waits for it: see [Engine.Start] and [Job.Wait].
func (e *Engine) Run(ctx context.Context, p *Pipeline) error {
	job, err := e.Start(ctx, p)
	if err != nil {
		return err
	}
	return job.Wait()
}

// Start runs a pipeline from its last checkpoint, until its input ends, it fails, or it is stopped. The end
// of ctx stops it. One that has read all its input in an earlier run has nothing more to do, until [Engine.Reset].
func (e *Engine) Start(ctx context.Context, p *Pipeline) (*Job, error) {
	if p.err != nil {
		return nil, withHint(p.err)
	}
	ctx, leave, err := e.enter(ctx)
	if err != nil {
		return nil, err
	}
	run, err := e.inner.StartPipeline(ctx, p.name, func(b *engine.Builder) (*plan.Node, error) { return p.compile(e.inner, b) })
	if err != nil {
		leave()
		return nil, withHint(err)
	}
	j := &Job{run: run, done: make(chan struct{})}
	go func() {
		defer close(j.done)
		defer leave()
		select {
		case <-run.Done():
		case <-ctx.Done():
			j.interrupted = context.Cause(ctx)
			run.Stop()
			<-run.Done()
		}
	}()
	return j, nil
}

// Reset deletes the state, positions and unpublished output of a pipeline that is not running, so that its next run starts afresh.
func (e *Engine) Reset(ctx context.Context, pipeline string) error {
	ctx, leave, err := e.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	return withHint(e.inner.ResetPipeline(ctx, pipeline))
}

// Wait returns once the job has ended. It gives nil if the input ended, and the sinks have
// all the output, or if Stop ended it. If its context or the engine's closing did, it gives that cause.
func (j *Job) Wait() error {
	<-j.done
	return cmp.Or(withHint(j.run.Wait()), j.interrupted)
}

// Stop commits what the job has processed, gives its sinks a few seconds to take that, and waits for it to end. No window closes, and no timer fires early.
func (j *Job) Stop() error {
	j.run.Stop()
	<-j.done
	return withHint(j.run.Wait())
}

// Flush returns once the job has processed the input that exists now and the timers that are due, and its sinks have the output.
func (j *Job) Flush(ctx context.Context) error { return withHint(j.run.Flush(ctx)) }

// AdvanceWatermark raises the watermark of every source that has no fixed end to at least a time, once its present records have been read.
func (j *Job) AdvanceWatermark(ctx context.Context, to time.Time) error {
	return withHint(j.run.Raise(ctx, micros(to)))
}

// Stats counts what a pipeline has done, over all its runs.
type Stats struct {
	// In counts the records read, Out those given to sinks, and Rejected those set aside.
	In, Out, Rejected int64
	Checkpoints       int64
}

// Stats returns the totals so far. It may be called after the job has ended.
func (j *Job) Stats() Stats {
	counts := j.run.Stats().Counts
	return Stats{In: counts.In, Out: counts.Out, Rejected: counts.Rejected, Checkpoints: counts.Epochs}
}
