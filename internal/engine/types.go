package engine

import (
	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func (s *Session) createType(c *call, tree *ast.CreateType) error {
	if _, exists := c.snapshot.Type(tree.Name.Text); exists && tree.IfNotExists {
		s.notify(sqlerr.New(sqlerr.Success, "type %q already exists, skipping", tree.Name.Text))
		return nil
	} else if exists {
		return sqlerr.New(sqlerr.DuplicateObject, "type %q already exists", tree.Name.Text).At(tree.Name.Pos)
	}
	t, err := c.planner.ResolveType(tree.Type)
	if err != nil {
		return err
	}
	return s.editCatalog(func(edit *catalog.Edit) { edit.PutType(tree.Name.Text, t) })
}

func (s *Session) dropType(c *call, tree *ast.DropType) error {
	if _, exists := c.snapshot.Type(tree.Name.Text); !exists && tree.IfExists {
		s.notify(sqlerr.New(sqlerr.Success, "type %q does not exist, skipping", tree.Name.Text))
		return nil
	} else if !exists {
		return sqlerr.New(sqlerr.UndefinedObject, "type %q does not exist", tree.Name.Text).At(tree.Name.Pos)
	}
	return s.pruneCatalog(func(edit *catalog.Edit) { edit.DeleteType(tree.Name.Text) })
}

func listTypes(rows *fixed.Rows, snapshot *catalog.Snapshot) {
	for _, name := range snapshot.TypeNames() {
		t, _ := snapshot.Type(name)
		rows.Add(text(name), text(t.String()))
	}
}
