package catalog

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"

	"github.com/chronos-sql/chronos/sql/ast"
)

// FirstUser is the administrator that every catalog has, with or without a record.
const FirstUser = "chronos"

const (
	// PublicID stands for every user in a Grant.
	PublicID    = 0
	firstUserID = 1
)

// User is someone who may log in. It never changes once it is in a catalog.
type User struct {
	ID   uint64
	Name string
	// Admin is true if the user may do anything.
	Admin   bool `json:",omitempty"`
	NoLogin bool `json:",omitempty"`
	// Verifier checks the user's password, if there is one. Never show it.
	Verifier string `json:",omitempty"`
}

// Grant is what one user may do to one relation. Both are ids, so a name that is used again inherits nothing.
type Grant struct {
	Relation, User uint64
	Privileges     []ast.Privilege
}

type grantKey struct{ relation, user uint64 }

func (k grantKey) bytes() []byte {
	return binary.BigEndian.AppendUint64(idKey(grantTag, k.relation), k.user)
}

// access is the part of a Snapshot that says who may do what.
type access struct {
	users  map[string]*User
	grants map[grantKey][]ast.Privilege
}

func newAccess() access {
	first := &User{ID: firstUserID, Name: FirstUser, Admin: true}
	return access{users: map[string]*User{FirstUser: first}, grants: map[grantKey][]ast.Privilege{}}
}

func (a access) cloneAccess() access { return access{maps.Clone(a.users), maps.Clone(a.grants)} }

func (a access) replayUser(value []byte) error {
	u := new(User)
	err := json.Unmarshal(value, u)
	a.users[u.Name] = u
	return err
}

func (a access) replayGrant(value []byte) error {
	var g Grant
	err := json.Unmarshal(value, &g)
	a.grants[grantKey{g.Relation, g.User}] = g.Privileges
	return err
}

// User returns a user, or nil.
func (a access) User(name string) *User { return a.users[name] }

// Users returns the users, by name.
func (a access) Users() []*User {
	return slices.SortedFunc(maps.Values(a.users), func(x, y *User) int { return cmp.Compare(x.Name, y.Name) })
}

// Grants returns the grants, in no order.
func (a access) Grants() (list []Grant) {
	for key, privileges := range a.grants {
		list = append(list, Grant{key.relation, key.user, privileges})
	}
	return list
}

// Granted reports whether a privilege has been granted to that very user, or to PublicID if that is asked.
func (a access) Granted(relation, user uint64, privilege ast.Privilege) bool {
	return slices.Contains(a.grants[grantKey{relation, user}], privilege)
}

// PutUser adds or replaces a user.
func (e *Edit) PutUser(u *User) {
	e.users[u.Name] = u
	put(e, idKey(userTag, u.ID), u)
}

// DeleteUser removes a user, and the user's grants.
func (e *Edit) DeleteUser(u *User) {
	delete(e.users, u.Name)
	e.Check(e.Batch.Delete(idKey(userTag, u.ID), nil))
	e.deleteGrants(func(key grantKey) bool { return key.user == u.ID })
}

// PutGrant replaces what a user may do to a relation.
func (e *Edit) PutGrant(g Grant) {
	key := grantKey{g.Relation, g.User}
	if len(g.Privileges) == 0 {
		e.deleteGrant(key)
		return
	}
	e.grants[key] = g.Privileges
	put(e, key.bytes(), g)
}

func (e *Edit) deleteGrants(chosen func(grantKey) bool) {
	for key := range e.grants {
		if chosen(key) {
			e.deleteGrant(key)
		}
	}
}

func (e *Edit) deleteGrant(key grantKey) {
	delete(e.grants, key)
	e.Check(e.Batch.Delete(key.bytes(), nil))
}
