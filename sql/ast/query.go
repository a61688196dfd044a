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
	// DistinctOn keeps the first row for each value of these. Distinct is then false.
	DistinctOn []Expr
	Items      []SelectItem
	From       *From
	Window     *Window
	Where      Expr
	GroupBy    []Expr
	// PartitionBy gives the key of a stream that the query makes.
	PartitionBy []Expr
	Having      Expr
	Emit        Emit
	EmitPos     sqlerr.Pos
	// Trigger and Firing refine EmitChanges.
	Trigger *Trigger
	Firing  Firing
	OrderBy []OrderItem
	Limit   Expr
	Offset  Expr
	// LowerCase is true if names have been folded so in spite of the session.
	LowerCase bool
}

// SelectItem is one output or, if Expr is a *Star or an *AllFields, many.
type SelectItem struct {
	Expr  Expr
	Alias Name
}

// CommonTable is one query of a WITH clause. Those after it can name it.
type CommonTable struct {
	Name Name
	// Columns renames the first columns, as in WITH t (x, y).
	Columns []Name
	Query   *Select
}

// From is what a query reads: one of Relation, Query, Union, Join and Unnest.
type From struct {
	Pos             sqlerr.Pos
	Relation, Alias Name
	// Columns renames the first columns, as in AS t(x, y).
	Columns []Name
	Query   *Select
	// Lateral lets Query read the inputs to its left.
	Lateral bool
	// Union holds the arms of a UNION ALL. A query with UNION
	// is a SELECT * from them, which is DISTINCT unless it says ALL.
	Union []*Select
	// SetOperator, if it is not Union, combines two arms instead, and All keeps its repeated rows.
	SetOperator SetOperator
	All         bool
	Join        *Join
	Unnest      *Unnest
	// Function is set if Relation or Query is the argument of a window table function.
	Function *WindowFunction
	// AsOf is the time in FOR SYSTEM_TIME AS OF.
	AsOf Expr
}

// Join pairs two inputs. With neither On nor Using it pairs every row with every other.
type Join struct {
	Left, Right *From
	// KeepsLeft and KeepsRight are true for the sides whose unmatched rows an outer join gives.
	KeepsLeft, KeepsRight bool
	On                    Expr
	Using                 []Name
	Within                *Within
}

// Within is how long before and after a left row its right row may be.
type Within struct {
	Before, After Duration
	Grace         *Duration
}

// Unnest gives the elements of some arrays, which may read the inputs to its left.
// VALUES is the Unnest of an Array for each column.
type Unnest struct {
	Arrays []Expr
	// Call stands for Arrays where another function gives the rows.
	Call       *Call
	Ordinality bool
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
//	"*", "/", "%", "^", "||"          two, as "&" and "|" have
//	"=", "<>", "<", "<=", ">", ">="   two
//	"and", "or"                       two or more
//	"not"                             one; NOT IN, IS NOT NULL and the like are "not" of their opposite
//	"is null", "is true", "is false", "is unknown"
//	"is distinct from"                two
//	"in"                              the value, then the list
//	"= any"                           the value and an array
//	"between"                         the value, low and high
//	"like", "ilike"                   the value, the pattern and perhaps the escape
//	"~", "~*"                         the value and the pattern; !~ and !~* are "not" of them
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
	// OrderBy is the order in which an aggregate takes its rows.
	OrderBy []OrderItem
	Filter  Expr
	// Over makes it a function of the rows around each row.
	Over *Over
}

// Over is the rows that a call sees.
type Over struct {
	Pos         sqlerr.Pos
	PartitionBy []Expr
	OrderBy     []OrderItem
	// The frame ends at the current row. It reaches back Preceding rows if ByRows, and
	// otherwise that INTERVAL, or with no Preceding to the start of the partition.
	ByRows    bool
	Preceding Expr
}

// Array is ARRAY[…], and may be empty.
type Array struct {
	At
	Elements []Expr
}

// Map is MAP(key := value, …), and may be empty. Keys and Values are equally long.
type Map struct {
	At
	Keys, Values []Expr
}

// Struct is STRUCT(name := value, …), and may be empty. Names and Values are equally long.
type Struct struct {
	At
	Names  []Name
	Values []Expr
}

// Field is Value->Name.
type Field struct {
	At
	Value Expr
	Name  Name
}

// AllFields is Value->*.
type AllFields struct {
	At
	Value Expr
}

// Subscript is Value[Index].
type Subscript struct {
	At
	Value, Index Expr
}

// Lambda is x => Body or (x, y) => Body, as an argument of a Call. Body names the parameters as Columns.
type Lambda struct {
	At
	Params []Name
	Body   Expr
}

// Cast converts a value.
type Cast struct {
	At
	Value Expr
	Type  Type
}

// Type is a type as it was written.
type Type struct {
	// Scalar is the type unless another field is set. A DECIMAL with no precision has Precision 0.
	Scalar types.Type
	// Name is one that CREATE TYPE gave.
	Name Name
	// Elem is an array's element or, with Key, a map's value.
	Key, Elem *Type
	// Fields is not nil for a struct, even an empty one.
	Fields []FieldType
}

// FieldType declares one field of a struct.
type FieldType struct {
	Name Name
	Type Type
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
