package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"iter"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/storage"
	"github.com/chronos-sql/chronos/window"
)

const (
	entryTag    = storage.EntryTag
	timerTag    = 't'
	progressTag = 'w'
	signBit     = 1 << 63
)

// Space is one set of an operator's entries, which can be dropped at once.
type Space struct {
	Span    window.Span
	Section byte
}

// Entry is a stored value. It is borrowed until the scan moves on.
type Entry struct {
	Key           string
	Suffix, Value []byte
	// Place is where a scan that stopped before this entry goes on from.
	Place []byte
}

// Scope is one task's view of one operator's state, for one goroutine.
//
// Reads see what is committed, and not the writes made since. A failure makes
// reads find nothing, and is reported by Release, which follows each bout of work.
type Scope struct {
	db     *storage.DB
	prefix []byte
	share  Share

	changes    Changes
	filter     keyFilter
	lookups    *pebble.Iterator
	key, value []byte
	err        error

	// hold, if set, has been asked for held bytes: the most that look-ups have read in one bout. read is this bout's.
	hold       func(bytes int64, what string) error
	held, read int64
}

// NewScope returns a task's view of an operator's state.
func NewScope(db *storage.DB, query uint64, operator int, share Share) *Scope {
	return &Scope{db: db, prefix: binary.AppendUvarint(queryPrefix(query), uint64(operator)), share: share}
}

// Limit has reads ask hold for memory, since the keys of a bout are in memory whole and together. A refusal is a failure.
func (s *Scope) Limit(hold func(bytes int64, what string) error) { s.hold = hold }

// admit reports whether that many more stored bytes may be read.
func (s *Scope) admit(stored int) bool {
	// In memory it is larger, and lies in arrays that grow.
	const growth, step = 3, 64 << 10
	s.read += int64(stored)
	if needed := growth * s.read; s.hold != nil && needed > s.held+step {
		if err := s.hold(needed-s.held, "the rows or values of one key, or of one batch's keys"); err != nil {
			s.err = cmp.Or(s.err, err)
			return false
		}
		s.held = needed
	}
	return true
}

// Share returns the key groups that the task owns.
func (s *Scope) Share() Share { return s.share }

// Release frees what reading has pinned, and returns the first failure so far.
func (s *Scope) Release() error {
	if s.read, s.value = 0, nil; s.lookups != nil {
		s.fail(s.lookups.Close())
		s.lookups = nil
	}
	return s.err
}

func (s *Scope) fail(err error) {
	if err != nil {
		s.err = cmp.Or(s.err, storage.Corrupt(err))
	}
}

// TakeChanges returns the writes made since it was last called, or nil.
func (s *Scope) TakeChanges() *Changes {
	if s.changes.bytes == 0 {
		return nil
	}
	changes := s.changes
	s.changes = Changes{}
	return &changes
}

// ChangedBytes returns the size of the writes not yet taken.
func (s *Scope) ChangedBytes() int64 { return s.changes.bytes }

// Put writes an entry.
func (s *Scope) Put(space Space, key string, suffix, value []byte) {
	hash := keyindex.Hash(key)
	s.filter.add(space.Span, hash)
	k, split := s.entryKey(space, key, hash, suffix)
	s.changes.set(k, split, value)
}

// Delete removes an entry.
func (s *Scope) Delete(space Space, key string, suffix []byte) {
	s.changes.delete(s.entryKey(space, key, keyindex.Hash(key), suffix))
}

// DeleteKey removes a key's entries, whatever their suffix.
func (s *Scope) DeleteKey(space Space, key string) {
	prefix, _ := s.entryKey(space, key, keyindex.Hash(key), nil)
	s.changes.deleteRange(prefix, storage.PrefixEnd(prefix))
}

// DeleteSpace removes the task's entries in a space.
func (s *Scope) DeleteSpace(space Space) { s.changes.deleteRange(s.bounds(space, s.share)) }

// Get returns an entry's value, which is borrowed until the next read.
func (s *Scope) Get(space Space, key string, suffix []byte) ([]byte, bool) {
	target, possible := s.target(space, key, suffix)
	if !possible {
		return nil, false
	}
	if s.filter.words != nil && suffix == nil {
		return s.getLikely(target)
	}
	it := s.lookup()
	if it == nil {
		return nil, false
	}
	if !it.SeekPrefixGE(target) || !bytes.Equal(it.Key(), target) {
		s.fail(it.Error())
		return nil, false
	}
	value, err := it.ValueAndErr()
	s.fail(err)
	return value, err == nil && s.admit(len(value))
}

// getLikely is for a key that is probably there. An iterator would read it from every level that has it, and this stops at the first.
func (s *Scope) getLikely(target []byte) ([]byte, bool) {
	value, closer, err := s.db.Get(target)
	if err != nil {
		if !errors.Is(err, pebble.ErrNotFound) {
			s.fail(err)
		}
		return nil, false
	}
	s.value = append(s.value[:0], value...)
	s.fail(closer.Close())
	return s.value, s.err == nil && s.admit(len(s.value))
}

// EntriesOf yields a key's suffixes and values in order. No other look-up may be made meanwhile.
func (s *Scope) EntriesOf(space Space, key string) iter.Seq2[[]byte, []byte] {
	return func(yield func(suffix, value []byte) bool) {
		prefix, possible := s.target(space, key, nil)
		if !possible {
			return
		}
		it := s.lookup()
		if it == nil {
			return
		}
		prefix = bytes.Clone(prefix)
		seek := it.SeekGE
		if storage.IsList(space.Section) {
			seek = it.SeekPrefixGE
		}
		for ok := seek(prefix); ok && bytes.HasPrefix(it.Key(), prefix); ok = it.Next() {
			value, err := it.ValueAndErr()
			if err != nil || !s.admit(len(it.Key())+len(value)) || !yield(it.Key()[len(prefix):], value) {
				break
			}
		}
		s.fail(it.Error())
	}
}

// Scan yields the entries of some key groups in a space, from a Place or else from the first.
func (s *Scope) Scan(space Space, groups Share, from []byte) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		lower, upper := s.bounds(space, groups)
		keyAt := len(lower)
		if from != nil {
			lower = from
		}
		for place, value := range s.between(lower, upper) {
			size, n := binary.Uvarint(place[keyAt:])
			rest := place[keyAt+n:]
			if !yield(Entry{Key: batch.View(rest[:size]), Suffix: rest[size:], Value: value, Place: place}) {
				return
			}
		}
	}
}

// Spans returns the spans in which any task has entries.
func (s *Scope) Spans() (spans []window.Span) {
	it, prefix := s.lookup(), s.tagged(entryTag)
	if it == nil {
		return nil
	}
	for ok := it.SeekGE(prefix); ok && bytes.HasPrefix(it.Key(), prefix); {
		span, n := decodeSpan(it.Key()[len(prefix):])
		spans = append(spans, span)
		ok = it.SeekGE(storage.PrefixEnd(it.Key()[:len(prefix)+n]))
	}
	s.fail(it.Error())
	return spans
}

// target returns an entry's key, unless the filter rules it out.
func (s *Scope) target(space Space, key string, suffix []byte) (k []byte, possible bool) {
	hash := keyindex.Hash(key)
	if s.filter.lacks(space.Span, hash) {
		return nil, false
	}
	k, _ = s.entryKey(space, key, hash, suffix)
	return k, true
}

func (s *Scope) lookup() *pebble.Iterator {
	if s.lookups == nil && s.err == nil {
		// Most look-ups are of new keys, so even the last level's filters pay.
		it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: s.prefix, UpperBound: storage.PrefixEnd(s.prefix), UseL6Filters: true})
		s.lookups = it
		s.fail(err)
	}
	return s.lookups
}

func (s *Scope) between(lower, upper []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
		if err != nil {
			s.fail(err)
			return
		}
		defer func() { s.fail(it.Close()) }()
		for ok := it.First(); ok; ok = it.Next() {
			if value, err := it.ValueAndErr(); err != nil || !yield(it.Key(), value) {
				return
			}
		}
	}
}

func (s *Scope) tagged(tag byte) []byte { return append(bytes.Clone(s.prefix), tag) }

func (s *Scope) appendSpace(dst []byte, space Space) []byte {
	dst = AppendTime(append(append(dst, s.prefix...), entryTag), space.Span.First)
	return append(binary.AppendUvarint(dst, uint64(space.Span.Last-space.Span.First)), space.Section)
}

// entryKey returns an entry's key, and the length of the part that its whole space shares.
func (s *Scope) entryKey(space Space, key string, hash int64, suffix []byte) (k []byte, split int) {
	k = s.appendSpace(s.key[:0], space)
	split = len(k)
	k = binary.AppendUvarint(append(k, byte(KeyGroup(hash))), uint64(len(key)))
	s.key = append(append(k, key...), suffix...)
	return s.key, split
}

func (s *Scope) bounds(space Space, groups Share) (lower, upper []byte) {
	lower = append(s.appendSpace(nil, space), byte(groups.From))
	return lower, storage.PrefixEnd(append(s.appendSpace(nil, space), byte(groups.To-1)))
}

// AppendTime appends eight bytes that sort as t does.
func AppendTime(dst []byte, t int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(t)^signBit)
}

func decodeSpan(src []byte) (span window.Span, size int) {
	first := DecodeTime(src)
	more, n := binary.Uvarint(src[8:])
	return window.Span{First: first, Last: first + int64(more)}, 8 + n
}

// DecodeTime reads what AppendTime wrote.
func DecodeTime(src []byte) int64 { return int64(binary.BigEndian.Uint64(src) ^ signBit) }
