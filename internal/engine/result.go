package engine

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// Result is the outcome of a statement. Always close it.
type Result struct {
	// Columns is nil if the statement returns no rows.
	Columns []types.Column
	// Live is true if rows come as input does, so each batch should be sent on at once.
	Live bool
	// Endless is true if the result is Live and has no LIMIT.
	Endless bool
	// Changes says what a query's row may do to those before it, and Key is that of planner.Query.
	Changes plan.Changes
	Key     []int

	command string
	// counted is true if the tag ends with the number of rows.
	counted bool
	poll    func() (*batch.Batch, error)
	arrived <-chan struct{}
	// deadline, if set, is when poll will have something to say even if nothing arrives.
	deadline <-chan time.Time
	close    func()
}

// done returns the result of a statement with no rows.
func done(format string, args ...any) *Result { return &Result{command: fmt.Sprintf(format, args...)} }

func rowsResult(command string, rows *fixed.Rows) *Result {
	batches := slices.Collect(rows.Batches(batch.DefaultRows))
	return &Result{Columns: rows.Columns, command: command, poll: func() (b *batch.Batch, _ error) {
		if len(batches) == 0 {
			return nil, io.EOF
		}
		b, batches = batches[0], batches[1:]
		return b, nil
	}}
}

// Poll returns the next rows, or nil if none is ready. They are borrowed until
// the next call. After the last it gives io.EOF.
func (r *Result) Poll() (*batch.Batch, error) {
	if r.poll == nil {
		return nil, io.EOF
	}
	return r.poll()
}

// Next is Poll, but waits for rows. If ctx ends first, the result is still good.
func (r *Result) Next(ctx context.Context) (*batch.Batch, error) {
	for ctx.Err() == nil {
		if b, err := r.Poll(); b != nil || err != nil {
			return b, err
		}
		select {
		case <-r.arrived:
		case <-r.deadline:
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

// Each passes use each batch, and returns nil after the last. It calls idle, unless that is nil, before it waits for one.
func (r *Result) Each(ctx context.Context, idle func() error, use func(*batch.Batch) error) error {
	for ctx.Err() == nil {
		b, err := r.Poll()
		if b == nil && err == nil && idle != nil {
			if err := idle(); err != nil {
				return err
			}
		}
		if b == nil && err == nil {
			b, err = r.Next(ctx)
		}
		if err == io.EOF { //nolint:errorlint // A failure that wraps io.EOF is no end of rows.
			return nil
		}
		if err != nil {
			return err
		}
		if err := use(b); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Discard runs the statement to its end, and drops its rows.
func (r *Result) Discard(ctx context.Context) error {
	return r.Each(ctx, nil, func(*batch.Batch) error { return nil })
}

// Tag returns the command tag, given how many rows the client was sent.
func (r *Result) Tag(rows int64) string {
	if r.counted {
		return r.command + " " + strconv.FormatInt(rows, 10)
	}
	return r.command
}

// Close stops the statement's query, if it has one.
func (r *Result) Close() {
	if r.close != nil {
		r.close()
	}
	r.close, r.poll = nil, nil
}
