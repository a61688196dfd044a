package operator

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/state"
)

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

func (s *shelf) untidy() bool { return s.manyDeadBytes() || s.manyEmptyKeys() || s.manyStaleTimers() }

func (s *shelf) manyDeadBytes() bool {
	return s.deadBytes > max(s.liveBytes, 8*len(s.items), 256*s.env.BatchRows)
}

func (s *shelf) manyEmptyKeys() bool {
	return s.emptyKeys > max(len(s.roots)/2, len(s.items)/8, 4*s.env.BatchRows)
}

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

func (s *shelf) Usage() Usage {
	usage := Usage{Unsaved: s.unsaved + s.scope.ChangedBytes(), Awaits: batch.EndOfTime}
	if len(s.roots) > 0 || len(s.items) > 0 {
		usage.Memory = s.bytes() + s.keys.Bytes() + s.timers.bytes() + int64(cap(s.residence)+4*cap(s.listed))
	}
	return usage
}
