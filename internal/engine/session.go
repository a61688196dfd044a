package engine

import (
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/setting"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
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
	// unmarked holds the start-up statements whose effect is yet to be committed, and occurrences counts those so far, by their text.
	unmarked    [][]byte
	occurrences map[string]int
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
	least := s.settings[setting.MinMessages]
	if s.options.Notify != nil && least != "error" && (least != "warning" || notice.Code != sqlerr.Success) {
		s.options.Notify(notice)
	}
}

// Client is a session as others may act on it. Its functions may be called on any goroutine.
type Client struct {
	User string
	// Cancel ends its present statement, and Terminate its connection.
	Cancel, Terminate func()
}

// signal serves pg_cancel_backend and pg_terminate_backend, and reports whether there is such a client.
func (s *Session) signal(by rights, processID uint32, terminate bool) (bool, error) {
	if s.options.FindClient == nil {
		return false, nil
	}
	client, found := s.options.FindClient(processID)
	switch {
	case !found:
	case !by.admin() && by.name() != client.User:
		return false, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: only an administrator may stop another user's session")
	case terminate:
		client.Terminate()
	default:
		client.Cancel()
	}
	return found, nil
}
