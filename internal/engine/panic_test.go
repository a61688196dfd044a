package engine

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func TestAPanicLeavesNoLockHeld(t *testing.T) {
	e, err := Open(Config{DataDir: t.TempDir(), MemoryLimit: 64 << 20})
	if err != nil {
		t.Fatal(err)
	}
	s := e.NewSession(SessionOptions{
		Notify:     func(*sqlerr.Error) { panic("in a notice") },
		FindClient: func(uint32) (Client, bool) { panic("in a query") },
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	panics := func(text string) (panicked bool) {
		defer func() { panicked = recover() != nil || panicked }()
		statement, err := s.Parse(sql.Statement{Text: text})
		var r *Result
		if err == nil {
			r, err = s.Execute(ctx, statement, nil)
		}
		if err == nil {
			defer r.Close()
		}
		for err == nil {
			_, err = r.Next(ctx)
		}
		if !errors.Is(err, io.EOF) && sqlerr.From(err).Code != sqlerr.InternalError {
			t.Fatalf("%s: %v", text, err)
		}
		return !errors.Is(err, io.EOF)
	}
	for _, step := range []struct {
		text   string
		panics bool
	}{
		{"CREATE TABLE t (id INTEGER PRIMARY KEY)", false},
		{"INSERT INTO t VALUES (1)", false},
		{"CREATE TABLE IF NOT EXISTS t (id INTEGER PRIMARY KEY)", true},
		{"SELECT pg_cancel_backend(id) FROM t", true},
		{"SELECT pg_cancel_backend(id) FROM t WHERE id = 1", true},
		{"DELETE FROM t WHERE pg_cancel_backend(id)", true},
		{"DELETE FROM t", false},
		{"DROP TABLE t", false},
	} {
		if panics(step.text) != step.panics {
			t.Errorf("%s: a panic was expected: %v", step.text, step.panics)
		}
	}
	s.Close()
	if err := e.Close(); err != nil {
		t.Error(err)
	}
}
