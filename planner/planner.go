// Package planner binds syntax trees to the catalog and makes plans of them.
package planner

import (
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Catalog finds relations by name.
type Catalog interface {
	Relation(name string) (*plan.Relation, bool)
	Names() []string
}

// Planner plans one statement.
type Planner struct {
	Catalog   Catalog
	Now       time.Time
	Params    []types.Value
	UpperCase bool
}

// Query is a planned SELECT.
type Query struct {
	Root   *plan.Node
	Source *plan.Relation
	Push   bool
}

var errNoPlanner = sqlerr.New(sqlerr.FeatureNotSupported, "the planner is not built yet")

// Query plans a SELECT.
func (p *Planner) Query(s *ast.Select) (*Query, error) { return nil, errNoPlanner }

// CreateStream checks a stream's definition. Whether the name is taken is the caller's to check.
func (p *Planner) CreateStream(s *ast.CreateStream) (*plan.Relation, error) { return nil, errNoPlanner }

// CreateAs plans a persistent query and the relation that it writes.
func (p *Planner) CreateAs(s *ast.CreateAs) (*plan.Relation, *Query, error) {
	return nil, nil, errNoPlanner
}

// InsertQuery plans a persistent query into an existing stream.
func (p *Planner) InsertQuery(s *ast.InsertQuery) (*plan.Relation, *Query, error) {
	return nil, nil, errNoPlanner
}

// InsertValues computes the rows to insert.
func (p *Planner) InsertValues(s *ast.InsertValues) (*plan.Relation, []*batch.Batch, error) {
	return nil, nil, errNoPlanner
}

// Relation finds a relation, or fails with a suggestion.
func (p *Planner) Relation(name ast.Name) (*plan.Relation, error) { return nil, errNoPlanner }

// Target returns a stream that can be written, and the position of each named column (all, if none is).
func (p *Planner) Target(name ast.Name, columns []ast.Name) (*plan.Relation, []int, error) {
	return nil, nil, errNoPlanner
}

// ParamTypes returns, after planning, the type of each parameter.
func (p *Planner) ParamTypes() []types.Type { return nil }

// Explain returns the plan as an indented tree.
func Explain(q *Query) []string { return nil }

// ParseDuration returns the microseconds in text such as '10 seconds' or '500ms'.
func ParseDuration(text string) (int64, error) { return 0, errNoPlanner }

// ParseSize returns the bytes in text such as '256MiB' or '2GB'.
func ParseSize(text string) (int64, error) { return 0, errNoPlanner }
