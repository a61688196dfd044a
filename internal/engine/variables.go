package engine

import (
	"maps"
	"slices"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// A session's variables are few and short, since each DEFINE copies them all.
const (
	maxVariables     = 1000
	maxVariableBytes = 64 << 10
)

// define replaces the session's variables instead of changing them, because parsed statements keep theirs.
func (s *Session) define(tree *ast.Define) (*Result, error) {
	variables := sql.Variables{}
	maps.Copy(variables, s.variables)
	if variables[tree.Name.Text] = tree.Value; len(variables) > maxVariables || len(tree.Value) > maxVariableBytes {
		return nil, sqlerr.New(sqlerr.LimitExceeded, "a session can have %d variables of up to %d KiB each", maxVariables, maxVariableBytes>>10).At(tree.Name.Pos)
	}
	s.variables = variables
	return done("DEFINE"), nil
}

func (s *Session) undefine(tree *ast.Undefine) *Result {
	if _, defined := s.variables[tree.Name.Text]; !defined {
		s.notify(sqlerr.New(sqlerr.Success, "variable %q is not defined, skipping", tree.Name.Text))
	}
	s.variables = maps.Clone(s.variables)
	delete(s.variables, tree.Name.Text)
	return done("UNDEFINE")
}

func (s *Session) listVariables(rows *fixed.Rows) {
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		rows.Add(text(name), text(s.variables[name]))
	}
}
