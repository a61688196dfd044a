package engine

import (
	"context"

	"github.com/chronos-sql/chronos/sql/ast"
)

// Check finds the errors of a statement on an engine that only plans. A definition, a setting, a variable
// or a PREPARE takes effect, for the statements that follow. Nothing else is run.
func (s *Session) Check(ctx context.Context, statement *Statement) (err error) {
	c := s.newCall(statement, nil)
	switch tree := statement.AST.(type) {
	case *ast.CopyFrom:
		_, err = s.CopyColumns(statement)
	case *ast.SkipRecord:
		_, err = c.query(tree.Query)
	case *ast.AcceptDuplicates:
		_, err = c.query(tree.Query)
	case *ast.Fetch, *ast.DropBackupSchedule:
	case *ast.Set, *ast.Reset, *ast.SetRole, *ast.ShowSetting, *ast.Describe, *ast.Explain,
		*ast.Define, *ast.Undefine, *ast.Prepare, *ast.Deallocate, *ast.DiscardAll:
		err = s.executeAndClose(ctx, statement)
	default:
		if changesCatalog(tree) {
			return s.executeAndClose(ctx, statement)
		}
		_, _, err = s.Describe(statement, nil)
	}
	return err
}

func (s *Session) executeAndClose(ctx context.Context, statement *Statement) error {
	result, err := s.Execute(ctx, statement, nil)
	if err == nil {
		result.Close()
	}
	return err
}
