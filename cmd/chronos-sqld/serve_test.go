package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

const psqlLine = `(PG\S+) psql -h 127\.0\.0\.1 -p (\d+) -U chronos\n`

func (s *shell) connect(port, credentials string) *pgx.Conn {
	s.Helper()
	conn, err := pgx.Connect(s.Context(), "host=127.0.0.1 user=chronos port="+port+" "+credentials)
	s.check(err)
	s.Cleanup(func() { conn.Close(s.Context()) })
	return conn
}

// join connects as the psql command that a process prints would.
func (p *process) join() *pgx.Conn {
	p.Helper()
	match := p.await(psqlLine)
	return p.connect(match[2], strings.Replace(match[1], "PGPASSFILE", "passfile", 1))
}

func (s *shell) number(conn *pgx.Conn, query string) (n int64) {
	s.Helper()
	s.check(conn.QueryRow(s.Context(), query).Scan(&n))
	return n
}

func TestServeInitialisesOnceAndKeepsItsData(t *testing.T) {
	const insert = "INSERT INTO s VALUES (1);\n"
	s := newShell(t, map[string]string{
		"a,b.sql": "CREATE STREAM s (n INTEGER);\n\\i rows.sql\nSELECT * FROM s;", "rows.sql": insert + insert, "more.sql": insert,
	})
	for start, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
		p := s.start("", "serve", "--listen", "127.0.0.1:0", "--init", "a,b.sql", "--init", "more.sql")
		conn := p.join()
		if got, want := s.number(conn, "SELECT sum(n) FROM s"), int64(3+10*start); got != want {
			t.Errorf("start %d: the sum is %d, want %d", start, got, want)
		}
		_, err := conn.Exec(t.Context(), "INSERT INTO s VALUES (10)")
		s.check(err)
		p.signal(signal).exits(0)
	}
	s.contains(s.read("chronos-data/pgpass"), ":chronos:")
}

func TestServeTakesAPasswordAndNeverShowsIt(t *testing.T) {
	s := newShell(t, nil)
	s.env = []string{"CHRONOS_PASSWORD=sesame", "CHRONOS_LISTEN=127.0.0.1:0", "CHRONOS_DATA_DIR=data"}
	p := s.start("", "serve")
	ready := p.await(".*" + psqlLine)
	s.connect(ready[2], "password=sesame")
	stdout, stderr := p.signal(syscall.SIGTERM).exits(0)
	if all := ready[0] + stdout + stderr; strings.Contains(all, "sesame") || strings.Contains(all, "TLS") {
		t.Errorf("the password, or a needless warning, is in:\n%s", all)
	}
	if _, err := os.Stat(filepath.Join(s.dir, "data", "pgpass")); err == nil {
		t.Error("a password was generated although one was given")
	}
}

func TestServeDoesNotStartAfterABadScript(t *testing.T) {
	s := newShell(t, map[string]string{"fruit.sql": fruit})
	for script, want := range map[string]string{
		"SELECT * FROM nothing":            "<stdin>:1:15: ERROR",
		"SELECT * FROM fruit EMIT CHANGES": "a push query cannot be in a start-up script",
		"COPY fruit FROM STDIN":            "Use INSERT",
		"CREATE STREAM f (n INTEGER) WITH (CONNECTOR='file', PATH='fruit.sql', FORMAT='JSON')": "--file-root",
	} {
		stdout, stderr := s.start(script, "serve", "--listen", "127.0.0.1:0", "--init", "fruit.sql", "--init=-").exits(1)
		s.equal(stdout, "")
		s.contains(stderr, want)
	}
}

func TestServeRefusesABusyPort(t *testing.T) {
	s := newShell(t, nil)
	first := s.start("", "serve", "--listen", "127.0.0.1:0")
	_, stderr := s.start("", "serve", "--data-dir", "second", "--listen", "127.0.0.1:"+first.await(psqlLine)[2]).exits(1)
	s.contains(stderr, "address already in use", "--listen")
	first.signal(syscall.SIGTERM).exits(0)
}

func TestDemoShowsChangingResultsAndCanBeJoined(t *testing.T) {
	s := newShell(t, nil)
	p := s.start("", "demo")
	conn := p.join()
	for _, panel := range []string{"pulse", "model_health", "anomalies", "session_quality", "pulse"} {
		p.await("^" + panel + ": ")
		if header := p.await(".*")[0]; !strings.Contains(header, " | ") {
			t.Errorf("%s shows %q", panel, header)
		}
	}
	for _, table := range []string{"pulse", "model_health", "anomalies", "session_quality"} {
		if s.number(conn, "SELECT count(*) FROM "+table) == 0 {
			t.Errorf("%s is empty", table)
		}
	}
	if n := s.number(conn, "SELECT count(*) FROM chronos.rejects"); n != 0 {
		t.Errorf("%d records were set aside", n)
	}
	_, stderr := p.signal(os.Interrupt).exits(0)
	s.equal(stderr, "")
}

func TestShellQuote(t *testing.T) {
	if got, want := shellQuote("/my data/it's/pgpass"), `'/my data/it'\''s/pgpass'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
