// Package backup copies a data directory to a folder or an S3 bucket, and back.
//
// A place is named file:///folder or s3://bucket/prefix, the second with
// gocloud.dev's parameters (region, endpoint, use_path_style and so on). Each
// backup there is whole in itself: a folder named by its ID, with the files of
// a Pebble checkpoint and a manifest. The manifest is written last and deleted
// first, so a backup without one does not exist.
//
// The functions are safe for concurrent use. Create and Prune take turns.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/storage"
)

// transfers is how many files move at once.
const transfers = 4

// writing keeps Prune from taking a backup under way for an abandoned one.
var writing = semaphore.NewWeighted(1)

// Info describes a backup.
type Info struct {
	ID    string
	Time  time.Time
	Bytes int64
	Files int
}

// Create backs up an open data directory, while writes to it go on.
func Create(ctx context.Context, db *storage.DB, url string, now time.Time) (info Info, err error) {
	if err := writing.Acquire(ctx, 1); err != nil {
		return Info{}, err
	}
	defer writing.Release(1)
	err = visit(ctx, url, "back up to", true, func(p *place) error {
		id, err := p.nextID(ctx, db.ID(), now)
		if err != nil {
			return err
		}
		m := manifest{ID: id, Time: now.UTC()}
		if err := db.Export(func(files vfs.FS, folder string) error { return p.upload(ctx, &m, files, folder) }); err != nil {
			cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
			defer cancel()
			_ = p.remove(cleanup, id) // Prune removes what this does not.
			return err
		}
		info = m.info()
		return nil
	})
	return info, err
}

func (p *place) nextID(ctx context.Context, dataDirID string, now time.Time) (string, error) {
	ids, err := p.ids(ctx)
	stem := now.UTC().Format("20060102T150405Z") + ownerMark(dataDirID)
	last := 0
	for _, id := range ids {
		if serial, ok := strings.CutPrefix(id, stem); ok {
			last, _ = strconv.Atoi(serial) // An ID ends in digits.
		}
	}
	return fmt.Sprintf("%s%04d", stem, last+1), err
}

func (p *place) upload(ctx context.Context, m *manifest, files vfs.FS, folder string) error {
	names, err := files.List(folder)
	if err != nil {
		return err
	}
	slices.Sort(names)
	m.Files = make([]file, len(names))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for i, name := range names {
		group.Go(func() error {
			f, err := files.Open(files.PathJoin(folder, name))
			if err != nil {
				return err
			}
			defer f.Close()
			return p.write(groupCtx, m.ID, name, func(w io.Writer) (err error) {
				m.Files[i], err = copyFile(groupCtx, name, w, f)
				return err
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return p.writeManifest(ctx, m)
}

// List returns the backups in a place, oldest first. If some manifests are
// damaged it returns the other backups, and an error that names those.
func List(ctx context.Context, url string) (infos []Info, err error) {
	err = visit(ctx, url, "list the backups in", false, func(p *place) error {
		ids, err := p.ids(ctx)
		for _, id := range ids {
			switch m, readErr := p.readManifest(ctx, id); {
			case readErr == nil:
				infos = append(infos, m.info())
			case gcerrors.Code(readErr) != gcerrors.NotFound:
				err = errors.Join(err, readErr)
			}
		}
		return err
	})
	return infos, err
}

// Prune removes all but the newest keep of one data directory's backups, and those that it never finished.
func Prune(ctx context.Context, url, dataDirID string, keep int) error {
	if keep < 1 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "the number of backups to keep must be at least 1, not %d", keep)
	}
	if err := writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer writing.Release(1)
	return visit(ctx, url, "prune the backups in", false, func(p *place) error {
		ids, err := p.ids(ctx)
		if err != nil {
			return err
		}
		for _, id := range slices.Backward(ids) {
			if !strings.Contains(id, ownerMark(dataDirID)) {
				continue
			}
			finished, err := p.finished(ctx, id)
			if err != nil {
				return err
			}
			if finished && keep > 0 {
				keep--
			} else if err := p.remove(ctx, id); err != nil {
				return err
			}
		}
		return nil
	})
}

// Restore makes the empty or missing dir a data directory from a backup: the
// latest, if id is "". After a failure or a crash it can be run again.
func Restore(ctx context.Context, url, id, dir string) (info Info, err error) {
	err = visit(ctx, url, "restore from", false, func(p *place) error {
		m, err := p.find(ctx, id)
		if err != nil {
			return err
		}
		info = m.info()
		return storage.Install(dir, func(folder string) error {
			group, ctx := errgroup.WithContext(ctx)
			group.SetLimit(transfers)
			for _, f := range m.Files {
				group.Go(func() error { return p.download(ctx, m.ID, f, folder) })
			}
			return group.Wait()
		})
	})
	return info, err
}

// find returns the manifest of a backup, or of the latest if wanted is "".
func (p *place) find(ctx context.Context, wanted string) (*manifest, error) {
	ids, err := p.ids(ctx)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Backward(ids) {
		if wanted != "" && id != wanted {
			continue
		}
		if m, err := p.readManifest(ctx, id); gcerrors.Code(err) != gcerrors.NotFound {
			return m, err
		}
	}
	if wanted == "" {
		return nil, errNoBackups
	}
	return nil, sqlerr.New(sqlerr.UndefinedFile, "there is no backup %q", wanted)
}

var errNoBackups = sqlerr.New(sqlerr.UndefinedFile, "there are no backups")

func (p *place) download(ctx context.Context, id string, want file, folder string) error {
	r, err := p.bucket.NewReader(ctx, id+"/"+want.Name, nil)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return damaged(id, "its file %s is missing", want.Name)
	}
	if err != nil {
		return err
	}
	defer r.Close()
	f, err := os.OpenFile(filepath.Join(folder, want.Name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	got, err := copyFile(ctx, want.Name, f, io.LimitReader(r, want.Size+1))
	if err == nil && got != want {
		err = damaged(id, "its file %s does not have the size and checksum that it was written with", want.Name)
	}
	return errors.Join(err, f.Sync(), f.Close())
}
