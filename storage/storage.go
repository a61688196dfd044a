// Package storage is the data directory: one Pebble database that holds
// everything, so that one batch can change any of it atomically.
//
// One process at a time has a directory open. A DB is safe for concurrent use
// until Close. Pebble cannot go on after a failed write to its log, so writers
// call CheckSpace first, and such a failure ends the process. Readers pass
// Pebble's errors through Corrupt.
package storage

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	minMemory     = 8 << 20
	defaultMemory = 64 << 20
	maxMemTable   = 32 << 20
	// memTables is how many full memtables may await a flush before writes stall.
	memTables = 4
	// compactionRoom is the disk space kept for a compaction's output.
	compactionRoom = 64 << 20
	// deletionRoom is the disk space that a deletion needs, in the log and in the manifest.
	deletionRoom = 1 << 20
	// manifestRoom is the most that Pebble lets a manifest grow to, and so about what it needs to write a new one.
	manifestRoom = 4 << 20
)

// Options configures a DB. The zero value is usable.
type Options struct {
	// FS is the file system. Nil is the real one.
	FS vfs.FS
	// Temporary says that the directory is deleted after Close, so that nothing in it need be synced.
	Temporary bool
	// Memory is the bytes for memtables and block cache together: at least 8 MiB, and 64 MiB if zero.
	Memory int64
	// Log takes background failures. Nil is slog's default.
	Log *slog.Logger
}

// DB is an open data directory.
type DB struct {
	*pebble.DB
	fs      vfs.FS
	dir     string
	id      string
	lock    io.Closer
	memory  int64
	reserve int64
	events  *events

	tableOptions sstable.WriterOptions
	// ingesting is read-locked while a commit's batch may be there without its tables.
	ingesting sync.RWMutex
}

// Open opens a data directory, creating it if it is missing or empty.
func Open(dir string, o Options) (*DB, error) {
	if o.FS == nil {
		o.FS = vfs.Default
	}
	if o.Temporary {
		o.FS = unsyncedFS{o.FS}
	}
	d := directory{o.FS, dir}
	lock, found, err := d.claim()
	if err != nil {
		return nil, err
	}
	db := &DB{fs: o.FS, dir: dir, lock: lock, memory: max(cmp.Or(o.Memory, defaultMemory), minMemory)}
	if err := db.open(d, found, o); err != nil {
		_ = db.Close() // The first error is the cause.
		return nil, fmt.Errorf("cannot open data directory %s: %w", dir, Corrupt(err))
	}
	return db, nil
}

func (db *DB) open(d directory, found contents, o Options) (err error) {
	switch found {
	case halfRestored:
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "a restore into it did not finish").
			WithHint("Run the restore again.")
	case complete:
		if err = d.verify(); err == nil {
			err = db.checkRecoverySpace(d.join(databaseFolder))
		}
		if err == nil {
			err = d.upgrade()
		}
	default:
		err = d.begin(creatingFile)
	}
	if err != nil {
		return err
	}

	db.events = &events{dir: db.dir, log: cmp.Or(o.Log, slog.Default())}
	files := &guardedFS{FS: o.FS, events: db.events, staging: db.staging()}
	options := pebbleOptions(files, db.memory, db.events)
	options.ErrorIfNotExists = found == complete
	db.reserve = compactionRoom + memTables*int64(options.MemTableSize)
	if db.DB, err = pebble.Open(d.join(databaseFolder), options); err != nil {
		return explainOpen(err, files.lastRead)
	}
	files.opened.Store(true)
	db.tableOptions = options.MakeWriterOptions(0, db.TableFormat())
	db.tableOptions.DisableValueBlocks = true // as filterLists has Pebble do
	if err := db.resumeIngestions(); err != nil {
		return err
	}

	if found == complete {
		return errors.Join(db.readID(), o.FS.RemoveAll(d.join(exportFolder)))
	}
	db.id = strings.ToLower(rand.Text())
	if err := db.Set([]byte{identityPrefix}, []byte(db.id), pebble.Sync); err != nil {
		return err
	}
	return d.finish(creatingFile)
}

// checkRecoverySpace fails unless the logs fit on the disk a second time.
// Pebble's Open writes them out as tables, and retries that for ever.
func (db *DB) checkRecoverySpace(folder string) error {
	names, err := db.fs.List(folder)
	if err != nil {
		return explainOpen(err, "")
	}
	bytes := int64(manifestRoom)
	for _, name := range names {
		if !strings.HasSuffix(name, ".log") {
			continue
		}
		info, err := db.fs.Stat(db.fs.PathJoin(folder, name))
		if err != nil {
			return err
		}
		bytes += info.Size()
	}
	return db.checkFree(bytes, 0)
}

func (db *DB) readID() error {
	id, closer, err := db.Get([]byte{identityPrefix})
	if errors.Is(err, pebble.ErrNotFound) {
		return damaged("its identity is missing from %s", databaseFolder)
	}
	if err != nil {
		return err
	}
	db.id = string(id)
	return closer.Close()
}

func pebbleOptions(files vfs.FS, memory int64, events *events) *pebble.Options {
	options := &pebble.Options{
		FS:     files,
		Logger: events,
		EventListener: &pebble.EventListener{
			BackgroundError: events.backgroundError,
			// The reader is given the error too, so only its query need fail.
			DataCorruption: func(info pebble.DataCorruptionInfo) { events.backgroundError(info.Details) },
		},
		// Raising this makes directories unreadable to earlier releases: raise FormatVersion with it.
		FormatMajorVersion: pebble.FormatTableFormatV6,
		// Pebble takes the memtables' memory out of the cache's.
		CacheSize:                   memory,
		MemTableSize:                uint64(min(memory/(2*memTables), maxMemTable)),
		MemTableStopWritesThreshold: memTables,
		// A burst may leave reads slower for a while, but does not stop writes.
		// Keys are hashed, so each compaction out of level 0 rewrites the level below: they wait for eight layers.
		L0CompactionThreshold:      16,
		LBaseMaxBytes:              128 << 20,
		L0StopWritesThreshold:      200,
		CompactionConcurrencyRange: func() (int, int) { return 1, max(1, runtime.GOMAXPROCS(0)/2) },
		// Space freed by a range deletion comes back even if nothing more is written.
		FlushDelayDeleteRange: 10 * time.Second,
		// The manifest is read whole, twice, at every start.
		MaxManifestFileSize: manifestRoom,
	}
	// A look-up reopens a level's iterator whenever it moves to another file, so small files
	// are slow. So are large ones, whose filters do not fit in a shard of the cache.
	for level := range options.TargetFileSizes {
		options.TargetFileSizes[level] = 8 << 20
	}
	// Deeper levels inherit these.
	options.Levels[0] = pebble.LevelOptions{BlockSize: 8 << 10, IndexBlockSize: 64 << 10}
	filterLists(options)
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionFastest })
	options.EnsureDefaults()
	return options
}

// ID returns the random name made with the directory. Copies and restored backups share it.
func (db *DB) ID() string { return db.id }

// Memory returns the bytes that the database was given, by which writers size their batches.
func (db *DB) Memory() int64 { return db.memory }

// CheckSpace fails with SQLSTATE 53100 if writing that many bytes would leave
// the disk without the room that Pebble needs to keep going.
func (db *DB) CheckSpace(bytes int64) error { return db.checkFree(bytes, db.reserve) }

// CheckSpaceToDelete is CheckSpace for a small batch that frees space, and so may use the reserve.
// Space comes back after a flush, so there must be room for that.
func (db *DB) CheckSpaceToDelete() error {
	return db.checkFree(int64(db.Metrics().WAL.Size), deletionRoom)
}

// FreeBytes returns the space that is left on the disk, or -1 if that cannot be measured.
func (db *DB) FreeBytes() int64 {
	usage, err := db.fs.GetDiskUsage(db.dir)
	if err != nil {
		return -1
	}
	return int64(usage.AvailBytes)
}

func (db *DB) checkFree(bytes, reserve int64) error {
	usage, err := db.fs.GetDiskUsage(db.dir)
	if errors.Is(err, vfs.ErrUnsupported) {
		return nil
	}
	if err != nil {
		return sqlerr.New(sqlerr.IOError, "cannot measure the free space of %s: %v", db.dir, err)
	}
	free, reserve := int64(usage.AvailBytes), min(reserve, int64(usage.TotalBytes/2))
	if free-bytes >= reserve {
		return nil
	}
	return sqlerr.New(sqlerr.DiskFull, "the disk that holds %s is full: %d MiB are free, and %d MiB are needed",
		db.dir, free>>20, (bytes+reserve)>>20+1).
		WithHint("Free some space. Nothing that was committed is lost.")
}

// Export passes use a folder with a consistent copy of the database, which
// Install takes. The copy is mostly hard links, and writes go on meanwhile.
func (db *DB) Export(use func(files vfs.FS, folder string) error) error {
	if err := db.CheckSpace(int64(db.Metrics().WAL.Size)); err != nil {
		return err
	}
	folder := db.fs.PathJoin(db.dir, exportFolder, rand.Text())
	if err := MakeFolder(db.fs, db.fs.PathDir(folder)); err != nil {
		return Corrupt(err)
	}
	db.ingesting.Lock()
	err := db.Checkpoint(folder, pebble.WithFlushedWAL())
	db.ingesting.Unlock()
	if err != nil {
		return Corrupt(err)
	}
	return errors.Join(use(db.fs, folder), db.fs.RemoveAll(folder))
}

// Close closes the database and unlocks the directory. Iterators and snapshots must be closed first.
func (db *DB) Close() error {
	var err error
	if db.DB != nil {
		err = errors.Join(db.sealLog(), db.DB.Close())
	}
	return errors.Join(err, db.lock.Close())
}

// sealLog pads Pebble's log into a new block. Pebble takes damage for a write
// cut short by a crash unless a later block says that the place had been synced.
func (db *DB) sealLog() error {
	if db.CheckSpace(0) != nil {
		return nil //nolint:nilerr // A full disk must not turn a clean shutdown into a failed write.
	}
	return errors.Join(db.LogData(nil, pebble.Sync), db.LogData(make([]byte, recordBlock), pebble.Sync))
}
