// Package planner binds syntax trees to the catalog and makes plans of them.
//
// It does no I/O of its own and changes nothing that it is given: whether a name is taken or
// a topic exists is for the caller to find out. Every error is a *sqlerr.Error.
// A Planner plans one statement, on one goroutine.
package planner

import (
	"strings"
	"time"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// The limits past which a statement is refused.
const (
	// MaxColumns bounds each of a relation's columns, and a query's outputs, keys and aggregates.
	MaxColumns = 1600
	// MaxTerms bounds the expressions of a query. BETWEEN and CASE x WHEN repeat
	// their operand, so nesting them could otherwise double a plan at every level.
	MaxTerms = 1_000_000
)

// systemPrefix starts the name of every system relation.
const systemPrefix = "chronos."

// Catalog finds relations, and the types and connections that users have named.
type Catalog interface {
	Relation(name string) (*plan.Relation, bool)
	Names() []string
	Type(name string) (types.Type, bool)
	Connections() []*plan.Connection
}

// Planner plans one statement.
type Planner struct {
	Catalog Catalog
	// System may be nil.
	System     System
	Registered Registered
	// Now is the time of the statement.
	Now time.Time
	// Params holds $1, $2 and so on. One that is missing or Unknown acts as an untyped literal.
	Params []types.Value
	// Describing is true if Params hold only types, so that their NULLs break no constraint.
	Describing bool
	// UpperCase is true if unquoted names fold to upper case, as generated ones then do.
	UpperCase bool
	// Version, User and Database are what version(), current_user and current_database() return.
	Version, User, Database string
	// Guard, if set, is asked of each relation that the statement names.
	Guard   Guard
	Formats FormatDefaults
	// TopicPrefix comes before a relation's name in that of the topic which a query makes for it.
	TopicPrefix string
	// SchemaType is needed only to declare a stream or table.
	SchemaType SchemaTypes

	// stored is true while a persistent query is planned.
	stored     bool
	paramTypes []types.Type
	// untyped holds the index of each parameter that is still to be coerced.
	untyped       map[*plan.Expr]int
	terms, inputs int
	// expanding holds the views whose queries are being bound, and uses the relations that the first names.
	expanding, uses []string
	named           []*plan.Relation
	// borrowed counts the times that a view has named what the user may not read.
	borrowed int
	// subplans holds the subqueries in expressions, and subplanKeys the place of each by what it does.
	subplans    []*subplan
	subplanKeys map[string]int
}

// Query is a planned SELECT.
type Query struct {
	Root *plan.Node
	// Sources holds each relation that Root scans, once.
	Sources []*plan.Relation
	// Named holds the relations that the statement itself reads, which its user needs SELECT on.
	Named []*plan.Relation
	// Push is true if the query follows its sources.
	Push bool
	// Key holds the columns that tell a push query's rows apart. It is nil if none do, and empty if there is only one row.
	Key []int
}

// source returns the relation of a name, or nil.
func (q *Query) source(name string) *plan.Relation {
	for _, r := range q.Sources {
		if r.Name == name {
			return r
		}
	}
	return nil
}

// Query plans a SELECT: a push query if it has EMIT, and otherwise a pull query.
func (p *Planner) Query(s *ast.Select) (*Query, error) {
	p.UpperCase = p.UpperCase && !s.LowerCase
	q, err := p.bindSelect(s, "")
	if err != nil {
		return nil, err
	}
	key := q.visibleKey()
	query, err := q.finish()
	if err == nil {
		query.Key = key
	}
	return query, err
}

// findRelation finds a relation, or fails with a suggestion.
func (p *Planner) findRelation(name ast.Name) (*plan.Relation, error) {
	if r, found := p.Catalog.Relation(name.Text); found {
		return r, nil
	}
	if r, found := p.Catalog.Relation(catalogPrefix + strings.ToLower(name.Text)); found {
		return r, nil
	}
	err := sqlerr.New(sqlerr.UndefinedTable, `relation "%s" does not exist`, name.Text).At(name.Pos)
	if _, found := p.Catalog.Relation(systemPrefix + name.Text); found {
		return nil, err.WithHint("Perhaps you meant %s%s.", systemPrefix, name.Text)
	}
	return nil, suggesting(err, name.Text, p.readableNames())
}

// suggesting hints at the candidate that name most likely misspells, if there is one.
func suggesting(err *sqlerr.Error, name string, candidates []string) *sqlerr.Error {
	for _, c := range candidates {
		if strings.EqualFold(c, name) {
			return err.WithHint(`Perhaps you meant "%s". Only a name in double quotes keeps its case.`, c)
		}
	}
	if near := expr.Suggest(name, candidates); near != "" {
		return err.WithHint(`Perhaps you meant "%s".`, near)
	}
	return err
}

// fold gives a generated name the case that it would have if typed without quotes.
func (p *Planner) fold(name string) string {
	if p.UpperCase {
		return strings.ToUpper(name)
	}
	return name
}

// at places an error that has no position. A nil error stays nil.
func at(err error, pos sqlerr.Pos) error {
	if err == nil {
		return nil
	}
	return sqlerr.From(err).At(pos)
}

func notSupported(pos sqlerr.Pos, feature string) *sqlerr.Error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%s is not supported", feature).At(pos)
}

func checkCount(n int, what string, pos sqlerr.Pos) error {
	if n > MaxColumns {
		return sqlerr.New(sqlerr.LimitExceeded, "there can be at most %d %s", MaxColumns, what).At(pos)
	}
	return nil
}

func columnsOf(r *plan.Relation) []types.Column {
	columns := make([]types.Column, len(r.Columns))
	for i, c := range r.Columns {
		columns[i] = c.Column
	}
	return columns
}

func columnNames(r *plan.Relation) []string {
	names := make([]string, len(r.Columns))
	for i, c := range r.Columns {
		names[i] = c.Name
	}
	return names
}

func undefinedColumn(name ast.Name, r *plan.Relation) *sqlerr.Error {
	err := sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of "%s" does not exist`, name.Text, r.Name).At(name.Pos)
	return suggesting(err, name.Text, columnNames(r))
}

func duplicateColumn(name ast.Name) *sqlerr.Error {
	return sqlerr.New(sqlerr.DuplicateColumn, `column "%s" specified more than once`, name.Text).At(name.Pos)
}
