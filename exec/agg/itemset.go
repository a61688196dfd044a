package agg

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
)

// itemSet is the distinct values of one group, as 64-bit items.
type itemSet struct {
	// items lists the members, those that a checkpoint has first.
	items []uint64
	// slots is an open-addressed table of the members other than zero. Small sets have none.
	slots   []uint64
	saved   int32
	hasZero bool
	// partial is true where the store may have members that items lacks.
	partial bool
}

// scannedItems is the largest set that is searched without a table.
const scannedItems = 8

// itemSeed keeps chosen values from piling up in one slot.
var itemSeed = rand.Uint64()

func itemHash(item uint64) uint64 {
	hi, lo := bits.Mul64(item^itemSeed, 0x9e3779b97f4a7c15)
	return hi ^ lo
}

// insert adds item to a set that is not full, and reports whether it was new.
func (s *itemSet) insert(item uint64) bool {
	switch {
	case item == 0:
		if s.hasZero {
			return false
		}
		s.hasZero = true
	case s.slots == nil:
		if slices.Contains(s.items, item) {
			return false
		}
	case !s.place(item):
		return false
	}
	s.items = append(s.items, item)
	return true
}

func (s *itemSet) full() bool { return len(s.items) == cap(s.items) }

// enlarge makes room for as many members again.
func (s *itemSet) enlarge() {
	room := max(2*cap(s.items), 2)
	s.items = append(batch.Make[uint64](0, room), s.items...)
	if room <= scannedItems || 2*room <= len(s.slots) {
		return
	}
	size := 2 * room
	if size >= 256 && size < 1<<16 {
		size *= 2 // while it stays in cache, a sparse table is rebuilt and mispredicts less
	}
	s.index(batch.Slots(size))
}

// moveTo makes room by taking over the memory of a larger set.
func (s *itemSet) moveTo(larger itemSet) {
	s.items = append(larger.items[:0], s.items...)
	clear(larger.slots)
	s.index(larger.slots)
}

func (s *itemSet) index(slots []uint64) {
	s.slots = slots
	for _, member := range s.items {
		if member != 0 {
			s.place(member)
		}
	}
}

func (s *itemSet) place(item uint64) bool {
	mask := uint64(len(s.slots) - 1)
	for slot := itemHash(item) & mask; ; slot = (slot + 1) & mask {
		switch s.slots[slot] {
		case item:
			return false
		case 0:
			s.slots[slot] = item
			return true
		}
	}
}

// touch loads the slot that insert will try first.
func (s *itemSet) touch(item uint64) uint64 {
	if s.slots == nil {
		return 0
	}
	return s.slots[itemHash(item)&uint64(len(s.slots)-1)]
}

// lastIsSaved notes that a checkpoint already has the newest item.
func (s *itemSet) lastIsSaved() {
	last := len(s.items) - 1
	s.items[s.saved], s.items[last] = s.items[last], s.items[s.saved]
	s.saved++
}

func (s *itemSet) heap() int { return 8 * (cap(s.items) + cap(s.slots)) }
