package engine

import (
	"context"
	"time"

	"github.com/chronos-sql/chronos/internal/setting"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func (s *Session) timeout(name string) time.Duration {
	if s.settings[name] == "" {
		return 0
	}
	micros, _ := planner.ParseDuration(s.settings[name]) // It was checked when it was set.
	return time.Duration(micros) * time.Microsecond
}

var (
	errStatementTimeout  = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to statement timeout")
	errIdleInTransaction = sqlerr.New(sqlerr.IdleInTransaction, "terminating connection due to idle-in-transaction timeout")
	errIdleSession       = sqlerr.New(sqlerr.IdleSessionTimeout, "terminating connection due to idle-session timeout")
)

// WithStatementTimeout returns the context in which to execute a statement and read its rows.
func (s *Session) WithStatementTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if limit := s.timeout(setting.StatementTimeout); limit > 0 {
		return context.WithTimeoutCause(ctx, limit, errStatementTimeout)
	}
	return ctx, func() {}
}

// IdleTimeout returns how long the client may now be silent, or 0, and what to tell it after that.
func (s *Session) IdleTimeout() (time.Duration, *sqlerr.Error) {
	if s.Transaction() == Idle {
		return s.timeout(setting.IdleSession), errIdleSession
	}
	return s.timeout(setting.IdleInTransaction), errIdleInTransaction
}
