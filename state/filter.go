package state

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/storage"
	"github.com/chronos-sql/chronos/window"
)

const (
	// filterShare is how many times its filter's size an operator holds when it spills.
	filterShare = 8
	// keysPerWord is when a filter is spent: it then passes about one absent key in six.
	keysPerWord = 14
)

// keyFilter is a Bloom filter of the spans and keys that a task has entries for. Once an operator has
// spilled it must look up each new key, and asking every level of Pebble costs ten times what this does.
type keyFilter struct {
	// words is nil while there is no filter, and any key may be stored.
	words []uint64
	// room is how many more keys it takes.
	room int
	// After failures to make one, the next attempt waits out ever more evictions.
	failures, wait int
	unwanted       bool
}

// probe returns the word that stands for a key, and its bits there.
func (f *keyFilter) probe(span window.Span, hash int64) (word *uint64, mask uint64) {
	const odd = 0x9e3779b97f4a7c15
	// The hash's top bits chose the task, so they need mixing with the rest.
	high, low := bits.Mul64(uint64(hash)+(uint64(span.First)*odd+uint64(span.Last))*odd, odd)
	mixed := high ^ low
	index, _ := bits.Mul64(mixed, uint64(len(f.words)))
	return &f.words[index], 1<<(mixed&63) | 1<<(mixed>>6&63) | 1<<(mixed>>12&63) | 1<<(mixed>>18&63)
}

func (f *keyFilter) add(span window.Span, hash int64) {
	if f.words == nil {
		return
	}
	if word, mask := f.probe(span, hash); *word&mask != mask {
		*word |= mask
		f.room--
	}
}

func (f *keyFilter) lacks(span window.Span, hash int64) bool {
	if f.words == nil {
		return false
	}
	word, mask := f.probe(span, hash)
	return *word&mask != mask
}

// DoWithoutFilter says that look-ups are too rare to be worth a filter.
func (s *Scope) DoWithoutFilter() { s.filter.unwanted = true }

// FilterBytes returns the memory that the scope keeps to make look-ups cheap.
func (s *Scope) FilterBytes() int64 { return 8 * int64(len(s.filter.words)) }

// Evicted tells the scope that its operator has just freed that much memory, of which
// it may keep a little for a filter. All of the scope's writes must have been committed.
func (s *Scope) Evicted(memory int64) error {
	f, words := &s.filter, int(memory/filterShare/8)
	if f.unwanted || f.words != nil && f.room >= 0 && len(f.words) <= 2*words {
		return nil
	}
	if f.words = nil; f.wait > 0 || words == 0 {
		f.wait = max(f.wait-1, 0)
		return nil
	}
	f.words, f.room = make([]uint64, words), words*keysPerWord
	// A filter that began more than half full would be made again too soon.
	if s.addStoredKeys(f.room / 2) {
		f.failures = 0
	} else {
		f.failures++
		f.words, f.wait = nil, 1<<f.failures
	}
	return s.Release()
}

// addStoredKeys adds the task's entries to the filter, and reports whether there were no more than limit.
func (s *Scope) addStoredKeys(limit int) bool {
	it, prefix := s.lookup(), s.tagged(entryTag)
	if it == nil {
		return false
	}
	for ok := it.SeekGE(prefix); ok && bytes.HasPrefix(it.Key(), prefix); limit-- {
		if limit == 0 {
			return false
		}
		key := it.Key()
		span, n := decodeSpan(key[len(prefix):])
		groupAt := len(prefix) + n + 1
		switch group := int(key[groupAt]); {
		case group < s.share.From:
			ok = it.SeekGE(append(bytes.Clone(key[:groupAt]), byte(s.share.From)))
		case group >= s.share.To:
			ok = it.SeekGE(storage.PrefixEnd(key[:groupAt]))
		default:
			size, n := binary.Uvarint(key[groupAt+1:])
			s.filter.add(span, keyindex.Hash(batch.View(key[groupAt+1+n:][:size])))
			ok = it.Next()
		}
	}
	s.fail(it.Error())
	return s.err == nil
}
