// Package file reads files as a source, to their ends or following them as they grow and rotate,
// and writes a folder of files as an exactly-once sink. Every path goes through a Root, which confines it.
//
// A Root and a source are safe for concurrent use. A reader and a sink each
// belong to one goroutine.
package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Root is the part of the file system that statements may use. The zero Root allows none of it.
type Root struct {
	anywhere bool
	// dir is absolute and, where it confines, has no links in it.
	dir      string
	excluded string
}

// Anywhere allows every path. Relative ones start at the working directory.
func Anywhere() Root { return Root{anywhere: true} }

// AnywhereFrom allows every path. Relative ones start at dir, which must be absolute.
func AnywhereFrom(dir string) Root { return Root{anywhere: true, dir: dir} }

// Within allows the paths that lie inside dir once links are followed. Relative ones start at dir.
func Within(dir string) (Root, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Root{}, err
	}
	opened, err := os.OpenRoot(dir)
	if err != nil {
		return Root{}, ioError("open the file root", dir, err)
	}
	opened.Close()
	dir, err = filepath.EvalSymlinks(dir)
	return Root{dir: dir}, err
}

// Excluding returns r without the data directory, which holds secrets and state.
func (r Root) Excluding(dataDir string) Root {
	r.excluded = dataDir
	return r
}

// Confines reports whether r is less than the whole file system.
func (r Root) Confines() bool { return !r.anywhere }

// Resolve checks a path or pattern and returns its absolute form, for the catalog.
func (r Root) Resolve(path string) (string, error) {
	if !r.anywhere && r.dir == "" {
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "this server has no access to files").
			WithHint("Start it with --file-root DIR to allow the files in DIR.")
	}
	if path == "" {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "PATH is empty")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.dir, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if _, err := r.admit(path); err != nil {
		return "", err
	}
	return path, nil
}

// admit follows the links in an absolute path, and returns the result if r allows it.
func (r Root) admit(path string) (string, error) {
	target := followLinks(path)
	if !r.anywhere && !contains(r.dir, target) {
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "path %q is outside the file root", path).
			WithHint("Use a path inside %q, the server's --file-root.", r.dir)
	}
	if r.excludes(target) {
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "path %q is inside the data directory", path).
			WithHint("Keep files to read and write in a folder of their own.")
	}
	return target, nil
}

// excludes reports whether target is in the data directory. It compares folders
// and not names, which a file system that ignores case can spell in many ways.
func (r Root) excludes(target string) bool {
	excluded, err := os.Stat(r.excluded)
	if err != nil {
		planned, err := filepath.Abs(r.excluded)
		return r.excluded != "" && (err != nil || contains(followLinks(planned), target))
	}
	for ; ; target = filepath.Dir(target) {
		if info, err := os.Stat(target); err == nil && os.SameFile(info, excluded) {
			return true
		}
		if target == filepath.Dir(target) {
			return false
		}
	}
}

// followLinks resolves as much of an absolute path as exists.
func followLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(followLinks(parent), filepath.Base(path))
	}
	return path
}

func contains(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// enter opens the folder at target, which admit has returned, and creates it durably if it should.
// It goes down one name at a time and follows no link, so one that appears after the check leads nowhere.
func (r Root) enter(target string, create bool) (*os.Root, error) {
	start := r.dir
	if r.anywhere {
		for start = target; !isDir(start) && start != filepath.Dir(start); {
			start = filepath.Dir(start)
		}
	}
	below, err := filepath.Rel(start, target)
	if err != nil {
		return nil, err
	}
	dir, err := os.OpenRoot(start)
	for name := range strings.SplitSeq(below, string(filepath.Separator)) {
		if err != nil {
			break
		}
		parent := dir
		dir, err = descend(parent, name, create)
		parent.Close()
	}
	return dir, err
}

func descend(parent *os.Root, name string, create bool) (*os.Root, error) {
	named, err := parent.Lstat(name)
	if create && errors.Is(err, fs.ErrNotExist) {
		if err := parent.Mkdir(name, folderMode); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if err := (diskFolder{parent}).SyncDir("."); err != nil {
			return nil, err
		}
		named, err = parent.Lstat(name)
	}
	switch {
	case err != nil:
		return nil, err
	case named.Mode().Type() == fs.ModeSymlink:
		return nil, unchecked(parent, name)
	case !named.IsDir():
		return nil, syscall.ENOTDIR
	}
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(named, opened) {
		dir.Close()
		return nil, unchecked(parent, name)
	}
	return dir, nil
}

// unchecked refuses a name that admit did not follow.
func unchecked(dir *os.Root, name string) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "path %q is a link to nothing, or was replaced as it was opened", filepath.Join(dir.Name(), name))
}

// OpenRegular opens a file for reading if r allows it. It refuses a pipe or a device, which could block for ever.
func (r Root) OpenRegular(path string) (*os.File, error) {
	path, err := r.Resolve(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	}
	return r.openFile(path)
}

func (r Root) openFile(path string) (*os.File, error) {
	target, err := r.admit(path)
	if err != nil {
		return nil, err
	}
	dir, err := r.enter(filepath.Dir(target), false)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	name := filepath.Base(target)
	named, err := dir.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !named.Mode().IsRegular() {
		return nil, unchecked(dir, name)
	}
	f, err := dir.Open(name)
	if err != nil {
		return nil, err
	}
	if opened, err := f.Stat(); err != nil || !os.SameFile(named, opened) {
		f.Close()
		return nil, unchecked(dir, name)
	}
	return f, nil
}

// openFolder creates a folder durably if it is missing, and opens it.
func (r Root) openFolder(path string) (folder, error) {
	target, err := r.admit(path)
	if err != nil {
		return nil, err
	}
	dir, err := r.enter(target, true)
	if err != nil {
		return nil, err
	}
	return diskFolder{dir}, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// ioError words a failure of the file system. A full disk is worth retrying.
func ioError(action, path string, err error) error {
	if _, worded := errors.AsType[*sqlerr.Error](err); worded {
		return err
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	worded := sqlerr.New(sqlerr.IOError, "cannot %s %q: %v", action, path, err)
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		worded.Code = sqlerr.DiskFull
		return &connectors.Outage{Err: worded}
	case errors.Is(err, fs.ErrNotExist):
		worded.Code = sqlerr.UndefinedFile
	case errors.Is(err, fs.ErrPermission):
		worded.Code = sqlerr.InsufficientPrivilege
	}
	return worded
}
