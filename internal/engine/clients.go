package engine

import "github.com/chronos-sql/chronos/sql/sqlerr"

// Client is a session as others may act on it. Its functions may be called on any goroutine.
type Client struct {
	User string
	// Cancel ends its present statement, and Terminate its connection.
	Cancel, Terminate func()
}

// MemoryLimit returns the bytes that the whole process should stay within.
func (e *Engine) MemoryLimit() int64 { return e.config.MemoryLimit }

// IsAdmin reports whether the user of a name is an administrator.
func (e *Engine) IsAdmin(user string) bool {
	u := e.catalog.Load().User(user)
	return u != nil && u.Admin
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

const noEffect = "It has no effect, and is here for PostgreSQL's clients."

// clientSettings are those that drivers and their companions read or set as they connect.
var clientSettings = []setting{
	reported(setting{name: "is_superuser", summary: "Whether the current user is an administrator.", computed: func(s *Session) string {
		if s.IsAdmin() {
			return "on"
		}
		return "off"
	}}),
	reported(setting{name: "session_authorization", summary: "The user who logged in.", computed: func(s *Session) string {
		return rights{user: s.who.login}.name()
	}}),
	// Clients that are given several hosts ask this to find one that takes writes.
	reported(setting{name: "in_hot_standby", initial: "off", summary: "Every server takes writes."}),
	{name: "lc_collate", initial: "C", summary: "Text sorts by its bytes."},
	{name: "max_prepared_transactions", initial: "0", summary: "There is no two-phase commit."},
	toggle("check_function_bodies", "off", noEffect),
	toggle("default_transaction_deferrable", "off", noEffect),
	toggle("escape_string_warning", "off", noEffect),
	toggle("jit", "off", noEffect),
	toggle("row_security", "off", noEffect),
	toggle("transaction_deferrable", "off", noEffect),
	choice("transaction_timeout", "Only statement_timeout and idle_in_transaction_session_timeout limit a transaction.", "0"),
	choice("xmloption", noEffect, "content", "document"),
}

// CheckTransaction returns why the session's transaction would refuse a statement, or nil.
func (s *Session) CheckTransaction(statement *Statement) error {
	return s.checkTransaction(statement.AST)
}
