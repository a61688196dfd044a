// Package native keeps logs and tables in the data directory.
//
// Rows are gathered in Spools and handed over by Store.Commit, which makes them
// durable together with the caller's own batch. Readers see none of a commit
// until it is durable, and then all of it.
//
// A Store, Log or Table is safe for concurrent use. A Spool or a reader belongs
// to one goroutine. Close every source before the database.
package native

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
)

// partitionName is the one partition of every log and table.
const partitionName = "0"

// limits bounds the memory and disk that a store takes.
type limits struct {
	// batchBytes is about the most put in one Pebble batch beyond what spools held in memory.
	batchBytes int64
	// lagBytes is how far a table's subscriber may fall behind.
	lagBytes int64
}

// Store is all the logs and tables of one database.
type Store struct {
	db     *storage.DB
	limits limits
	// serial numbers spools and intents. None outlives the next Open.
	serial atomic.Uint64

	// mu guards what readers see, of every log and table, so that a commit
	// appears at once. It is taken last, and never held across a write.
	mu     sync.Mutex
	logs   map[uint64]*Log
	tables map[uint64]*Table
	// leaving holds the writers that are being removed, with the number of their
	// log's commits that had begun when the removal was first seen in Pebble.
	leaving map[logWriter]int64
}

// Open finishes the commits that a crash interrupted, and discards the rows that none had taken.
func Open(db *storage.DB) (*Store, error) {
	s := &Store{
		db:      db,
		limits:  limits{batchBytes: min(db.Memory()/4, 64<<20), lagBytes: 1 << 30},
		logs:    map[uint64]*Log{},
		tables:  map[uint64]*Table{},
		leaving: map[logWriter]int64{},
	}
	if err := s.resumeIntents(); err != nil {
		return nil, storage.Corrupt(err)
	}
	b := db.NewBatch()
	defer b.Close()
	for _, prefix := range []keyspace{{storage.SpoolPrefix}, {storage.ChangesPrefix}} {
		if err := deleteRange(db, b, prefix, prefix.end()); err != nil {
			return nil, storage.Corrupt(err)
		}
	}
	if err := b.Commit(pebble.NoSync); err != nil {
		return nil, err
	}
	return s, nil
}

// Log returns the log with the given id, which starts out empty.
func (s *Store) Log(id uint64, columns []types.Type) (*Log, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.logs[id] == nil {
		l := s.newLog(id, numbered(storage.RelationPrefix, id), columns)
		if err := l.load(); err != nil {
			return nil, storage.Corrupt(err)
		}
		s.logs[id] = l
	}
	s.logs[id].widen(columns)
	return s.logs[id], nil
}

// Table returns the table that stores a relation, which starts out empty.
func (s *Store) Table(r *plan.Relation) (*Table, error) {
	if r.Window != nil && len(r.Key) < 2 {
		return nil, sqlerr.New(sqlerr.InternalError, "the key of windowed table %q lacks the window's bounds", r.Name)
	}
	return s.table(tableSchema{ID: r.ID, Name: r.Name, Columns: r.Types(), Key: r.Key, Windowed: r.Window != nil}), nil
}

func (s *Store) table(schema tableSchema) *Table {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tables[schema.ID] == nil {
		s.tables[schema.ID] = s.newTable(schema)
	}
	s.tables[schema.ID].changes.widen(schema.Columns)
	return s.tables[schema.ID]
}

// Drop adds the deletion of a log or table to b. Its readers and writers fail from now on.
func (s *Store) Drop(b *pebble.Batch, id uint64) error {
	s.mu.Lock()
	l, t := s.logs[id], s.tables[id]
	delete(s.logs, id)
	delete(s.tables, id)
	s.mu.Unlock()
	if l != nil {
		l.drop(sqlerr.New(sqlerr.UndefinedTable, "the stream was dropped"))
	}
	if t != nil {
		if err := t.drop(); err != nil {
			return err
		}
	}
	keys := numbered(storage.RelationPrefix, id)
	return b.DeleteRange(keys, keys.end(), nil)
}

// get passes a key's value to use, if there is one.
func get(from pebble.Reader, key []byte, use func(value []byte) error) (found bool, err error) {
	value, closer, err := from.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, storage.Corrupt(err)
	}
	defer closer.Close()
	return true, use(value)
}

// scan passes visit each key from lower up to upper, until it returns false. Both arguments are borrowed.
func scan(from pebble.Reader, lower, upper []byte, visit func(key, value []byte) (more bool, err error)) error {
	it, err := from.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return storage.Corrupt(err)
	}
	for more := it.First(); more; more = more && err == nil && it.Next() {
		var value []byte
		if value, err = it.ValueAndErr(); err == nil {
			more, err = visit(it.Key(), value)
		}
	}
	if closeErr := it.Close(); err == nil {
		err = closeErr
	}
	return storage.Corrupt(err)
}

// deleteRange adds to b the deletion of the keys now from lower up to upper. A
// few are deleted one by one, since each range deletion slows every read of its memtable.
func deleteRange(db *storage.DB, b *pebble.Batch, lower, upper []byte) error {
	left := 32
	return scan(db, lower, upper, func(key, value []byte) (bool, error) {
		if left--; left < 0 {
			return false, b.DeleteRange(key, upper, nil)
		}
		return true, b.DeleteSized(key, uint32(len(value)), nil)
	})
}

// clear deletes keys that mean nothing after a restart, so it need not sync.
func (s *Store) clear(keys keyspace) error {
	b := s.db.NewBatch()
	defer b.Close()
	if err := deleteRange(s.db, b, keys, keys.end()); err != nil {
		return err
	}
	return b.Commit(pebble.NoSync)
}

func checkPartition(name string) error {
	if name != partitionName {
		return sqlerr.New(sqlerr.InvalidParameterValue, "there is no partition %q: a native stream or table has only %q", name, partitionName)
	}
	return nil
}

// DiskBytes estimates the size of the log or table that has an id, recent writes aside.
func (s *Store) DiskBytes(id uint64) (int64, error) {
	keys := numbered(storage.RelationPrefix, id)
	size, err := s.db.EstimateDiskUsage(keys, keys.end())
	return int64(size), storage.Corrupt(err)
}
