package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// SessionOptions configures a Session.
type SessionOptions struct {
	// User is whose rights the session has, by default FirstUser's. The caller has authenticated them.
	User, Database string
	// ProcessID is the number by which a client cancels the session's statements.
	ProcessID uint32
	// Notify takes notices, on the goroutine that is calling the session or one of
	// its results. Those with the code Success are for information, and the rest are warnings.
	Notify func(*sqlerr.Error)
	// FindClient, if set, finds a session by its ProcessID, on any goroutine.
	FindClient func(processID uint32) (Client, bool)
	// EndWhenCaughtUp ends a push query once it has caught up, if nobody outside this process can add to its input.
	EndWhenCaughtUp bool
}

// Session is one client's settings, cursors and transaction.
type Session struct {
	e           *Engine
	options     SessionOptions
	who         identity
	settings    map[string]string
	variables   sql.Variables
	cursors     map[string]*cursor
	prepared    preparations
	transaction *transaction
	// reported holds the values that SettingsToReport last gave.
	reported []string
	// initial holds the settings that the client connected with.
	initial map[string]string
	// unmarked holds the start-up statements whose effect is yet to be committed.
	unmarked [][]byte
	// basis is, in a cluster, the catalog that the statement under way was planned against.
	basis *catalog.Snapshot
}

// NewSession returns a session, which must be closed before the engine is.
func (e *Engine) NewSession(options SessionOptions) *Session {
	return &Session{e: e, options: options, who: e.identify(options.User), settings: map[string]string{}, initial: map[string]string{}, cursors: map[string]*cursor{}}
}

// Close closes the session's cursors and rolls back its transaction.
func (s *Session) Close() {
	s.endTransaction()
	s.closeCursors(func(*cursor) bool { return true })
}

func (s *Session) discardAll() error {
	if s.Transaction() != Idle {
		return sqlerr.New(sqlerr.ActiveTransaction, "DISCARD ALL cannot run inside a transaction block")
	}
	s.Close()
	s.resetAll()
	s.who.role, s.variables, s.prepared = nil, nil, preparations{}
	return nil
}

func (s *Session) notify(notice *sqlerr.Error) {
	least := s.settings["client_min_messages"]
	if s.options.Notify != nil && least != "error" && (least != "warning" || notice.Code != sqlerr.Success) {
		s.options.Notify(notice)
	}
}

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
		Catalog: snapshot, Now: s.e.config.Now(), Params: params, UpperCase: s.upperCase(), Formats: s.formatDefaults(), TopicPrefix: s.settings[topicPrefixSetting],
		Version: fmt.Sprintf("PostgreSQL %s (Chronos %s)", serverVersion, s.e.config.Version), User: rights.name(), Guard: rights, Registered: s.e.config.Registered, Database: s.options.Database,
	}}
	c.functions, c.planner.System = catalogFunctions{session: s, snapshot: snapshot}, &c.functions
	return c
}

// Describe returns the types of a statement's parameters, and its columns if it
// returns rows. A parameter whose type is missing or Unknown takes one from its use.
func (s *Session) Describe(statement *Statement, given []types.Type) (params []types.Type, columns []types.Column, err error) {
	values := make([]types.Value, len(given))
	for i, t := range given {
		values[i] = types.NullOf(t)
	}
	if !usesNoCatalog(statement.AST) {
		if err := s.e.sync(context.Background()); err != nil {
			return nil, nil, err
		}
	}
	c := s.newCall(statement, values)
	c.planner.Describing = true
	if err := c.authorize(); err != nil {
		return nil, nil, err
	}
	switch tree := statement.AST.(type) {
	case *ast.Select:
		var q *planner.Query
		if q, err = c.planner.Query(tree); err == nil {
			columns = outputColumns(q)
		}
	case *ast.Declare:
		_, err = c.planner.Query(tree.Query)
	case *ast.CopyTo:
		_, err = c.planner.Query(tree.Query)
	case *ast.InsertValues:
		_, _, err = c.planner.InsertValues(tree)
	case *ast.Update:
		_, _, err = c.planner.Update(tree)
	case *ast.Delete:
		_, _, err = c.planner.Delete(tree)
	case *ast.CreateAs:
		_, _, err = c.planner.CreateAs(tree)
	case *ast.InsertQuery:
		_, _, err = c.planner.InsertQuery(tree)
	case *ast.Explain:
		if columns = planColumns; tree.Statement != nil {
			_, _, err = c.plan(tree.Statement)
		}
	case *ast.Execute:
		columns, err = s.describePrepared(c, tree)
	case *ast.Fetch:
		var named *cursor
		if named, err = s.cursor(tree.Cursor); err == nil {
			columns = named.columns
		}
	default:
		columns = reportColumns(tree)
	}
	return c.planner.ParamTypes(), columns, err
}

// Execute runs a statement. ctx covers this call only, and not the rows of its result.
func (s *Session) Execute(ctx context.Context, statement *Statement, params []types.Value) (*Result, error) {
	if r, err := s.findRow(statement, params); r != nil || err != nil {
		return r, err
	}
	if err := s.enterTransaction(ctx, statement.AST); err != nil {
		return nil, err
	}
	if changesCatalog(statement.AST) {
		if err := s.e.ddl.acquire(ctx); err != nil {
			return nil, err
		}
		defer s.e.ddl.release()
		if s.transaction != nil {
			s.transaction.definitions++
		}
	}
	r, err := s.execute(ctx, statement, params)
	if err != nil {
		return nil, err
	}
	if changesCatalog(statement.AST) {
		s.e.config.Log.Info("statement done", "tag", r.command, "user", s.who.login.Name)
	}
	return r, nil
}

func (s *Session) execute(ctx context.Context, statement *Statement, params []types.Value) (*Result, error) {
	if s.e.node == nil || usesNoCatalog(statement.AST) {
		return s.dispatch(ctx, s.newCall(statement, params))
	}
	return s.executeInCluster(ctx, statement, params)
}

func changesCatalog(statement ast.Statement) bool {
	switch statement.(type) {
	case *ast.CreateStream, *ast.CreateAs, *ast.InsertQuery, *ast.Drop, *ast.ControlQuery, *ast.ResetQuery,
		*ast.SkipRecord, *ast.AcceptDuplicates, *ast.AdvanceWatermark, *ast.DropBackupSchedule,
		*ast.AddColumns, *ast.CancelReplace,
		*ast.CreateUser, *ast.AlterUser, *ast.DropUser, *ast.Grant,
		*ast.CreateTable, *ast.CreateView, *ast.DropView, *ast.CreateType, *ast.DropType,
		*ast.CreateConnection, *ast.AlterConnection, *ast.DropConnection:
		return true
	}
	return false
}

func (s *Session) dispatch(ctx context.Context, c *call) (*Result, error) {
	if err := c.authorize(); err != nil {
		return nil, err
	}
	switch tree := c.AST.(type) {
	case *ast.Select:
		return s.selectRows(ctx, c, tree, "SELECT")
	case *ast.CopyTo:
		return s.selectRows(ctx, c, tree.Query, "COPY")
	case *ast.Declare:
		return s.declare(ctx, c, tree)
	case *ast.Fetch:
		return s.fetch(ctx, tree)
	case *ast.Close:
		return s.closeCursor(tree.Cursor)
	case *ast.InsertValues:
		return s.insertValues(ctx, c, tree)
	case *ast.Update:
		return s.rewrite(ctx, c, "UPDATE", batch.Put, func() (*plan.Relation, *planner.Query, error) { return c.planner.Update(tree) })
	case *ast.Delete:
		return s.rewrite(ctx, c, "DELETE", batch.Delete, func() (*plan.Relation, *planner.Query, error) { return c.planner.Delete(tree) })
	case *ast.Flush:
		return done("FLUSH"), s.Flush(ctx)

	case *ast.CreateStream:
		return done("CREATE STREAM"), s.declareRelation(ctx, c, tree.Name, tree.IfNotExists, tree.Replace, func() (*plan.Relation, error) { return c.planner.CreateStream(tree) })
	case *ast.CreateTable:
		return done("CREATE TABLE"), s.declareRelation(ctx, c, tree.Name, tree.IfNotExists, tree.Replace, func() (*plan.Relation, error) { return c.planner.CreateTable(tree) })
	case *ast.CreateView:
		return done("CREATE VIEW"), s.createView(c, tree)
	case *ast.CreateType:
		return done("CREATE TYPE"), s.createType(c, tree)
	case *ast.DropType:
		return done("DROP TYPE"), s.dropType(c, tree)
	case *ast.CreateConnection:
		return done("CREATE CONNECTION"), s.createConnection(ctx, c, tree)
	case *ast.AlterConnection:
		return done("ALTER CONNECTION"), s.alterConnection(ctx, c, tree)
	case *ast.DropConnection:
		return done("DROP CONNECTION"), s.dropConnection(c, tree)
	case *ast.DropView:
		return s.drop(c, dropWord(plan.SavedQuery), tree.Name, tree.IfExists)
	case *ast.CreateAs:
		return s.createAs(ctx, c, tree)
	case *ast.InsertQuery:
		return s.insertQuery(ctx, c, tree)
	case *ast.Drop:
		return s.dropRelation(ctx, c, tree)
	case *ast.ControlQuery:
		return s.control(ctx, c, tree)
	case *ast.AddColumns:
		return done("ALTER %s", kindWord(tree.Table)), s.addColumns(ctx, c, tree)
	case *ast.CancelReplace:
		return done("ALTER QUERY"), s.cancelReplacement(c, tree)
	case *ast.ResetQuery:
		return s.resetQuery(ctx, c, tree)
	case *ast.SkipRecord:
		return s.skipRecord(c, tree)
	case *ast.AcceptDuplicates:
		return s.acceptDuplicates(c, tree)
	case *ast.AdvanceWatermark:
		return s.advanceWatermark(ctx, c, tree)
	case *ast.Backup:
		return s.backUp(ctx, tree)
	case *ast.DropBackupSchedule:
		return s.dropBackupSchedule()

	case *ast.CreateUser:
		return done("CREATE ROLE"), s.createUser(c, tree)
	case *ast.AlterUser:
		return done("ALTER ROLE"), s.alterUser(c, tree)
	case *ast.DropUser:
		return done("DROP ROLE"), s.dropUser(c, tree)
	case *ast.Grant:
		return s.grant(c, tree)
	case *ast.SetRole:
		return s.setRole(c, tree.Name)

	case *ast.Show:
		return s.show(ctx, c, tree)
	case *ast.ShowTopics:
		return s.showTopics(ctx, c, tree)
	case *ast.Print:
		return s.print(ctx, c, tree)
	case *ast.Describe:
		return s.describe(c, tree)
	case *ast.Explain:
		return s.explain(ctx, c, tree)
	case *ast.ShowSetting:
		return s.showSetting(tree.Name)
	case *ast.Define:
		return s.define(tree)
	case *ast.Undefine:
		return s.undefine(tree), nil
	case *ast.Set:
		return s.set(tree)
	case *ast.Reset:
		return s.reset(tree)

	case *ast.Begin:
		return s.begin(tree), nil
	case *ast.Commit:
		return s.commitTransaction(ctx)
	case *ast.Rollback:
		return s.rollBack(tree)
	case *ast.Savepoint:
		return s.savepoint(tree)
	case *ast.Release:
		return s.release(tree)
	case *ast.Deallocate:
		return s.deallocate(tree.Name)
	case *ast.Prepare:
		return done("PREPARE"), s.prepare(c, tree)
	case *ast.Execute:
		return s.executePrepared(ctx, c, tree)
	case *ast.Forget:
		return done("%s", tree.Tag), nil
	case *ast.DiscardAll:
		return done("DISCARD ALL"), s.discardAll()
	default:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "COPY FROM STDIN needs a client that sends the rows").WithHint(`Use psql's \copy.`)
	}
}

func (s *Session) selectRows(ctx context.Context, c *call, tree *ast.Select, command string) (*Result, error) {
	q, keys, err := s.e.planSelect(c, tree)
	if err == nil {
		err = cmp.Or(c.functions.applyChanges(), s.beforeReading(ctx, q.Sources))
	}
	// A look-up's plan has no filter, which uncommitted rows need.
	if err == nil && keys != nil && s.hasWritten(q.Sources[0]) {
		keys = nil
		q, err = c.planner.Query(tree)
	}
	if err != nil {
		return nil, err
	}
	if keys != nil {
		return s.lookUp(ctx, c.snapshot, q, keys)
	}
	r, err := s.query(ctx, c.snapshot, q)
	if err == nil {
		r.command = command
	}
	return r, err
}

// commit makes a batch, which may be nil, and some rows durable, along with the marks of start-up statements.
func (s *Session) commit(b *pebble.Batch, deliveries ...native.Delivery) error {
	if b == nil && len(s.unmarked) > 0 {
		b = s.e.db.NewBatch()
		defer b.Close()
	}
	if err := s.mark(b); err != nil {
		return err
	}
	return s.e.store.Commit(b, deliveries...)
}

func (s *Session) mark(b *pebble.Batch) error {
	for _, digest := range s.unmarked {
		if err := catalog.MarkRun(b, digest); err != nil {
			return err
		}
	}
	s.unmarked = nil
	return nil
}

// editCatalog commits a change to the catalog, and whatever else change adds to its batch. The caller holds Engine.ddl.
func (s *Session) editCatalog(change func(*catalog.Edit)) error {
	return s.editCatalogWith(change, new([]native.Delivery))
}

// editCatalogWith is editCatalog for a change that also sets deliveries of rows.
func (s *Session) editCatalogWith(change func(*catalog.Edit), deliveries *[]native.Delivery) error {
	if s.e.node != nil {
		return s.propose(change)
	}
	// Some changes take effect in memory at once, so a full disk must be found first.
	if err := s.e.db.CheckSpace(0); err != nil {
		return err
	}
	return s.applyEdit(change, func(b *pebble.Batch) error { return s.e.store.Commit(b, *deliveries...) })
}

// pruneCatalog is editCatalog for a change that frees space, which is the way out of a full disk.
func (s *Session) pruneCatalog(change func(*catalog.Edit)) error {
	if s.e.node != nil {
		return s.propose(change)
	}
	if err := s.e.db.CheckSpaceToDelete(); err != nil {
		return err
	}
	// Storage that was opened between its drop and the new catalog would come back to life.
	s.e.opening.Lock()
	defer s.e.opening.Unlock()
	return s.applyEdit(change, s.e.store.CommitDeletion)
}

func (s *Session) applyEdit(change func(*catalog.Edit), commit func(*pebble.Batch) error) error {
	edit := s.e.catalog.Load().Edit(s.e.db.NewBatch())
	defer edit.Batch.Close()
	if change(edit); edit.Err != nil {
		return edit.Err
	}
	if err := s.mark(edit.Batch); err != nil {
		return err
	}
	if err := commit(edit.Batch); err != nil {
		return err
	}
	s.e.setCatalog(edit.Snapshot)
	return nil
}
