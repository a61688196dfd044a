package native

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/storage"
	"github.com/chronos-sql/chronos/storage/backup"
)

func openDir(t testing.TB, dir string, memory int64) fixture {
	db, err := storage.Open(dir, storage.Options{Memory: memory})
	check(t, err)
	s, err := Open(db)
	check(t, err)
	f := fixture{s, t}
	t.Cleanup(f.close)
	return f
}

func TestBackupsTakenDuringLargeCommitsRestoreWholeOnes(t *testing.T) {
	f := openDir(t, t.TempDir(), 8<<20)
	f.limits.batchBytes = 16 << 10
	const keys = 5000
	version := func(round int64) []row {
		rows := puts(0, keys)
		for i := range rows {
			rows[i].text = strings.Repeat(fmt.Sprint(round, " "), 30)
		}
		return rows
	}
	d := Delivery{Log: f.log(1), Table: f.table(2)}
	f.deliver(d, version(1)...)
	var stop atomic.Bool
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop.Store(true)
	writer.Go(func() {
		for round := int64(2); !stop.Load(); round++ {
			f.deliver(d, version(round)...)
			check(t, d.Log.TrimTo((round-1)*keys))
		}
	})

	url := "file://" + t.TempDir()
	for range 5 {
		_, err := backup.Create(t.Context(), f.db, url, time.Time{})
		check(t, err)
		dir := filepath.Join(t.TempDir(), "restored")
		_, err = backup.Restore(t.Context(), url, "", dir)
		check(t, err)
		restored := openDir(t, dir, 8<<20)
		_, end := restored.log(1).Bounds()
		logged := readAll(t, restored.log(1).Source())
		equalRows(t, logged[len(logged)-keys:], version(end/keys))
		equalRows(t, readAll(t, restored.table(2).Snapshot(nil)), version(end/keys))
	}
}
