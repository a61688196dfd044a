package plan

import "github.com/chronos-sql/chronos/sql/types"

// Routine is a scalar function that a Go program has registered, or one of PostgreSQL's catalogs.
// Those answer from one statement's view of the server, so a plan that calls one cannot be stored.
type Routine struct {
	// Params has Unknown where an argument may be of any type.
	Params []types.Type
	Result types.Type
	// TakesNulls is false if any NULL argument makes the result NULL, with no call.
	TakesNulls bool
	// AtPlanning is true if the arguments must be constants, and the call is made once, by the planner.
	AtPlanning bool
	// Call borrows its arguments. Unless AtPlanning, it is safe for concurrent use.
	Call func(args []types.Value) (types.Value, error)
}
