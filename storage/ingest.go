package storage

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"runtime"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"
)

// Pebble cannot ingest tables and apply a batch as one. So the tables are first
// synced in the staging folder, as name-0.sst and so on, and the batch carries
//
//	g name -> the number of tables, a uvarint
//
// which is deleted once they are ingested, before their keys are written again.
// The files outlast that record. Open ingests those that a record names, which
// does no harm a second time, and deletes the rest.

// ingestion is the staged tables of one commit.
type ingestion struct {
	db     *DB
	name   string
	tables int
}

func (in ingestion) key() []byte { return append([]byte{ingestionPrefix}, in.name...) }

func (in ingestion) paths() []string {
	paths := make([]string, in.tables)
	for i := range paths {
		paths[i] = in.db.fs.PathJoin(in.db.staging(), fmt.Sprintf("%s-%d.sst", in.name, i))
	}
	return paths
}

func (db *DB) staging() string { return db.fs.PathJoin(db.dir, stagingFolder) }

// CommitWithTables writes sorted tables, which bypass Pebble's log, and calls commit,
// which must apply b. A crash or a backup finds either both b and the tables or neither.
//
// The tables are filled concurrently, and must not overlap. Nobody else
// may write their keys during the call, and readers may see b before them.
func (db *DB) CommitWithTables(b *pebble.Batch, tables []func(*sstable.Writer) error, commit func() error) error {
	in := ingestion{db, rand.Text(), len(tables)}
	defer in.discard()
	if err := in.stage(tables); err != nil {
		return Corrupt(err)
	}
	if err := b.Set(in.key(), binary.AppendUvarint(nil, uint64(in.tables)), nil); err != nil {
		return err
	}
	db.ingesting.RLock()
	defer db.ingesting.RUnlock()
	err := commit()
	// A commit can fail after it has applied b, so only the record tells.
	if failure := in.finishIfRecorded(); failure != nil {
		// Nothing may read the batch's writes as if the tables were there.
		db.events.Fatalf("%v", failure)
	}
	return err
}

func (in ingestion) stage(tables []func(*sstable.Writer) error) error {
	var writing errgroup.Group
	writing.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range in.paths() {
		writing.Go(func() error {
			f, err := in.db.fs.Create(path, vfs.WriteCategoryUnspecified)
			if err != nil {
				return err
			}
			// Closing the writer syncs and closes the file.
			w := sstable.NewWriter(objstorageprovider.NewFileWritable(f), in.db.tableOptions)
			return errors.Join(tables[i](w), w.Close())
		})
	}
	if err := writing.Wait(); err != nil {
		return err
	}
	return Sync(in.db.fs, in.db.staging())
}

func (in ingestion) finishIfRecorded() error {
	_, closer, err := in.db.Get(in.key())
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	// The tables must not become durable before the batch.
	if err := errors.Join(closer.Close(), in.db.LogData(nil, pebble.Sync)); err != nil {
		return err
	}
	return in.finish()
}

func (in ingestion) finish() error {
	if err := in.db.Ingest(context.Background(), in.paths()); err != nil {
		return err
	}
	return in.db.Delete(in.key(), pebble.Sync)
}

func (in ingestion) discard() {
	for _, path := range in.paths() {
		_ = in.db.fs.Remove(path) // The next Open removes what this does not.
	}
}

// resumeIngestions finishes those that a crash interrupted, and empties the staging folder.
func (db *DB) resumeIngestions() error {
	if err := MakeFolder(db.fs, db.staging()); err != nil {
		return err
	}
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: []byte{ingestionPrefix}, UpperBound: []byte{ingestionPrefix + 1}})
	if err != nil {
		return err
	}
	for ok := it.First(); ok && err == nil; ok = it.Next() {
		tables, _ := binary.Uvarint(it.Value())
		err = ingestion{db, string(it.Key()[1:]), int(tables)}.finish()
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = damaged("a committed file is missing: %s", firstLine(err.Error()))
	}
	if err := errors.Join(err, it.Close()); err != nil {
		return err
	}
	names, err := db.fs.List(db.staging())
	for _, name := range names {
		err = errors.Join(err, db.fs.Remove(db.fs.PathJoin(db.staging(), name)))
	}
	return err
}
