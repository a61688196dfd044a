package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// FormatVersion numbers the layout of a data directory and of everything stored in it.
const FormatVersion = 2

// A data directory holds these. The FORMAT file, which has the version in
// decimal, is written first under another name and renamed last, so a crash
// leaves a directory that is whole or that says what was interrupted.
const (
	formatFile     = "FORMAT"
	creatingFile   = "FORMAT.creating"
	restoringFile  = "FORMAT.restoring"
	upgradingFile  = "FORMAT.upgrading"
	lockFile       = "LOCK"
	databaseFolder = "db"
	exportFolder   = "export"
	stagingFolder  = "staging"
)

// bystanders may be in a directory that counts as empty.
var bystanders = []string{lockFile, "pgpass", "lost+found"}

type contents int

const (
	empty contents = iota
	halfRestored
	complete
)

type directory struct {
	fs   vfs.FS
	path string
}

func (d directory) join(names ...string) string {
	return d.fs.PathJoin(append([]string{d.path}, names...)...)
}

// Install makes the empty or missing dir a data directory whose database is
// the files that fill writes, and syncs, in the given folder. Unless it
// succeeds, Open finds none of them.
func Install(dir string, fill func(folder string) error) error {
	d := directory{vfs.Default, dir}
	lock, found, err := d.claim()
	if err != nil {
		return err
	}
	defer lock.Close()
	if found == complete {
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s is not empty: it is a data directory already", dir).
			WithHint("Restore into a new or empty directory.")
	}
	if err := d.begin(restoringFile); err != nil {
		return err
	}
	if err := fill(d.join(databaseFolder)); err != nil {
		return errors.Join(err, d.fs.RemoveAll(d.join(databaseFolder)))
	}
	return d.finish(restoringFile)
}

// claim creates and locks the directory. It leaves somebody else's untouched.
func (d directory) claim() (io.Closer, contents, error) {
	if err := MakeFolder(d.fs, d.path); err != nil {
		return nil, 0, sqlerr.New(sqlerr.IOError, "cannot create data directory %s: %v", d.path, err)
	}
	if _, err := d.survey(); err != nil {
		return nil, 0, err
	}
	lock, err := d.fs.Lock(d.join(lockFile))
	if _, unopened := errors.AsType[*fs.PathError](err); unopened {
		return nil, 0, sqlerr.New(sqlerr.IOError, "cannot lock data directory %s: %v", d.path, err)
	}
	if err != nil {
		return nil, 0, sqlerr.New(sqlerr.ObjectInUse, "data directory %s is locked: another process is using it", d.path).
			WithDetail("%v", err).WithHint("Stop that process, or choose another --data-dir.")
	}
	// The lock's last holder may have changed what is there.
	found, err := d.survey()
	if err != nil {
		return nil, 0, errors.Join(err, lock.Close())
	}
	return lock, found, nil
}

func (d directory) survey() (contents, error) {
	names, err := d.fs.List(d.path)
	if err != nil {
		return 0, sqlerr.New(sqlerr.IOError, "cannot read data directory %s: %v", d.path, err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(bystanders, name) })
	switch {
	case slices.Contains(names, formatFile):
		version, err := d.version()
		return complete, cmp.Or(err, CheckVersion("data directory "+d.path, version))
	case slices.Contains(names, restoringFile):
		return halfRestored, nil
	case slices.Contains(names, creatingFile), len(names) == 0:
		return empty, nil
	}
	return 0, sqlerr.New(sqlerr.ObjectNotInRequiredState,
		"%s is not empty and is not a Chronos data directory: it holds %q and no %s file", d.path, slices.Min(names), formatFile).
		WithHint("Choose a new or empty directory.")
}

func (d directory) version() (int, error) {
	f, err := d.fs.Open(d.join(formatFile))
	if err != nil {
		return 0, Corrupt(err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, 64))
	if err != nil {
		return 0, Corrupt(err)
	}
	version, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || version < 1 {
		return 0, damaged("%s does not hold a format version", d.join(formatFile))
	}
	return version, nil
}

// upgrade shuts out the releases that could not read what this one is about to write. What they wrote needs no change.
func (d directory) upgrade() error {
	if version, err := d.version(); err != nil || version == FormatVersion {
		return err
	}
	if err := d.writeVersion(upgradingFile); err != nil {
		return err
	}
	return d.finish(upgradingFile)
}

func (d directory) writeVersion(name string) error {
	f, err := d.fs.Create(d.join(name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, FormatVersion)
	return errors.Join(err, f.Sync(), f.Close(), Sync(d.fs, d.path))
}

// CheckVersion refuses the named thing if a later release wrote it.
func CheckVersion(what string, version int) error {
	if version <= FormatVersion {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "%s has format version %d, and this release reads up to version %d",
		what, version, FormatVersion).WithHint("Use the newer release that wrote it.")
}

// begin marks the directory as unfinished and gives it an empty database folder.
func (d directory) begin(marker string) error {
	if vfs.Root(d.fs) == vfs.Default {
		// A mounted volume may belong to another user. The database folder is private regardless.
		if err := os.Chmod(d.path, 0o700); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if err := d.writeVersion(marker); err != nil {
		return err
	}
	if err := d.fs.RemoveAll(d.join(databaseFolder)); err != nil {
		return err
	}
	return MakeFolder(d.fs, d.join(databaseFolder))
}

func (d directory) finish(marker string) error {
	if err := Sync(d.fs, d.join(databaseFolder)); err != nil {
		return err
	}
	if err := d.fs.Rename(d.join(marker), d.join(formatFile)); err != nil {
		return err
	}
	return Sync(d.fs, d.path)
}

// MakeFolder durably creates a folder and its missing parents, for their owner alone.
func MakeFolder(files vfs.FS, path string) error {
	parent := files.PathDir(path)
	if _, err := files.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := MakeFolder(files, parent); err != nil {
		return err
	}
	if err := files.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return Sync(files, parent)
}

// Sync makes a folder's entries durable.
func Sync(files vfs.FS, folder string) error {
	f, err := files.OpenDir(folder)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
