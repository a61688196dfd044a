// Package pgcatalog describes the server as PostgreSQL's clients expect: the
// relations of pg_catalog and information_schema, and the functions that go with them.
//
// Each relation is a list of columns and a function that makes its rows, and
// queries read it as they do any other. Nothing is stored, and nothing is built
// until a query needs it. A user is shown only the relations on which they have some privilege.
//
// A Catalog is what one statement sees. It never changes, so the statement's
// tasks may all use it at once.
package pgcatalog

import (
	"sync"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
)

// Session is what a Catalog is made from.
type Session struct {
	Snapshot *catalog.Snapshot
	User     *catalog.User
	// May reports whether a user has a privilege on a relation. It may be called on any goroutine.
	May       func(*catalog.User, *plan.Relation, ast.Privilege) bool
	Database  string
	ProcessID uint32
	// UpperCase is true if unquoted names fold to upper case.
	UpperCase bool
	Settings  []Setting
	// Set changes a setting and returns its new value. It is called only while the statement is planned.
	Set func(name, value string, local bool) (string, error)
	// Signal cancels a session's statement, or ends the session, and reports whether it found one. It may be called on any goroutine.
	Signal func(processID uint32, terminate bool) (bool, error)
	// DiskBytes returns the size of a relation's stored rows. It may be called on any goroutine.
	DiskBytes func(id uint64) (int64, error)
}

// Setting is one of a session's settings.
type Setting struct {
	Name, Value, Default, Summary string
	ReadOnly                      bool
}

// Catalog answers for one statement.
type Catalog struct {
	session Session
	classes func() *classList
	users   func() []*catalog.User
	grants  func() map[uint64][]grant
}

// New returns the catalog as a session sees it now.
func New(session Session) *Catalog {
	c := &Catalog{session: session}
	c.classes, c.users, c.grants = sync.OnceValue(c.listClasses), sync.OnceValue(session.Snapshot.Users), sync.OnceValue(c.collectGrants)
	return c
}

// The numbers of objects. Those below firstFunctionOID are PostgreSQL's own for the like object.
const (
	ownerOID            = 10
	catalogSchemaOID    = 11
	defaultCollationOID = 100
	btreeOID            = 403
	tablespaceOID       = 1663
	publicSchemaOID     = 2200

	firstFunctionOID = 5000
	firstCatalogOID  = 12000
	firstChronosOID  = 13000
	firstMethodOID   = 13500
	informationOID   = 13600
	chronosSchemaOID = 13601
	databaseOID      = 13602
	// firstUserOID is where the objects of users start, oidsPerID for each id of the catalog.
	firstUserOID = 16384
)

// The objects that one id of the catalog stands for.
const (
	ownOffset = iota
	indexOffset
	constraintOffset
	oidsPerID
)

func oidOf(id uint64) int64 { return firstUserOID + int64(id)*oidsPerID + ownOffset }

// schema is a namespace. Names in those on the search path need no qualifying.
type schema struct {
	oid           int64
	name, comment string
	onPath        bool
}

var (
	catalogSchema = schema{catalogSchemaOID, "pg_catalog", "PostgreSQL's catalogs", true}
	publicSchema  = schema{publicSchemaOID, "public", "streams, tables and views", true}
	schemas       = []schema{
		catalogSchema, publicSchema,
		{informationOID, "information_schema", "the SQL standard's catalogs", false},
		{chronosSchemaOID, "chronos", "queries, watermarks and rejected records", false},
	}
)

// find returns the first item that matches.
func find[T any](list []T, matches func(T) bool) (item T, found bool) {
	for _, item := range list {
		if matches(item) {
			return item, true
		}
	}
	return item, false
}

func schemaNamed(name string) (schema, bool) {
	return find(schemas, func(s schema) bool { return s.name == name })
}

func schemaNumbered(oid int64) (schema, bool) {
	return find(schemas, func(s schema) bool { return s.oid == oid })
}
