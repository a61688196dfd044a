package engine

import (
	"context"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
)

// isLookup reports whether a scan reads only some keys of a table in the data directory, or no relation at all.
func (e *Engine) isLookup(snapshot *catalog.Snapshot, relation string, keys []plan.KeyRange) bool {
	return relation == "" || len(keys) > 0 && e.isStoredTable(&snapshot.Find(relation).Relation)
}

// neverWaits is the Result.arrived of rows that polling itself computes.
var neverWaits = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// lookUp runs a query that reads only some keys, or no relation, on the caller's goroutine.
func (s *Session) lookUp(ctx context.Context, snapshot *catalog.Snapshot, q *planner.Query, keys []plan.KeyRange) (*Result, error) {
	e, scan := s.e, *exec.InlineScan(q.Root)
	scan.Keys = keys
	if err := e.mirror(ctx, snapshot, q.Root); err != nil {
		return nil, err
	}
	r := snapshot.Find(scan.Relation)
	source, err := e.openIfPresent(r, &scan)
	if err == nil {
		source, err = s.withUncommitted(source, r, &scan)
	}
	if err != nil {
		return nil, err
	}
	run, err := e.runtime.StartInline(ctx, q.Root, source)
	if err != nil {
		return nil, err
	}
	allowed := permit{s.who, q.Named}
	poll := func() (*batch.Batch, error) {
		if err := allowed.check(e.catalog.Load()); err != nil {
			return nil, err
		}
		b, err := run.Poll()
		return b, allowed.hideValue(e.catalog.Load(), q.Root, err)
	}
	return &Result{Columns: q.Root.Columns, command: "SELECT", counted: true, poll: poll, arrived: neverWaits, close: run.Close}, nil
}
