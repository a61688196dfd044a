package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// transient is a query that runs for one client.
type transient struct {
	e       *Engine
	id      int
	name    string
	sources []string
	push    bool
	changes plan.Changes
	permit  permit
	// planned is nil for a pipeline, which is listed among the transients as a reader of its streams.
	planned *planner.Query
	run     *exec.Query
	results *exec.Results
	// live is true if a source has no end.
	live bool
	// reported is true once the client has had the total of rejects.
	reported bool
}

// startTransient starts a query. Without a name, it is numbered.
func (s *Session) startTransient(ctx context.Context, snapshot *catalog.Snapshot, q *planner.Query, name string) (*transient, error) {
	e := s.e
	t := &transient{e: e, name: name, sources: q.Root.Relations(), push: q.Push, planned: q, changes: q.Root.Changes, permit: permit{s.who, q.Named}, results: exec.NewResults()}
	from, err := s.startingPoint(ctx, snapshot, q)
	if err == nil {
		err = e.mirror(ctx, snapshot, q.Root)
	}
	if err != nil {
		return nil, err
	}
	if t.push {
		e.mu.Lock()
		e.transientID++
		t.id, t.name = e.transientID, cmp.Or(name, fmt.Sprintf("push_%d", e.transientID))
		e.mu.Unlock()
	}
	// Since it was planned, a source may have been dropped, or had its watermark set.
	e.opening.RLock()
	defer e.opening.RUnlock()
	latest := e.catalog.Load()
	for _, source := range t.sources {
		planned := &snapshot.Find(source).Relation
		present := latest.Present(planned)
		if present == nil {
			return nil, dropped(planned)
		}
		if t.push && present.Changes != planned.Changes {
			return nil, replaced(planned)
		}
	}
	config, err := e.reading(latest.Snapshot, &catalog.Query{Name: t.name, Root: q.Root}, s)
	if err != nil {
		return nil, err
	}
	config.From, config.Output, config.Notify = from, exec.Output{Results: t.results}, t.results.Notify
	s.confine(&config)
	for _, input := range config.Inputs {
		t.live = t.live || q.Push && !input.Source.Bounded()
	}
	t.run = e.runtime.Start(config)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.transients[t] = struct{}{}
	return t, nil
}

// liveTransients returns the transient queries, push queries last and oldest first.
func (e *Engine) liveTransients() []*transient {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.SortedFunc(maps.Keys(e.transients), func(a, b *transient) int { return cmp.Compare(a.id, b.id) })
}

func (t *transient) running() bool {
	select {
	case <-t.run.Done():
		return false
	default:
		return true
	}
}

func (t *transient) close() {
	t.run.Cancel(exec.ErrStopped)
	t.e.mu.Lock()
	defer t.e.mu.Unlock()
	if _, open := t.e.transients[t]; open {
		t.e.ended = t.e.ended.Plus(t.run.Counted())
		delete(t.e.transients, t)
	}
}

// poll returns the next rows if any are ready, and passes notices on.
func (t *transient) poll(notify func(*sqlerr.Error)) (*batch.Batch, error) {
	if err := t.checkPermit(); err != nil {
		return nil, err
	}
	b, notices, err := t.results.Poll()
	for _, notice := range notices {
		notify(notice)
	}
	if rejected := t.run.Counted().Rejected; err != nil && rejected > exec.FirstNotices && !t.reported {
		t.reported = true
		notify(sqlerr.New(sqlerr.Warning, "%d records were set aside in all", rejected))
	}
	return b, t.permit.hideValue(t.e.catalog.Load(), t.planned.Root, err)
}

// catchUp waits until the query has processed all that this process has put its way.
func (t *transient) catchUp(ctx context.Context, patient bool) error {
	for _, q := range t.e.catalog.Load().Feeders(t.sources) {
		if err := t.e.flushPersistent(ctx, q); err != nil && !errors.Is(err, errPaused) {
			return err
		}
	}
	if err := t.e.refreshMirrors(ctx, t.sources...); err != nil {
		return err
	}
	return t.run.Flush(ctx, patient)
}

// endWhenCaughtUp ends the query once nothing more can come, saying what it leaves open.
func (t *transient) endWhenCaughtUp(ctx context.Context) {
	err := t.catchUp(ctx, true)
	if waiting := t.run.Waiting(); err == nil && waiting != nil {
		t.results.Notify(waiting)
	}
	t.run.Cancel(err)
}

// closedInput reports whether only statements in this process, or bounded sources, can add to some relations.
func (e *Engine) closedInput(names []string) bool {
	snapshot := e.catalog.Load()
	open := func(name string) bool {
		r := snapshot.Find(name)
		if r == nil || r.Derived {
			return false
		}
		kind := e.connector(&r.Relation)
		return kind == plan.Kafka || kind == plan.Datagen && r.Connector.Datagen.Rows == 0 ||
			kind == plan.File && r.Connector.File.Follow && !e.config.Offline
	}
	return !slices.ContainsFunc(names, open) &&
		!slices.ContainsFunc(snapshot.Feeders(names), func(q *catalog.Query) bool { return slices.ContainsFunc(q.Sources(), open) })
}
