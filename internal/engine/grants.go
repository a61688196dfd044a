package engine

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var grantColumns = textColumns("grantee", "relation", "privilege")

// grant runs a GRANT or a REVOKE.
func (s *Session) grant(c *call, tree *ast.Grant) (*Result, error) {
	result, commit := done("GRANT"), s.editCatalog
	if tree.Revoke {
		result, commit = done("REVOKE"), s.pruneCatalog
	}
	users, err := grantees(c.snapshot, tree.Users)
	if err != nil {
		return nil, err
	}
	if len(tree.Privileges) == 0 {
		s.notify(sqlerr.New(sqlerr.Success, "every user has this privilege already"))
		return result, nil
	}
	relations, err := s.grantedRelations(c, tree)
	if err != nil {
		return nil, err
	}
	return result, commit(func(edit *catalog.Edit) {
		for _, name := range relations {
			// It may have been dropped or replaced since the statement began.
			present := edit.Find(name)
			if present == nil {
				continue
			}
			relation := present.ID
			for _, user := range users {
				edit.PutGrant(catalog.Grant{Relation: relation, User: user, Privileges: slices.DeleteFunc(ast.Privileges(), func(privilege ast.Privilege) bool {
					if slices.Contains(tree.Privileges, privilege) {
						return tree.Revoke
					}
					return !edit.Granted(relation, user, privilege)
				})})
			}
		}
	})
}

// grantees returns the ids of some users, each once.
func grantees(snapshot *catalog.Snapshot, names []ast.Name) (ids []uint64, err error) {
	for _, name := range names {
		if u := snapshot.User(name.Text); u != nil {
			ids = append(ids, u.ID)
		} else if name.Text == ast.Public {
			ids = append(ids, catalog.PublicID)
		} else {
			return nil, noSuchUser(name)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// grantedRelations returns the names of the relations that a statement is about, each once.
func (s *Session) grantedRelations(c *call, tree *ast.Grant) (names []string, err error) {
	if len(tree.Relations) == 0 {
		for _, name := range c.snapshot.Names() {
			if c.snapshot.Find(name).ID >= catalog.FirstID {
				names = append(names, name)
			}
		}
	}
	for _, name := range tree.Relations {
		r, err := c.planner.Relation(name)
		switch {
		case err != nil:
			return nil, err
		case r.ID >= catalog.FirstID:
			names = append(names, r.Name)
		case openToAll(r.Name) && !tree.Revoke && slices.Contains(tree.Privileges, ast.SelectPrivilege):
			s.notify(sqlerr.New(sqlerr.Success, "%s needs no grant: it shows each user what they may read", r.Name))
		default:
			return nil, sqlerr.New(sqlerr.WrongObjectType, "the privileges on system relation %s cannot be changed", r.Name).At(name.Pos)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// listGrants lists all grants for an administrator, and for other users those that they benefit from.
func listGrants(rows *fixed.Rows, r rights) {
	users, relations := map[uint64]string{catalog.PublicID: ast.Public}, map[uint64]string{}
	for _, u := range r.snapshot.Users() {
		if r.admin() || u == r.user {
			users[u.ID] = u.Name
		}
	}
	for _, name := range r.snapshot.Names() {
		relations[r.snapshot.Find(name).ID] = name
	}
	for _, g := range r.snapshot.Grants() {
		for i := 0; users[g.User] != "" && i < len(g.Privileges); i++ {
			rows.Add(text(users[g.User]), text(relations[g.Relation]), text(string(g.Privileges[i])))
		}
	}
	slices.SortFunc(rows.Values, func(a, b []types.Value) int {
		return slices.CompareFunc(a, b, func(x, y types.Value) int { return strings.Compare(x.Str, y.Str) })
	})
}
