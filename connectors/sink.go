package connectors

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
)

// Sink is a place outside Chronos that takes a query's output exactly once.
//
// Output is first committed to an outbox, where each row has a position. The
// sink stores, atomically with the rows, the position that it has reached for
// its writer. One goroutine uses it. After any error, the next call is Recover.
// An Outage is retried with back-off; any other error fails the query.
type Sink interface {
	// Recover connects, creates what is missing, shuts out any earlier instance of
	// this writer, and returns the position stored by its last Publish, or 0.
	Recover(ctx context.Context) (int64, error)
	// Publish writes the rows from position from up to position to, and stores to: all or nothing.
	// The batches have every column of the relation, only Puts and Deletes, and
	// outbox positions in Origin.Positions. They can be ranged over once.
	Publish(ctx context.Context, from, to int64, rows iter.Seq2[*batch.Batch, error]) error
	Close()
}

// Lingerer is a sink that prefers fewer, larger publications.
type Lingerer interface {
	// Linger returns how many bytes of rows to gather, and the longest to wait for them.
	Linger() (bytes int64, wait time.Duration)
}

// RowError is a sink's refusal of one row, which the user may choose to skip.
type RowError struct {
	Position int64
	Err      error
}

func (e *RowError) Error() string { return e.Err.Error() }

func (e *RowError) Unwrap() error { return e.Err }

// IsOutage reports whether err is worth retrying.
func IsOutage(err error) bool {
	_, ok := errors.AsType[*Outage](err)
	return ok
}

// Backoff returns how long to wait after the given number of failures in a row.
func Backoff(failures int) time.Duration {
	return min(50*time.Millisecond<<min(failures, 10), 5*time.Second)
}
