// Package pgwire serves the PostgreSQL wire protocol, versions 3.0 and 3.2, over engine sessions.
//
// A Server is safe for concurrent use. Each connection has one goroutine that runs its
// statements and writes to it, and during a long statement one that only reads ahead, so that
// a client's leaving is noticed. Three nested contexts end work: the server's, the
// connection's and the current request's, which is what a CancelRequest cancels.
package pgwire

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

const (
	// DefaultMaxConnections is how many clients may be logged in, unless Options says otherwise.
	DefaultMaxConnections = 5000
	// adminConnections of them, or a quarter if that is fewer, are kept for administrators.
	adminConnections = 3
	// leastLobby is how many may wait to log in, if fewer may be logged in.
	leastLobby = 500
	// messageShare is the part of the memory limit for messages that are being read and handled.
	messageShare = 8
	// loginTimeout bounds the time from connecting to being logged in.
	loginTimeout = 30 * time.Second
	// maxLoginMessage bounds a message before login, and maxMessage one after it.
	maxLoginMessage = 10_000
	maxMessage      = sql.MaxStatementBytes
	// goodbyeTimeout bounds the wait for a client to take its last message.
	goodbyeTimeout = time.Second
	// acceptPause is the wait after a failure to accept, such as for want of file descriptors.
	acceptPause = 100 * time.Millisecond
)

var (
	errShutdown   = sqlerr.New(sqlerr.AdminShutdown, "terminating connection because the server is shutting down")
	errTerminated = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")
)

// Options configure a Server.
type Options struct {
	// Gate checks logins, and Certificate secures connections. Both are required.
	Gate        *auth.Gate
	Certificate *auth.Certificate
	// MaxConnections bounds the clients that are logged in. Zero means DefaultMaxConnections.
	MaxConnections int
	// Log is where faults are reported. Nil discards them.
	Log *slog.Logger
}

// Server accepts PostgreSQL clients.
type Server struct {
	engine      *engine.Engine
	gate        *auth.Gate
	certificate *auth.Certificate
	log         *slog.Logger

	ctx     context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	lobby   lobby
	// messages is the memory that long messages share.
	messages    *state.Budget
	maxSessions int

	mu sync.Mutex
	// sessions holds the logged-in connections by the process id that they were told.
	sessions map[uint32]*conn
	lastID   uint32
}

// NewServer returns a server for e. Close the server before the engine.
func NewServer(e *engine.Engine, o Options) *Server {
	s := &Server{
		engine:      e,
		gate:        o.Gate,
		certificate: o.Certificate,
		log:         cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		messages:    state.NewBudget(max(e.MemoryLimit()/messageShare, maxMessage+maxMessage/8)),
		maxSessions: cmp.Or(o.MaxConnections, DefaultMaxConnections),
		sessions:    map[uint32]*conn{},
	}
	s.lobby.size, s.lobby.waiting = max(s.maxSessions, leastLobby), map[netip.Prefix][]*conn{}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Serve accepts clients until the server is closed, and then returns nil. It closes l.
func (s *Server) Serve(l net.Listener) error {
	defer l.Close()
	if !s.enter() {
		return nil
	}
	defer s.running.Done()
	defer context.AfterFunc(s.ctx, func() { l.Close() })()
	for {
		socket, err := l.Accept()
		if err == nil {
			c := newConn(s, socket)
			s.lobby.enter(c)
			s.running.Go(c.serve)
			continue
		}
		select {
		case <-s.ctx.Done():
			return nil
		default:
		}
		if errors.Is(err, net.ErrClosed) {
			return err
		}
		s.log.Warn("cannot accept a connection", "error", err)
		time.Sleep(acceptPause)
	}
}

// enter makes Close wait for the caller, unless it is too late for that.
func (s *Server) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}

// Close stops accepting, tells every client why, ends their sessions, and waits for all that.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop(errShutdown)
	s.mu.Unlock()
	s.running.Wait()
}

// admit counts c among the sessions, and gives it its process id.
func (s *Server) admit(c *conn, admin bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) >= s.maxSessions {
		return sqlerr.New(sqlerr.TooManyConnections, "too many clients already").
			WithDetail("The server takes %d at once.", s.maxSessions).WithHint("Close some, or raise --max-connections.")
	}
	if !admin && len(s.sessions) >= s.maxSessions-min(adminConnections, s.maxSessions/4) {
		return sqlerr.New(sqlerr.TooManyConnections, "remaining connection slots are reserved for administrators")
	}
	for c.key.ProcessID == 0 || s.sessions[c.key.ProcessID] != nil {
		s.lastID = s.lastID%math.MaxInt32 + 1
		c.key.ProcessID = s.lastID
	}
	s.sessions[c.key.ProcessID] = c
	return nil
}

// Sessions returns how many clients are logged in.
func (s *Server) Sessions() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sessions)
}

func (s *Server) release(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, c.key.ProcessID)
}

// cancel interrupts the request that r names, if r has the right key.
func (s *Server) cancel(r *pgproto3.CancelRequest) {
	s.mu.Lock()
	c := s.sessions[r.ProcessID]
	s.mu.Unlock()
	if c != nil && subtle.ConstantTimeCompare(c.key.SecretKey, r.SecretKey) == 1 {
		c.interrupt()
	}
}

// findClient is engine.SessionOptions.FindClient.
func (s *Server) findClient(processID uint32) (engine.Client, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.sessions[processID]
	if c == nil {
		return engine.Client{}, false
	}
	return engine.Client{User: c.user, Cancel: c.interrupt, Terminate: func() { c.hangUp(errTerminated) }}, true
}
