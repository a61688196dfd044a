package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
)

func (s *Session) explain(ctx context.Context, c *call, tree *ast.Explain) (*Result, error) {
	if tree.Analyze && !s.e.config.PlanOnly {
		return s.analyze(ctx, c, tree)
	}
	find := func() (*plan.Relation, *planner.Query, error) { return c.storedPlan(tree.Query) }
	if tree.Statement != nil {
		find = func() (*plan.Relation, *planner.Query, error) { return c.plan(tree.Statement) }
	}
	rows, indent := &fixed.Rows{Columns: planColumns}, ""
	if create, creates := tree.Statement.(*ast.CreateAs); creates && create.Replace {
		lines, err := s.explainReplace(ctx, c, create)
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			rows.Add(text(line))
		}
	}
	target, q, err := find()
	if err != nil {
		return nil, err
	}
	if target != nil {
		location, _ := whereAndHow(target.Connector)
		rows.Add(text(fmt.Sprintf("Write %s %s (%s)", target.Kind, target.Name, strings.TrimSpace(string(target.Connector.Kind)+" "+location))))
		indent = "  "
	}
	for _, line := range planner.Explain(q) {
		rows.Add(text(indent + line))
	}
	return rowsResult("EXPLAIN", rows), nil
}

// plan plans a statement that EXPLAIN accepts. The relation is what it would write, if anything.
func (c *call) plan(statement ast.Statement) (*plan.Relation, *planner.Query, error) {
	switch tree := statement.(type) {
	case *ast.CreateAs:
		return c.planner.CreateAs(tree)
	case *ast.InsertQuery:
		return c.planner.InsertQuery(tree)
	default:
		q, err := c.planner.Query(statement.(*ast.Select))
		return nil, q, err
	}
}

func (c *call) storedPlan(name ast.Name) (*plan.Relation, *planner.Query, error) {
	stored, err := c.query(name)
	if err != nil {
		return nil, nil, err
	}
	q := &planner.Query{Root: stored.Root, Push: true}
	for _, name := range stored.Root.Relations() {
		q.Sources = append(q.Sources, &c.snapshot.Find(name).Relation)
	}
	target, _ := c.snapshot.Relation(stored.Target)
	return target, q, nil
}
