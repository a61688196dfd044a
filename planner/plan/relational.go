package plan

// All lengths of time here are microseconds.

// Join pairs the rows of two inputs whose Keys are equal and not null, and of which
// Condition holds. Its output is the left's columns and then the right's, and a pair's
// event time is the later of its rows'. It is one of three kinds.
//
// If Temporal, each left row, which only appends, meets the version of a table that
// held at its event time, or the earliest if all are later. The right is that table's
// Changelog or changes, its Keys are the table's whole key, and only the left may be Preserved.
//
// Otherwise, if Final or a side has Until, both inputs only append and so does the join: a
// preserved row that has met nothing is padded with nulls when it expires, or the input ends.
//
// Otherwise every row is kept. Either input may withdraw rows, and a padded row is
// given at once and withdrawn when a match comes.
type Join struct {
	Left, Right JoinSide
	// Condition is over the join's output, or nil.
	Condition *Expr `json:",omitempty"`
	Temporal  bool  `json:",omitempty"`
	Final     bool  `json:",omitempty"`
	// Tombstones passes on the Delete of a left row that matches nothing, padded, for a Rank that has them too.
	Tombstones bool `json:",omitempty"`
	// Holdback is how far the join's watermark trails the lesser of its inputs' (a Temporal join's
	// is its left's). Rows that are behind it all the same are late for what follows.
	Holdback int64 `json:",omitempty"`
}

// JoinSide describes one input of a join, with expressions over that input.
type JoinSide struct {
	// Keys have the same types on both sides. There may be none.
	Keys      []*Expr
	Preserved bool `json:",omitempty"`
	// Until is a TIMESTAMP: no row of the other side with a later Time matches this row,
	// which expires once the watermark passes Until plus the other side's Grace. If it is
	// nil the row is kept. If it is null, or the row's Time is, the row matches nothing.
	Until *Expr `json:",omitempty"`
	// Time is a TIMESTAMP that the input's watermark applies to. It is needed if the other side has Until.
	Time *Expr `json:",omitempty"`
	// Grace is how far behind its partition's watermark a row's Time may be before it is late.
	// For the left of a Temporal join, it is how long superseded versions are kept, and no row is late.
	Grace int64 `json:",omitempty"`
}

// Rank keeps each group's first rows in some order. Its output is its input's columns and,
// if Numbered, a BIGINT place from 1. A row that leaves or changes place is withdrawn; one
// that takes over a place, or with a Limit of 1 the group, replaces the row that had it.
//
// With no Order, Newest and a Limit of 1, it is the latest row of each key. With ByKey that
// turns a Changelog into changes with old rows. Without, it puts in order the changes to a key
// that have come by different routes, as after a join on something else.
type Rank struct {
	Keys  []*Expr
	Order []SortKey `json:",omitempty"`
	// Newest puts later arrivals first among ties. Otherwise earlier ones are.
	Newest bool `json:",omitempty"`
	// Limit is how many rows of a group to give, or negative for all.
	Limit    int64
	Numbered bool `json:",omitempty"`
	// Ties is how rows that sort alike are numbered. It is Apart unless the Rank is Final.
	Ties Numbering `json:",omitempty"`
	// Retracting is true if the input withdraws rows, so that those past Limit are kept too.
	Retracting bool `json:",omitempty"`
	// ByKey makes a Delete or a Valueless row empty its group.
	ByKey bool `json:",omitempty"`
	// Tombstones passes on a Delete for a group that is empty, and gives the groups that one change empties in order of key.
	Tombstones bool `json:",omitempty"`
	// Final gives each group once and only appends: when the watermark passes Until plus
	// Grace or, with no Until, when the input ends. Until is a TIMESTAMP that Keys determine,
	// such as window_time, and becomes the rows' event time. A row for a group that has closed is late.
	Final bool  `json:",omitempty"`
	Until *Expr `json:",omitempty"`
	Grace int64 `json:",omitempty"`
	// Every coalesces changes until the next multiple of it on the wall clock, or the end of the input.
	Every int64 `json:",omitempty"`
}

// Numbering is how a Rank numbers rows that sort alike.
type Numbering uint8

// The numberings.
const (
	Apart    Numbering = iota // 1, 2, 3
	WithGaps                  // 1, 1, 3
	Dense                     // 1, 1, 2
)

// Over computes functions of the rows that come before each row in its group, in order of
// event time and then of arrival. Its input only appends. Its output is the input's columns,
// then Calls' results, then Lags', then if Numbered a BIGINT row number from 1.
//
// A row is given once the watermark has reached its time plus Grace or, if the frame
// takes in rows of equal time, passed it. One that is already behind that is late.
type Over struct {
	Keys     []*Expr
	Calls    []AggregateCall `json:",omitempty"`
	Frame    Frame
	Lags     []Lag `json:",omitempty"`
	Numbered bool  `json:",omitempty"`
	Grace    int64 `json:",omitempty"`
}

// Frame is the rows that an Over's calls see. It ends at the row itself or, unless ByRows,
// at the last of the same time. Where it is bounded, the calls are Retracting.
type Frame struct {
	ByRows bool `json:",omitempty"`
	// Preceding is how many rows, or how much time, it reaches back: negative for no bound.
	Preceding int64
}

// Lag is a value of the row Offset (at least 1) before in the group, or Default of this row if there is none.
type Lag struct {
	Value   *Expr
	Offset  int64
	Default *Expr `json:",omitempty"`
}

// Unnest repeats each row for each element of some arrays, side by side, with nulls for
// those that run out. Its output is the input's columns, an element of each array and,
// if Numbered, a BIGINT position from 1. With Outer, a row with no elements is given once.
type Unnest struct {
	Arrays   []*Expr
	Numbered bool `json:",omitempty"`
	Outer    bool `json:",omitempty"`
}
