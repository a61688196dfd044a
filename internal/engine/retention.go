package engine

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/lineage"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/window"
)

const (
	expireEvery = 5 * time.Second
	// rejectsBytes is how much of chronos.rejects is kept once persistent queries have read it.
	rejectsBytes = 64 << 20
)

func (e *Engine) expireInBackground(context.Context) {
	if err := e.expire(); err != nil {
		e.config.Log.Error("cannot remove expired rows", "error", err.Error())
	}
}

// expire removes the rows that are past their retention. It gives way to a change of the catalog.
func (e *Engine) expire() error {
	if !e.ddl.tryAcquire() {
		return nil
	}
	defer e.ddl.release()
	snapshot := e.catalog.Load()
	errs := []error{e.trimRejects(snapshot), e.trimFeeds(snapshot.Snapshot)}
	for _, name := range snapshot.Names() {
		switch r := snapshot.Find(name); {
		case r.Retention == 0:
		case e.isLog(&r.Relation):
			errs = append(errs, e.expireLog(snapshot, r, r.ID, e.config.Now().UnixMicro()-r.Retention))
		case e.isStoredTable(&r.Relation) && !r.Derived:
			errs = append(errs, e.expireLog(snapshot, r, r.Feed, e.config.Now().UnixMicro()-r.Retention))
		case e.isStoredTable(&r.Relation):
			errs = append(errs, e.expireTable(snapshot, r))
		}
	}
	return errors.Join(errs...)
}

// unread returns the first offset of a relation's log that persistent queries have yet to commit, or math.MaxInt64 if none reads it.
func (e *Engine) unread(snapshot *lineage.Graph, relation string) (int64, error) {
	first := int64(math.MaxInt64)
	for _, q := range snapshot.ReadersOf(relation) {
		for n := range q.Root.All {
			if n.Scan == nil || n.Scan.Relation != relation {
				continue
			}
			offset, err := e.committedOffset(q, n)
			if err != nil {
				return 0, err
			}
			first = min(first, offset)
		}
	}
	return first, nil
}

// committedOffset returns how far a query's scan of a log had got at its last commit.
func (e *Engine) committedOffset(q *catalog.Query, scan *plan.Node) (int64, error) {
	checkpoint, err := state.LoadCheckpoint(e.db, q.ID)
	at := slices.IndexFunc(checkpoint.Partitions, func(p state.Partition) bool { return p.Scan == scan.ID })
	if err != nil || at < 0 {
		return 0, err
	}
	return checkpoint.Partitions[at].Position.Offset, nil
}

func (e *Engine) expireLog(snapshot *lineage.Graph, r *catalog.Relation, id uint64, before int64) error {
	log, err := e.store.Log(id, r.Types())
	if err != nil {
		return err
	}
	keepFrom, err := e.unread(snapshot, r.Name)
	if err != nil {
		return err
	}
	if keepFrom, err = log.Unexpired(before, keepFrom); err != nil {
		return err
	}
	keepFrom = min(keepFrom, e.unreadByClients(r))
	shorten := func() error { return log.TrimTo(keepFrom) }
	if r.Kind == plan.Table && !r.Derived {
		// This reads the whole history, so no statement waits for it.
		if shorten, err = log.Compaction(keepFrom, r.Key); err != nil {
			return err
		}
	}
	// No client's query may start unseen. If one has, the next turn makes up for this.
	e.opening.Lock()
	defer e.opening.Unlock()
	if e.unreadByClients(r) < keepFrom {
		return nil
	}
	return shorten()
}

// unreadByClients is unread for the transient queries, since one that is merely behind keeps its rows too.
func (e *Engine) unreadByClients(r *catalog.Relation) int64 {
	readsLog := func(n *plan.Node) bool { return n.Scan != nil && n.Scan.Relation == r.Name && readsFeed(r, n.Scan) }
	first := int64(math.MaxInt64)
	for _, t := range e.liveTransients() {
		// A query of a table's present rows has offsets of its own.
		if !slices.Contains(t.sources, r.Name) || !t.running() || r.Kind == plan.Table && !slices.ContainsFunc(slices.Collect(t.planned.Root.All), readsLog) {
			continue
		}
		read := slices.DeleteFunc(t.run.Stats().Partitions, func(p exec.PartitionStats) bool { return p.Source != r.Name })
		if len(read) == 0 {
			return 0
		}
		for _, p := range read {
			first = min(first, p.Offset)
		}
	}
	return first
}

// expireTable measures a windowed table's retention back from its query's watermark,
// so that a backfill or an outage expires nothing that a live run would have kept.
func (e *Engine) expireTable(snapshot *lineage.Graph, r *catalog.Relation) error {
	owner := snapshot.Query(r.Name)
	if owner == nil {
		return nil
	}
	checkpoint, err := state.LoadCheckpoint(e.db, owner.ID)
	watermark := checkpoint.Watermark()
	if err != nil || watermark == batch.NoTime || watermark == batch.EndOfTime {
		return err
	}
	table, err := e.store.Table(&r.Relation)
	if err != nil {
		return err
	}
	if err := table.Expire(watermark - r.Retention); err != nil || r.Feed == 0 {
		return err
	}
	return e.expireLog(snapshot, r, r.Feed, watermark-r.Retention-window.TimeBeforeEnd)
}

func (e *Engine) trimRejects(snapshot *lineage.Graph) error {
	excess := e.rejects.Bytes() - rejectsBytes
	if excess <= 0 {
		return nil
	}
	offset, err := e.rejects.Reach(excess)
	if err != nil {
		return err
	}
	keepFrom, err := e.unread(snapshot, rejectsName)
	if err != nil {
		return err
	}
	return e.rejects.TrimTo(min(offset, keepFrom))
}
