package engine_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func TestDropFreesSpaceOnADiskBelowItsReserve(t *testing.T) {
	checkFrees(t, []string{`CREATE TABLE totals AS SELECT k, sum(v) AS total FROM s GROUP BY k`, `INSERT INTO s SELECT k, v FROM g`, `CREATE TYPE id AS BIGINT`},
		`DROP TYPE id`, `DROP BACKUP SCHEDULE`, `DROP TABLE totals`, `TERMINATE ALL`, `DROP STREAM s`)
}

func TestCursorFreesItsStateOnADiskBelowItsReserve(t *testing.T) {
	checkFrees(t, []string{`DECLARE c CURSOR FOR SELECT k, count(*) FROM (SELECT k FROM g UNION ALL SELECT k FROM s) u
		GROUP BY k HAVING count(*) > 1 EMIT CHANGES`}, `CLOSE c`)
}

// checkFrees runs statements that take space, fills the disk, and checks that others give the space back.
func checkFrees(t *testing.T, taking []string, freeing ...string) {
	disk := vfs.NewMem()
	e, err := engine.Open(engine.Config{DataDir: "data", FS: disk, MemoryLimit: 32 << 20, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	session := e.NewSession(engine.SessionOptions{})
	defer session.Close()
	run := func(texts ...string) {
		for _, text := range texts {
			if _, err := execute(t.Context(), session, text); err != nil {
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

	run(`CREATE STREAM g (k BIGINT, v BIGINT) WITH (CONNECTOR='datagen', ROWS=300000, 'fields.k'='sequence')`,
		`CREATE STREAM s (k BIGINT, v BIGINT)`)
	run(append(taking, `FLUSH`)...)
	before := tableBytes()
	if before == 0 {
		t.Fatal("nothing reached the disk")
	}
	disk.TestingSetDiskUsage(vfs.DiskUsage{TotalBytes: 1 << 30, AvailBytes: 16 << 20})
	if _, err := execute(t.Context(), session, `INSERT INTO s VALUES (1, 1)`); err == nil || sqlerr.From(err).Code != sqlerr.DiskFull {
		t.Fatalf("an insert on the full disk gave %v", err)
	}
	run(freeing...)
	for deadline := time.Now().Add(time.Minute); tableBytes() > before/10; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d of %d bytes are still taken", tableBytes(), before)
		}
	}
}
