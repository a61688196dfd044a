// Package state keeps what queries must remember: operators' keyed state, each
// query's checkpoint, and the memory budget that they share.
//
// Keys hash into a fixed number of key groups, and a task owns a range of them,
// so a restart may change the number of tasks. Operators read committed state
// through a Scope, and only describe their writes: the query's committer makes
// those durable, together with the checkpoint and the output.
//
// The stored keys are
//
//	s query operator 'g' span section keygroup length key suffix -> value
//	s query operator 't' time keygroup key                       -> nothing
//	s query operator 'w' keygroup                                -> progress
//	e query                                                      -> checkpoint
//
// where query, operator and length are uvarints, a time is eight bytes that sort
// as it does, and a span is its first window as a time and then a uvarint count of the rest.
// Package storage knows this layout too, to find where a suffix starts.
package state

import (
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/storage"
)

// KeyGroups is the number of key groups, and so the most tasks in a stage.
const KeyGroups = 256

// KeyGroup returns the group of a key, given its keyindex.Hash.
func KeyGroup(hash int64) int { return int(uint64(hash) >> 56) }

// Owner returns which of a stage's tasks owns a key, given its keyindex.Hash.
func Owner(hash int64, tasks int) int { return KeyGroup(hash) * tasks / KeyGroups }

// Share is the key groups from From up to but not including To.
type Share struct{ From, To int }

// ShareOf returns the key groups that Owner gives to a task.
func ShareOf(task, tasks int) Share {
	first := func(task int) int { return (task*KeyGroups + tasks - 1) / tasks }
	return Share{first(task), first(task + 1)}
}

// Has reports whether a key group is in the share.
func (s Share) Has(group int) bool { return s.From <= group && group < s.To }

// HashIn returns a hash whose key group is in a share, which routes a row to the task that has it.
func HashIn(share Share) int64 { return int64(uint64(share.From) << 56) }

func queryPrefix(query uint64) []byte {
	return binary.AppendUvarint([]byte{storage.StatePrefix}, query)
}

// Bounds returns the range of keys that a query's operator state lies in.
func Bounds(query uint64) (lower, upper []byte) {
	prefix := queryPrefix(query)
	return prefix, storage.PrefixEnd(prefix)
}

// DropOperators adds to b the deletion of all of a query's operator state.
func DropOperators(b *pebble.Batch, query uint64) error {
	lower, upper := Bounds(query)
	return b.DeleteRange(lower, upper, nil)
}

// DropOperator adds to b the deletion of the state of one node of a query.
func DropOperator(b *pebble.Batch, query uint64, node int) error {
	prefix := binary.AppendUvarint(queryPrefix(query), uint64(node))
	return b.DeleteRange(prefix, storage.PrefixEnd(prefix), nil)
}

// DiskBytes estimates the size of a query's stored operator state, recent writes aside.
func DiskBytes(db *storage.DB, query uint64) (int64, error) {
	size, err := db.EstimateDiskUsage(Bounds(query))
	return int64(size), storage.Corrupt(err)
}

// FirstTransientQuery is the least ID of a query that ends with the process.
const FirstTransientQuery = 1 << 62

// DropTransient deletes what transient queries had spilled when the last process ended.
func DropTransient(db *storage.DB) error {
	// A uvarint does not sort as its number, so each query is visited.
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: []byte{storage.StatePrefix}, UpperBound: []byte{storage.StatePrefix + 1}})
	if err != nil {
		return storage.Corrupt(err)
	}
	b := db.NewBatch()
	defer b.Close()
	for ok := it.First(); ok && err == nil; {
		query, _ := binary.Uvarint(it.Key()[1:])
		if query >= FirstTransientQuery {
			err = DropOperators(b, query)
		}
		ok = it.SeekGE(storage.PrefixEnd(queryPrefix(query)))
	}
	if closeErr := it.Close(); err == nil {
		err = closeErr
	}
	if err == nil && !b.Empty() {
		err = b.Commit(pebble.Sync)
	}
	return storage.Corrupt(err)
}
