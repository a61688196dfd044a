package engine

import (
	"context"

	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const maxPrepared = 10_000

// preparations are the statements that a session has named with PREPARE.
type preparations struct {
	byName map[string]preparation
	bytes  int
}

type preparation struct {
	*Statement
	params []types.Type
}

func (s *Session) prepare(c *call, tree *ast.Prepare) (err error) {
	name, size := tree.Name, len(c.source.Text)
	if _, taken := s.prepared.byName[name.Text]; taken {
		return sqlerr.New(sqlerr.DuplicateStatement, "prepared statement %q already exists", name.Text).At(name.Pos)
	}
	if len(s.prepared.byName) == maxPrepared || s.prepared.bytes+size > sql.MaxStatementBytes {
		return sqlerr.New(sqlerr.LimitExceeded, "a session may have at most %d prepared statements, of %d MiB in all", maxPrepared, sql.MaxStatementBytes>>20).
			WithHint("DEALLOCATE those that you have finished with.")
	}
	p := preparation{&Statement{AST: tree.Statement, source: c.source, variables: c.variables}, make([]types.Type, len(tree.Types))}
	for i, t := range tree.Types {
		if p.params[i], err = c.planner.ResolveType(t); err != nil {
			return err
		}
	}
	if p.params, _, err = s.Describe(p.Statement, p.params); err != nil {
		return err
	}
	if s.prepared.byName == nil {
		s.prepared.byName = map[string]preparation{}
	}
	s.prepared.byName[name.Text], s.prepared.bytes = p, s.prepared.bytes+size
	return nil
}

func (p *preparations) find(name ast.Name) (preparation, error) {
	found, ok := p.byName[name.Text]
	if !ok {
		return found, sqlerr.New(sqlerr.InvalidStatementName, "prepared statement %q does not exist", name.Text).At(name.Pos)
	}
	return found, nil
}

// arguments returns the statement that an EXECUTE names, and its parameters.
func (s *Session) arguments(c *call, tree *ast.Execute) (*Statement, []types.Value, error) {
	p, err := s.prepared.find(tree.Name)
	if err != nil {
		return nil, nil, err
	}
	values, err := c.planner.Arguments(tree, p.params)
	return p.Statement, values, err
}

func (s *Session) executePrepared(ctx context.Context, c *call, tree *ast.Execute) (*Result, error) {
	statement, values, err := s.arguments(c, tree)
	if err != nil {
		return nil, err
	}
	r, err := s.Execute(ctx, statement, values)
	return r, placedAt(tree.Name, err)
}

func (s *Session) describePrepared(c *call, tree *ast.Execute) ([]types.Column, error) {
	p, err := s.prepared.find(tree.Name)
	if err != nil {
		return nil, err
	}
	if _, err := c.planner.Arguments(tree, p.params); err != nil {
		return nil, err
	}
	_, columns, err := s.Describe(p.Statement, p.params)
	return columns, placedAt(tree.Name, err)
}

// placedAt moves an error from the text of a PREPARE, which its client no longer has, to the name in an EXECUTE.
func placedAt(name ast.Name, err error) error {
	if err == nil {
		return nil
	}
	placed := *sqlerr.From(err)
	placed.Pos = name.Pos
	return &placed
}

func (s *Session) deallocate(name ast.Name) (*Result, error) {
	if name.Text == "" {
		s.prepared = preparations{}
		// By this tag a driver knows to prepare its statements again.
		return done("DEALLOCATE ALL"), nil
	}
	p, err := s.prepared.find(name)
	if err == nil {
		delete(s.prepared.byName, name.Text)
		s.prepared.bytes -= len(p.source.Text)
	}
	return done("DEALLOCATE"), err
}
