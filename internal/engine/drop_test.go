package engine_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func TestDropFreesSpaceOnADiskBelowItsReserve(t *testing.T) {
	disk := vfs.NewMem()
	e, err := engine.Open(engine.Config{DataDir: "data", FS: disk, MemoryLimit: 32 << 20, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	session := e.NewSession(engine.SessionOptions{})
	defer session.Close()
	execute := func(text string) error {
		source, _, err := sql.Next(text, 0)
		if err != nil {
			return err
		}
		statement, err := session.Parse(source)
		if err != nil {
			return err
		}
		result, err := session.Execute(t.Context(), statement, nil)
		if err == nil {
			result.Close()
		}
		return err
	}
	run := func(texts ...string) {
		for _, text := range texts {
			if err := execute(text); err != nil {
				t.Fatalf("%s: %v", text, err)
			}
		}
	}
	tableBytes := func() (total int64) {
		names, _ := disk.List("data/db")
		for _, name := range names {
			// A file that has gone since the listing takes no space.
			if info, err := disk.Stat("data/db/" + name); err == nil && strings.HasSuffix(name, ".sst") {
				total += info.Size()
			}
		}
		return total
	}

	run(`CREATE STREAM g (k BIGINT, v BIGINT) WITH (CONNECTOR='datagen', ROWS=150000, 'fields.k'='sequence')`,
		`CREATE STREAM s (k BIGINT, v BIGINT)`,
		`CREATE TABLE totals AS SELECT k, sum(v) AS total FROM s GROUP BY k`,
		`INSERT INTO s SELECT k, v FROM g`, `FLUSH`)
	before := tableBytes()
	disk.TestingSetDiskUsage(vfs.DiskUsage{TotalBytes: 1 << 30, AvailBytes: 16 << 20})
	if err := execute(`INSERT INTO s VALUES (1, 1)`); err == nil || sqlerr.From(err).Code != sqlerr.DiskFull {
		t.Fatalf("an insert on the full disk gave %v", err)
	}
	run(`DROP TABLE totals`, `TERMINATE ALL`, `DROP STREAM s`)
	for deadline := time.Now().Add(time.Minute); tableBytes() > before/10; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d of %d bytes are still taken", tableBytes(), before)
		}
	}
}
