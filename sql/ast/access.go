package ast

// Privilege is something that a user may be allowed to do to a relation. Its text is stored.
type Privilege string

// The privileges.
const (
	SelectPrivilege Privilege = "SELECT"
	InsertPrivilege Privilege = "INSERT"
	UpdatePrivilege Privilege = "UPDATE"
	DeletePrivilege Privilege = "DELETE"
)

// Privileges returns what ALL stands for.
func Privileges() []Privilege {
	return []Privilege{SelectPrivilege, InsertPrivilege, UpdatePrivilege, DeletePrivilege}
}

// Public stands for every user, present or future. No user has this name.
const Public = "public"

// The listings of who may do what.
const (
	Users  Listing = "users"
	Grants Listing = "grants"
)

// UserOptions are what CREATE USER and ALTER USER set. Those that are not given are nil.
type UserOptions struct {
	// Password is plain text or a SCRAM verifier, and empty for PASSWORD NULL. Never show it.
	Password     *string
	Admin, Login *bool
}

// CreateUser is CREATE USER or CREATE ROLE. Its Login is always set.
type CreateUser struct {
	statement
	Name        Name
	IfNotExists bool
	UserOptions
}

// AlterUser is ALTER USER or ALTER ROLE. With no Name it is of the current user.
type AlterUser struct {
	statement
	Name     Name
	IfExists bool
	UserOptions
}

// DropUser is DROP USER or DROP ROLE.
type DropUser struct {
	statement
	Names    []Name
	IfExists bool
}

// Grant is GRANT or REVOKE. With no Privileges it grants what everyone has: the use of the schema or the database.
type Grant struct {
	statement
	Revoke     bool
	Privileges []Privilege
	// Relations is empty for ALL TABLES IN SCHEMA public.
	Relations []Name
	// Users may include Public.
	Users []Name
}

// SetRole has a session act as another user or, with no name, as the one who logged in.
type SetRole struct {
	statement
	Name Name
}
