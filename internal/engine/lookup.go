package engine

import (
	"context"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
)

// isLookup reports whether a scan reads only some keys of a table in the data directory, or no relation at all.
func (e *Engine) isLookup(snapshot *catalog.Snapshot, scan *plan.Scan) bool {
	return scan.Relation == "" || len(scan.Keys) > 0 && e.isStoredTable(&snapshot.Find(scan.Relation).Relation)
}

// neverWaits is the Result.arrived of rows that polling itself computes.
var neverWaits = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// lookUp runs a query whose one scan is a look-up, on the caller's goroutine.
func (e *Engine) lookUp(ctx context.Context, snapshot *catalog.Snapshot, q *planner.Query, scan *plan.Scan) (*Result, error) {
	source, err := e.openIfPresent(snapshot.Find(scan.Relation), scan)
	if err != nil {
		return nil, err
	}
	run, err := e.runtime.StartInline(ctx, q.Root, source)
	if err != nil {
		return nil, err
	}
	return &Result{Columns: q.Root.Columns, command: "SELECT", counted: true, poll: run.Poll, arrived: neverWaits, close: run.Close}, nil
}

// openIfPresent opens a relation, which may be nil, unless it has been dropped since the scan was planned.
func (e *Engine) openIfPresent(r *catalog.Relation, scan *plan.Scan) (connectors.Source, error) {
	e.opening.RLock()
	defer e.opening.RUnlock()
	if r != nil {
		if _, err := e.catalog.Load().present(&r.Relation); err != nil {
			return nil, err
		}
	}
	return e.openSource(r, scan, 0)
}
