package operator

import (
	"slices"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/window"
)

// session is one session of a key. Its number is also that of its accumulators.
type session struct {
	// first and last are the times of its earliest and latest rows.
	first, last int64
	// timer is when it is next looked at: no later than its next event, and moved on only once it is due.
	timer int64
	key   int32
	// older and newer link a key's sessions in order of time. They never overlap.
	older, newer int32
	flags        groupFlags
	dead         bool
	// stored is true if the store has it under its present first, and timerStored likewise.
	stored, timerStored bool
}

// sessionTable is the sessions in memory. If it has a key, it has all of that key's sessions.
// Dead ones stay until the table is compacted.
type sessionTable struct {
	keys keyindex.Index
	// finger holds, by key, the session last used or none.
	finger   []int32
	keyInRun []bool

	list    []session
	accs    *agg.Set
	firings firings
	history histories
	timers  agenda[struct{}] // ranked by session
	dirty   []int32
	pending []int32
	dead    int
}

func (t *sessionTable) bytes() int64 {
	return t.keys.Bytes() + t.accs.Bytes() + t.firings.bytes() + t.history.bytes() +
		int64(5*cap(t.finger)+cap(t.list)*int(unsafe.Sizeof(session{}))+24*cap(t.timers)+4*cap(t.dirty)+4*cap(t.pending))
}

// sessions is a session-window aggregate. Without a firer it is EMIT FINAL.
type sessions struct {
	*keyed
	*sessionTable
	window window.Spec
	fire   *firer
	spill  sessionSpill
	// compactedBytes is the table's size after it was last compacted.
	compactedBytes int64

	// The present run: rows, their sessions, and the merges to make once the rows are added.
	keyIDs, rows, ids    []int32
	mergeInto, mergeFrom []int32
	closing              []int32
	scratch              *agg.Set
	value                []byte
}

func newSessions(base *keyed, fire *firer) *sessions {
	s := &sessions{keyed: base, window: *base.spec.Window, fire: fire, scratch: agg.NewSet(base.spec.Calls)}
	s.sessionTable = s.newTable()
	s.spill.begin(s.progress, true)
	return s
}

func (s *sessions) newTable() *sessionTable { return &sessionTable{accs: agg.NewSet(s.spec.Calls)} }

func (s *sessions) Push(b *batch.Batch) error {
	now := s.env.Now()
	if err := s.catchUp(now); err != nil {
		return s.finish(err)
	}
	s.keyIDs = s.keys.InternAll(b.Cols[keyColumn].Strings, b.Cols[HashColumn].Ints, b.Sel, s.keyIDs)
	s.admitKeys(s.progress.Watermark)
	eachRow := s.fire != nil && (s.fire.byRows || s.fire.byEnd)
	for i, row := range b.Sel {
		key, watermark := s.keyIDs[i], batch.NoTime
		if len(b.Watermarks) > 0 {
			watermark = b.Watermarks[row]
		}
		if s.keyInRun[key] {
			if err := s.completeRun(b, eachRow, now); err != nil {
				return s.finish(err)
			}
		}
		id := s.place(key, b.Time[row], watermark)
		s.rows, s.ids = append(s.rows, row), append(s.ids, id)
		// A session that has grown too long is cut before its key takes another row.
		s.keyInRun[key] = eachRow || !s.window.Fits(s.list[id].first, s.list[id].last)
		if s.fire != nil {
			s.arrive(id, b.Time[row], now)
		}
	}
	return s.finish(s.completeRun(b, eachRow, now))
}

// place returns the session of a row at time t, making, growing or merging sessions as need be.
// A session that the row's own watermark had closed is left alone, emitted yet or not.
func (s *sessions) place(key int32, t, watermark int64) int32 {
	reaches := func(id int32) bool {
		other := &s.list[id]
		return other.first-s.window.Gap <= t && t <= other.last+s.window.Gap && watermark < s.window.SessionClosesAt(other.last)
	}
	older, newer := s.neighbours(key, t)
	id := int32(none)
	if older != none && reaches(older) && s.window.Fits(s.list[older].first, t) {
		id = older
	}
	switch joinsNewer := newer != none && reaches(newer); {
	case id == none && joinsNewer && s.window.Fits(t, s.list[newer].first):
		id = newer
		s.setFirst(id, t)
	case id == none:
		id = s.open(key, t, t, older, newer)
	case joinsNewer && t > s.list[id].last && s.window.Fits(s.list[id].first, s.list[newer].first):
		id = s.join(id, newer)
	}
	s.list[id].last = max(s.list[id].last, t)
	s.finger[key] = id
	s.touch(id)
	return id
}

// neighbours returns a key's last session that starts at or before t, and the one after it.
func (s *sessions) neighbours(key int32, t int64) (older, newer int32) {
	older = s.finger[key]
	if older == none {
		return none, none
	}
	newer = s.list[older].newer
	for newer != none && s.list[newer].first <= t {
		older, newer = newer, s.list[newer].newer
	}
	for older != none && s.list[older].first > t {
		older, newer = s.list[older].older, older
	}
	return older, newer
}

// link adds a session, with no timer yet, between two others.
func (s *sessions) link(key int32, first, last int64, older, newer int32) int32 {
	id := int32(len(s.list))
	s.list = batch.Resize(s.list, len(s.list)+1)
	s.list[id] = session{first: first, last: last, key: key, older: older, newer: newer}
	if older != none {
		s.list[older].newer = id
	}
	if newer != none {
		s.list[newer].older = id
	}
	s.finger[key] = id
	if s.fire != nil {
		s.firings.grow(len(s.list))
	}
	if s.window.MaxDuration > 0 {
		s.history.grow(len(s.list))
	}
	return id
}

func (s *sessions) open(key int32, first, last int64, older, newer int32) int32 {
	id := s.link(key, first, last, older, newer)
	s.arm(id)
	return id
}

// join merges two neighbouring sessions, and returns the one that is left.
func (s *sessions) join(older, newer int32) int32 {
	first, last := s.list[older].first, s.list[newer].last
	// The longer probably has more to copy, so it stays.
	into, from := older, newer
	if last-s.list[newer].first > s.list[older].last-first {
		into, from = newer, older
	}
	s.setFirst(into, first)
	s.list[into].last = last
	s.mergeInto, s.mergeFrom = append(s.mergeInto, into), append(s.mergeFrom, from)
	if s.fire != nil {
		s.firings.of[into].absorb(&s.firings.of[from])
	}
	s.remove(from)
	return into
}

func (s *sessions) setFirst(id int32, first int64) {
	if s.list[id].first != first {
		s.forget(id)
		s.list[id].first = first
	}
}

func (s *sessions) remove(id int32) {
	s.forget(id)
	gone := &s.list[id]
	gone.dead = true
	s.dead++
	if gone.older != none {
		s.list[gone.older].newer = gone.newer
	}
	if gone.newer != none {
		s.list[gone.newer].older = gone.older
	}
	if s.finger[gone.key] == id {
		if s.finger[gone.key] = gone.newer; gone.newer == none {
			s.finger[gone.key] = gone.older
		}
	}
}

func (s *sessions) touch(id int32) {
	if changed := &s.list[id]; changed.flags&dirty == 0 {
		changed.flags |= dirty
		s.dirty = append(s.dirty, id)
	}
}

// completeRun adds the run's rows to their sessions, and with fire puts those to the trigger.
func (s *sessions) completeRun(b *batch.Batch, fire bool, now int64) error {
	s.accs.Grow(len(s.list))
	s.accs.Add(s.ids, s.rows, b.Cols[argsColumn:])
	if s.window.MaxDuration > 0 {
		s.remember(b)
	}
	s.completeMerges()
	for _, id := range s.ids {
		s.keyInRun[s.list[id].key] = false
	}
	if s.window.MaxDuration > 0 {
		s.cutLongSessions(now)
	}
	changed := s.ids
	s.rows, s.ids = s.rows[:0], s.ids[:0]
	if s.fire == nil {
		return nil
	}
	if fire {
		if err := s.consider(changed, onChange, now); err != nil {
			return err
		}
	}
	s.listPending(changed)
	return nil
}

func (s *sessions) completeMerges() {
	s.accs.Merge(s.mergeInto, s.accs, s.mergeFrom)
	for i := 0; s.window.MaxDuration > 0 && i < len(s.mergeInto); i++ {
		s.history.move(s.mergeInto[i], s.mergeFrom[i])
	}
	s.mergeInto, s.mergeFrom = s.mergeInto[:0], s.mergeFrom[:0]
}

func (s *sessions) bounds(id int32) bounds {
	return bounds{s.list[id].first, s.list[id].last + s.window.Gap}
}

// minCompaction is the fewest dead sessions that are worth compacting away, in batches.
const minCompaction = 4

// compact rebuilds the table without its dead sessions and keys, once they are most of it.
func (s *sessions) compact() {
	live := len(s.list) - s.dead
	if s.dead < max(live, minCompaction*s.env.BatchRows) || live > 0 && s.bytes() < s.compactedBytes*3/2 {
		return
	}
	old, t := s.sessionTable, s.newTable()
	renumbered := make([]int32, len(old.list))
	var kept []int32
	for id := range old.list {
		if !old.list[id].dead {
			renumbered[id], kept = int32(len(kept)), append(kept, int32(id))
		}
	}
	t.list = make([]session, 0, 2*len(kept))
	for _, id := range kept {
		moved, key := old.list[id], old.keys.Key(old.list[id].key)
		for _, neighbour := range [...]*int32{&moved.older, &moved.newer} {
			if *neighbour != none {
				*neighbour = renumbered[*neighbour]
			}
		}
		finger := renumbered[old.finger[moved.key]]
		if moved.key = t.keys.Intern(key, keyindex.Hash(key)); int(moved.key) == len(t.finger) {
			t.finger, t.keyInRun = append(t.finger, finger), append(t.keyInRun, false)
		}
		t.list = append(t.list, moved)
		t.timers.push(moved.timer, int64(renumbered[id]), struct{}{})
		if s.fire != nil {
			t.firings.grow(len(t.list))
			t.firings.take(renumbered[id], &old.firings, id)
		}
		if s.window.MaxDuration > 0 {
			t.history.grow(len(t.list))
			t.history.set(renumbered[id], old.history.of[id])
		}
	}
	t.accs.Grow(len(kept))
	t.accs.Merge(sequence(nil, 0, len(kept)), old.accs, kept)
	survivors := func(ids []int32) []int32 {
		ids = slices.DeleteFunc(ids, func(id int32) bool { return old.list[id].dead })
		for i, id := range ids {
			ids[i] = renumbered[id]
		}
		return ids
	}
	t.dirty, t.pending = survivors(old.dirty), survivors(old.pending)
	s.sessionTable, s.compactedBytes = t, t.bytes()
}
