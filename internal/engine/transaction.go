package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/chronos-sql/chronos/internal/setting"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// TransactionState is whether a session is in a transaction.
type TransactionState uint8

// The states.
const (
	Idle TransactionState = iota
	InTransaction
	// Failed refuses every statement until the transaction ends, or goes back to a savepoint.
	Failed
)

// transaction holds back a session's writes until COMMIT, and can undo its settings. All other statements take effect at once.
type transaction struct {
	writes writes
	// implicit is true if the client did not begin it, but sent several inserts together.
	implicit bool
	failed   bool
	// definitions counts its changes to the catalog.
	definitions int
	// savepoints starts with the transaction's beginning.
	savepoints []savepoint
	// lasting holds the settings without the effects of SET LOCAL.
	lasting map[string]string
}

// savepoint is what a transaction had done at one moment.
type savepoint struct {
	name                string
	writes, definitions int
	settings, lasting   map[string]string
}

const maxSavepoints = 1000

// Transaction returns the session's state.
func (s *Session) Transaction() TransactionState {
	switch {
	case s.transaction == nil || s.transaction.implicit:
		return Idle
	case s.transaction.failed:
		return Failed
	default:
		return InTransaction
	}
}

// Fail fails the open transaction, if there is one, and drops the inserts that were grouped. Call it after any error.
func (s *Session) Fail() {
	if s.Transaction() == Idle {
		s.endTransaction()
	} else {
		s.transaction.failed = true
	}
}

// Group has a statement's rows, if it is an INSERT or a COPY outside a transaction, wait with those of others
// until Settle. So they are stored all or none, with one sync. A statement that might see them settles them first.
func (s *Session) Group(statement *Statement) {
	switch statement.AST.(type) {
	case *ast.InsertValues, *ast.CopyFrom:
		if s.transaction == nil {
			s.transaction = &transaction{implicit: true}
		}
	}
}

// Grouping reports whether there are rows for Settle.
func (s *Session) Grouping() bool { return s.transaction != nil && s.transaction.implicit }

// Settle stores the rows that have been grouped.
func (s *Session) Settle(ctx context.Context) error {
	if !s.Grouping() {
		return nil
	}
	defer s.endTransaction()
	return s.commitWrites(ctx, &s.transaction.writes)
}

// enterTransaction readies the transaction, if any, for a statement, or refuses that.
func (s *Session) enterTransaction(ctx context.Context, statement ast.Statement) error {
	if err := s.checkTransaction(statement); err != nil {
		return err
	}
	switch statement.(type) {
	case *ast.InsertValues, *ast.Select, *ast.CopyTo, *ast.Set, *ast.Reset, *ast.ShowSetting, *ast.Begin, *ast.Rollback, *ast.Deallocate:
		return nil
	case *ast.Flush:
		if s.Transaction() == InTransaction && len(s.transaction.writes.streams) > 0 {
			s.notify(sqlerr.New(sqlerr.Warning, "FLUSH does not cover the rows that this transaction has written").WithHint(commitHint))
		}
	}
	return s.Settle(ctx)
}

const commitHint = "They are stored at COMMIT. Commit first, or turn autocommit on."

// beforeReading settles the grouped rows for a query that reads some relations.
func (s *Session) beforeReading(ctx context.Context, sources []*plan.Relation) error {
	if len(sources) == 0 {
		return nil
	}
	return s.Settle(ctx)
}

func (s *Session) checkTransaction(statement ast.Statement) error {
	switch statement.(type) {
	case *ast.Commit, *ast.Rollback:
		return nil
	}
	if s.Transaction() == Failed {
		return sqlerr.New(sqlerr.InFailedTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	}
	if (writesRows(statement) || changesCatalog(statement)) && s.readOnly() == "on" {
		return sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot write or define anything in a read-only transaction")
	}
	return nil
}

func (s *Session) begin(tree *ast.Begin) *Result {
	if s.Transaction() != Idle {
		s.notify(sqlerr.New(sqlerr.ActiveTransaction, "there is already a transaction in progress"))
		return done("BEGIN")
	}
	if s.transaction == nil {
		s.transaction = &transaction{}
	}
	t := s.transaction
	t.implicit, t.lasting = false, maps.Clone(s.settings)
	t.savepoints = []savepoint{{settings: maps.Clone(s.settings), lasting: maps.Clone(s.settings)}}
	if tree.ReadOnly != "" {
		s.assign(setting.ReadOnly, tree.ReadOnly, true)
	}
	return done("BEGIN")
}

var noTransaction = sqlerr.New(sqlerr.NoActiveTransaction, "there is no transaction in progress")

func (s *Session) commitTransaction(ctx context.Context) (*Result, error) {
	switch s.Transaction() {
	case Idle:
		s.notify(noTransaction)
		return done("COMMIT"), nil
	case Failed:
		return s.rollBack(&ast.Rollback{})
	}
	defer s.endTransaction()
	t := s.transaction
	err := s.commitWrites(ctx, &t.writes)
	if s.settings = t.lasting; err != nil {
		s.settings = t.savepoints[0].settings
	}
	return done("COMMIT"), err
}

func (s *Session) rollBack(tree *ast.Rollback) (*Result, error) {
	if tree.To.Text != "" {
		at, err := s.findSavepoint(tree.To)
		if err == nil {
			s.returnTo(at)
		}
		return done("ROLLBACK"), err
	}
	if s.Transaction() == Idle {
		s.notify(noTransaction)
	} else {
		s.returnTo(0)
	}
	s.endTransaction()
	return done("ROLLBACK"), nil
}

// returnTo undoes what the transaction has done since one of its savepoints.
func (s *Session) returnTo(at int) {
	t, point := s.transaction, s.transaction.savepoints[at]
	t.writes.keep(point.writes)
	t.savepoints, t.failed = t.savepoints[:at+1], false
	s.settings, t.lasting = maps.Clone(point.settings), maps.Clone(point.lasting)
	if t.definitions > point.definitions {
		s.notify(sqlerr.New(sqlerr.Warning, "ROLLBACK undoes inserts only: changes to streams, tables and queries took effect at once"))
	}
	t.definitions = point.definitions
}

var savepointOutside = sqlerr.New(sqlerr.NoActiveTransaction, "savepoints can only be used in transaction blocks")

func (s *Session) savepoint(tree *ast.Savepoint) (*Result, error) {
	if s.Transaction() == Idle {
		return nil, savepointOutside
	}
	t := s.transaction
	if len(t.savepoints) > maxSavepoints {
		return nil, sqlerr.New(sqlerr.LimitExceeded, "a transaction may have at most %d savepoints", maxSavepoints).WithHint("RELEASE those that you have finished with.")
	}
	t.savepoints = append(t.savepoints, savepoint{tree.Name.Text, t.writes.seal(), t.definitions, maps.Clone(s.settings), maps.Clone(t.lasting)})
	return done("SAVEPOINT"), nil
}

func (s *Session) release(tree *ast.Release) (*Result, error) {
	at, err := s.findSavepoint(tree.Name)
	if err == nil {
		t := s.transaction
		t.savepoints = t.savepoints[:at]
		t.writes.sealed = t.savepoints[at-1].writes
	}
	return done("RELEASE"), err
}

// findSavepoint returns the place of the latest savepoint of a name.
func (s *Session) findSavepoint(name ast.Name) (int, error) {
	if s.Transaction() == Idle {
		return 0, savepointOutside
	}
	for at, point := range slices.Backward(s.transaction.savepoints) {
		if point.name == name.Text {
			return at, nil
		}
	}
	return 0, sqlerr.New(sqlerr.InvalidSavepoint, "savepoint %q does not exist", name.Text).At(name.Pos)
}

func (s *Session) endTransaction() {
	if s.transaction != nil {
		s.transaction.writes.discard()
		s.transaction, s.unmarked = nil, nil
		s.closeCursors(func(c *cursor) bool { return c.ofTransaction })
	}
}

// CheckTransaction returns why the session's transaction would refuse a statement, or nil.
func (s *Session) CheckTransaction(statement *Statement) error {
	return s.checkTransaction(statement.AST)
}
