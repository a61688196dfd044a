package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
)

func (s *Session) selectRows(ctx context.Context, c *call, tree *ast.Select, command string) (*Result, error) {
	q, keys, err := s.e.planSelect(c, tree)
	if err == nil {
		err = cmp.Or(c.functions.applyChanges(), s.beforeReading(ctx, q.Sources))
	}
	// A look-up's plan has no filter, which uncommitted rows need.
	if err == nil && keys != nil && s.hasWritten(q.Sources[0]) {
		keys = nil
		q, err = c.planner.Query(tree)
	}
	if err != nil {
		return nil, err
	}
	if keys != nil {
		return s.lookUp(ctx, c.snapshot, q, keys)
	}
	r, err := s.query(ctx, c.snapshot, q)
	if err == nil {
		r.command = command
	}
	return r, err
}

// query runs a SELECT.
func (s *Session) query(ctx context.Context, snapshot *catalog.Snapshot, q *planner.Query) (*Result, error) {
	if scan := exec.InlineScan(q.Root); scan != nil && s.e.isLookup(snapshot, scan.Relation, scan.Keys) {
		return s.lookUp(ctx, snapshot, q, scan.Keys)
	}
	t, err := s.startTransient(ctx, snapshot, q, "")
	if err != nil {
		return nil, err
	}
	r := s.resultOf(t)
	if t.live && s.options.EndWhenCaughtUp && s.e.closedInput(t.sources) {
		r.Live = false
		watch, stop := context.WithCancel(context.Background())
		done := make(chan struct{})
		go func() {
			defer close(done)
			t.endWhenCaughtUp(watch)
		}()
		r.close = func() {
			t.close()
			stop()
			<-done
		}
	}
	r.Endless = r.Live && !limited(q)
	return r, nil
}

func (s *Session) resultOf(t *transient) *Result {
	return &Result{
		Columns: outputColumns(t.planned), Live: t.live, command: "SELECT", counted: true, arrived: t.results.Arrived(), close: t.close,
		Changes: t.planned.Root.Changes, Key: t.planned.Key,
		poll: func() (*batch.Batch, error) { return t.poll(s.notify) },
	}
}

func limited(q *planner.Query) bool { return q.Root.Limit != nil && q.Root.Limit.Count >= 0 }

// outputColumns returns what a client of a query gets.
func outputColumns(q *planner.Query) []types.Column {
	if q.Root.Changes >= plan.Deletes {
		return append(slices.Clip(q.Root.Columns), operator.OpColumn)
	}
	return q.Root.Columns
}
