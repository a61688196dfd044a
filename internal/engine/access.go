package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/lineage"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Two checks stand between a user and the engine, and both refuse whatever they do not know:
// authorize, for the kind of statement, and rights.May, which the planner asks of each relation.

// identity is who a session is: the user who logged in, and the one whom an administrator acts as, if any.
// Each is as it was when it was looked up, and is nil if there was no such user.
type identity struct{ login, role *catalog.User }

// rights is what an identity may do under one snapshot of the catalog.
type rights struct {
	snapshot *catalog.Snapshot
	// user is nil if it has been dropped.
	user *catalog.User
}

func (who identity) rights(snapshot *catalog.Snapshot) rights {
	user := presentUser(snapshot, who.login)
	if who.role != nil && user != nil && user.Admin {
		user = presentUser(snapshot, who.role)
	}
	return rights{snapshot, user}
}

// presentUser returns a user of an earlier snapshot as it is in this one, or nil.
func presentUser(snapshot *catalog.Snapshot, u *catalog.User) *catalog.User {
	if u == nil {
		return nil
	}
	if present := snapshot.User(u.Name); present != nil && present.ID == u.ID {
		return present
	}
	return nil
}

func (e *Engine) identify(user string) identity {
	return identity{login: e.catalog.Load().User(cmp.Or(user, catalog.FirstUser))}
}

func (s *Session) rights() rights { return s.who.rights(s.e.catalog.Load().Snapshot) }

// IsAdmin reports whether the session may now do anything.
func (s *Session) IsAdmin() bool { return s.rights().admin() }

func (r rights) admin() bool { return r.user != nil && r.user.Admin }

func (r rights) name() string {
	if r.user == nil {
		return ""
	}
	return r.user.Name
}

// May reports whether the user has a privilege on a relation.
func (r rights) May(relation *plan.Relation, privilege ast.Privilege) bool {
	switch {
	case r.user == nil || r.user.Admin:
		return r.admin()
	case relation.ID < catalog.FirstID:
		return privilege == ast.SelectPrivilege && openToAll(relation.Name)
	}
	return r.snapshot.Granted(relation.ID, r.user.ID, privilege) || r.snapshot.Granted(relation.ID, catalog.PublicID, privilege)
}

// openToAll reports whether a system relation needs no grant: it shows each user their own rows, or only describes the schema.
func openToAll(name string) bool {
	return rowFilterOf(name) != nil || strings.HasPrefix(name, "pg_catalog.") || strings.HasPrefix(name, "information_schema.")
}

// reads reports whether the user may read all the relations of some names.
func (r rights) reads(names ...string) bool {
	return r.admin() || !slices.ContainsFunc(names, func(name string) bool {
		relation, found := r.snapshot.Relation(name)
		return !found || !r.May(relation, ast.SelectPrivilege)
	})
}

// sees reports whether the user has any privilege on the relation of a name.
func (r rights) sees(name string) bool {
	relation, found := r.snapshot.Relation(name)
	return found && slices.ContainsFunc(ast.Privileges(), func(privilege ast.Privilege) bool { return r.May(relation, privilege) })
}

var errUserDropped = sqlerr.New(sqlerr.InvalidAuthorization, "the session's user no longer exists")

// authorize refuses a kind of statement that is not for the call's user.
func (c *call) authorize() error {
	_, changesRole := c.AST.(*ast.SetRole)
	switch {
	case c.rights.admin() || changesRole:
		return nil
	case c.rights.user == nil:
		return errUserDropped
	case forEveryone(c.AST, c.rights.user.Name):
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: only an administrator may run this statement").
		WithDetail("User %q may read and write what has been granted, and change their own password.", c.rights.user.Name)
}

// forEveryone reports whether a statement needs no administrator.
func forEveryone(statement ast.Statement, user string) bool {
	switch tree := statement.(type) {
	case *ast.Select, *ast.CopyTo, *ast.Declare, *ast.Fetch, *ast.Close, *ast.Describe,
		*ast.InsertValues, *ast.CopyFrom, *ast.Update, *ast.Delete, *ast.Flush,
		*ast.Define, *ast.Undefine, *ast.Set, *ast.Reset, *ast.ShowSetting, *ast.Begin, *ast.Commit, *ast.Rollback, *ast.Savepoint, *ast.Release,
		*ast.Prepare, *ast.Execute, *ast.Forget, *ast.Deallocate, *ast.DiscardAll:
		return true
	case *ast.Explain:
		_, selects := tree.Statement.(*ast.Select)
		return selects
	case *ast.Show:
		return slices.Contains([]ast.Listing{ast.Streams, ast.Tables, ast.Views, ast.Types, ast.Queries, ast.Functions, ast.Variables, ast.Settings, ast.Users, ast.Grants}, tree.What)
	case *ast.AlterUser:
		return cmp.Or(tree.Name.Text, user) == user && tree.Admin == nil && tree.Login == nil
	}
	return false
}

// permit is what a running query rests on: who started it, and the relations that it names.
type permit struct {
	who   identity
	named []*plan.Relation
}

// check fails once the query could no longer be started.
func (p permit) check(latest *lineage.Graph) error {
	return p.who.stillMay(latest, ast.SelectPrivilege, p.named...)
}

// stillMay fails if a privilege on some relations has been lost since a statement was planned.
func (who identity) stillMay(latest *lineage.Graph, privilege ast.Privilege, relations ...*plan.Relation) error {
	r := who.rights(latest.Snapshot)
	if r.user == nil {
		return errUserDropped
	}
	for _, relation := range relations {
		if !r.May(relation, privilege) {
			if latest.Present(relation) == nil {
				return dropped(relation)
			}
			return planner.Denied(relation, privilege)
		}
	}
	return nil
}

// writeRight is what rows that wait to be stored rest on.
type writeRight struct {
	who       identity
	privilege ast.Privilege
}

// checkRights fails once any of the rows could no longer be written.
func (w *writes) checkRights(latest *lineage.Graph) error {
	for _, stream := range w.streams {
		for _, right := range stream.rests {
			if err := right.who.stillMay(latest, right.privilege, stream.relation); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkPermit ends the query if its user has lost the right to it. Rows that wait in its queue are then withheld too.
func (t *transient) checkPermit() error {
	err := t.permit.check(t.e.catalog.Load())
	if err != nil {
		t.run.Cancel(err)
	}
	return err
}

// enforce ends the queries and logins that the catalog no longer allows.
func (e *Engine) enforce() {
	for _, t := range e.liveTransients() {
		_ = t.checkPermit() // Its client is told.
	}
	e.logins.endLapsed(e.catalog.Load().Snapshot)
}

func (s *Session) setRole(c *call, name ast.Name) (*Result, error) {
	login, role := presentUser(c.snapshot, s.who.login), c.snapshot.User(name.Text)
	switch {
	case login == nil:
		return nil, errUserDropped
	case name.Text == "" || role == login:
		role = nil
	case !login.Admin:
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: only an administrator may act as another user").At(name.Pos)
	case role == nil:
		return nil, noSuchUser(name)
	}
	s.who.role = role
	return done("SET"), nil
}

// IsAdmin reports whether the user of a name is an administrator.
func (e *Engine) IsAdmin(user string) bool {
	u := e.catalog.Load().User(user)
	return u != nil && u.Admin
}
