package engine

import (
	"fmt"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/setting"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Statement is a parsed statement. Its session may execute it many times.
type Statement struct {
	AST    ast.Statement
	source sql.Statement
	// variables are the session's, as they were when it was parsed.
	variables sql.Variables
	reuse     reuse
}

// Parse parses a statement under the session's settings.
func (s *Session) Parse(source sql.Statement) (*Statement, error) {
	tree, err := sql.Parse(source, sql.Options{UpperCase: s.upperCase(), InCatalog: s.inPGCatalog, Variables: s.variables})
	if err != nil {
		return nil, err
	}
	return &Statement{AST: tree, source: source, variables: s.variables}, nil
}

// textFrom returns the statement's text from a position on.
func (s *Statement) textFrom(pos sqlerr.Pos) string {
	return s.variables.Substitute(s.source.Text[int(pos)-1-s.source.Offset:])
}

// call is one execution of a statement, against one snapshot of the catalog.
type call struct {
	*Statement
	snapshot  *catalog.Snapshot
	rights    rights
	planner   *planner.Planner
	functions catalogFunctions
}

func (s *Session) newCall(statement *Statement, params []types.Value) *call {
	snapshot := s.e.catalog.Load().Snapshot
	rights := s.who.rights(snapshot)
	c := &call{Statement: statement, snapshot: snapshot, rights: rights, planner: &planner.Planner{
		Catalog: snapshot, Now: s.e.config.Now(), Params: params, UpperCase: s.upperCase(), Formats: s.formatDefaults(), TopicPrefix: s.settings[setting.TopicPrefix],
		Version: fmt.Sprintf("PostgreSQL %s (Chronos %s)", setting.ServerVersion, s.e.config.Version), User: rights.name(), Guard: rights, Registered: s.e.config.Registered, Database: s.options.Database,
	}}
	c.functions, c.planner.System = catalogFunctions{session: s, snapshot: snapshot}, &c.functions
	return c
}

func changesCatalog(statement ast.Statement) bool {
	switch statement.(type) {
	case *ast.CreateStream, *ast.CreateAs, *ast.InsertQuery, *ast.Drop, *ast.ControlQuery, *ast.ResetQuery,
		*ast.SkipRecord, *ast.AcceptDuplicates, *ast.AdvanceWatermark, *ast.DropBackupSchedule,
		*ast.AddColumns, *ast.CancelReplace,
		*ast.CreateTable, *ast.CreateView, *ast.DropView, *ast.CreateType, *ast.DropType,
		*ast.CreateConnection, *ast.AlterConnection, *ast.DropConnection:
		return true
	}
	return changesAccess(statement)
}

func changesAccess(statement ast.Statement) bool {
	switch statement.(type) {
	case *ast.CreateUser, *ast.AlterUser, *ast.DropUser, *ast.Grant:
		return true
	}
	return false
}

// usesNoCatalog reports whether a statement means the same whatever other nodes have done, and so needs no word with Kafka.
func usesNoCatalog(statement ast.Statement) bool {
	switch statement.(type) {
	case *ast.Fetch, *ast.Close, *ast.Set, *ast.Reset, *ast.ShowSetting, *ast.Begin, *ast.Commit, *ast.Rollback, *ast.Savepoint, *ast.Release,
		*ast.Deallocate, *ast.DiscardAll:
		return true
	}
	return false
}

func rewrites(statement ast.Statement) bool {
	switch statement.(type) {
	case *ast.Update, *ast.Delete:
		return true
	}
	return false
}

func writesRows(tree ast.Statement) bool {
	switch tree.(type) {
	case *ast.InsertValues, *ast.CopyFrom, *ast.Update, *ast.Delete:
		return true
	}
	return false
}
