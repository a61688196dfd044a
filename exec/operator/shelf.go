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

type residence uint8

const (
	loaded residence = iota
	// pinned is loaded, and the store is out of date in a way that loading it again would not notice.
	pinned
	// unloaded has a number, but its items are only in the store.
	unloaded
)

// shelf is the state of operators that keep rows: for each key, items in an order
// of the operator's choosing, each with an optional timer. It checkpoints what has
// changed, and spills. If memory has a key, it has all of that key's items.
//
// Timers run on whichever clock the operator passes to run, and an item is
// removed when its timer is. Key numbers hold until tidy or Evict.
type shelf struct {
	itemTrees
	env   *Env
	scope *state.Scope
	keys  keyindex.Index
	// residence says of each key how memory stands to the store.
	residence []residence
	emptyKeys int
	// unloads is true if the operator holds no number of a key or item while timers run.
	unloads bool
	timers  schedule
	// listed holds the items that are, or since the last checkpoint have been, dirty.
	listed  []int32
	unsaved int64

	// progress.Watermark is the time through which timers have run.
	progress, saved state.Progress
	// partial is true if the store may have keys that memory lacks, whose first timer is no earlier than nextStored.
	partial    bool
	nextStored int64
	// spent is true if a stored timer has been used since they were last deleted.
	spent bool
	// abandoned is the last stored timer whose item has gone before its time.
	abandoned int64
	scratch   []byte
	found     []int32
}

func newShelf(env *Env, node int) *shelf {
	s := &shelf{env: env, scope: state.NewScope(env.DB, env.Query, node, env.Share), nextStored: batch.NoTime, abandoned: batch.NoTime}
	s.progress = s.scope.Progress()
	s.saved, s.partial = s.progress, len(s.scope.Spans()) > 0
	return s
}

func (s *shelf) Scope() *state.Scope { return s.scope }

// nextSequence returns a number that rises with each call, across restarts too.
func (s *shelf) nextSequence() uint64 {
	s.progress.Sequence++
	return uint64(s.progress.Sequence)
}

// keysOf returns the key numbers of a batch of keyed rows, reusing ids.
func (s *shelf) keysOf(b *batch.Batch, ids []int32) []int32 {
	ids = s.keys.InternAll(b.Cols[keyColumn].Strings, b.Cols[HashColumn].Ints, b.Sel, ids)
	s.admitKeys()
	for i := 0; s.partial && i < len(ids); i++ {
		s.load(ids[i], s.progress.Watermark)
	}
	s.warmRoots(ids)
	return ids
}

func (s *shelf) keyOf(key string) int32 {
	id := s.number(key)
	s.load(id, s.progress.Watermark)
	return id
}

// number interns a key without loading it.
func (s *shelf) number(key string) int32 {
	id := s.keys.Intern(key, keyindex.Hash(key))
	s.admitKeys()
	return id
}

// admitKeys sets up the keys that have just been interned.
func (s *shelf) admitKeys() {
	first := loaded
	if s.partial {
		first = unloaded
	}
	for ; len(s.roots) < s.keys.Len(); s.emptyKeys++ {
		s.roots, s.counts, s.residence = append(s.roots, none), append(s.counts, 0), append(s.residence, first)
	}
}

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

// add adds an item under an order that the key lacks. Its timer is batch.NoTime or later than those that have run.
func (s *shelf) add(key int32, timer int64, order []byte, parts ...[]byte) int32 {
	if s.counts[key] == 0 {
		s.emptyKeys--
	}
	id := s.insert(key, order, parts...)
	s.arm(id, timer)
	s.touch(id)
	return id
}

func (s *shelf) arm(id int32, timer int64) {
	if s.items[id].timer, s.items[id].timerStored = timer, false; timer != batch.NoTime {
		s.timers.push(timer, id)
	}
}

// setTimer has an item removed at a time, which may be now.
func (s *shelf) setTimer(id int32, timer int64) {
	if timer <= s.progress.Watermark {
		s.remove(id)
		return
	}
	s.arm(id, timer)
	s.touch(id)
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

func (s *shelf) remove(id int32) {
	it := &s.items[id]
	if it.dirty {
		it.dirty = false
		s.unsaved -= s.storedSize(it)
	} else if it.stored && it.timer != batch.NoTime && it.timer <= s.progress.Watermark {
		s.forget(id)
	}
	if it.timerStored && it.timer > s.progress.Watermark {
		s.abandoned = max(s.abandoned, it.timer)
	}
	if it.stored {
		s.residence[it.key] = pinned
		s.forget(id)
	}
	if s.delete(id); s.counts[it.key] == 0 {
		s.emptyKeys++
	}
}

func (s *shelf) forget(id int32) {
	it := &s.items[id]
	// After the end of time every timed item is ignored, so they need not be deleted one by one.
	if it.stored = false; it.timer == batch.NoTime || s.progress.Watermark != batch.EndOfTime {
		s.scope.Delete(shelfSpace, s.keys.Key(it.key), s.order(id))
	}
}

// run passes each item that is due by a time to due, in order, which must remove it.
// It calls pause now and then, after which the shelf may tidy.
func (s *shelf) run(through int64, due func(id int32) error, pause func() error) error {
	reached := s.progress.Watermark
	if through <= reached {
		return nil
	}
	s.progress.Watermark = through
	if s.partial && through >= s.nextStored {
		s.nextStored = batch.EndOfTime
		for at, key := range s.scope.Timers(reached) {
			if at > through {
				s.nextStored = at
				break
			}
			if err := s.runStored(at, key, due, pause); err != nil {
				return err
			}
		}
	}
	return s.runInMemory(through, due)
}

func (s *shelf) runStored(at int64, key string, due func(id int32) error, pause func() error) error {
	s.spent = true
	if err := s.runInMemory(at-1, due); err != nil {
		return err
	}
	// Millions may be due at the same instant, so each key's are handled as it comes in.
	if id := s.number(key); s.load(id, at-1) {
		s.found = slices.DeleteFunc(s.collect(s.roots[id], s.found[:0]), func(item int32) bool { return s.items[item].timer != at })
		for _, item := range s.found {
			if it := &s.items[item]; it.live && it.timer == at {
				if err := due(item); err != nil {
					return err
				}
			}
		}
		// No barrier can come until they all have been, so the keys must not pile up.
		if s.unloads {
			s.unload(id)
		}
	}
	if !s.untidy() {
		return nil
	}
	defer s.tidy()
	return pause()
}

func (s *shelf) runInMemory(through int64, due func(id int32) error) error {
	for s.timers.due(through) {
		// Taking several at once lets the cache misses on their items overlap.
		var room [64]timed[int32]
		timers, pushed := s.timers.take(room[:], through), s.timers.pushed
		s.warmItems(timers)
		for _, timer := range timers {
			// Those before it may have set earlier ones.
			if s.timers.pushed != pushed {
				if err := s.runInMemory(timer.at-1, due); err != nil {
					return err
				}
			}
			if it := &s.items[timer.value]; it.live && it.timer == timer.at {
				s.spent = s.spent || it.timerStored
				if err := due(timer.value); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *shelf) untidy() bool { return s.manyDeadBytes() || s.manyEmptyKeys() || s.manyStaleTimers() }

func (s *shelf) manyDeadBytes() bool {
	return s.deadBytes > max(s.liveBytes, 8*len(s.items), 256*s.env.BatchRows)
}

func (s *shelf) manyEmptyKeys() bool {
	return s.emptyKeys > max(len(s.roots)/2, len(s.items)/8, 4*s.env.BatchRows)
}

func (s *shelf) manyStaleTimers() bool { return s.timers.len > 2*len(s.items)+s.env.BatchRows }

// tidy frees the memory of removed items and empty keys, once they take most of it.
func (s *shelf) tidy() {
	if s.manyDeadBytes() && !s.dropDeadChunks() {
		s.repack()
	}
	if s.manyStaleTimers() {
		s.dropStaleTimers()
	}
	if !s.manyEmptyKeys() {
		return
	}
	old, kept := s.keys, 0
	s.keys = keyindex.Index{}
	renumbered := make([]int32, len(s.roots))
	for key := range int32(len(s.roots)) {
		if s.counts[key] > 0 || s.partial && s.residence[key] == pinned {
			renumbered[key] = s.keys.Intern(old.Key(key), keyindex.Hash(old.Key(key)))
			s.roots[kept], s.counts[kept], s.residence[kept] = s.roots[key], s.counts[key], s.residence[key]
			kept++
		}
	}
	// Those that are pinned and empty no longer count, or every call would find too many.
	s.roots, s.counts, s.residence, s.emptyKeys = s.roots[:kept], s.counts[:kept], s.residence[:kept], 0
	for id := range s.items {
		if it := &s.items[id]; it.live {
			it.key = renumbered[it.key]
		}
	}
}

// dropStaleTimers keeps one timer for each item that has one, in the order that they had.
func (s *shelf) dropStaleTimers() {
	old, kept := s.timers, make([]bool, len(s.items))
	s.timers = schedule{}
	for room := make([]timed[int32], 64); old.len > 0; {
		for _, timer := range old.take(room, batch.EndOfTime) {
			if it := &s.items[timer.value]; it.live && it.timer == timer.at && !kept[timer.value] {
				kept[timer.value] = true
				s.timers.push(timer.at, timer.value)
			}
		}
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

func (s *shelf) Usage() Usage {
	usage := Usage{Unsaved: s.unsaved + s.scope.ChangedBytes(), Awaits: batch.EndOfTime}
	if len(s.roots) > 0 || len(s.items) > 0 {
		usage.Memory = s.bytes() + s.keys.Bytes() + s.timers.bytes() + int64(cap(s.residence)+4*cap(s.listed))
	}
	return usage
}

// nextTimer returns a time no later than the first timer, or batch.EndOfTime.
func (s *shelf) nextTimer() int64 {
	next := s.timers.next()
	if s.partial && s.nextStored != batch.NoTime {
		next = min(next, s.nextStored)
	}
	return next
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
