package storage

import "github.com/cockroachdb/pebble/v2/vfs"

// unsyncedFS is a file system for what no start will read again. It leaves it to the kernel whether anything reaches the disk.
type unsyncedFS struct{ vfs.FS }

func (u unsyncedFS) Unwrap() vfs.FS { return u.FS }

func (u unsyncedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return unsynced(u.FS.Create(name, category))
}

func (u unsyncedFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return unsynced(u.FS.ReuseForWrite(old, name, category))
}

func (u unsyncedFS) OpenDir(name string) (vfs.File, error) { return unsynced(u.FS.OpenDir(name)) }

func unsynced(f vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return unsyncedFile{f}, nil
}

type unsyncedFile struct{ vfs.File }

func (unsyncedFile) Sync() error { return nil }

func (unsyncedFile) SyncData() error { return nil }

func (unsyncedFile) SyncTo(int64) (fullSync bool, _ error) { return true, nil }

func (unsyncedFile) Preallocate(_, _ int64) error { return nil }
