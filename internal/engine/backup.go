package engine

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage/backup"
)

// scheduleEvery is how often the backup schedule is looked at, and backupRetry how soon a failed backup is tried again.
const (
	scheduleEvery = 250 * time.Millisecond
	backupRetry   = time.Minute
)

var backupColumns = []types.Column{textColumn("id"), column("time", types.Timestamp), column("bytes", types.BigInt), textColumn("place")}

func addBackup(rows *fixed.Rows, info backup.Info, place string) {
	rows.Add(text(info.ID), timestamp(info.Time.UnixMicro()), bigint(info.Bytes), text(backup.Redact(place)))
}

// createBackup checks a folder each time, since a link may have appeared since it was scheduled.
func (e *Engine) createBackup(ctx context.Context, address string, now time.Time) (backup.Info, error) {
	if place, err := url.Parse(address); err == nil && place.Scheme == "file" {
		// The host is "." for a relative folder.
		if err := e.admitBackup(place.Host + place.Path); err != nil {
			return backup.Info{}, err
		}
	}
	return backup.Create(ctx, e.db, address, now)
}

func (e *Engine) admitBackup(folder string) error {
	folder, err := file.Anywhere().Excluding(e.config.DataDir).Resolve(folder)
	if err != nil || e.config.Backups == nil {
		return err
	}
	if _, err := e.config.Backups.Resolve(folder); err != nil {
		return sqlerr.From(err).WithHint("Use a folder inside the server's --backup-root, which by default is its --file-root.")
	}
	return nil
}

// backUp makes a backup now and, if asked, schedules more. So a bad place is found at once.
func (s *Session) backUp(ctx context.Context, tree *ast.Backup) (*Result, error) {
	e := s.e
	now := e.config.Now()
	info, err := e.createBackup(ctx, tree.URL, now)
	if err != nil {
		return nil, err
	}
	err = s.editBackups(ctx, func(b *catalog.Backups) {
		if b.URL = tree.URL; tree.Every > 0 {
			b.ScheduleURL, b.Every, b.Keep, b.Last = tree.URL, tree.Every, int(tree.Keep), now.UnixMicro()
		}
	})
	if err == nil && tree.Keep > 0 {
		err = backup.Prune(ctx, tree.URL, e.db.ID(), int(tree.Keep))
	}
	rows := &fixed.Rows{Columns: backupColumns}
	addBackup(rows, info, tree.URL)
	return rowsResult("BACKUP", rows), err
}

func (s *Session) editBackups(ctx context.Context, change func(*catalog.Backups)) error {
	if err := s.e.ddl.acquire(ctx); err != nil {
		return err
	}
	defer s.e.ddl.release()
	return s.editCatalog(func(edit *catalog.Edit) {
		b := edit.Backups()
		change(&b)
		edit.PutBackups(b)
	})
}

func (s *Session) dropBackupSchedule() (*Result, error) {
	return done("DROP BACKUP SCHEDULE"), s.pruneCatalog(func(edit *catalog.Edit) {
		edit.PutBackups(catalog.Backups{URL: edit.Backups().URL})
	})
}

func (e *Engine) backUpIfDue(ctx context.Context) {
	schedule, now := e.catalog.Load().Backups(), e.config.Now()
	if schedule.Every == 0 || now.UnixMicro() < schedule.Last+schedule.Every {
		return
	}
	_, err := e.createBackup(ctx, schedule.ScheduleURL, now)
	if err == nil && schedule.Keep > 0 {
		err = backup.Prune(ctx, schedule.ScheduleURL, e.db.ID(), schedule.Keep)
	}
	if err == nil {
		err = e.NewSession(SessionOptions{}).editBackups(ctx, func(b *catalog.Backups) { b.Last = now.UnixMicro() })
	}
	e.mu.Lock()
	e.backupError = err
	e.mu.Unlock()
	if err == nil || ctx.Err() != nil {
		return
	}
	e.config.Log.Error("scheduled backup failed", "place", backup.Redact(schedule.ScheduleURL), "error", err.Error())
	select {
	case <-ctx.Done():
	case <-time.After(min(backupRetry, time.Duration(schedule.Every)*time.Microsecond)):
	}
}

func (s *Session) listBackups(ctx context.Context, rows *fixed.Rows) error {
	b := s.e.catalog.Load().Backups()
	if b.Every > 0 {
		notice := sqlerr.New(sqlerr.Success, "a backup is made every %s", types.IntValue(types.Interval, b.Every))
		if b.Keep > 0 {
			notice = notice.WithDetail("The last %d are kept.", b.Keep)
		}
		s.notify(notice)
		s.e.mu.Lock()
		failure := s.e.backupError
		s.e.mu.Unlock()
		if failure != nil {
			s.notify(sqlerr.New(sqlerr.Warning, "the last scheduled backup failed: %v", failure))
		}
	}
	place := cmp.Or(b.ScheduleURL, b.URL)
	if place == "" {
		return nil
	}
	infos, err := backup.List(ctx, place)
	for _, info := range infos {
		addBackup(rows, info, place)
	}
	if err != nil && len(infos) > 0 {
		s.notify(sqlerr.New(sqlerr.Warning, "%v", err))
		return nil
	}
	return err
}
