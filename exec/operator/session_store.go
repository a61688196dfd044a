package operator

import (
	"encoding/binary"
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/storage"
)

// A session is stored under its key and first time. The value is its firing, if
// it is triggered; its first, last and timer; its history, if it has a
// MAX DURATION; and its accumulators, whole. Its timer is stored too, so that
// the watermark can bring in a key that no row does.
var sessionSpace = state.Space{Section: storage.SessionSection}

// sessionSpill is what a session aggregate knows of the keys that are stored but not in memory.
type sessionSpill struct {
	// until is the watermark by which all their sessions have closed.
	until int64
	// nextTimer is no later than their first timer.
	nextTimer int64
	// pending is true if one may have changes to emit.
	pending bool
	sweep   sweep
	// spent is true if a stored timer has been used since they were last deleted.
	spent bool
}

// begin notes that memory is empty.
func (p *sessionSpill) begin(progress state.Progress, pending bool) {
	p.until, p.nextTimer, p.pending = progress.Horizon, batch.NoTime, p.pending || pending
}

func (p *sessionSpill) partial(watermark int64) bool { return watermark < p.until }

func (p *sessionSpill) wantSweep() {
	if p.pending && p.until != batch.NoTime {
		p.sweep.wanted, p.pending = true, false
	}
}

// admitKeys sets up the keys that have just been interned, from the store if it has them.
// Sessions that closed by closedThrough have been emitted, even if their deletion is not yet committed.
func (s *sessions) admitKeys(closedThrough int64) {
	for key := int32(len(s.finger)); int(key) < s.keys.Len(); key++ {
		s.finger, s.keyInRun = append(s.finger, none), append(s.keyInRun, false)
		if !s.spill.partial(closedThrough) {
			continue
		}
		for _, value := range s.store.EntriesOf(sessionSpace, s.keys.Key(key)) {
			s.restore(key, value, closedThrough)
		}
	}
}

func (s *sessions) restore(key int32, value []byte, closedThrough int64) {
	r := reader{value}
	if s.fire != nil {
		_, r.rest = peekFiring(value)
	}
	first, last, timer := r.varint(), r.varint(), r.varint()
	if s.window.SessionClosesAt(last) <= closedThrough {
		return
	}
	id := s.link(key, first, last, s.finger[key], none)
	restored := &s.list[id]
	restored.timer, restored.stored, restored.timerStored = timer, true, true
	s.timers.push(timer, int64(id), struct{}{})
	if s.fire != nil {
		s.firings.load(id, value)
		s.listPending([]int32{id})
	}
	if s.window.MaxDuration > 0 {
		s.history.set(id, append([]byte(nil), r.bytes()...))
	}
	s.accs.Grow(len(s.list))
	s.accs.Load(r.rest, id)
}

// bringIn loads a key unless memory has it, and returns its number.
func (s *sessions) bringIn(key string, closedThrough int64) int32 {
	number := s.keys.Intern(key, keyindex.Hash(key))
	s.admitKeys(closedThrough)
	return number
}

// runStoredTimers handles, in order with those in memory, the stored timers
// that the watermark has passed since it was at reached.
func (s *sessions) runStoredTimers(reached, now int64) error {
	watermark := s.progress.Watermark
	if !s.spill.partial(reached) || watermark < s.spill.nextTimer {
		return nil
	}
	s.spill.nextTimer = batch.EndOfTime
	for at, key := range s.store.Timers(reached) {
		if at > watermark {
			s.spill.nextTimer = at
			break
		}
		if err := s.runTimers(at-1, now); err != nil {
			return err
		}
		// Millions may be due at the same instant, so each key's are handled as it comes in.
		id := int32(len(s.list))
		for s.bringIn(key, at-1); int(id) < len(s.list); id++ {
			for !s.list[id].dead && s.list[id].timer <= at {
				if err := s.runTimer(id, now); err != nil {
					return err
				}
			}
		}
		if s.dead%s.env.BatchRows == 0 || len(s.closing) >= s.env.BatchRows {
			if err := s.finish(s.emitClosing()); err != nil {
				return err
			}
		}
	}
	return nil
}

// continueSweep brings in some of the stored sessions that may be due.
func (s *sessions) continueSweep(now int64) error {
	if !s.spill.sweep.busy() || s.env.Full() {
		return nil
	}
	var found []int32
	s.spill.sweep.step(s.keyed, sessionSpace, func(entry state.Entry) {
		f, rest := peekFiring(entry.Value)
		if f.rows == 0 {
			return
		}
		// A row or a timer may have brought the key in meanwhile, and the session may have grown since.
		first, _ := binary.Varint(rest)
		if id, _ := s.neighbours(s.bringIn(entry.Key, s.progress.Watermark), first); id != none {
			found = append(found, id)
		}
	})
	return s.consider(slices.Compact(found), onChange, now)
}

// forget deletes a session's stored entry. After the end of the input all state goes at once.
func (s *sessions) forget(id int32) {
	if gone := &s.list[id]; gone.stored && s.progress.Watermark != batch.EndOfTime {
		var suffix [8]byte
		s.store.Delete(sessionSpace, s.keys.Key(gone.key), state.AppendTime(suffix[:0], gone.first))
		gone.stored = false
	}
}

func (s *sessions) Barrier(b Barrier) error {
	err := s.catchUp(s.env.Now())
	if !b.Save || err != nil {
		return s.passBarrier(b, err)
	}
	watermark := s.progress.Watermark
	if s.spill.spent {
		s.store.DeleteTimers(watermark)
		s.spill.spent = false
	}
	if watermark == batch.EndOfTime && s.saved.Watermark != watermark {
		s.store.DeleteSpace(sessionSpace)
	}
	for _, id := range s.dirty {
		if s.list[id].flags &^= dirty; !s.list[id].dead {
			s.save(id)
		}
	}
	s.dirty = s.dirty[:0]
	return s.passBarrier(b, nil)
}

func (s *sessions) save(id int32) {
	saved := &s.list[id]
	key, value := s.keys.Key(saved.key), s.value[:0]
	if s.fire != nil {
		value = s.firings.save(value, id)
	}
	for _, t := range [...]int64{saved.first, saved.last, saved.timer} {
		value = binary.AppendVarint(value, t)
	}
	if s.window.MaxDuration > 0 {
		value = appendBytes(value, s.history.of[id])
	}
	s.value = s.accs.Save(value, id)
	var suffix [8]byte
	s.store.Put(sessionSpace, key, state.AppendTime(suffix[:0], saved.first), s.value)
	if !saved.timerStored {
		s.store.PutTimer(saved.timer, key)
	}
	saved.stored, saved.timerStored = true, true
	s.progress.Horizon = max(s.progress.Horizon, s.window.SessionClosesAt(saved.last))
}

func (s *sessions) Evict() {
	s.spill.begin(s.progress, len(s.pending) > 0)
	s.sessionTable, s.compactedBytes = s.newTable(), 0
}
