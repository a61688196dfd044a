package storage

import (
	"io"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// walCategory is how Pebble marks its write-ahead logs.
const walCategory = "pebble-wal"

// walFS watches the write-ahead log that Pebble is writing.
type walFS struct {
	vfs.FS
	events  *events
	opened  atomic.Bool
	current atomic.Pointer[walFile]
}

func (w *walFS) Unwrap() vfs.FS { return w.FS }

func (w *walFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := w.FS.Create(name, category)
	return w.watch(f, name, category, err)
}

func (w *walFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := w.FS.ReuseForWrite(old, name, category)
	return w.watch(f, name, category, err)
}

func (w *walFS) watch(f vfs.File, name string, category vfs.DiskWriteCategory, err error) (vfs.File, error) {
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
func (w *walFS) check(err error) error {
	if err != nil && w.opened.Load() {
		w.events.Fatalf("%v", err)
	}
	return err
}

// Open gives only the written part of the current log. A recycled log has stale
// bytes after that, and a copy with new records beyond stale ones reads as corrupt.
func (w *walFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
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
	fs      *walFS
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
