package planner

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Guard says what the statement's user may do.
type Guard interface {
	May(r *plan.Relation, privilege ast.Privilege) bool
}

// Relation finds a relation to read, or fails with a suggestion.
func (p *Planner) Relation(name ast.Name) (*plan.Relation, error) {
	return p.relationFor(ast.SelectPrivilege, name)
}

// relationFor is how every name becomes a relation. What a view names is read by the view's right, not the user's.
func (p *Planner) relationFor(privilege ast.Privilege, name ast.Name) (*plan.Relation, error) {
	r, err := p.findRelation(name)
	if err != nil {
		return nil, err
	}
	switch denied, inView := p.Guard != nil && !p.Guard.May(r, privilege), len(p.expanding) > 0; {
	case denied && inView:
		p.borrowed++
	case denied:
		return nil, Denied(r, privilege).At(name.Pos)
	case !inView && privilege == ast.SelectPrivilege && !slices.Contains(p.named, r):
		p.named = append(p.named, r)
	}
	return r, nil
}

// Denied is the error for a user who lacks a privilege.
func Denied(r *plan.Relation, privilege ast.Privilege) *sqlerr.Error {
	err := sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s %s", r.Kind, r.Name)
	if strings.HasPrefix(r.Name, systemPrefix) {
		return err
	}
	return err.WithHint("An administrator can GRANT %s on it.", privilege)
}

// readableNames returns the names that a hint may mention.
func (p *Planner) readableNames() []string {
	return slices.DeleteFunc(slices.Clone(p.Catalog.Names()), func(name string) bool {
		r, _ := p.Catalog.Relation(name)
		return p.Guard != nil && !p.Guard.May(r, ast.SelectPrivilege)
	})
}
