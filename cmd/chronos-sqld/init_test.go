package main

import (
	"syscall"
	"testing"
)

func TestAnEditToAStartUpScriptCanBeTakenBack(t *testing.T) {
	const start = "CREATE STREAM s (n INTEGER); INSERT INTO s VALUES (2), (3);\nCREATE OR REPLACE TABLE t AS SELECT "
	s := newShell(t, map[string]string{"count.sql": start + "count(*) AS n FROM s;", "sum.sql": start + "sum(n) AS n FROM s;"})
	for i, step := range []struct {
		script, byHand string
		want           int64
	}{
		{"count.sql", "", 2},
		{"sum.sql", "", 5},
		{"count.sql", "", 2},
		{"count.sql", "CREATE OR REPLACE TABLE t AS SELECT sum(n * n) AS n FROM s", 13},
		{"count.sql", "", 13},
	} {
		p := s.start("", "serve", "--listen", "127.0.0.1:0", "--init", step.script)
		conn := p.join()
		_, err := conn.Exec(t.Context(), step.byHand+"; FLUSH")
		s.check(err)
		if got := s.number(conn, "SELECT n FROM t"); got != step.want {
			t.Errorf("start %d: got %d, want %d", i, got, step.want)
		}
		p.signal(syscall.SIGTERM).exits(0)
	}
}

func TestEachStartUpInsertRunsExactlyOnce(t *testing.T) {
	s := newShell(t, map[string]string{"init.sql": `CREATE STREAM s (v VARCHAR);
INSERT INTO s VALUES ('a b');
INSERT INTO s VALUES ('a  b');
INSERT INTO s
  VALUES ('a b');
DEFINE v = 'a b';
INSERT INTO s VALUES ('${v}');
PREPARE put (VARCHAR) AS INSERT INTO s VALUES ($1);
EXECUTE put('c');
EXECUTE put('c');`})
	for i := range 2 {
		p := s.start("", "serve", "--listen", "127.0.0.1:0", "--init", "init.sql")
		conn := p.join()
		if spelt, prepared := s.number(conn, "SELECT count(*) FROM s WHERE v <> 'c'"), s.number(conn, "SELECT count(*) FROM s WHERE v = 'c'"); spelt != 4 || prepared != 2 {
			t.Errorf("start %d: got %d and %d rows, want 4 and 2", i, spelt, prepared)
		}
		p.signal(syscall.SIGTERM).exits(0)
	}
}
