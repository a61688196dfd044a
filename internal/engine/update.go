package engine

import (
	"context"
	"errors"
	"io"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// rewrite runs an UPDATE or a DELETE: it applies op to the table for each row that a pull query gives.
// No other write to the table comes between. In a transaction, COMMIT fails if one has.
func (s *Session) rewrite(ctx context.Context, c *call, command string, op batch.Op, choose func() (*plan.Relation, *planner.Query, error)) (*Result, error) {
	r, q, err := choose()
	if err != nil {
		return nil, err
	}
	w := s.openWrites()
	if w.locked = s.transaction == nil; w.locked {
		if err := s.e.tableWrites.acquire(ctx); err != nil {
			return nil, err
		}
		defer s.e.tableWrites.release()
	}
	// Rows that an earlier statement chose still rest on what it read.
	if table := w.to(r); table.readAt < 0 || table.spool == nil {
		if table.readAt, err = s.e.changesOf(ctx, c.snapshot.Find(r.Name)); err != nil {
			return nil, err
		}
	}
	chosen, err := s.query(ctx, c.snapshot, q)
	if err != nil {
		return nil, err
	}
	defer chosen.Close()
	count, err := s.insert(ctx, w, r, ast.Privilege(command), func(yield func(*batch.Batch, error) bool) {
		for {
			b, err := chosen.Next(ctx)
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil {
				b = asChanges(b, op)
			}
			if !yield(b, err) {
				return
			}
		}
	})
	return done("%s %d", command, count), err
}

// asChanges returns rows as changes that have yet to be given their time.
func asChanges(b *batch.Batch, op batch.Op) *batch.Batch {
	changes := *b
	changes.Time, changes.Ops = make([]int64, b.Len), make([]batch.Op, b.Len)
	for row := range b.Len {
		changes.Time[row], changes.Ops[row] = batch.NoTime, op
	}
	return &changes
}

// changesOf returns a number that changes whenever a declared table does.
func (e *Engine) changesOf(ctx context.Context, r *catalog.Relation) (int64, error) {
	if e.node != nil {
		return e.node.Mirror(ctx, r)
	}
	changes, err := e.store.Log(r.Feed, r.Types())
	if err != nil {
		return 0, err
	}
	_, end := changes.Bounds()
	return end, nil
}

// errTableChanged is what the error of tableChanged wraps.
var errTableChanged = errors.New("a table has changed since it was read")

func tableChanged(r *plan.Relation) error {
	return &hinted{
		sqlerr.New(sqlerr.SerializationFailure, "table %q has changed since this transaction read it", r.Name).WithHint("Run the transaction again."),
		errTableChanged,
	}
}
