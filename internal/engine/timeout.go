package engine

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	statementTimeoutSetting  = "statement_timeout"
	idleInTransactionSetting = "idle_in_transaction_session_timeout"
	idleSessionSetting       = "idle_session_timeout"
)

// timeout returns a setting that is a length of time, or 0 for no limit.
func timeout(name, summary string) setting {
	return setting{name: name, initial: "0", summary: summary, allowed: "milliseconds, or a length such as '5s', up to 24 days; 0 for no limit", accept: func(value string) (string, bool) {
		if _, err := strconv.Atoi(value); err == nil {
			value += "ms"
		}
		micros, err := planner.ParseDuration(value)
		millis := (micros + 999) / 1000
		return formatMillis(millis), err == nil && millis <= math.MaxInt32
	}}
}

// formatMillis writes a length as PostgreSQL shows a setting: in the longest unit that divides it.
func formatMillis(n int64) string {
	if n == 0 {
		return "0"
	}
	unit := "ms"
	for _, longer := range []struct {
		name  string
		times int64
	}{{"s", 1000}, {"min", 60}, {"h", 60}, {"d", 24}} {
		if n%longer.times != 0 {
			break
		}
		n, unit = n/longer.times, longer.name
	}
	return strconv.FormatInt(n, 10) + unit
}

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
	if limit := s.timeout(statementTimeoutSetting); limit > 0 {
		return context.WithTimeoutCause(ctx, limit, errStatementTimeout)
	}
	return ctx, func() {}
}

// IdleTimeout returns how long the client may now be silent, or 0, and what to tell it after that.
func (s *Session) IdleTimeout() (time.Duration, *sqlerr.Error) {
	if s.Transaction() == Idle {
		return s.timeout(idleSessionSetting), errIdleSession
	}
	return s.timeout(idleInTransactionSetting), errIdleInTransaction
}
