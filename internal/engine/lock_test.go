package engine

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/sql"
)

func TestShuttingSomeoneOutWaitsForNoDefinition(t *testing.T) {
	e, err := Open(Config{DataDir: "data", FS: vfs.NewMem(), MemoryLimit: 32 << 20, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	run := func(texts ...string) {
		s := e.NewSession(SessionOptions{})
		defer s.Close()
		for _, text := range texts {
			statement, err := s.Parse(sql.Statement{Text: text})
			if err == nil {
				err = s.executeAndClose(ctx, statement)
			}
			if err != nil {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
	run("CREATE STREAM s (n INTEGER)")
	// A CREATE holds this for as long as its sink takes to answer.
	if err := e.ddl.acquire(ctx); err != nil {
		t.Fatal(err)
	}
	run("CREATE USER ann", "GRANT SELECT ON s TO ann", "REVOKE SELECT ON s FROM ann", "ALTER USER ann NOLOGIN", "DROP USER ann")
	e.ddl.release()

	// Neither kind of change loses one of the other.
	const each = 30
	var both sync.WaitGroup
	for _, format := range []string{"CREATE USER u%d", "CREATE STREAM s%d (n INTEGER)"} {
		both.Go(func() {
			for i := range each {
				run(fmt.Sprintf(format, i))
			}
		})
	}
	both.Wait()
	stored, err := catalog.Load(e.db)
	if err != nil {
		t.Fatal(err)
	}
	for _, snapshot := range []*catalog.Snapshot{stored, e.catalog.Load().Snapshot} {
		for i := range each {
			if u, r := snapshot.User(fmt.Sprint("u", i)), snapshot.Find(fmt.Sprint("s", i)); u == nil || r == nil {
				t.Fatalf("number %d: got user %v and stream %v", i, u, r)
			}
		}
	}
}
