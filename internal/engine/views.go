package engine

import (
	"slices"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// A view is only a name. A plan holds what it stood for when that was made, so running queries do not depend on it.

func (s *Session) createView(c *call, tree *ast.CreateView) error {
	old := c.snapshot.Find(tree.Name.Text)
	if !tree.Replace || old == nil || old.Kind != plan.SavedQuery {
		if taken, err := s.nameTaken(c, tree.Name, tree.IfNotExists); taken {
			return err
		}
	}
	planned, err := c.planner.CreateView(tree)
	if err != nil {
		return err
	}
	if old != nil {
		if err := checkReplacement(c.snapshot, old, planned, tree.Name); err != nil {
			return err
		}
	}
	return s.editCatalog(func(edit *catalog.Edit) {
		r := &catalog.Relation{Relation: *planned}
		// A replacement keeps the id, and so the grants.
		if old != nil {
			r.ID = old.ID
		} else {
			r.ID = edit.NewID()
		}
		edit.PutRelation(r)
	})
}

// checkReplacement refuses a new definition that leads back to its own view, or would break those that use it.
func checkReplacement(snapshot *catalog.Snapshot, old *catalog.Relation, planned *plan.Relation, name ast.Name) error {
	seen := map[string]bool{}
	var reaches func(string) bool
	reaches = func(used string) bool {
		r := snapshot.Find(used)
		if r == nil || seen[used] {
			return false
		}
		seen[used] = true
		return r == old || slices.ContainsFunc(r.Uses, reaches)
	}
	if slices.ContainsFunc(planned.Uses, reaches) {
		return sqlerr.New(sqlerr.InvalidDefinition, "view %q would be defined by itself", old.Name).At(name.Pos)
	}
	same := func(a, b plan.Column) bool { return a.Column == b.Column }
	keepsColumns := len(planned.Columns) >= len(old.Columns) && slices.EqualFunc(planned.Columns[:len(old.Columns)], old.Columns, same)
	if users := viewsUsing(snapshot, old.Name); len(users) > 0 && !keepsColumns {
		return sqlerr.New(sqlerr.DependentObjectsExist, "cannot change the columns of view %q because view %s depends on it", old.Name, users[0]).
			At(name.Pos).WithHint("Columns may be added at the end.")
	}
	return nil
}

// viewsUsing returns the quoted names of the views that name a relation.
func viewsUsing(snapshot *catalog.Snapshot, relation string) (views []string) {
	for _, name := range snapshot.Names() {
		if slices.Contains(snapshot.Find(name).Uses, relation) {
			views = append(views, sql.QuoteIdentifier(name))
		}
	}
	return views
}

func listViews(rows *fixed.Rows, snapshot *catalog.Snapshot) {
	for _, name := range snapshot.Names() {
		if r := snapshot.Find(name); r.Kind == plan.SavedQuery {
			rows.Add(text(name), text(r.Definition))
		}
	}
}
