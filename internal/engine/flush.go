package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster"
	"github.com/chronos-sql/chronos/internal/lineage"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Flush returns once every query, open cursors included, has processed, and every
// sink has committed, all the input that exists now. It skips, with a notice, a query that
// is paused or blocked by its client. If a query has failed, it flushes the rest and fails.
func (s *Session) Flush(ctx context.Context) error {
	e, snapshot := s.e, s.e.catalog.Load()
	user := s.rights()
	var failure error
	note := func(name string, seen bool, err error) {
		if !errors.Is(err, errPaused) && !errors.Is(err, exec.ErrBlocked) {
			failure = cmp.Or(failure, hideFailure(seen, err))
		} else if seen {
			s.notify(sqlerr.New(sqlerr.Success, "FLUSH skipped query %s: %v", name, err))
		}
	}
	notePipeline := func(name string, err error) { note(name, user.admin(), err) }
	e.flushPipelines(ctx, true, notePipeline)
	flushed := map[uint64]bool{}
	// Any query may add to the rejects, so those that read them go last.
	for _, ofRejects := range []bool{false, true} {
		queries := slices.DeleteFunc(snapshot.Upstream(snapshot.Targets(ofRejects)...), func(q *catalog.Query) bool { return flushed[q.ID] })
		for i, err := range e.flushInOrder(ctx, snapshot, queries) {
			flushed[queries[i].ID] = true
			note(queries[i].Name, user.seesQuery(queries[i].Name), err)
		}
		for _, t := range e.liveTransients() {
			if t.push && snapshot.DerivesFromRejects(t.sources) == ofRejects {
				note(t.name, user.admin() || t.permit.who == s.who && user.reads(t.sources...), t.flush(ctx))
			}
		}
		if e.node != nil {
			skipped, err := e.node.FlushClients(ctx, ofRejects)
			failure = cmp.Or(failure, err)
			for _, name := range skipped {
				note(name, user.admin(), exec.ErrBlocked)
			}
		}
	}
	if e.flushPipelines(ctx, false, notePipeline); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if e.node != nil {
		return cmp.Or(failure, e.node.Expire(ctx))
	}
	return cmp.Or(failure, e.expire())
}

// flushInOrder flushes each of some queries after those before it that it reads from. In a cluster,
// where a flush takes several trips to Kafka, it waits for no others.
func (e *Engine) flushInOrder(ctx context.Context, snapshot *lineage.Graph, queries []*catalog.Query) []error {
	errs, done := make([]error, len(queries)), map[*catalog.Query]chan struct{}{}
	var all sync.WaitGroup
	for i, q := range queries {
		if e.node == nil {
			errs[i] = e.flushPersistent(ctx, q)
			continue
		}
		var before []chan struct{}
		for _, writer := range snapshot.Upstream(q.Root.Relations()...) {
			if done[writer] != nil {
				before = append(before, done[writer])
			}
		}
		own := make(chan struct{})
		done[q] = own
		all.Go(func() {
			defer close(own)
			for _, writer := range before {
				<-writer
			}
			errs[i] = e.flushPersistent(ctx, q)
		})
	}
	all.Wait()
	return errs
}

// catchUpWriters waits, for a query that reads a relation, until that has all that the
// queries behind it can now give. One that is paused or has failed gives nothing.
func (e *Engine) catchUpWriters(ctx context.Context, r *catalog.Relation, reader *catalog.Query) error {
	snapshot := e.catalog.Load()
	// Output may come back through a topic, and a writer that it reaches would wait for the reader in return.
	var dependent map[uint64]bool
	if reader.ID != 0 {
		dependent = snapshot.Downstream(reader)
	}
	for _, q := range snapshot.Upstream(r.Name) {
		if p := e.persistent(q); p != nil && !dependent[q.ID] {
			// A derived table is read from the data directory, so its sink is not waited for.
			_ = p.flush(ctx, snapshot.Find(q.Target).Kind == plan.Stream || !r.Derived)
		}
	}
	if reader.ID == 0 {
		return cmp.Or(context.Cause(ctx), e.refreshMirrors(ctx, r.Name))
	}
	return context.Cause(ctx)
}

func (e *Engine) flushPersistent(ctx context.Context, q *catalog.Query) error {
	p := e.persistent(q)
	if p == nil {
		return nil
	}
	unswitched := p.awaitSwitch(ctx)
	err := p.flush(ctx, true)
	if unswitched != nil {
		return unswitched
	}
	if err == nil || errors.Is(err, errPaused) || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("query %s failed: %w", q.Name, err)
}

// flush flushes a push query that is still running. One that has ended has told its own client why.
func (t *transient) flush(ctx context.Context) error {
	if !t.running() {
		return nil
	}
	if err := t.e.refreshMirrors(ctx, t.sources...); err != nil {
		return err
	}
	switch err := t.run.Flush(ctx, false); {
	case err == nil || errors.Is(err, exec.ErrStopped):
		return nil
	case errors.Is(err, exec.ErrBlocked):
		return err
	default:
		return fmt.Errorf("query %s failed: %w", t.name, err)
	}
}

var errPaused = cluster.ErrPaused

// flush waits until the query has committed, and perhaps its sink too, the input that exists now.
// The caller has flushed the queries upstream.
func (p *persistent) flush(ctx context.Context, sinkToo bool) error {
	if node := p.e.node; node != nil {
		return node.Flush(ctx, p.status().definition, sinkToo)
	}
	for processed := false; ; {
		status := p.status()
		var err error
		switch {
		case status.failure != nil:
			return status.failure
		case status.removed:
			return nil
		case status.definition.Paused && !status.finished:
			return errPaused
		case processed || status.finished:
			if status.definition.Outbox == 0 || !sinkToo {
				return nil
			}
			if status.publisher != nil {
				if err = status.publisher.Flush(ctx); err == nil {
					return nil
				}
			}
		case status.run != nil:
			err = status.run.Flush(ctx, true)
			select {
			case <-status.run.Done():
			default:
				if err != nil {
					return err
				}
				processed = true
				continue
			}
		}
		// The query is finishing, or being stopped, restarted or failed: see how that turns out.
		select {
		case <-status.changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
