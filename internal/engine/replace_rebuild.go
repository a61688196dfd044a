package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

// A rebuild runs a query's next version in rounds, each up to the old version's last checkpoint and
// no further. Once a round is short, the old version is halted for a last one. The two then
// stand at the same place in every stream, so whatever differs is due to their plans alone.
// All progress is in the next version's own checkpoint, and a restart just goes on with the rounds.

const (
	// shortRound is how long a round may take for the next to be the last.
	shortRound = time.Second
	// lastRoundPatience is how much longer than the one before that may take, while the old version waits.
	lastRoundPatience = 5 * time.Second
)

// beginRebuild stores a halted query's next version, in place of any that is pending.
func (s *Session) beginRebuild(x *replacement) error {
	e, next, changed := s.e, x.Replacement, *x.old
	defer e.haltFeeders(append(x.old.Versions(), &next.Query)...)()
	err := s.editCatalogWithRows(func(edit *catalog.Edit) []native.Delivery {
		e.dropNext(edit, x.old)
		deliveries := e.seedFeeds(edit, &next.Query)
		r := &next.Relation
		if next.Query.ID, r.ID, r.Feed = edit.NewID(), edit.NewID(), 0; !next.AppendOnly {
			if e.isStoredTable(&r.Relation) && r.Changes == plan.Appends {
				r.Feed = edit.NewID()
			}
			e.registerWriter(edit, &next.Query, r, true)
		}
		edit.Check(x.from.Save(edit.Batch, next.Query.ID))
		changed.Next, changed.Abandoned = &next, nil
		edit.PutQuery(&changed)
		return deliveries
	})
	if p := e.persistent(x.old); err == nil {
		p.update(func() { p.abandoned = nil })
	}
	return err
}

// dropNext deletes all that a query's pending version has stored.
func (e *Engine) dropNext(edit *catalog.Edit, q *catalog.Query) {
	if q.Next == nil {
		return
	}
	edit.Check(state.DropQuery(edit.Batch, q.Next.Query.ID))
	e.dropStorage(edit, q.Next.Relation.ID, q.Next.Relation.Feed)
	for _, feed := range q.Next.Query.Feeds {
		e.dropStorage(edit, feed)
	}
}

// discardNext gives up a halted query's pending version: for a cause or, if that is nil, because the user said so.
func (s *Session) discardNext(p *persistent, q *catalog.Query, cause error) error {
	changed := *q
	if changed.Next, changed.Abandoned = nil, nil; cause != nil {
		changed.Abandoned = &catalog.Abandoned{Cause: errorText(cause).Str, Sources: q.Next.Query.Root.Relations()}
	}
	defer s.e.haltFeeders(q.Versions()[1:]...)()
	err := s.pruneCatalog(func(edit *catalog.Edit) {
		s.e.dropNext(edit, q)
		edit.PutQuery(&changed)
	})
	if err == nil {
		p.update(func() { p.definition, p.abandoned = &changed, cause })
	}
	return err
}

// startRebuild starts the goroutine that builds a query's pending version, if it has one and is not paused.
func (p *persistent) startRebuild() {
	q := p.e.catalog.Load().Query(p.status().definition.Name)
	if q.Next == nil || q.Paused {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	p.update(func() {
		p.stopRebuild = func() {
			cancel()
			<-done
		}
	})
	go func() {
		defer close(done)
		defer cancel()
		p.rebuild(ctx, q)
	}()
}

// detachRebuild returns the function that stops the rebuild, which is nil if none is running, and forgets it.
func (p *persistent) detachRebuild() (stop func()) {
	p.update(func() { stop, p.stopRebuild = p.stopRebuild, nil })
	return stop
}

func (p *persistent) rebuild(ctx context.Context, q *catalog.Query) {
	e := p.e
	lastRound, err := p.catchUp(ctx, q)
	if ctx.Err() != nil || e.ddl.acquire(ctx) != nil {
		return
	}
	defer e.ddl.release()
	// From here on this is a statement like any other, which leaves the query running with a new rebuild if one is due.
	p.detachRebuild()
	p.halt()
	s := e.NewSession(SessionOptions{})
	defer s.Close()
	q = e.catalog.Load().Query(q.Name)
	if err == nil {
		if err = s.switchOver(ctx, p, q, 2*lastRound+lastRoundPatience); err == nil {
			p.activate(false)
			return
		}
	}
	if !mayPass(err) && !errors.Is(err, errNotYet) {
		e.config.Log.Error("replacement failed", "query", q.Name, "error", err.Error())
		err = s.discardNext(p, q, err)
	}
	p.update(func() {
		if p.setbacks++; err == nil {
			p.setbacks = 0
		}
	})
	p.restore()
}

// mayPass reports whether time may mend a failure.
func mayPass(err error) bool {
	return connectors.IsOutage(err) || sqlerr.From(err).Code == sqlerr.DiskFull
}

// catchUp runs rounds until they are short, or no longer get shorter, and returns the length of the last.
func (p *persistent) catchUp(ctx context.Context, q *catalog.Query) (time.Duration, error) {
	if setbacks := p.status().setbacks; setbacks > 0 {
		select {
		case <-time.After(connectors.Backoff(setbacks)):
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	for previous := time.Duration(0); ; {
		began := time.Now()
		limit, err := state.LoadCheckpoint(p.e.db, q.ID)
		if err == nil {
			err = p.round(ctx, q, limit)
		}
		took := time.Since(began)
		if err != nil || took < shortRound || previous > 0 && took >= previous {
			return took, err
		}
		previous = took
	}
}

// round brings a query's next version up to a checkpoint of the present one, and commits it there.
func (p *persistent) round(ctx context.Context, q *catalog.Query, limit state.Checkpoint) error {
	run, err := p.e.launchNext(q, limit)
	if run == nil {
		return err
	}
	p.update(func() { p.next = run })
	err = run.Flush(ctx, true)
	run.Stop()
	p.update(func() { p.e.ended, p.next = p.e.ended.Plus(run.Counted()), nil })
	if ended := run.Wait(); !errors.Is(ended, exec.ErrStopped) {
		return cmp.Or(ended, err)
	}
	return err
}

// launchNext starts a round, unless the next version has finished.
func (e *Engine) launchNext(q *catalog.Query, limit state.Checkpoint) (*exec.Query, error) {
	e.opening.RLock()
	defer e.opening.RUnlock()
	next, r := q.Next.Query, &q.Next.Relation
	from, err := state.LoadCheckpoint(e.db, next.ID)
	if err != nil || from.Finished {
		return nil, err
	}
	var targets []exec.Target
	switch {
	case !q.Next.AppendOnly:
		targets, err = e.targetsOf(&next, r)
	case dividesByTime(q):
		// Windows that only the next version has closed wait here.
		var held *native.Log
		held, err = e.store.Log(r.ID, r.Types())
		targets, next.After = []exec.Target{{Log: held}}, new(emittedUpTo(q, limit))
	}
	if err != nil {
		return nil, err
	}
	config, err := e.reading(e.catalog.Load().Snapshot, &next, nil)
	if err != nil {
		return nil, err
	}
	config.Name, config.From, config.Output = q.Name+".next", from, exec.Output{Targets: targets}
	counterparts := planner.Counterparts(q.Root, next.Root)
	for n := range next.Root.All {
		if was := counterparts[n.ID]; was != nil {
			config.Inputs[n.ID] = limitInput(config.Inputs[n.ID], partitionsOf(from, n.ID), partitionsOf(limit, was.ID), planner.TimedAlike(was, n))
		}
	}
	return e.runtime.Start(config), nil
}

// awaitSwitch waits until no replacement is pending. The failure of one is returned to the first who asks.
func (p *persistent) awaitSwitch(ctx context.Context) (err error) {
	for {
		status := p.status()
		if status.removed || status.definition.Next == nil {
			break
		}
		if status.definition.Paused {
			return errPaused
		}
		select {
		case <-status.changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	p.e.mu.Lock()
	defer p.e.mu.Unlock()
	if err, p.abandoned = p.abandoned, nil; err != nil {
		return fmt.Errorf("the replacement of query %s failed, and the old version goes on: %w", p.definition.Name, err)
	}
	return nil
}

// showReplacement adds to a query's status that of its pending or failed replacement.
func (p *persistent) showReplacement(shown *QueryStatus) error {
	switch q := p.definition; {
	case q.Abandoned != nil:
		shown.Replacement, shown.Trouble = failed, cmp.Or(shown.Trouble, errors.New("its replacement failed: "+q.Abandoned.Cause))
	case q.Next != nil:
		stats, err := p.e.stats(p.next, &q.Next.Query)
		shown.Replacement, shown.ReplacementRows, shown.Trouble = "rebuilding", stats.Counts.In, cmp.Or(shown.Trouble, stats.Outage)
		return err
	}
	return nil
}
