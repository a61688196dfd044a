package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/outbox"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

// The states of a persistent query.
const (
	running  = "running"
	paused   = "paused"
	finished = "finished"
	failed   = "failed"
)

// persistent is a query that outlives sessions and restarts. Its fields are
// guarded by Engine.mu; activate and halt are called under Engine.ddl.
type persistent struct {
	e           *Engine
	definition  *catalog.Query
	instruments *exec.Instruments
	// run is nil while the query is not reading. Publisher, if it has a sink, goes on meanwhile.
	run       *exec.Query
	publisher *outbox.Publisher
	// finished is true once its input has ended, and removed once it has been terminated.
	finished, removed bool
	// failure is what stopped it, and retrying what it will start again after by itself.
	failure, retrying error
	// next is the run of its pending version, during a round. Abandoned is why one has failed, until a flush has said so.
	next      *exec.Query
	abandoned error
	// changed is closed, and replaced, when any of the above changes.
	changed chan struct{}

	// stop and stopped belong to the goroutine that supervises the runs, if there is one.
	stop    context.CancelFunc
	stopped chan struct{}
	// stopRebuild ends the goroutine that builds the pending version. Setbacks counts the tries that have not switched.
	stopRebuild func()
	setbacks    int
}

func newPersistent(e *Engine, definition *catalog.Query) *persistent {
	return &persistent{e: e, definition: definition, instruments: &exec.Instruments{}, changed: make(chan struct{})}
}

// persistent finds a query by any of its versions, which have one name but not always one id. It is nil if it has been terminated.
func (e *Engine) persistent(q *catalog.Query) *persistent {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.persistents[q.Name]
}

// livePersistents returns the persistent queries, oldest first.
func (e *Engine) livePersistents() []*persistent {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.SortedFunc(maps.Values(e.persistents), func(a, b *persistent) int { return cmp.Compare(a.definition.ID, b.definition.ID) })
}

func (p *persistent) update(change func()) {
	p.e.mu.Lock()
	defer p.e.mu.Unlock()
	change()
	close(p.changed)
	p.changed = make(chan struct{})
}

// status returns a copy of the query's fields.
func (p *persistent) status() persistent {
	p.e.mu.Lock()
	status := *p
	p.e.mu.Unlock()
	if node := p.e.node; node != nil {
		status.finished = node.Finished(status.definition)
	}
	return status
}

func (p *persistent) state() string {
	switch {
	case p.failure != nil:
		return failed
	case p.finished && (p.publisher == nil || p.publisher.Outage() == nil):
		return finished
	case p.definition.Paused:
		return paused
	default:
		return running
	}
}

// fail stops the query, which keeps what it has committed.
func (p *persistent) fail(err error) {
	var name string
	p.update(func() {
		if p.failure, name = cmp.Or(p.failure, err), p.definition.Name; p.stop != nil {
			p.stop()
		}
	})
	p.e.config.Log.Error("query failed", "query", name, "error", err.Error())
}

// activate starts what the catalog says should be running of a query that is halted, even if it has failed.
func (p *persistent) activate(acceptDuplicates bool) {
	definition := p.e.catalog.Load().Query(p.status().definition.Name)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	// The publisher may fail at any moment, so it is taken in the same step that clears the failure.
	var stale *outbox.Publisher
	p.update(func() {
		if p.failure != nil || acceptDuplicates {
			stale, p.publisher = p.publisher, nil
		}
		p.definition, p.failure, p.retrying, p.finished, p.stop, p.stopped = definition, nil, nil, false, stop, stopped
	})
	if stale != nil {
		stale.Close()
	}
	p.startRebuild()
	if err := p.openPublisher(definition, acceptDuplicates); err != nil {
		p.fail(err)
		close(stopped)
		return
	}
	// The first run starts here, so that the next statement finds it.
	run, err := p.launch(definition)
	go func() {
		defer close(stopped)
		p.supervise(ctx, definition, run, err)
	}()
}

// restore undoes halt. A query that has failed stays so.
func (p *persistent) restore() {
	if p.status().failure == nil {
		p.activate(false)
	} else {
		p.startRebuild()
	}
}

// halt commits what the query has processed, and stops it reading.
func (p *persistent) halt() {
	if stop := p.detachRebuild(); stop != nil {
		stop()
	}
	if status := p.status(); status.stop != nil {
		status.stop()
		<-status.stopped
	}
}

// supervise waits for a run to end, and starts another after a failure that time may mend.
func (p *persistent) supervise(ctx context.Context, definition *catalog.Query, run *exec.Query, err error) {
	for failures := 0; ; failures++ {
		if run != nil {
			select {
			case <-run.Done():
			case <-ctx.Done():
				run.Stop()
			}
			err = run.Wait()
		}
		transient := err != nil && mayPass(err)
		if err != nil && !transient && !errors.Is(err, exec.ErrStopped) {
			p.fail(err)
		}
		p.update(func() {
			if run != nil {
				p.e.ended, p.run, p.finished = p.e.ended.Plus(run.Counted()), nil, err == nil
			}
			if p.retrying = nil; transient {
				p.retrying = err
			}
		})
		if !transient {
			return
		}
		if failures == 0 {
			p.e.config.Log.Warn("query will be retried", "query", definition.Name, "error", err.Error())
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(connectors.Backoff(failures + 2)):
			run, err = p.launch(definition)
		}
	}
}

// launch starts a run from the last checkpoint, unless the query is paused or has finished.
func (p *persistent) launch(definition *catalog.Query) (*exec.Query, error) {
	e := p.e
	e.opening.RLock()
	defer e.opening.RUnlock()
	snapshot := e.catalog.Load()
	from, err := state.LoadCheckpoint(e.db, definition.ID)
	if err != nil || from.Finished || definition.Paused || e.config.PlanOnly {
		p.update(func() { p.finished = from.Finished })
		return nil, err
	}
	targets, err := e.targetsOf(definition, snapshot.Find(definition.Target))
	if err != nil {
		return nil, err
	}
	feeds, err := e.feedsOf(snapshot, definition.Target)
	if err != nil {
		return nil, err
	}
	config, err := e.reading(snapshot.Snapshot, definition, nil)
	if err != nil {
		return nil, err
	}
	config.From, config.Output = from, exec.Output{Targets: append(targets, feeds...), Leaves: !definition.Owns}
	if publisher := p.status().publisher; publisher != nil {
		config.Output.Backlog = publisher.Backlog
	}
	config.Notify = e.notifier(definition.Name)
	config.Instruments = p.instruments
	run := e.runtime.Start(config)
	p.update(func() { p.run = run })
	return run, nil
}

// targetsOf returns the storage that a query's output is committed to.
func (e *Engine) targetsOf(q *catalog.Query, r *catalog.Relation) (targets []exec.Target, err error) {
	var logs []uint64
	if e.isLog(&r.Relation) {
		logs = append(logs, r.ID)
	}
	for _, id := range append(logs, r.Feed, q.Outbox) {
		if id == 0 {
			continue
		}
		log, err := e.store.Log(id, r.Types())
		if err != nil {
			return nil, err
		}
		targets = append(targets, exec.Target{Log: log, Writes: q.Carries})
	}
	if e.isStoredTable(&r.Relation) {
		if len(targets) == 0 {
			targets = append(targets, exec.Target{})
		}
		targets[0].Table, err = e.store.Table(&r.Relation)
	}
	return targets, err
}

// notifier returns what takes the notices of a query that has no client. If that is nil, its warnings are logged.
func (e *Engine) notifier(query string) func(*sqlerr.Error) {
	if e.config.Notify == nil {
		return nil
	}
	return func(notice *sqlerr.Error) { e.config.Notify(query, notice) }
}
