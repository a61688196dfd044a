package ast

import (
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// Select is a query. Absent clauses are nil or empty.
type Select struct {
	statement
	Pos      sqlerr.Pos
	With     []CommonTable
	Distinct bool
	Items    []SelectItem
	From     *From
	Window   *Window
	Where    Expr
	GroupBy  []Expr
	Having   Expr
	Emit     Emit
	EmitPos  sqlerr.Pos
	// Trigger and Firing refine EmitChanges.
	Trigger *Trigger
	Firing  Firing
	OrderBy []OrderItem
	Limit   Expr
	Offset  Expr
}

// SelectItem is one output or, if Expr is a *Star, many.
type SelectItem struct {
	Expr  Expr
	Alias Name
}

// CommonTable is one query of a WITH clause. Those after it can name it.
type CommonTable struct {
	Name  Name
	Query *Select
}

// From is what a query reads: Query or, if that is nil, Relation.
type From struct {
	Relation, Alias Name
	Query           *Select
	// Function is set if that is the argument of a window table function.
	Function *WindowFunction
}

// WindowFunction is TUMBLE, HOP, CUMULATE or SESSION.
type WindowFunction struct {
	Window Window
	// Time is the column in DESCRIPTOR. It has no Text for PROCTIME().
	Time        Name
	PartitionBy []Name
}

// Window is a WINDOW clause, or the lengths given to a window table function.
type Window struct {
	Pos  sqlerr.Pos
	Kind window.Kind
	// Size is a session's gap.
	Size                      Duration
	Advance, Grace, Retention *Duration
	Offset, MaxDuration       *Duration
	Zone                      Name
}

// Emit is a query's EMIT clause.
type Emit uint8

// The emit modes.
const (
	NoEmit Emit = iota
	EmitChanges
	EmitFinal
)

// Trigger says when changes are emitted.
type Trigger struct {
	Pos  sqlerr.Pos
	Kind window.TriggerKind
	// N is a number of rows, or a period in microseconds.
	N         int64
	Condition Expr
	Of        []Trigger
}

// Firing is what a group emits each time.
type Firing uint8

// The ways to fire.
const (
	Accumulating Firing = iota
	Discarding
	Retracting
)

// OrderItem is one key of ORDER BY, with the default place of nulls filled in.
type OrderItem struct {
	Expr       Expr
	Descending bool
	NullsFirst bool
}

// Expr is a pointer to one of the expression types below.
type Expr interface {
	// Position is where an error about the expression points: at its operator, if it has one.
	Position() sqlerr.Pos
}

// At places an expression in the source.
type At struct{ Pos sqlerr.Pos }

// Position returns the place.
func (a At) Position() sqlerr.Pos { return a.Pos }

// LiteralKind is the form in which a constant was written.
type LiteralKind uint8

// The kinds of literal.
const (
	Null   LiteralKind = iota
	Bool               // Text is "true" or "false"
	Number             // Text is as written, with its sign if negative
	String
)

// Literal is a constant. A typed literal is a Cast of a String.
type Literal struct {
	At
	Kind LiteralKind
	Text string
}

// Param is $Number, from 1.
type Param struct {
	At
	Number int
}

// Column names a column, of Relation if that is not empty.
type Column struct {
	At
	Relation, Name string
	Quoted         bool
}

// Star is * or Relation.*.
type Star struct {
	At
	Relation string
}

// Operator applies a built-in operator. Name is one of
//
//	"+", "-"                          one or two arguments
//	"*", "/", "%", "^", "||"          two
//	"=", "<>", "<", "<=", ">", ">="   two
//	"and", "or"                       two or more
//	"not"                             one; NOT IN, IS NOT NULL and the like are "not" of their opposite
//	"is null", "is true", "is false", "is unknown"
//	"is distinct from"                two
//	"in"                              the value, then the list
//	"between"                         the value, low and high
//	"like", "ilike"                   the value, the pattern and perhaps the escape
type Operator struct {
	At
	Name string
	Args []Expr
}

// Call calls a scalar or aggregate function, whose Name is in lower case.
// The one argument of count(*) is a *Star. f(p) WITHIN GROUP (ORDER BY x)
// has the arguments x and p and, for DESC, a third that is TRUE.
type Call struct {
	At
	Name     string
	Args     []Expr
	Distinct bool
	Filter   Expr
}

// Cast converts a value. A DECIMAL with no precision has Precision 0.
type Cast struct {
	At
	Value Expr
	Type  types.Type
}

// Case is CASE. With an Operand, each When is a value to compare it with.
type Case struct {
	At
	Operand  Expr
	Branches []Branch
	Else     Expr
}

// Branch is one WHEN … THEN of a Case.
type Branch struct{ When, Then Expr }
