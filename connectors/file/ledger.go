package file

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// A writer keeps these in the sink's folder, and later releases must read them:
//
//	.chronos-WRITER/.marker                  a marker, as JSON
//	.chronos-WRITER/.staging-RANDOM/.N.tmp   the file that starts at position N, until it is published
//
// Files are written and synced in the staging folder. Renaming a new marker over
// the old one commits them, and they are then renamed into place. After a crash,
// a staged file is published if the marker lists it and removed if not. A listed
// file that is no longer staged was published, wherever a consumer has put it since.
const (
	ledgerPrefix  = ".chronos-"
	markerName    = ".marker"
	stagingPrefix = ".staging-"
	markerVersion = 1
)

// marker records a writer's last publication.
type marker struct {
	Version  int
	Position int64
	Files    []move
}

// move is a file's name in the staging folder, and its path in the sink's.
type move struct{ Staged, Final string }

// ledger commits one writer's files.
type ledger struct {
	folder
	// home is the writer's hidden folder, and staging this instance's folder within it.
	home, staging string
}

// recover shuts out any earlier instance, settles what it left, and returns the committed position.
func (l *ledger) recover() (int64, error) {
	if err := l.takeStaging(); err != nil {
		return 0, err
	}
	last, err := l.readMarker()
	if err != nil {
		return 0, err
	}
	staged, err := l.ReadDir(l.staging)
	if err != nil {
		return 0, err
	}
	uncommitted := map[string]bool{}
	for _, entry := range staged {
		uncommitted[entry.Name()] = true
	}
	for i, file := range last.Files {
		if !uncommitted[file.Staged] {
			last.Files[i].Staged = ""
		}
		delete(uncommitted, file.Staged)
	}
	for name := range uncommitted {
		if err := l.Remove(path.Join(l.staging, name)); err != nil {
			return 0, err
		}
	}
	return last.Position, l.publish(last.Files)
}

// takeStaging gives the staging folder a new name. An earlier instance commits by
// a rename out of that folder, so from this moment it cannot.
func (l *ledger) takeStaging() error {
	if err := l.MkdirAll(l.home, folderMode); err != nil {
		return err
	}
	entries, err := l.ReadDir(l.home)
	if err != nil {
		return err
	}
	l.staging = path.Join(l.home, stagingPrefix+rand.Text())
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), stagingPrefix) {
			return l.Rename(path.Join(l.home, entry.Name()), l.staging)
		}
	}
	return l.MkdirAll(l.staging, folderMode)
}

func (l *ledger) readMarker() (marker, error) {
	var m marker
	name := path.Join(l.home, markerName)
	text, err := l.ReadFile(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return m, nil
	case err != nil:
		return m, err
	case json.Unmarshal(text, &m) != nil || m.Version < 1:
		return m, sqlerr.New(sqlerr.DataCorrupted, "the sink's marker %q is damaged", name)
	case m.Version > markerVersion:
		return m, sqlerr.New(sqlerr.FeatureNotSupported, "the sink's marker %q has version %d, and this release reads version %d",
			name, m.Version, markerVersion).WithHint("Run the release that wrote it, or a later one.")
	}
	return m, nil
}

// commit stores the position together with files, which are staged and synced, and publishes them.
func (l *ledger) commit(position int64, files []move) error {
	text, err := json.Marshal(marker{Version: markerVersion, Position: position, Files: files})
	if err != nil {
		return err
	}
	draft := path.Join(l.staging, markerName)
	if err := l.Append(draft, text, true); err != nil {
		return err
	}
	if err := l.SyncDir(l.staging); err != nil {
		return err
	}
	if err := l.Rename(draft, path.Join(l.home, markerName)); err != nil {
		return err
	}
	return l.publish(files)
}

// publish moves the marker's files into place, but for those with no staged name.
// The marker is durable before any file shows, and the files before the next marker forgets them.
func (l *ledger) publish(files []move) error {
	if err := l.SyncDir(l.home); err != nil {
		return err
	}
	changed := []string{"."}
	for _, file := range files {
		changed = append(changed, path.Dir(file.Final))
		if file.Staged != "" {
			if err := l.place(file); err != nil {
				return err
			}
		}
	}
	slices.Sort(changed)
	for _, dir := range append(slices.Compact(changed), l.staging) {
		// A consumer may have taken a whole subfolder away.
		if err := l.SyncDir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (l *ledger) place(file move) error {
	if err := l.MkdirAll(path.Dir(file.Final), folderMode); err != nil {
		return err
	}
	if _, err := l.Lstat(file.Final); err == nil {
		return sqlerr.New(sqlerr.DuplicateObject, "file %q is already in the sink's folder", file.Final).
			WithHint("Move it away and resume the query.")
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return l.Rename(path.Join(l.staging, file.Staged), file.Final)
}
