package engine

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var userColumns = []types.Column{textColumn("name"), column("administrator", types.Bool), column("login", types.Bool)}

func noSuchUser(name ast.Name) error {
	return sqlerr.New(sqlerr.UndefinedObject, "user %q does not exist", name.Text).At(name.Pos)
}

// missingUser fails for a user who does not exist, unless the statement said IF EXISTS.
func (s *Session) missingUser(name ast.Name, ifExists bool) error {
	if !ifExists {
		return noSuchUser(name)
	}
	s.notify(sqlerr.New(sqlerr.Success, "user %q does not exist, skipping", name.Text))
	return nil
}

// withOptions returns a user as some options leave it.
func withOptions(u catalog.User, o ast.UserOptions) (_ *catalog.User, err error) {
	if o.Admin != nil {
		u.Admin = *o.Admin
	}
	if o.Login != nil {
		u.NoLogin = !*o.Login
	}
	if o.Password != nil {
		if u.Verifier = ""; *o.Password != "" {
			u.Verifier, err = auth.AsVerifier(*o.Password)
		}
	}
	return &u, err
}

func (s *Session) createUser(c *call, tree *ast.CreateUser) error {
	name := tree.Name
	if exists := c.snapshot.User(name.Text) != nil; exists && tree.IfNotExists {
		s.notify(sqlerr.New(sqlerr.Success, "user %q already exists, skipping", name.Text))
		return nil
	} else if exists {
		return sqlerr.New(sqlerr.DuplicateObject, "user %q already exists", name.Text).At(name.Pos)
	}
	u, err := withOptions(catalog.User{Name: name.Text}, tree.UserOptions)
	if err != nil {
		return err
	}
	return s.editCatalog(func(edit *catalog.Edit) {
		u.ID = edit.NewID()
		edit.PutUser(u)
	})
}

// keepFirstUser refuses what could leave no administrator. Scripts run as the first user, and a lost password is recovered through it.
func keepFirstUser(change string, pos sqlerr.Pos) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "user %q cannot %s", FirstUser, change).At(pos).
		WithDetail("It is the administrator that the server always has.")
}

func (s *Session) alterUser(c *call, tree *ast.AlterUser) error {
	old := c.snapshot.User(cmp.Or(tree.Name.Text, c.rights.name()))
	if old == nil {
		return s.missingUser(tree.Name, tree.IfExists)
	}
	u, err := withOptions(*old, tree.UserOptions)
	if err != nil {
		return err
	}
	if u.Name == FirstUser && (!u.Admin || u.NoLogin || tree.Password != nil && u.Verifier == "") {
		return keepFirstUser("lose SUPERUSER, LOGIN or its password", tree.Name.Pos)
	}
	// Shutting someone out must work on a full disk too.
	return s.pruneCatalog(func(edit *catalog.Edit) { edit.PutUser(u) })
}

func (s *Session) dropUser(c *call, tree *ast.DropUser) error {
	var users []*catalog.User
	for _, name := range tree.Names {
		switch u := c.snapshot.User(name.Text); {
		case u == nil:
			if err := s.missingUser(name, tree.IfExists); err != nil {
				return err
			}
		case u.ID == s.who.login.ID || u == c.rights.user:
			return sqlerr.New(sqlerr.ObjectInUse, "the current user cannot be dropped").At(name.Pos)
		case u.Name == FirstUser:
			return keepFirstUser("be dropped", name.Pos)
		default:
			users = append(users, u)
		}
	}
	return s.pruneCatalog(func(edit *catalog.Edit) {
		for _, u := range users {
			edit.DeleteUser(u)
		}
	})
}

// listUsers lists everyone for an administrator, and other users only to themselves.
func listUsers(rows *fixed.Rows, r rights) {
	for _, u := range slices.DeleteFunc(r.snapshot.Users(), func(u *catalog.User) bool { return !r.admin() && u != r.user }) {
		rows.Add(text(u.Name), boolean(u.Admin), boolean(!u.NoLogin))
	}
}
