package pgwire

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	testUser     = "chronos"
	testPassword = "correct-horse"
	// patience bounds every wait. Only a failing test takes it.
	patience = 30 * time.Second
)

// fixture is a server on loopback with an engine of its own.
type fixture struct {
	testing.TB
	ctx     context.Context
	server  *Server
	address string
}

func newFixture(t testing.TB) *fixture {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return newFixtureOn(t, l)
}

func newFixtureOn(t testing.TB, l net.Listener) *fixture {
	t.Helper()
	dir := t.TempDir()
	e, err := engine.Open(engine.Config{DataDir: dir, MemoryLimit: 256 << 20})
	must(t, err)
	must(t, e.SetFirstPassword(t.Context(), testPassword, true))
	certificate, err := auth.OwnCertificate(dir, "", slog.Default())
	must(t, err)
	server := NewServer(e, Options{Gate: auth.NewGate(e, nil), Certificate: certificate})
	served := make(chan error, 1)
	go func() { served <- server.Serve(l) }()
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	t.Cleanup(func() {
		cancel()
		server.Close()
		must(t, errors.Join(<-served, e.Close()))
	})
	return &fixture{t, ctx, server, l.Addr().String()}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// url names the server. Parameters in query override those that it sets.
func (f *fixture) url(query string) string {
	return strings.TrimSuffix(fmt.Sprintf("postgres://%s:%s@%s/any?%s", testUser, testPassword, f.address, query), "?")
}

func (f *fixture) connect(query string) *pgx.Conn {
	f.Helper()
	c, err := pgx.Connect(f.ctx, f.url(query))
	must(f, err)
	f.Cleanup(func() { c.Close(f.ctx) })
	return c
}

func (f *fixture) exec(c *pgx.Conn, text string, args ...any) {
	f.Helper()
	_, err := c.Exec(f.ctx, text, args...)
	must(f, err)
}

// withStream returns a connection to a server that has a stream s of the numbers from 1 to n.
func (f *fixture) withStream(n int) *pgx.Conn {
	f.Helper()
	c := f.connect("")
	f.exec(c, "CREATE STREAM s (n BIGINT)")
	for i := range n {
		f.exec(c, "INSERT INTO s VALUES ($1)", i+1)
	}
	return c
}

func (f *fixture) sessions() int { return f.server.Sessions() }

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("gave up waiting until %s", what)
		}
	}
}

func wantCode(t testing.TB, err error, code sqlerr.Code) pgconn.PgError {
	t.Helper()
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || e.Code != string(code) {
		t.Fatalf("got error %v, want SQLSTATE %s", err, code)
	}
	return *e
}

// wire is a client that works in messages.
type wire struct {
	testing.TB
	socket   net.Conn
	frontend *pgproto3.Frontend
	key      pgproto3.CancelRequest
}

// dial connects and does not log in.
func (f *fixture) dial() *wire {
	f.Helper()
	socket, err := net.Dial("tcp", f.address)
	must(f, err)
	return f.wireOver(socket)
}

func (f *fixture) wireOver(socket net.Conn) *wire {
	f.Cleanup(func() { socket.Close() })
	must(f, socket.SetDeadline(time.Now().Add(patience)))
	return &wire{TB: f, socket: socket, frontend: pgproto3.NewFrontend(socket, socket)}
}

func (f *fixture) login(query string) *wire {
	f.Helper()
	c, err := pgconn.Connect(f.ctx, f.url(query))
	must(f, err)
	return f.takeOver(c)
}

// loginOver logs in on a connection that the server has already.
func (f *fixture) loginOver(socket net.Conn) *wire {
	f.Helper()
	config, err := pgconn.ParseConfig(f.url("sslmode=disable"))
	must(f, err)
	config.DialFunc = func(context.Context, string, string) (net.Conn, error) { return socket, nil }
	c, err := pgconn.ConnectConfig(f.ctx, config)
	must(f, err)
	return f.takeOver(c)
}

func (f *fixture) takeOver(c *pgconn.PgConn) *wire {
	f.Helper()
	taken, err := c.Hijack()
	must(f, err)
	w := f.wireOver(taken.Conn)
	w.key = pgproto3.CancelRequest{ProcessID: taken.PID, SecretKey: taken.SecretKey}
	return w
}

// cancel sends a CancelRequest, and waits until the server has acted on it.
func (f *fixture) cancel(key pgproto3.CancelRequest) {
	f.Helper()
	w := f.dial()
	w.send(&key).expect("closed")
	w.socket.Close()
}

func (w *wire) send(messages ...pgproto3.FrontendMessage) *wire {
	w.Helper()
	for _, m := range messages {
		w.frontend.Send(m)
	}
	must(w, w.frontend.Flush())
	return w
}

func (w *wire) query(text string) *wire {
	w.Helper()
	return w.send(&pgproto3.Query{String: text})
}

// next describes the next message in a word or two.
func (w *wire) next() string {
	w.Helper()
	message, err := w.frontend.Receive()
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		w.Fatal("the server is silent")
	}
	switch m := message.(type) {
	case nil:
		return "closed"
	case *pgproto3.DataRow:
		return fmt.Sprintf("%s", m.Values)
	case *pgproto3.CopyData:
		return string(m.Data)
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.ErrorResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.NoticeResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.ReadyForQuery:
		return "ready " + string(m.TxStatus)
	case *pgproto3.NegotiateProtocolVersion:
		return fmt.Sprintf("%d.%d without %s", m.NewestMinorProtocol>>16, m.NewestMinorProtocol&0xFFFF, m.UnrecognizedOptions)
	default:
		return strings.TrimPrefix(fmt.Sprintf("%T", m), "*pgproto3.")
	}
}

func (w *wire) expect(want ...string) {
	w.Helper()
	for i := range want {
		if got := w.next(); got != want[i] {
			w.Fatalf("message %d is %q, want %q", i, got, want)
		}
	}
}

// skipTo reads up to and including the given message.
func (w *wire) skipTo(want string) {
	w.Helper()
	for got := w.next(); got != want; got = w.next() {
		if slices.Contains([]string{"closed", "ready I"}, got) {
			w.Fatalf("got %q before %q", got, want)
		}
	}
}
