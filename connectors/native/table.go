package native

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
)

// tableSchema is what it takes to write a table. It is stored in intents.
type tableSchema struct {
	ID       uint64
	Name     string
	Columns  []types.Type
	Key      []int
	Windowed bool
}

// Table is the last row of each key.
type Table struct {
	store *Store
	// schema has the columns that the table was first opened with, and types the present ones.
	schema tableSchema
	rows   keyspace
	// changes is written only while there are subscribers. The table's lock stands for its own, and its failure for the table's.
	changes *Log

	// writing is held from a commit's first write until it is visible.
	writing sync.Mutex
	// oldestEnd is at or before the end of every stored window, except those that a running Expire has yet to count.
	oldestEnd int64
	expiring  sync.Mutex

	// turns goes up as each commit begins and ends.
	turns atomic.Uint64

	// Store.mu guards the rest.
	// before is what readers see while a commit is under way. None is kept
	// otherwise, since a snapshot stops Pebble discarding anybody's old data.
	before      *snapshot
	subscribers map[*subscription]struct{}
}

func (s *Store) newTable(schema tableSchema) *Table {
	return &Table{
		store: s, schema: schema, rows: numbered(storage.RelationPrefix, schema.ID).tag(rowTag),
		changes:   s.newLog(schema.ID, numbered(storage.ChangesPrefix, schema.ID), schema.Columns),
		oldestEnd: batch.NoTime, subscribers: map[*subscription]struct{}{},
	}
}

// snapshot is a shared Pebble snapshot. Store.mu guards its count.
type snapshot struct {
	*pebble.Snapshot
	users int
}

// committed returns the table's last committed state, to be released. It needs Store.mu.
func (t *Table) committed() *snapshot {
	s := t.before
	if s == nil {
		s = &snapshot{Snapshot: t.store.db.NewSnapshot()}
	}
	s.users++
	return s
}

// release needs Store.mu. It does nothing to a nil snapshot.
func (s *snapshot) release() {
	if s == nil {
		return
	}
	if s.users--; s.users == 0 {
		_ = s.Close() // It has no way to fail.
	}
}

func (t *Table) drop() error {
	t.writing.Lock()
	defer t.writing.Unlock()
	t.changes.drop(sqlerr.New(sqlerr.UndefinedTable, "table %q was dropped", t.schema.Name))
	return t.store.clear(t.changes.keys)
}

func (t *Table) check() error {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	return t.changes.failure
}

// boundBytes is the size of a window's start or end in a key.
const boundBytes = 9

// window returns the bounds, in microseconds, that a windowed table's key ends with.
func (t *Table) window(key []byte) (start, end int64) {
	bound := func(key []byte, position int) int64 {
		n := lastNumber(key) ^ batch.NoTime
		if t.schema.Columns[position].Kind == types.BigInt {
			return n * 1000 // WINDOWSTART and WINDOWEND are milliseconds.
		}
		return n
	}
	bounds := t.schema.Key[len(t.schema.Key)-2:]
	return bound(key[:len(key)-boundBytes], bounds[0]), bound(key, bounds[1])
}

// expiryStep is how many rows Expire looks at before it lets commits through.
const expiryStep = 4096

// Expire deletes the rows of a windowed table whose window ended before the
// given microsecond. Subscribers are not told, and a crash may bring rows back.
//
// It reads nothing if no window can have ended. Otherwise, as on the first call
// after Open, it reads the leading windows of each group.
func (t *Table) Expire(before int64) error {
	if !t.schema.Windowed {
		return nil
	}
	t.expiring.Lock()
	defer t.expiring.Unlock()
	t.writing.Lock()
	defer t.writing.Unlock()
	if before <= t.oldestEnd {
		return t.check()
	}
	t.oldestEnd = batch.EndOfTime
	for from := []byte(t.rows); from != nil; {
		var err error
		if from, err = t.expireSome(from, before); err != nil {
			t.oldestEnd = batch.NoTime
			return storage.Corrupt(err)
		}
		// A commit that is waiting gets its turn.
		t.writing.Unlock()
		t.writing.Lock()
	}
	return nil
}

// expireSome returns the key to go on from, or nil at the table's end.
func (t *Table) expireSome(from []byte, before int64) (next []byte, err error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	it, err := t.store.db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: t.rows.end()})
	if err != nil {
		return nil, err
	}
	defer it.Close()
	b := t.store.db.NewBatch()
	defer b.Close()
	it.First()
	for step := 0; it.Valid() && step < expiryStep; step++ {
		key := it.Key()
		start, end := t.window(key)
		if end < before {
			if err := b.Delete(key, nil); err != nil {
				return nil, err
			}
		} else {
			t.oldestEnd = min(t.oldestEnd, end)
		}
		if start >= max(before, t.oldestEnd) {
			// The group's other windows start later still.
			it.SeekGE(storage.PrefixEnd(key[:len(key)-2*boundBytes]))
		} else {
			it.Next()
		}
	}
	if it.Valid() {
		next = bytes.Clone(it.Key())
	}
	if err := it.Error(); err != nil || b.Empty() {
		return next, err
	}
	return next, b.Commit(pebble.NoSync)
}
