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

var identitySettings = []setting{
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
}
