// Package streamtest tests pipelines with a virtual clock, on the real runtime.
//
// A test builds its pipeline between an [Input] and an [Output], starts it on a [Harness], and then
// sends records and moves time. Each such call returns once all that follows from it has reached the
// outputs, so a test never sleeps. Anything that goes wrong fails the test. One goroutine uses a Harness.
package streamtest

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/stream"
)

// Harness is an engine in a temporary directory, whose clock moves only when it is told to.
type Harness struct {
	t        testing.TB
	config   stream.Config
	micros   atomic.Int64
	engine   *stream.Engine
	pipeline *stream.Pipeline
	job      *stream.Job
	inputs   []interface{ end() }
}

// New returns a harness that is closed with the test. Its clock stands at midnight UTC on 2100-01-01,
// since no record moves a watermark past the clock. Configure may change the engine's settings, but for Now.
func New(t testing.TB, configure ...func(*stream.Config)) *Harness {
	t.Helper()
	h := &Harness{t: t, config: stream.Config{DataDir: t.TempDir(), Log: slog.New(slog.NewTextHandler(t.Output(), nil))}}
	for _, change := range configure {
		change(&h.config)
	}
	h.micros.Store(time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro())
	h.config.Now = h.Now
	h.open()
	t.Cleanup(func() {
		if err := h.engine.Close(); err != nil {
			t.Error(err)
		}
	})
	return h
}

func (h *Harness) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *Harness) open() {
	h.t.Helper()
	engine, err := stream.Open(h.config)
	h.check(err)
	h.engine = engine
}

// Engine returns the engine, for SQL. [Harness.Restart] replaces it.
func (h *Harness) Engine() *stream.Engine { return h.engine }

// Start runs a pipeline, and stops the one before, if any. One of the same name takes over its state, as a new version of a program would.
func (h *Harness) Start(p *stream.Pipeline) {
	h.t.Helper()
	if h.job != nil {
		h.check(h.job.Stop())
	}
	job, err := h.engine.Start(context.Background(), p)
	h.check(err)
	h.pipeline, h.job = p, job
	h.settle()
}

// Restart closes the engine and opens it again, so that the pipeline goes on with only what it has stored.
func (h *Harness) Restart() {
	h.t.Helper()
	h.check(h.engine.Close())
	if h.open(); h.pipeline != nil {
		h.Start(h.pipeline)
	}
}

func (h *Harness) settle() {
	h.t.Helper()
	if h.job != nil {
		h.check(h.job.Flush(h.t.Context()))
	}
}

func (h *Harness) started() *stream.Job {
	h.t.Helper()
	if h.job == nil {
		h.t.Fatal("streamtest: no pipeline has been started")
	}
	return h.job
}

// Now returns the processing time. It is safe for concurrent use.
func (h *Harness) Now() time.Time { return time.UnixMicro(h.micros.Load()).UTC() }

// Advance moves the clock, which fires processing-time timers and windows, and expires state.
func (h *Harness) Advance(by time.Duration) {
	h.t.Helper()
	if by < 0 && h.job != nil {
		h.t.Fatal("streamtest: the clock cannot go back once a pipeline has started")
	}
	h.micros.Add(by.Microseconds())
	h.settle()
}

// AdvanceWatermark moves event time, as later records on every input would.
func (h *Harness) AdvanceWatermark(to time.Time) {
	h.t.Helper()
	h.check(h.started().AdvanceWatermark(h.t.Context(), to))
	h.settle()
}

// End ends every input, which closes every window and fires every timer, and waits for the pipeline to finish.
func (h *Harness) End() {
	h.t.Helper()
	for _, in := range h.inputs {
		in.end()
	}
	h.check(h.started().Wait())
}

// Reject is a record that was set aside.
type Reject struct {
	// Reason is late, decode or eval.
	Reason, Detail, Record string
}

// Rejects returns all the records that have been set aside, in order.
func (h *Harness) Rejects() (rejects []Reject) {
	h.t.Helper()
	for reject, err := range stream.Query[Reject](h.t.Context(), h.engine, "SELECT reason, detail, record FROM chronos.rejects") {
		h.check(err)
		rejects = append(rejects, reject)
	}
	return rejects
}
