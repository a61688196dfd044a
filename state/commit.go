package state

import (
	"bytes"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/chronos-sql/chronos/storage"
)

// maxBatched is the size of the largest changes that go through Pebble's log and memtables.
// Larger ones are written as tables, which costs a third as much and leaves a restart nothing to replay.
func (b *Budget) maxBatched() int64 { return min(b.limit/16, 4<<20) }

// tableBytes is about how much goes in one table. More would make its filter too large for a shard of the cache.
func (b *Budget) tableBytes() int64 { return max(4*b.maxBatched(), 1) }

// Commit stores an epoch's changes together with b: both or neither. It calls
// commit, which must apply b. The changes' keys must not be in b.
func Commit(db *storage.DB, budget *Budget, changes []*Changes, b *pebble.Batch, commit func() error) error {
	if len(changes) == 0 {
		return commit()
	}
	var size int64
	for _, c := range changes {
		size += c.bytes
	}
	if size <= budget.maxBatched() {
		if err := Write(b, changes); err != nil {
			return err
		}
		return commit()
	}
	if err := db.CheckSpace(2 * size); err != nil {
		return err
	}
	var tables []func(*sstable.Writer) error
	for _, p := range sortChanges(changes).split(int(size/budget.tableBytes()) + 1) {
		tables = append(tables, func(w *sstable.Writer) error { return p.write(w) })
	}
	return db.CommitWithTables(b, tables, commit)
}

// Write adds an epoch's changes to b, in order, which is also how they enter a memtable fastest.
func Write(b *pebble.Batch, changes []*Changes) error {
	return sortChanges(changes).write(batchWriter{b})
}

// writer is a batch or a table. In both, a range deletion spares the keys that are set after it.
type writer interface {
	Set(key, value []byte) error
	Delete(key []byte) error
	DeleteRange(lower, upper []byte) error
}

type batchWriter struct{ b *pebble.Batch }

func (w batchWriter) Set(key, value []byte) error { return w.b.Set(key, value, nil) }

func (w batchWriter) Delete(key []byte) error { return w.b.Delete(key, nil) }

func (w batchWriter) DeleteRange(lower, upper []byte) error {
	return w.b.DeleteRange(lower, upper, nil)
}

// split cuts s into at least one part and at most n, of which no two overlap.
func (s *sorted) split(n int) []*sorted {
	var parts []*sorted
	left, each := *s, (len(s.refs)+n-1)/n
	for len(left.refs) > each {
		part, first := left, left.refs[each]
		part.refs, left.refs = left.refs[:each], left.refs[each:]
		part.ranges, left.ranges = cutRanges(left.ranges, s.appendKey(nil, first, s.record(first.at)))
		parts = append(parts, &part)
	}
	return append(parts, &left)
}

// cutRanges divides ranges at a key. It reuses their memory.
func cutRanges(ranges []deletedRange, key []byte) (below, above []deletedRange) {
	n, _ := slices.BinarySearchFunc(ranges, key, func(r deletedRange, key []byte) int { return bytes.Compare(r.lower, key) })
	below = slices.Clone(ranges[:n])
	for i, r := range below {
		if bytes.Compare(r.upper, key) > 0 {
			n--
			below[i].upper, ranges[n] = key, deletedRange{key, r.upper, r.before}
		}
	}
	return below, ranges[n:]
}

func (s *sorted) appendKey(dst []byte, of ref, r record) []byte {
	return append(append(dst, s.prefixes[of.word]...), r.rest...)
}

// write passes w the range deletions, and then the records that none of them voids.
func (s *sorted) write(w writer) error {
	if err := s.writeRanges(w); err != nil {
		return err
	}
	var key []byte
	var covering []deletedRange
	ahead := s.ranges
	for i, next := range s.refs {
		if i%warmRefs == 0 {
			s.warm(s.refs[i:])
		}
		r := s.record(next.at)
		key = s.appendKey(key[:0], next, r)
		for ; len(ahead) > 0 && bytes.Compare(ahead[0].lower, key) <= 0; ahead = ahead[1:] {
			covering = append(covering, ahead[0])
		}
		if len(covering) > 0 {
			covering = slices.DeleteFunc(covering, func(d deletedRange) bool { return bytes.Compare(d.upper, key) <= 0 })
			if slices.ContainsFunc(covering, func(d deletedRange) bool { return next.at < d.before }) {
				continue
			}
		}
		var err error
		if r.deleted {
			err = w.Delete(key)
		} else {
			err = w.Set(key, r.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeRanges joins those that overlap, which a table cannot hold.
func (s *sorted) writeRanges(w writer) error {
	for ranges := s.ranges; len(ranges) > 0; {
		lower, upper := ranges[0].lower, ranges[0].upper
		for ranges = ranges[1:]; len(ranges) > 0 && bytes.Compare(ranges[0].lower, upper) <= 0; ranges = ranges[1:] {
			if bytes.Compare(ranges[0].upper, upper) > 0 {
				upper = ranges[0].upper
			}
		}
		if err := w.DeleteRange(lower, upper); err != nil {
			return err
		}
	}
	return nil
}
