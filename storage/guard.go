package storage

import (
	"io"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// walCategory is how Pebble marks its write-ahead logs.
const walCategory = "pebble-wal"

// guardedFS is the file system that Pebble sees. It covers some gaps in Pebble's handling of failures.
type guardedFS struct {
	vfs.FS
	events  *events
	staging string
	opened  atomic.Bool
	current atomic.Pointer[walFile]
	// lastRead is the last log that Pebble's Open replayed.
	lastRead string
}

func (w *guardedFS) Unwrap() vfs.FS { return w.FS }

func (w *guardedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	// Pebble syncs the names of a new manifest and of its marker together, so a crash could keep only the marker.
	if strings.HasPrefix(w.PathBase(name), "marker.manifest.") {
		if err := Sync(w.FS, w.PathDir(name)); err != nil {
			return nil, err
		}
	}
	f, err := w.FS.Create(name, category)
	return w.watch(f, name, category, err)
}

func (w *guardedFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := w.FS.ReuseForWrite(old, name, category)
	return w.watch(f, name, category, err)
}

// Remove spares staged tables, which Pebble would remove as it ingests them, while a record still names them.
func (w *guardedFS) Remove(name string) error {
	if w.PathDir(name) == w.staging {
		return nil
	}
	return w.FS.Remove(name)
}

func (w *guardedFS) watch(f vfs.File, name string, category vfs.DiskWriteCategory, err error) (vfs.File, error) {
	if category != walCategory {
		return f, err
	}
	if err != nil {
		return nil, w.check(err)
	}
	log := &walFile{File: f, fs: w, name: name}
	w.current.Store(log)
	return log, nil
}

// check ends the process at a failure of the log, where Pebble would panic.
func (w *guardedFS) check(err error) error {
	if err != nil && w.opened.Load() {
		w.events.Fatalf("%v", err)
	}
	return err
}

// Open gives only the written part of the current log. A recycled log has stale
// bytes after that, and a copy with new records beyond stale ones reads as corrupt.
func (w *guardedFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	if strings.HasSuffix(name, ".log") && !w.opened.Load() {
		w.lastRead = name
	}
	f, err := w.FS.Open(name, options...)
	if log := w.current.Load(); err == nil && log != nil && log.name == name {
		return filePrefix{f, io.LimitReader(f, log.written.Load())}, nil
	}
	return f, err
}

type filePrefix struct {
	vfs.File
	prefix io.Reader
}

func (f filePrefix) Read(p []byte) (int, error) { return f.prefix.Read(p) }

type walFile struct {
	vfs.File
	fs      *guardedFS
	name    string
	written atomic.Int64
}

func (f *walFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.written.Add(int64(n))
	return n, f.fs.check(err)
}

func (f *walFile) Sync() error { return f.fs.check(f.File.Sync()) }

func (f *walFile) SyncData() error { return f.fs.check(f.File.SyncData()) }
