package web

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"runtime/debug"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// contentPolicy lets a page use only what this server gives it, and run no inline script.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; " +
	"font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// client is a request that has logged in.
type client struct {
	user    string
	session *engine.Session
	// notify takes the session's notices, if it is set.
	notify func(*sqlerr.Error)
}

type clientKey struct{}

// endpoint answers a client. It returns an error only if it has written nothing.
type endpoint func(http.ResponseWriter, *http.Request, *client) error

func (serve endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := serve(w, r, r.Context().Value(clientKey{}).(*client)); err != nil {
		writeError(w, err)
	}
}

func forAdministrators(serve http.HandlerFunc) endpoint {
	return func(w http.ResponseWriter, r *http.Request, c *client) error {
		if !c.session.IsAdmin() {
			return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: only an administrator may profile the server")
		}
		serve(w, r)
		return nil
	}
}

// guarded passes on only the requests that may be answered, each with a client.
func (s *Server) guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer s.reportPanic()
		user, err := s.logIn(r)
		if err == nil {
			s.options.Log.Debug("HTTP request", "client", r.RemoteAddr, "user", user, "method", r.Method, "path", r.URL.Path)
			err = s.serveAs(user, next, w, r)
		}
		if err != nil {
			writeError(w, err)
		}
	})
}

// reportPanic logs as an error what net/http would log along with every failed handshake.
func (s *Server) reportPanic() {
	if p := recover(); p != nil {
		s.options.Log.Error("panic while serving a client", "panic", p, "stack", string(debug.Stack()))
		panic(http.ErrAbortHandler)
	}
}

func (s *Server) logIn(r *http.Request) (user string, err error) {
	if err := auth.CheckTransport(r.RemoteAddr, r.TLS != nil); err != nil {
		return "", err
	}
	if err := s.checkSite(r); err != nil {
		return "", err
	}
	user, password, given := r.BasicAuth()
	if !given {
		return "", sqlerr.New(sqlerr.InvalidPassword, "a user and password are required").WithHint("Send them by HTTP Basic authentication, as curl -u does.")
	}
	return user, s.options.Gate.CheckPassword(r.Context(), r.RemoteAddr, user, password)
}

// checkSite refuses what another site's page has made a browser send, but for a link to the front page.
func (s *Server) checkSite(r *http.Request) error {
	// Such a page could also have its own name resolve to loopback. With TLS, the certificate would give that away.
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	_, notAddress := netip.ParseAddr(host)
	if r.TLS == nil && notAddress != nil && !strings.HasSuffix("."+host, ".localhost") && !strings.EqualFold(host, s.hostname) {
		return sqlerr.New(sqlerr.InvalidAuthorization, "host %q is not served without TLS", host).WithHint("Use https://, localhost or an IP address.")
	}
	// The check passes every GET, but one for a profile is work that no other site should start.
	checked := *r
	if r.URL.Path != "/" {
		checked.Method = http.MethodPost
	}
	if s.origins.Check(&checked) != nil {
		return sqlerr.New(sqlerr.InvalidAuthorization, "requests from other sites are refused")
	}
	return nil
}

func (s *Server) serveAs(user string, next http.Handler, w http.ResponseWriter, r *http.Request) error {
	if !s.using.TryRLock() {
		return errShutdown
	}
	defer s.using.RUnlock()
	select {
	case s.requests <- struct{}{}:
		defer func() { <-s.requests }()
	default:
		return sqlerr.New(sqlerr.TooManyConnections, "too many requests already").WithDetail("The server takes %d at once.", maxRequests)
	}
	c := &client{user: user}
	c.session = s.engine.NewSession(engine.SessionOptions{User: user, Database: engine.FirstUser, Notify: func(notice *sqlerr.Error) {
		if c.notify != nil {
			c.notify(notice)
		}
	}})
	defer c.session.Close()

	ctx, cancel := context.WithCancelCause(context.WithValue(r.Context(), clientKey{}, c))
	defer cancel(nil)
	login := c.session.Login()
	if login.Err() != nil {
		return context.Cause(login)
	}
	defer context.AfterFunc(login, func() { cancel(context.Cause(login)) })()
	defer interruptWhenDone(ctx, w)()
	next.ServeHTTP(w, r.WithContext(ctx))
	return nil
}

// interruptWhenDone frees a handler that waits for its client when ctx ends. Call stop before the handler returns.
func interruptWhenDone(ctx context.Context, w http.ResponseWriter) (stop func()) {
	interrupted := make(chan struct{})
	prevent := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		control, soon := http.NewResponseController(w), time.Now().Add(goodbyeTimeout)
		_ = errors.Join(control.SetReadDeadline(soon), control.SetWriteDeadline(soon)) // They fail only if the client has left.
	})
	return func() {
		if !prevent() {
			<-interrupted
		}
	}
}
