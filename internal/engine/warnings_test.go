package engine_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/internal/engine"
)

func TestWarningsOfPersistentQueriesAreLogged(t *testing.T) {
	c, path := &kafkaCase{T: t, ctx: t.Context()}, filepath.Join(t.TempDir(), "a.csv")
	c.must(os.WriteFile(path, []byte("n,m\n1,2\nprivate,3\n"), 0o600))
	var log strings.Builder
	e, err := engine.Open(engine.Config{
		DataDir: "data", FS: vfs.NewMem(), MemoryLimit: 32 << 20, Files: file.Anywhere(), Log: slog.New(slog.NewTextHandler(&log, nil)),
	})
	c.must(err)
	c.session = e.NewSession(engine.SessionOptions{})
	c.run(fmt.Sprintf("CREATE STREAM s (n INT, m INT, misspelt INT) WITH (CONNECTOR='file', PATH='%s')", path))
	c.run("CREATE STREAM o WITH (CONNECTOR='native') AS SELECT * FROM s")
	c.run("FLUSH")
	c.session.Close()
	c.must(e.Close())
	if got := log.String(); !strings.Contains(got, `the column \"misspelt\"`) || strings.Contains(got, "private") {
		t.Errorf("want the missing column and no record, got %s", got)
	}
}
