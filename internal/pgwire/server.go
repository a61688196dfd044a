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
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// maxSessions bounds the clients that are logged in.
	maxSessions = 5000
	// maxLogins bounds the connections that are not. They are counted apart, so that
	// a full server can still say that it is full, and still hear a CancelRequest.
	maxLogins = 500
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

var errShutdown = sqlerr.New(sqlerr.AdminShutdown, "terminating connection because the server is shutting down")

// Options configure a Server.
type Options struct {
	// Gate checks logins, and Certificate secures connections. Both are required.
	Gate        *auth.Gate
	Certificate *auth.Certificate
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
	// logins holds a token for each connection that is not logged in yet.
	logins chan struct{}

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
		logins:      make(chan struct{}, maxLogins),
		sessions:    map[uint32]*conn{},
	}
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
		// Closing the server ends every login, so this wait ends too.
		s.logins <- struct{}{}
		socket, err := l.Accept()
		if err == nil {
			s.running.Go(newConn(s, socket).serve)
			continue
		}
		<-s.logins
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
func (s *Server) admit(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) >= maxSessions {
		return sqlerr.New(sqlerr.TooManyConnections, "too many clients already").
			WithDetail("The server takes %d at once.", maxSessions)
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
