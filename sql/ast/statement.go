// Package ast is the tree that the parser makes of one statement.
//
// It is plain data: names are already folded to their case, and nothing is
// checked against the catalog. No one changes a tree once it is parsed, so it
// may be planned many times and from many goroutines.
package ast

import (
	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Statement is a pointer to one of this file's statement types, or a *Select.
type Statement interface{ isStatement() }

type statement struct{}

func (statement) isStatement() {}

// Name is an identifier. An empty Text means that none was given.
// A relation outside the public schema is named "schema.relation".
type Name struct {
	Text string
	Pos  sqlerr.Pos
}

// Duration is a length of time. Only a window's offset can be negative.
type Duration struct {
	Micros int64
	Pos    sqlerr.Pos
}

// Property is one entry of a WITH clause. Its name is as written, in any case.
type Property struct {
	Name     Name
	Value    string
	ValuePos sqlerr.Pos
}

// ColumnDef declares a column.
type ColumnDef struct {
	Name Name
	Type Type
	// Key marks a stream's KEY column.
	Key bool
	// Headers marks HEADERS or, with a HeaderName, HEADER('name').
	Headers    bool
	HeaderName string
	// ProcessingTime marks Name AS PROCTIME(), which has no Type.
	ProcessingTime bool
}

// Watermark is WATERMARK FOR Column AS Column - Delay.
type Watermark struct {
	Column Name
	Delay  Duration
}

// CreateStream declares a stream by its columns.
type CreateStream struct {
	statement
	// Source, here and in CreateTable, makes the relation read-only.
	Source      bool
	Name        Name
	IfNotExists bool
	Replace     bool
	Columns     []ColumnDef
	Watermark   *Watermark
	With        []Property
}

// CreateTable declares a table by its columns.
type CreateTable struct {
	statement
	Source      bool
	Name        Name
	IfNotExists bool
	Replace     bool
	Columns     []ColumnDef
	// PrimaryKey comes from the constraint, or from the columns that are marked.
	PrimaryKey []Name
	Watermark  *Watermark
	With       []Property
}

// CreateView names a query.
type CreateView struct {
	statement
	Name                 Name
	Replace, IfNotExists bool
	Query                *Select
	// Text is Query as it was written.
	Text string
}

// DropView is DROP VIEW.
type DropView struct {
	statement
	Name     Name
	IfExists bool
}

// CreateType names a type.
type CreateType struct {
	statement
	Name        Name
	IfNotExists bool
	Type        Type
}

// DropType is DROP TYPE.
type DropType struct {
	statement
	Name     Name
	IfExists bool
}

// Update changes the rows of a table for which Where, which may be nil, holds.
type Update struct {
	statement
	Target, Alias Name
	Set           []Assignment
	Where         Expr
}

// Assignment is one column = value of an Update.
type Assignment struct {
	Column Name
	Value  Expr
}

// Delete removes the rows of a table for which Where, which may be nil, holds.
type Delete struct {
	statement
	Target, Alias Name
	Where         Expr
}

// CreateAs is CREATE STREAM or CREATE TABLE … AS SELECT.
type CreateAs struct {
	statement
	Table       bool
	Name        Name
	IfNotExists bool
	Replace     bool
	With        []Property
	Query       *Select
}

// Drop is DROP STREAM or DROP TABLE.
type Drop struct {
	statement
	DeleteTopic bool
	Table       bool
	Name        Name
	IfExists    bool
}

// InsertValues is INSERT INTO … VALUES.
type InsertValues struct {
	statement
	Target  Name
	Columns []Name
	Rows    [][]Expr
}

// InsertQuery is INSERT INTO … SELECT.
type InsertQuery struct {
	statement
	// ID is the name that QUERY_ID gives the query.
	ID      Name
	Target  Name
	Columns []Name
	Query   *Select
}

// Listing is what a Show lists.
type Listing string

// The listings.
const (
	Streams   Listing = "streams"
	Tables    Listing = "tables"
	Views     Listing = "views"
	Types     Listing = "types"
	Queries   Listing = "queries"
	Functions Listing = "functions"
	Backups   Listing = "backups"
	Variables Listing = "variables"
	Settings  Listing = "settings" // SHOW ALL or SHOW PROPERTIES
)

// Show is SHOW or LIST of a kind of thing.
type Show struct {
	statement
	What Listing
	// Function, for DESCRIBE FUNCTION, is the one to list.
	Function Name
}

// ShowSetting is SHOW of one setting. Here and in Set and Reset the name is in
// lower case, TIME ZONE is "timezone", and TRANSACTION ISOLATION LEVEL is "transaction_isolation".
type ShowSetting struct {
	statement
	Name Name
}

// Set changes a setting. A list of values is joined by ", ". SET … TO DEFAULT is a Reset.
type Set struct {
	statement
	// Local makes the change last until the transaction ends.
	Local    bool
	Name     Name
	Value    string
	ValuePos sqlerr.Pos
}

// Reset is RESET or UNSET. With no Name it is RESET ALL.
type Reset struct {
	statement
	Local bool
	Name  Name
}

// Describe lists a relation's columns and, if Extended, its other properties.
type Describe struct {
	statement
	Name     Name
	Extended bool
}

// Explain shows the plan of Statement, a *Select, *CreateAs or *InsertQuery,
// or if that is nil of the running query named Query.
type Explain struct {
	statement
	Statement Statement
	Query     Name
	// Analyze adds what each operator has done. Statement is then nil or a *Select, which is run.
	Analyze bool
}

// Flush waits for all input so far to be processed.
type Flush struct{ statement }

// Action is what a ControlQuery does. It is also the command tag.
type Action string

// The actions.
const (
	Pause     Action = "PAUSE"
	Resume    Action = "RESUME"
	Terminate Action = "TERMINATE"
)

// ControlQuery pauses, resumes or terminates a query or, with no name, all of them.
type ControlQuery struct {
	statement
	Action Action
	Query  Name
}

// ResetTarget is where a ResetQuery moves to.
type ResetTarget uint8

// The targets.
const (
	ToEarliest ResetTarget = iota
	ToLatest
	ToTimestamp
	ToOffset
)

// ResetQuery is ALTER QUERY … RESET TO.
type ResetQuery struct {
	statement
	Query Name
	To    ResetTarget
	// Value is the timestamp in microseconds, or the offset.
	Value int64
	// Partition is a number in decimal or a string. With none, every partition moves.
	Partition Name
	// Source, if given, is the one relation to move in.
	Source Name
}

// SkipRecord is ALTER QUERY … SKIP RECORD.
type SkipRecord struct {
	statement
	Query Name
}

// AcceptDuplicates is ALTER QUERY … ACCEPT DUPLICATES.
type AcceptDuplicates struct {
	statement
	Query Name
}

// AdvanceWatermark is ALTER STREAM … ADVANCE WATERMARK TO a time in microseconds.
type AdvanceWatermark struct {
	statement
	Stream Name
	To     int64
}

// Backup is BACKUP TO.
type Backup struct {
	statement
	URL string
	// Every is the schedule's period in microseconds, or 0 for one backup now.
	Every int64
	// Keep is how many scheduled backups to keep, or 0 if not given.
	Keep int64
}

// DropBackupSchedule ends scheduled backups.
type DropBackupSchedule struct{ statement }

// Declare opens a cursor.
type Declare struct {
	statement
	Cursor Name
	Hold   bool
	Query  *Select
}

// Fetch reads Count rows from a cursor or, if All, those that are ready.
type Fetch struct {
	statement
	Cursor Name
	Count  int64
	All    bool
	// Timeout is nil if not given.
	Timeout *Duration
}

// Close closes a cursor or, with no name, all of them.
type Close struct {
	statement
	Cursor Name
}

// CopyTo is COPY … TO STDOUT. Copying a relation is copying a SELECT of its columns.
type CopyTo struct {
	statement
	Query   *Select
	Options textform.Options
}

// CopyFrom is COPY … FROM STDIN.
type CopyFrom struct {
	statement
	Target  Name
	Columns []Name
	Options textform.Options
}

// Begin is BEGIN or START TRANSACTION.
type Begin struct {
	statement
	// ReadOnly is "on", "off", or empty if it is not said.
	ReadOnly string
}

// Savepoint is SAVEPOINT.
type Savepoint struct {
	statement
	Name Name
}

// Release forgets a savepoint.
type Release struct {
	statement
	Name Name
}

// Commit is COMMIT or END.
type Commit struct{ statement }

// Rollback is ROLLBACK or ABORT: of the whole transaction, or To a savepoint.
type Rollback struct {
	statement
	To Name
}

// Deallocate forgets a prepared statement or, with no name, all of them.
type Deallocate struct {
	statement
	Name Name
}

// DiscardAll resets the session.
type DiscardAll struct{ statement }
