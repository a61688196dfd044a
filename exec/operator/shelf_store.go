package operator

import (
	"encoding/binary"
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/storage"
)

// An item is stored under its key and order. The value is its timer and then its own value.
var shelfSpace = state.Space{Section: storage.ItemSection}

// load brings in a key's items, and reports false if memory had them already.
// Those due by ranThrough are gone, even if their deletion is not yet committed.
func (s *shelf) load(key int32, ranThrough int64) bool {
	if s.residence[key] != unloaded {
		return false
	}
	s.residence[key] = loaded
	for order, value := range s.scope.EntriesOf(shelfSpace, s.keys.Key(key)) {
		s.restore(key, order, value, ranThrough)
	}
	if s.counts[key] > 0 {
		s.emptyKeys--
	}
	return true
}

func (s *shelf) restore(key int32, order, value []byte, ranThrough int64) {
	timer := batch.NoTime
	if value[0] == 1 {
		r := reader{value[1:]}
		if timer = r.varint(); timer <= ranThrough {
			return
		}
		value = r.rest
	} else {
		value = value[1:]
	}
	id := s.insert(key, order, value)
	s.arm(id, timer)
	s.items[id].stored, s.items[id].timerStored = true, true
}

// unload drops a key's items from memory, if the store has them as they are and none has a timer.
func (s *shelf) unload(key int32) {
	if s.residence[key] != loaded || s.counts[key] == 0 {
		return
	}
	s.found = s.collect(s.roots[key], s.found[:0])
	needed := func(id int32) bool { return s.items[id].dirty || s.items[id].timer != batch.NoTime }
	// A count above the items is a reservation.
	if len(s.found) < int(s.counts[key]) || slices.ContainsFunc(s.found, needed) {
		return
	}
	for _, id := range s.found {
		s.delete(id)
	}
	s.residence[key] = unloaded
	s.emptyKeys++
}

// touch notes that an item has changed.
func (s *shelf) touch(id int32) {
	it := &s.items[id]
	if !it.dirty {
		it.dirty = true
		s.unsaved += s.storedSize(it)
	}
	if !it.listed {
		it.listed, s.listed = true, append(s.listed, id)
	}
}

func (s *shelf) storedSize(it *item) int64 { return int64(2*entryOverhead + it.orderLen + it.valueLen) }

func (s *shelf) forget(id int32) {
	it := &s.items[id]
	// After the end of time every timed item is ignored, so they need not be deleted one by one.
	if it.stored = false; it.timer == batch.NoTime || s.progress.Watermark != batch.EndOfTime {
		s.scope.Delete(shelfSpace, s.keys.Key(it.key), s.order(id))
	}
}

// save writes what has changed. Every task's timers have run through the given time, if no further.
func (s *shelf) save(ranThrough int64) {
	if s.spent || s.saved.Watermark < min(s.abandoned, ranThrough) {
		s.scope.DeleteTimers(ranThrough)
		s.spent = false
	}
	for _, id := range s.listed {
		it := &s.items[id]
		if it.listed = false; !it.dirty {
			continue
		}
		key := s.keys.Key(it.key)
		if s.scratch = append(s.scratch[:0], 0); it.timer != batch.NoTime {
			if s.scratch = binary.AppendVarint(append(s.scratch[:0], 1), it.timer); !it.timerStored {
				s.scope.PutTimer(it.timer, key)
			}
		}
		s.scratch = append(s.scratch, s.value(id)...)
		s.scope.Put(shelfSpace, key, s.order(id), s.scratch)
		it.dirty, it.stored, it.timerStored = false, true, true
	}
	s.listed, s.unsaved = s.listed[:0], 0
	progress := s.progress
	if progress.Watermark = ranThrough; progress != s.saved {
		s.scope.PutProgress(progress)
		s.saved = progress
	}
}

// end removes every item at once. A query outlives an operator whose input has ended if it has others.
func (s *shelf) end() {
	if s.progress.Watermark = batch.EndOfTime; s.partial || len(s.items) > 0 {
		s.scope.DeleteSpace(shelfSpace)
		s.Evict()
		s.partial, s.spent, s.unsaved = false, true, 0
	}
}

func (s *shelf) Evict() {
	s.itemTrees, s.keys, s.residence, s.emptyKeys, s.timers, s.listed = itemTrees{}, keyindex.Index{}, nil, 0, schedule{}, nil
	s.partial, s.nextStored = true, batch.NoTime
}
