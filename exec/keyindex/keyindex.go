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
	// records holds the keys by number, and text the bytes of the long ones.
	records  []record
	text     []byte
	keyBytes int
	// touched keeps the loads of guess from being optimized away.
	touched byte
}

const (
	minSlots = 8
	// Past coldSlots, a table outgrows the core's cache.
	coldSlots = 1 << 15
)

// Len returns the number of keys.
func (x *Index) Len() int { return len(x.records) }

// Key returns a key by number. It is valid until Reset.
func (x *Index) Key(id int32) string { return batch.View(x.keyOf(&x.records[id])) }

// KeyBytes returns the total length of the keys.
func (x *Index) KeyBytes() int { return x.keyBytes }

// Bytes returns the memory held.
func (x *Index) Bytes() int64 {
	return int64(8*cap(x.slots) + len(record{})*cap(x.records) + cap(x.text))
}

// Reset forgets every key and keeps the memory.
func (x *Index) Reset() {
	clear(x.slots)
	x.records, x.text, x.keyBytes = x.records[:0], x.text[:0], 0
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
		x.store(key)
	}
	return id
}

// InternAll interns the keys at rows and returns their numbers, reusing ids.
func (x *Index) InternAll(keys []string, hashes []int64, rows, ids []int32) []int32 {
	ids = batch.Resize(ids, len(rows))
	x.guess(hashes, rows, ids)
	for i, row := range rows {
		if ids[i] >= 0 {
			// Comparing words here saves a call, and the loop that it would mispredict.
			switch known, key := x.keyOf(&x.records[ids[i]]), batch.BytesOf(keys[row]); {
			case len(known) != len(key):
			case len(key) < 8 || len(key) > 32:
				if string(known) == string(key) {
					continue
				}
			case len(key) <= 16:
				if differ(known, key) == 0 {
					continue
				}
			case differ(known[:16], key[:16])|differ(known[len(key)-16:], key[len(key)-16:]) == 0:
				continue
			}
		}
		ids[i] = x.Intern(keys[row], hashes[row])
	}
	return ids
}

// guess sets the number that each key probably has, or -1. Its loops have no branch
// to mispredict, so their cache misses overlap instead of following one another.
func (x *Index) guess(hashes []int64, rows, ids []int32) {
	if len(x.slots) == 0 {
		x.grow()
	}
	slots, mask := x.slots, uint32(len(x.slots)-1)
	for i, row := range rows {
		hash := uint32(hashes[row])
		first, second := slots[hash&mask], slots[(hash+1)&mask]
		var match uint64
		if uint32(second>>32) == hash {
			match = second
		}
		if uint32(first>>32) == hash {
			match = first
		}
		ids[i] = int32(uint32(match)) - 1
	}
	if len(x.records) < coldSlots/2 {
		return
	}
	var sum byte
	for _, id := range ids {
		sum += x.records[max(id, 0)][0]
	}
	for i := 0; len(x.text) > 0 && i < len(ids); i++ {
		if key := x.keyOf(&x.records[max(ids[i], 0)]); len(key) > 0 {
			sum += key[len(key)-1]
		}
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
	old := x.slots
	size := max(2*len(old), minSlots)
	if len(old) >= 256 && len(old) < coldSlots/4 {
		size *= 2 // while it stays in cache, a sparse table mispredicts less
	}
	x.slots = batch.Slots(size)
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
