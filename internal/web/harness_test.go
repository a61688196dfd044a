package web

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/internal/engine"
)

const (
	// testPassword is every user's.
	testPassword = "correct-horse"
	// patience bounds every wait. Only a failing test takes it.
	patience = 30 * time.Second
)

// fixture is a server on loopback with an engine of its own, and a client of it.
type fixture struct {
	*testing.T
	server *Server
	url    string
	client *http.Client
	user   string
	close  func()
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	dir := t.TempDir()
	e, err := engine.Open(engine.Config{DataDir: dir, MemoryLimit: 256 << 20, Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	must(t, e.SetFirstPassword(t.Context(), testPassword, true))
	certificate, err := auth.OwnCertificate(dir, "", slog.Default())
	must(t, err)
	server := NewServer(e, Options{Gate: auth.NewGate(e, nil), Certificate: certificate})
	server.SetReady(true)
	served := make(chan error, 1)
	go func() { served <- server.Serve(l) }()
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, ForceAttemptHTTP2: true}
	f := &fixture{t, server, "http://" + l.Addr().String(), &http.Client{Transport: transport, Timeout: patience}, engine.FirstUser, sync.OnceFunc(server.Close)}
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		f.close()
		must(t, errors.Join(<-served, e.Close()))
	})
	return f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// as returns the fixture as another user, or with "" as nobody, sees it.
func (f fixture) as(user string) *fixture {
	f.user = user
	return &f
}

func (f fixture) overTLS() *fixture {
	f.url = strings.Replace(f.url, "http:", "https:", 1)
	return &f
}

// request makes one from a method and path, a body, and headers as name and value.
func (f *fixture) request(ctx context.Context, target, body string, headers ...string) *http.Request {
	f.Helper()
	method, path, _ := strings.Cut(target, " ")
	r, err := http.NewRequestWithContext(ctx, method, f.url+path, strings.NewReader(body))
	must(f, err)
	if f.user != "" {
		r.SetBasicAuth(f.user, testPassword)
	}
	for ; len(headers) > 0; headers = headers[2:] {
		r.Header.Set(headers[0], headers[1])
	}
	r.Host = r.Header.Get("Host")
	return r
}

// expect sends a request, checks its status, and returns its body.
func (f *fixture) expect(status int, target, body string, headers ...string) string {
	f.Helper()
	response, err := f.client.Do(f.request(f.Context(), target, body, headers...))
	must(f, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(f, err)
	if response.StatusCode != status {
		f.Fatalf("%s %.100s %v: status %d, want %d\n%s", target, body, headers, response.StatusCode, status, text)
	}
	return string(text)
}

func (f *fixture) sql(text string) string {
	f.Helper()
	return f.expect(http.StatusOK, "POST /v1/sql", text)
}

func (f *fixture) get(path string) string {
	f.Helper()
	return f.expect(http.StatusOK, "GET "+path, "")
}

// follow starts a statement, and returns what reads its next line.
func (f *fixture) follow(ctx context.Context, text string) (next func() string) {
	f.Helper()
	response, err := f.client.Do(f.request(ctx, "POST /v1/sql", text))
	must(f, err)
	f.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	return func() string {
		lines.Scan()
		return lines.Text()
	}
}

func (f *fixture) contains(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("%s is not in:\n%s", part, text)
		}
	}
}

func (f *fixture) lacks(text, part string) {
	f.Helper()
	if strings.Contains(text, part) {
		f.Errorf("%s is in:\n%s", part, text)
	}
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatal("timed out waiting until " + what)
		}
	}
}

// withQueries makes two queries with a row each, of which the user ann may see only open_copy.
func (f *fixture) withQueries() *fixture {
	f.Helper()
	f.sql(`CREATE STREAM open (n INT); CREATE STREAM secret (n INT);
		CREATE STREAM open_copy AS SELECT n FROM open; CREATE TABLE "secret/sum" AS SELECT n, count(*) AS c FROM secret GROUP BY n;
		CREATE USER ann PASSWORD '` + testPassword + `'; GRANT SELECT ON open, open_copy TO ann;
		INSERT INTO open VALUES (1); INSERT INTO secret VALUES (2); FLUSH`)
	return f
}
