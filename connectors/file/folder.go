package file

import (
	"errors"
	"io/fs"
	"os"
)

// The umask narrows these.
const (
	fileMode   = 0o666
	folderMode = 0o777
)

// folder is every step that a sink takes on the file system, so that tests can stop it at each.
type folder interface {
	Lstat(name string) (fs.FileInfo, error)
	ReadFile(name string) ([]byte, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	MkdirAll(name string, mode fs.FileMode) error
	// Append adds data to a file, which it creates if need be, and makes all of it durable if sync is set.
	Append(name string, data []byte, sync bool) error
	// SyncDir makes the names in a folder durable.
	SyncDir(name string) error
	Rename(from, to string) error
	Remove(name string) error
	Close() error
}

type diskFolder struct{ *os.Root }

func (d diskFolder) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(d.FS(), name) }

func (d diskFolder) Append(name string, data []byte, sync bool) error {
	f, err := d.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, fileMode)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil && sync {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

func (d diskFolder) SyncDir(name string) error {
	dir, err := d.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
