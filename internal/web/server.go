// Package web serves Chronos over HTTP: SQL, the state of queries, metrics, profiles and probes.
//
// Each request but a probe logs in as the Postgres port's clients do, and then works through a
// session of its own, so the same grants apply. A Server is safe for concurrent use. A request's
// context ends when its client leaves, its user is dropped or the server closes.
package web

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/web/console"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	maxConnections = 2000
	// maxRequests bounds those that have logged in and are being answered. HTTP/2 carries many on a connection.
	maxRequests    = 1000
	maxHeaderBytes = 64 << 10
	maxBodyBytes   = 16 << 20

	// headerTimeout bounds each of the waits for a first byte, a TLS handshake and a request's header.
	headerTimeout = 10 * time.Second
	bodyTimeout   = time.Minute
	idleTimeout   = time.Minute
	// goodbyeTimeout bounds the wait for a client to take its last message.
	goodbyeTimeout = time.Second
)

var (
	errNotReady = sqlerr.New(sqlerr.AdminShutdown, "the server is starting or shutting down")
	errShutdown = sqlerr.New(sqlerr.AdminShutdown, "the server is shutting down")
)

// Options configure a Server.
type Options struct {
	// Gate checks logins, and Certificate secures connections. Both are required.
	Gate        *auth.Gate
	Certificate *auth.Certificate
	// PostgresSessions, if set, counts the other port's clients for /metrics.
	PostgresSessions func() int
	// Log takes faults and, at the debug level, requests. Nil discards them.
	Log *slog.Logger
}

// Server accepts HTTP clients.
type Server struct {
	engine   *engine.Engine
	options  Options
	http     *http.Server
	origins  *http.CrossOriginProtection
	hostname string

	ready atomic.Bool
	// requests holds a token for each request that has a session.
	requests chan struct{}
	// using is read-locked by each request that uses the engine.
	using sync.RWMutex
	ctx   context.Context
	stop  context.CancelCauseFunc
}

// NewServer returns a server for e that is not yet ready. Close the server before the engine.
func NewServer(e *engine.Engine, o Options) *Server {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	s := &Server{engine: e, options: o, origins: http.NewCrossOriginProtection(), requests: make(chan struct{}, maxRequests)}
	s.hostname, _ = os.Hostname() // A machine with no name is reached by its address.
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	s.http = &http.Server{
		Handler:           s.handler(),
		TLSConfig:         o.Certificate.Config("h2", "http/1.1"),
		BaseContext:       func(net.Listener) context.Context { return s.ctx },
		ErrorLog:          slog.NewLogLogger(o.Log.Handler(), slog.LevelDebug),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		IdleTimeout:       idleTimeout,
	}
	return s
}

func (s *Server) handler() http.Handler {
	private := http.NewServeMux()
	console.Register(private)
	private.Handle("POST /v1/sql", s.whenReady(serveSQL))
	private.Handle("GET /v1/queries", s.whenReady(listQueries))
	private.Handle("GET /v1/queries/{name}", s.whenReady(showQuery))
	for _, action := range []string{"pause", "resume", "terminate"} {
		private.Handle("POST /v1/queries/{name}/"+action, s.whenReady(controlQuery(action)))
	}
	private.Handle("GET /v1/graph", s.whenReady(showGraph))
	private.Handle("GET /v1/session", endpoint(showSession))
	private.Handle("GET /metrics", endpoint(s.serveMetrics))
	private.Handle("GET /debug/pprof/", forAdministrators(pprof.Index))
	private.Handle("GET /debug/pprof/profile", forAdministrators(pprof.Profile))
	private.Handle("GET /debug/pprof/trace", forAdministrators(pprof.Trace))

	all := http.NewServeMux()
	all.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { answerProbe(w, true) })
	all.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) { answerProbe(w, s.ready.Load()) })
	all.Handle("/", s.guarded(private))
	return withSafeHeaders(all)
}

func answerProbe(w http.ResponseWriter, good bool) {
	if !good {
		http.Error(w, "not ready", http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte("ok\n")) // It fails only if the client has left.
}

func (s *Server) whenReady(serve endpoint) endpoint {
	return func(w http.ResponseWriter, r *http.Request, c *client) error {
		if !s.ready.Load() {
			return errNotReady
		}
		return serve(w, r, c)
	}
}

// SetReady says whether to take statements, and what /readyz answers.
func (s *Server) SetReady(ready bool) { s.ready.Store(ready) }

// Serve accepts clients, with TLS or without, until the server is closed, and then returns nil. It closes l.
func (s *Server) Serve(l net.Listener) error {
	err := s.http.Serve(listenForBoth(l, s.options.Certificate.Config("h2", "http/1.1")))
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Close stops accepting, tells every client why, ends their sessions, and waits for all that.
func (s *Server) Close() {
	s.SetReady(false)
	s.stop(errShutdown)
	ctx, cancel := context.WithTimeout(context.Background(), goodbyeTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
	s.using.Lock() // It is never unlocked, so that no request comes after.
}
