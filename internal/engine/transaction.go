package engine

import (
	"context"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// TransactionState is whether a session is in a transaction.
type TransactionState uint8

// The states.
const (
	Idle TransactionState = iota
	InTransaction
	// Failed refuses every statement until the transaction ends.
	Failed
)

// transaction holds back a session's inserts until COMMIT. All other statements take effect at once.
type transaction struct {
	writes                 writes
	failed, changedCatalog bool
}

// Transaction returns the session's state.
func (s *Session) Transaction() TransactionState {
	switch {
	case s.transaction == nil:
		return Idle
	case s.transaction.failed:
		return Failed
	default:
		return InTransaction
	}
}

// Fail fails the open transaction, if there is one. Call it after any error.
func (s *Session) Fail() {
	if s.transaction != nil {
		s.transaction.failed = true
	}
}

func (s *Session) checkTransaction(statement ast.Statement) error {
	switch statement.(type) {
	case *ast.Commit, *ast.Rollback:
		return nil
	}
	if s.Transaction() == Failed {
		return sqlerr.New(sqlerr.InFailedTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	}
	return nil
}

func (s *Session) begin() *Result {
	if s.transaction != nil {
		s.notify(sqlerr.New(sqlerr.ActiveTransaction, "there is already a transaction in progress"))
	} else {
		s.transaction = &transaction{}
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
		return s.rollBack(), nil
	}
	defer s.endTransaction()
	return done("COMMIT"), s.commitWrites(ctx, &s.transaction.writes)
}

func (s *Session) rollBack() *Result {
	if s.transaction == nil {
		s.notify(noTransaction)
	} else if s.transaction.changedCatalog {
		s.notify(sqlerr.New(sqlerr.Warning, "ROLLBACK undoes inserts only: changes to streams, tables and queries took effect at once"))
	}
	s.endTransaction()
	return done("ROLLBACK")
}

func (s *Session) endTransaction() {
	if s.transaction != nil {
		s.transaction.writes.discard()
		s.transaction, s.unmarked = nil, nil
		s.closeCursors(func(c *cursor) bool { return c.ofTransaction })
	}
}
