// Package operator holds the steps of a query. Each takes column batches and
// pushes its own to the next; push, pull and persistent queries all use them.
//
// The operators of one task form a chain that one goroutine drives, and they
// share nothing with other tasks. An operator embeds the next one, so whatever
// it has no opinion on passes straight through.
package operator

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/storage"
)

// Operator is one step of a task. An error ends the query.
type Operator interface {
	// Push takes rows. The batch is borrowed for the call.
	Push(b *batch.Batch) error
	// Advance says that the watermark has reached a time, which may be the one it had.
	Advance(watermark int64) error
	// Flush says that no input is waiting, so nothing should be held back for the sake of batching.
	Flush() error
	// Barrier ends an epoch: what came before it is committed together.
	Barrier(b Barrier) error
}

// Barrier describes the end of an epoch.
type Barrier struct {
	// Save asks operators to write what has changed to their scopes.
	Save bool
	// Evict says that Stateful.Evict will be called once the epoch is committed, and before any more input.
	Evict bool
	// Last says that nothing follows.
	Last bool
	// Now is the wall clock when the barrier was sent, in microseconds.
	Now int64
}

// Stateful is an operator that keeps state.
type Stateful interface {
	Operator
	Usage() Usage
	Scope() *state.Scope
	// Evict frees the memory of the state, all of which is committed.
	Evict()
}

// Usage is what a stateful operator holds.
type Usage struct {
	// Memory is in bytes, as is Unsaved, an estimate of what a checkpoint would write.
	Memory, Unsaved int64
	// Awaits is the watermark that will next release results, or batch.EndOfTime.
	Awaits int64
	// Busy is true while the operator has work that Flush carries on with.
	Busy bool
}

// Reason says why a row was set aside.
type Reason string

// The reasons.
const (
	Late   Reason = "late"
	Decode Reason = "decode"
	Eval   Reason = "eval"
)

// Task is what operators need of the task that runs them.
type Task interface {
	// Reject sets a row aside. It returns an error if that should end the query.
	Reject(b *batch.Batch, row int32, reason Reason, cause error) error
	// Now returns the wall clock in microseconds.
	Now() int64
	// Full reports whether the query should take on no more state until its next barrier.
	Full() bool
}

// Env is where an operator runs.
type Env struct {
	Task
	DB     *storage.DB
	Budget *state.Budget
	Query  uint64
	Share  state.Share
	// BatchRows is how many rows an operator gathers before it pushes them.
	BatchRows int
	// SendsAtBarriers is true if rows cross an exchange only once their epoch has ended, so none need be sent sooner.
	SendsAtBarriers bool
	// Hold asks for memory that cannot spill, and names its use. Negative bytes give some back. An error ends the query.
	Hold func(bytes int64, what string) error
	// ForClient is true of pull and push queries, whose expressions must also ask Hold.
	ForClient bool
}

func (env *Env) compile(e *plan.Expr) (*expr.Program, error) {
	program, err := expr.Compile(e, env.Now)
	if err == nil && env.ForClient {
		program.Limit(func(bytes int64) error { return env.Hold(bytes, "the values that an expression builds") })
	}
	return program, err
}

// failures sets aside the rows on which expressions failed.
type failures struct {
	expr.Failures
	kept []int32
}

// without reports the failures, forgets them, and returns the other rows.
func (f *failures) without(rows []int32, b *batch.Batch, task Task) ([]int32, error) {
	if len(f.List) == 0 {
		return rows, nil
	}
	defer f.Reset()
	for _, failure := range f.List {
		// A withdrawn row failed, and was reported, when it was put.
		if b.Op(failure.Row) == batch.Put {
			if err := task.Reject(b, failure.Row, Eval, failure.Err); err != nil {
				return nil, err
			}
		}
	}
	return f.Rows.Without(rows, &f.kept), nil
}
