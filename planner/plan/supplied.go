package plan

import "github.com/chronos-sql/chronos/sql/types"

// Step is a node whose operator a Go program supplies. A plan that has one is never stored: the program builds it again.
//
// A step that is not Keyed runs wherever its rows are or, with a second input, where those of both have been gathered.
type Step struct {
	// Keyed brings the rows of each key to one task, by the hash in their second column.
	// Every task gets all the rows of a second input, before the first's if it has them already.
	Keyed bool
}

// ProgramPrefix starts the Func of a call of a function that a Go program has registered.
// A stored plan has only the name, and is given the function again before it runs.
const ProgramPrefix = "go."

// Fold is an aggregate function that a Go program has registered.
type Fold struct {
	Params []types.Type
	Result types.Type
	// State describes the stored form of its accumulators, which no other form can be read as.
	State string
	// New returns the accumulator of a group with no rows. It is safe for concurrent use.
	New func() Accumulator
}

// Accumulator is one group's state in a Fold. Arguments are borrowed.
type Accumulator interface {
	Add(args []types.Value) error
	// Save appends the stored form, and Merge takes in another accumulator's.
	Save(dst []byte) ([]byte, error)
	Merge(saved []byte) error
	Result() (types.Value, error)
	// Bytes estimates the memory held.
	Bytes() int
}
