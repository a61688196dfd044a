package engine

import (
	"context"
	"io"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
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

// reuse spares a prepared look-up its planning, for as long as the catalog and the user stay the same.
type reuse struct {
	// checked is the rights with which the statement last planned without error.
	checked rights
	tried   bool
	lookup  *planner.Lookup
	// finder is set once lookup has run, if it gives one row. Lent is true while a result holds that row.
	finder *native.Finder
	lent   bool
}

// findRow answers a prepared look-up of one row, or returns nil if the statement must take the usual way.
func (s *Session) findRow(statement *Statement, params []types.Value) (*Result, error) {
	r, t := &statement.reuse, s.transaction
	if r.finder == nil || r.lent || r.checked != s.rights() || t != nil && (t.failed || len(t.writes.streams) > 0) {
		return nil, nil
	}
	keys := r.lookup.Keys(params)
	if keys == nil {
		return nil, nil
	}
	row, sure, err := r.finder.Find(keys[0].Prefix)
	if !sure || err != nil {
		return nil, err
	}
	r.lent = true
	poll := func() (b *batch.Batch, _ error) {
		if b, row = row, nil; b == nil {
			return nil, io.EOF
		}
		return b, nil
	}
	return &Result{Columns: r.lookup.Query.Root.Columns, command: "SELECT", counted: true, poll: poll, close: func() { r.lent = false }}, nil
}

// prepareFinder lets findRow answer from now on, if it can. A node of a cluster must first ask how far its copy has got.
func (e *Engine) prepareFinder(c *call) error {
	r := &c.reuse
	if r.finder != nil || r.lookup.Columns == nil || e.node != nil {
		return nil
	}
	e.opening.RLock()
	defer e.opening.RUnlock()
	present, err := e.catalog.Load().present(r.lookup.Query.Sources[0])
	if err != nil {
		return err
	}
	table, err := e.store.Table(&present.Relation)
	if err == nil {
		r.finder = table.NewFinder(r.lookup.Columns)
	}
	return err
}

// planSelect plans a query. If keys is not nil, the plan is one for lookUp.
func (e *Engine) planSelect(c *call, tree *ast.Select) (q *planner.Query, keys []plan.KeyRange, err error) {
	r := &c.reuse
	if r.checked != c.rights || len(c.planner.Params) == 0 {
		if q, err = c.planner.Query(tree); err == nil {
			*r = reuse{checked: c.rights}
		}
		return q, nil, err
	}
	if !r.tried {
		r.tried, r.lookup = true, c.planner.Lookup(tree)
	}
	if r.lookup != nil {
		q, keys = r.lookup.Query, r.lookup.Keys(c.planner.Params)
		if scan := exec.InlineScan(q.Root); scan != nil && e.isLookup(c.snapshot, scan.Relation, keys) {
			return q, keys, e.prepareFinder(c)
		}
	}
	q, err = c.planner.Query(tree)
	return q, nil, err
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
