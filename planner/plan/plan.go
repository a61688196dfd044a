// Package plan is what the planner hands to the runtime: relations, typed
// expressions and a tree of nodes.
//
// It is plain data, and every package may import it. Relations and the plans of
// persistent queries are stored as JSON, so field names and constants are part
// of the storage format. Nothing here changes once the planner has returned it.
package plan

import (
	"slices"

	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// Changes says how a result evolves. Each constant allows what those before it do.
type Changes uint8

// The ways in which a result evolves.
const (
	Appends  Changes = iota // rows are only added
	Upserts                 // a row may replace the one of its key
	Deletes                 // a row may also be withdrawn
	Retracts                // clients see each old row withdrawn before its new one
	Rewrites                // the same, unasked, since the result has no key to replace rows by
)

// Node is one step of a query. Exactly one of the pointers after Changes is set.
//
// A node that withdraws a row gives all the values that the row had, as a Delete or
// as a Replaced before its Put. The exceptions are an Aggregate without EmitReplaced
// and the Scan of a changelog, whose Puts just overwrite by key.
type Node struct {
	// ID names the node's state. Nodes with the same ID are alike, with all that is under them, and run once.
	ID    int
	Input *Node `json:",omitempty"`
	// Right is the second input of a Join or a Union.
	Right   *Node `json:",omitempty"`
	Columns []types.Column
	Changes Changes

	Scan      *Scan      `json:",omitempty"`
	Filter    *Filter    `json:",omitempty"`
	Project   *Project   `json:",omitempty"`
	Aggregate *Aggregate `json:",omitempty"`
	// Windows repeats each row for each window that it falls in, adding the window's start
	// and end as columns. The row's event time becomes the window's. It is never a session.
	Windows *window.Spec `json:",omitempty"`
	Join    *Join        `json:",omitempty"`
	// Union gives the rows of both inputs, which have the same column types.
	Union  *struct{} `json:",omitempty"`
	Rank   *Rank     `json:",omitempty"`
	Over   *Over     `json:",omitempty"`
	Unnest *Unnest   `json:",omitempty"`
	// Retime gives each row this TIMESTAMP as its event time. The watermark stays as it is.
	Retime *Expr  `json:",omitempty"`
	Sort   *Sort  `json:",omitempty"`
	Limit  *Limit `json:",omitempty"`
	Step   *Step  `json:"-"`
}

// All yields n and the nodes under it, each after its inputs and left before right, and of those with one ID only the first.
func (n *Node) All(yield func(*Node) bool) { n.walk(nil, yield) }

// walk needs seen only below a node with two inputs.
func (n *Node) walk(seen map[int]bool, yield func(*Node) bool) bool {
	if n == nil || seen[n.ID] {
		return true
	}
	if seen == nil && n.Right != nil {
		seen = map[int]bool{}
	}
	if seen != nil && n.ID != 0 {
		seen[n.ID] = true
	}
	return n.Input.walk(seen, yield) && n.Right.walk(seen, yield) && yield(n)
}

// Uses returns, by ID, how many times each node under n is an input.
func (n *Node) Uses() map[int]int {
	uses := map[int]int{}
	for node := range n.All {
		for _, input := range []*Node{node.Input, node.Right} {
			if input != nil {
				uses[input.ID]++
			}
		}
	}
	return uses
}

// Relations returns the names that a plan scans, each once.
func (n *Node) Relations() (names []string) {
	for node := range n.All {
		if node.Scan != nil && node.Scan.Relation != "" && !slices.Contains(names, node.Scan.Relation) {
			names = append(names, node.Scan.Relation)
		}
	}
	return names
}

// Scan reads a relation. Its output is the columns in Read, in that order.
//
// A Follow scan of a stored table gives its rows as Puts and then each change, with
// the old row first as Replaced or Delete; but see Changelog.
type Scan struct {
	// Relation is the name to read, or "" for one row of no columns.
	Relation string
	// Read lists positions in the relation's Columns. It includes the event-time column.
	Read []int
	// EventTime is a TIMESTAMP over the scan's output, or nil for the record's own time.
	EventTime *Expr `json:",omitempty"`
	// ProcessingTime takes both the rows' time and the watermark from the wall clock.
	ProcessingTime bool `json:",omitempty"`
	// Delay is how far the watermark trails the highest event time, in microseconds.
	Delay int64 `json:",omitempty"`
	// Follow reads on past the present end, with watermarks. Without it no row is late.
	Follow bool `json:",omitempty"`
	// Changelog reads a table as its history: Puts that overwrite by key, and Deletes or Valueless
	// rows that have only the key. Read includes the key, and a Rank with ByKey or the right side of a
	// Temporal join comes next. It is set for a persistent query's scan of a table that does not just append,
	// and for any other scan of a declared table that is not native, or that a push query joins or coalesces.
	Changelog bool `json:",omitempty"`
	// Keys narrows the scan of a table. It may let extra rows by, so the filter stays above it.
	Keys []KeyRange `json:",omitempty"`
}

// KeyRange is the rows of a table whose leading key columns equal Prefix and whose next
// lies from Low to High inclusive. A nil bound is open. Values have their column's type.
// The ranges of a scan do not overlap.
type KeyRange struct {
	Prefix    []types.Value
	Low, High *types.Value
}

// Filter keeps the rows for which Predicate is true.
type Filter struct{ Predicate *Expr }

// Project computes one column for each expression.
type Project struct {
	Exprs []*Expr
	// Barrier keeps conditions that could fail from moving under it, where they would meet rows that their author may not see.
	Barrier bool `json:"-"`
}

// Aggregate groups its input, which must only append if there is a Window or it is Final. Its output is the keys, then
// the calls' results and, with a Window, two timestamps: the window's start
// and its end, which for a session is one gap after its last row. With EmitKind,
// a last VARCHAR says early, on_time or late.
type Aggregate struct {
	Keys   []*Expr
	Calls  []AggregateCall
	Window *window.Spec `json:",omitempty"`
	// Final emits each group once, when its window closes or the input ends; with no
	// Window and no Keys, even if there was no row. Otherwise each input row emits its groups.
	Final bool `json:",omitempty"`
	// EmitReplaced puts a group's old row before its new one, which a filter
	// above needs to withdraw what it had let by. Sessions that grow or merge
	// always emit a Delete under their old bounds.
	EmitReplaced bool `json:",omitempty"`
	// Trigger coalesces changes until it is due. Its When parts refer to
	// Conditions, which are over the aggregate's output.
	Trigger    *window.Trigger `json:",omitempty"`
	Conditions []*Expr         `json:",omitempty"`
	// Discarding empties a group each time that it is emitted.
	Discarding bool `json:",omitempty"`
	EmitKind   bool `json:",omitempty"`
	// Retracting is true if the input withdraws rows. A group that loses its last row is deleted.
	Retracting bool `json:",omitempty"`
	// TTL, in microseconds of wall-clock time, lets an unwindowed group be forgotten. Zero never does.
	TTL int64 `json:",omitempty"`
}

// AggregateCall is one aggregate function. Each skips the rows at which its first
// argument is null, so FILTER is a CASE around that argument.
type AggregateCall struct {
	Func string
	// Args is empty for count(*).
	Args     []*Expr `json:",omitempty"`
	Distinct bool    `json:",omitempty"`
	// Retracting is as in its Aggregate.
	Retracting bool `json:",omitempty"`
	// Params holds the constant arguments, such as a percentile's fraction.
	Params []types.Value `json:",omitempty"`
	Type   types.Type
	// Fold computes a function that a program has registered, and State is the Fold's when the call was planned.
	Fold  *Fold  `json:"-"`
	State string `json:",omitempty"`
}

// Sort orders a finite input.
type Sort struct{ By []SortKey }

// SortKey is one column of an ordering.
type SortKey struct {
	Column     int
	Descending bool
	NullsFirst bool
}

// Limit skips Offset rows, passes Count (all, if it is negative) and ends the query.
type Limit struct{ Offset, Count int64 }

// ExprKind is the shape of an expression.
type ExprKind uint8

// The kinds of expression.
const (
	ColumnRef    ExprKind = iota // the input column at Column
	Constant                     // Value
	Call                         // Func of Args; operators, casts and CASE are functions too
	RowTime                      // the row's event time, a TIMESTAMP
	RowPosition                  // the row's offset or line number, a BIGINT; NULL once rows no longer stand for records
	RowPartition                 // the name of the partition that RowPosition counts in, a VARCHAR; NULL likewise
	Clock                        // the wall clock when the row is processed, a TIMESTAMP
	Lambda                       // a Call's argument: the last of Args as a function of the others, which are Variables
	Variable                     // the parameter numbered Column of the innermost Lambda that has one
	Subquery                     // the result of the planner's subquery numbered Column, given Args; no finished plan has one
	Parameter                    // within such a subquery, the one of its Args at Column
)

// Expr is a typed scalar expression over a node's input.
type Expr struct {
	Kind   ExprKind
	Type   types.Type
	Column int          `json:",omitempty"`
	Value  *types.Value `json:",omitempty"`
	Func   string       `json:",omitempty"`
	Args   []*Expr      `json:",omitempty"`
	// Routine computes a Call of one of the catalog's functions, or of one that a program has registered.
	Routine *Routine `json:"-"`
}
