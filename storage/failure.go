package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Corrupt words an error from Pebble for the user: damage as XX001 naming the
// file, and a failure of the file system as 58030. Others, and nil, are unchanged.
func Corrupt(err error) error {
	if _, worded := errors.AsType[*sqlerr.Error](err); worded || err == nil {
		return err
	}
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		return damaged("file %s is corrupt", info.Path).WithDetail("%s", firstLine(info.Details.Error()))
	}
	if pebble.IsCorruptionError(err) || errors.Is(err, pebble.ErrDBDoesNotExist) {
		return damaged("stored data is corrupt: %s", firstLine(err.Error()))
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return sqlerr.New(sqlerr.IOError, "%v", err)
	}
	return err
}

func damaged(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.DataCorrupted, format, args...).
		WithHint("Restore a backup into a new directory with chronos-sqld restore.")
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// events is Pebble's logger. It passes on failures and nothing else.
type events struct {
	dir    string
	log    *slog.Logger
	opened atomic.Bool

	mu       sync.Mutex
	reported time.Time
}

func (e *events) Infof(string, ...any) {}

func (e *events) Errorf(format string, args ...any) { e.backgroundError(fmt.Errorf(format, args...)) }

// Fatalf ends the process. The lock is kept so that only the first failure is printed.
func (e *events) Fatalf(format string, args ...any) {
	e.mu.Lock()
	fmt.Fprintf(os.Stderr, "fatal: storage in %s failed, and a restart will resume from the last commit: %s\n",
		e.dir, firstLine(fmt.Sprintf(format, args...)))
	os.Exit(1)
}

// backgroundError logs sparingly, since Pebble retries a failed flush or compaction at once.
func (e *events) backgroundError(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.reported) > time.Minute {
		e.reported = time.Now()
		e.log.Error("storage failure", "dir", e.dir, "error", Corrupt(err).Error())
	}
}

// checkLog ends the process at a failure of the write-ahead log, where Pebble would panic.
func (e *events) checkLog(err error) error {
	if err != nil && e.opened.Load() {
		e.Fatalf("%v", err)
	}
	return err
}

// watchedFS passes the failures of write-ahead logs to checkLog.
type watchedFS struct {
	vfs.FS
	events *events
}

func (w watchedFS) Unwrap() vfs.FS { return w.FS }

func (w watchedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := w.FS.Create(name, category)
	return w.watch(f, category, err)
}

func (w watchedFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := w.FS.ReuseForWrite(old, name, category)
	return w.watch(f, category, err)
}

func (w watchedFS) watch(f vfs.File, category vfs.DiskWriteCategory, err error) (vfs.File, error) {
	if category != "pebble-wal" {
		return f, err
	}
	if err != nil {
		return nil, w.events.checkLog(err)
	}
	return watchedLog{f, w.events}, nil
}

type watchedLog struct {
	vfs.File
	events *events
}

func (w watchedLog) Write(p []byte) (int, error) {
	n, err := w.File.Write(p)
	return n, w.events.checkLog(err)
}

func (w watchedLog) Sync() error { return w.events.checkLog(w.File.Sync()) }

func (w watchedLog) SyncData() error { return w.events.checkLog(w.File.SyncData()) }
