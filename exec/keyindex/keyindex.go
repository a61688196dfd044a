// Package keyindex numbers distinct keys 0, 1, 2… in order of first appearance,
// so that whatever is kept for a key can live in arrays.
//
// An Index holds no pointers and never removes a key: its owner resets or
// rebuilds it. One goroutine uses it.
package keyindex

import (
	"github.com/zeebo/xxh3"

	"github.com/chronos-sql/chronos/exec/batch"
)

// Hash returns the hash of a key. It decides where state is stored, so it never changes.
func Hash(key string) int64 { return int64(xxh3.HashString(key)) }

// Index is a set of numbered keys. The zero value is empty.
type Index struct {
	// slots is an open-addressed table: the hash's low half, then the key's number plus one.
	slots []uint64
	// Key n is keys[bounds[n]:bounds[n+1]].
	bounds []int
	keys   []byte
	// touched keeps the loads of warm from being optimized away.
	touched uint64
}

const (
	minSlots = 8
	// Past coldSlots, a table outgrows the core's cache.
	coldSlots = 1 << 15
)

// Len returns the number of keys.
func (x *Index) Len() int { return max(len(x.bounds)-1, 0) }

// Key returns a key by number. It is valid until Reset.
func (x *Index) Key(id int32) string { return batch.View(x.keys[x.bounds[id]:x.bounds[id+1]]) }

// KeyBytes returns the total length of the keys.
func (x *Index) KeyBytes() int { return len(x.keys) }

// Bytes returns the memory held.
func (x *Index) Bytes() int64 { return int64(8*cap(x.slots) + 8*cap(x.bounds) + cap(x.keys)) }

// Reset forgets every key and keeps the memory.
func (x *Index) Reset() {
	clear(x.slots)
	x.bounds, x.keys = x.bounds[:min(len(x.bounds), 1)], x.keys[:0]
}

// Find returns the number of a key, if it has one.
func (x *Index) Find(key string, hash int64) (int32, bool) {
	if len(x.slots) == 0 {
		return 0, false
	}
	id, _ := x.probe(key, uint32(hash))
	return id, id >= 0
}

// Intern returns the number of a key, adding it if it is new.
func (x *Index) Intern(key string, hash int64) int32 {
	if 2*x.Len() >= len(x.slots) {
		x.grow()
	}
	id, slot := x.probe(key, uint32(hash))
	if id < 0 {
		id = int32(x.Len())
		x.slots[slot] = uint64(uint32(hash))<<32 | uint64(id+1)
		at := len(x.keys)
		x.keys = batch.Resize(x.keys, at+len(key))
		copy(x.keys[at:], key)
		x.bounds = batch.Resize(x.bounds, int(id)+2)
		x.bounds[id+1] = len(x.keys)
	}
	return id
}

// InternAll interns the keys at rows and returns their numbers, reusing ids.
func (x *Index) InternAll(keys []string, hashes []int64, rows, ids []int32) []int32 {
	ids = batch.Resize(ids, len(rows))
	if len(x.slots) > coldSlots {
		x.warm(hashes, rows, ids)
	}
	for i, row := range rows {
		ids[i] = x.Intern(keys[row], hashes[row])
	}
	return ids
}

// warm loads what the probes will need, in loops with no branch to mispredict,
// so that their cache misses overlap instead of following one another.
func (x *Index) warm(hashes []int64, rows, likely []int32) {
	mask := uint32(len(x.slots) - 1)
	for i, row := range rows {
		hash := uint32(hashes[row])
		first, second := x.slots[hash&mask], x.slots[(hash+1)&mask]
		var match uint64
		if uint32(second>>32) == hash {
			match = second
		}
		if uint32(first>>32) == hash {
			match = first
		}
		likely[i] = int32(uint32(match))
	}
	if len(x.keys) == 0 {
		return
	}
	var sum uint64
	for _, idPlusOne := range likely {
		sum += uint64(x.keys[max(x.bounds[idPlusOne]-1, 0)])
	}
	x.touched = sum
}

// probe returns the key's number, or -1 and the free slot where it belongs.
func (x *Index) probe(key string, hash uint32) (id int32, slot uint32) {
	mask := uint32(len(x.slots) - 1)
	for slot = hash & mask; ; slot = (slot + 1) & mask {
		entry := x.slots[slot]
		if entry == 0 {
			return -1, slot
		}
		if id = int32(uint32(entry)) - 1; uint32(entry>>32) == hash && x.Key(id) == key {
			return id, slot
		}
	}
}

func (x *Index) grow() {
	if len(x.bounds) == 0 {
		x.bounds = append(x.bounds, 0)
	}
	old := x.slots
	size := max(2*len(old), minSlots)
	if len(old) >= 256 && len(old) < coldSlots/4 {
		size *= 2 // while it stays in cache, a sparse table mispredicts less
	}
	x.slots = make([]uint64, size)
	mask := uint32(size - 1)
	for _, entry := range old {
		if entry == 0 {
			continue
		}
		slot := uint32(entry>>32) & mask
		for x.slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		x.slots[slot] = entry
	}
}
