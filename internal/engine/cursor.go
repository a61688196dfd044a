package engine

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	maxCursors = 1000
	// psqlCursor is the cursor behind psql's FETCH_COUNT, which takes a short batch for the end.
	psqlCursor = "_psql_cursor"
)

// cursor is a query that runs ahead of its client's FETCHes.
type cursor struct {
	*transient
	columns []types.Column
	// ofTransaction is true if it closes with the transaction that declared it.
	ofTransaction bool
	// rest is what the last FETCH left of a batch, and part what it took.
	rest, part batch.Batch
}

func (s *Session) declare(ctx context.Context, c *call, d *ast.Declare) (*Result, error) {
	name := d.Cursor
	if s.cursors[name.Text] != nil {
		return nil, sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", name.Text).At(name.Pos)
	}
	if len(s.cursors) == maxCursors {
		return nil, sqlerr.New(sqlerr.LimitExceeded, "a session may have at most %d open cursors", maxCursors).WithHint("CLOSE those that you have finished with.")
	}
	q, err := c.planner.Query(d.Query)
	if err != nil {
		return nil, err
	}
	t, err := s.startTransient(ctx, c.snapshot, q, name.Text)
	if err != nil {
		return nil, err
	}
	s.cursors[name.Text] = &cursor{transient: t, columns: outputColumns(q), ofTransaction: s.transaction != nil && !d.Hold}
	return done("DECLARE CURSOR"), nil
}

func (s *Session) cursor(name ast.Name) (*cursor, error) {
	if c := s.cursors[name.Text]; c != nil {
		return c, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "cursor %q does not exist", name.Text).At(name.Pos)
}

func (s *Session) closeCursor(name ast.Name) (*Result, error) {
	if name.Text == "" {
		s.closeCursors(func(*cursor) bool { return true })
		return done("CLOSE CURSOR ALL"), nil
	}
	named, err := s.cursor(name)
	s.closeCursors(func(c *cursor) bool { return c == named })
	return done("CLOSE CURSOR"), err
}

func (s *Session) closeCursors(chosen func(*cursor) bool) {
	for name, c := range s.cursors {
		if chosen(c) {
			c.close()
			delete(s.cursors, name)
		}
	}
}

// fetch reads from a cursor. Over an input with no end, FETCH n waits for one row
// and gives those that are ready, FETCH ALL does not wait, and either with a
// timeout waits that long for all that it asks for.
func (s *Session) fetch(ctx context.Context, f *ast.Fetch) (*Result, error) {
	c, err := s.cursor(f.Cursor)
	if err != nil {
		return nil, err
	}
	if err := c.checkPermit(); err != nil {
		return nil, err
	}
	left, atLeast := f.Count, min(f.Count, 1)
	if f.All {
		left, atLeast = math.MaxInt64, 0
	}
	r := &Result{Columns: c.columns, command: "FETCH", counted: true, arrived: c.results.Arrived()}
	expired := func() bool { return false }
	switch {
	case c.live && s.options.EndWhenCaughtUp && s.e.closedInput(c.sources):
		// Nothing can come while this session waits.
		if err := c.catchUp(ctx, false); err != nil && ctx.Err() != nil {
			return nil, err
		}
		atLeast = 0
	case f.Timeout != nil:
		timeout := time.Duration(f.Timeout.Micros) * time.Microsecond
		end, timer := time.Now().Add(timeout), time.NewTimer(timeout)
		r.deadline, r.close, atLeast = timer.C, func() { timer.Stop() }, left
		expired = func() bool { return !time.Now().Before(end) }
	case !c.live || f.Cursor.Text == psqlCursor:
		atLeast = left
	}
	// Rows may come faster than the client takes them, so "ready" means ready now.
	ready, given := int64(len(c.rest.Sel))+c.results.Queued(), int64(0)
	r.poll = func() (*batch.Batch, error) {
		enough := given >= atLeast || expired()
		if left == 0 || enough && given >= ready && given > 0 {
			return nil, io.EOF
		}
		b, err := c.take(left, s.notify)
		if b != nil {
			left, given = left-int64(len(b.Sel)), given+int64(len(b.Sel))
		} else if err == nil && enough {
			err = io.EOF
		}
		return b, err
	}
	return r, nil
}

// take returns up to most rows, if any is ready.
func (c *cursor) take(most int64, notify func(*sqlerr.Error)) (*batch.Batch, error) {
	if len(c.rest.Sel) == 0 {
		b, err := c.poll(notify)
		if b == nil {
			return nil, err
		}
		c.rest = *b
	}
	n := min(int64(len(c.rest.Sel)), most)
	c.part = c.rest
	c.part.Sel, c.rest.Sel = c.rest.Sel[:n], c.rest.Sel[n:]
	return &c.part, nil
}
