package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/record"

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
	if pebble.IsCorruptionError(err) {
		return damaged("stored data is corrupt: %s", firstLine(err.Error()))
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return sqlerr.New(sqlerr.IOError, "%v", err)
	}
	return err
}

// explainOpen marks the damage that Pebble's Open reports with no file or as an ordinary error.
func explainOpen(err error, replayedLog string) error {
	_, system := errors.AsType[syscall.Errno](err)
	switch {
	case system && !errors.Is(err, fs.ErrNotExist):
		return err
	case errors.Is(err, record.ErrInvalidChunk), errors.Is(err, record.ErrZeroedChunk), errors.Is(err, record.ErrUnexpectedEOF):
		return damaged("file %s is corrupt", replayedLog)
	}
	return damaged("stored data is corrupt: %s", firstLine(err.Error()))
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
	dir string
	log *slog.Logger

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
