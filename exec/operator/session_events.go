package operator

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
)

// nextEvent returns the watermark at which a session ends, if its trigger waits for that, or else closes.
func (s *sessions) nextEvent(id int32) int64 {
	if s.awaitsEnd(id) {
		return s.window.SessionEndsAt(s.list[id].last)
	}
	return s.window.SessionClosesAt(s.list[id].last)
}

func (s *sessions) awaitsEnd(id int32) bool {
	return s.fire != nil && s.fire.byEnd && !s.firings.of[id].ended
}

func (s *sessions) hasEnded(id int32) bool {
	return s.progress.Watermark >= s.window.SessionEndsAt(s.list[id].last)
}

// arm sets a session's timer to its next event.
func (s *sessions) arm(id int32) {
	armed := &s.list[id]
	armed.timer, armed.timerStored = s.nextEvent(id), false
	s.timers.push(armed.timer, int64(id), struct{}{})
	s.touch(id)
}

// arrive tells a triggered session of a row, which may have put its end ahead of the watermark again.
func (s *sessions) arrive(id int32, time, now int64) {
	s.firings.of[id].arrive(time, now, s.hasEnded(id))
	if s.nextEvent(id) < s.list[id].timer || s.list[id].timer <= s.progress.Watermark {
		s.arm(id)
	}
}

func (s *sessions) Advance(watermark int64) error {
	now := s.env.Now()
	if err := s.catchUp(now); err != nil || watermark <= s.progress.Watermark {
		return s.passWatermark(err)
	}
	reached := s.progress.Watermark
	s.progress.Watermark = watermark
	if err := s.runStoredTimers(reached, now); err != nil {
		return s.finish(err)
	}
	if err := s.runTimers(watermark, now); err != nil {
		return s.finish(err)
	}
	return s.passWatermark(s.emitClosing())
}

// runTimers handles the timers in memory that are due by a time, in order.
func (s *sessions) runTimers(through, now int64) error {
	for s.timers.due(through) {
		timer := s.timers.pop()
		if id := int32(timer.rank); !s.list[id].dead && s.list[id].timer == timer.at {
			if err := s.runTimer(id, now); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sessions) runTimer(id int32, now int64) error {
	s.spill.spent = s.spill.spent || s.list[id].timerStored
	switch one := []int32{id}; {
	case s.nextEvent(id) > s.list[id].timer:
		s.arm(id)
		return nil
	case s.awaitsEnd(id):
		s.firings.of[id].ended = true
		s.arm(id)
		return s.consider(one, onEnd, now)
	case s.fire != nil:
		defer s.remove(id)
		return s.consider(one, onClose, now)
	}
	s.remove(id)
	s.closing = append(s.closing, id)
	return nil
}

// emitClosing emits the FINAL sessions that have closed, after which they may be compacted away.
func (s *sessions) emitClosing() error {
	err := s.out.addFinal(s.accs, s.closing, func(i int) (string, bounds) {
		return s.keys.Key(s.list[s.closing[i]].key), s.bounds(s.closing[i])
	})
	s.closing = s.closing[:0]
	s.compact()
	return err
}

// consider puts distinct sessions to the trigger.
func (s *sessions) consider(ids []int32, why occasion, now int64) error {
	for chunk := range slices.Chunk(ids, s.env.BatchRows) {
		for _, id := range chunk {
			if !s.list[id].dead {
				s.fire.offer(id, s.keys.Key(s.list[id].key), s.bounds(id), s.hasEnded(id))
			}
		}
		fired, err := s.fire.decide(s.accs, &s.firings, why, now)
		if err != nil {
			return err
		}
		for _, id := range fired {
			s.touch(id)
		}
	}
	return nil
}

func (s *sessions) listPending(ids []int32) {
	for _, id := range ids {
		if listed := &s.list[id]; s.firings.of[id].rows > 0 && listed.flags&pending == 0 {
			listed.flags |= pending
			s.pending = append(s.pending, id)
		}
	}
}

// catchUp does what the passing of wall-clock time calls for.
func (s *sessions) catchUp(now int64) error {
	if s.fire == nil {
		return nil
	}
	if s.fire.ticked(now) {
		s.spill.wantSweep()
		if err := s.consider(s.pending, onChange, now); err != nil {
			return err
		}
		s.pending = slices.DeleteFunc(s.pending, func(id int32) bool {
			if s.firings.of[id].rows > 0 {
				return false
			}
			s.list[id].flags &^= pending
			return true
		})
	}
	return s.continueSweep(now)
}

func (s *sessions) Flush() error {
	if err := s.finish(s.catchUp(s.env.Now())); err != nil {
		return err
	}
	return s.Operator.Flush()
}

func (s *sessions) Usage() Usage {
	usage := Usage{Unsaved: s.store.ChangedBytes(), Awaits: batch.EndOfTime, Busy: s.spill.sweep.busy()}
	if len(s.list) > 0 {
		usage.Memory = s.bytes()
		// Sessions are stored whole, with a timer, so each takes about what it does in memory.
		usage.Unsaved += int64(len(s.dirty)) * (usage.Memory / int64(cap(s.list)))
		if s.spill.partial(s.progress.Watermark) {
			// One watermark may bring in as many again from the store, and compacting them away copies the table.
			usage.Memory *= 2
		}
	}
	if s.fire == nil || s.fire.byEnd {
		if len(s.list) > s.dead {
			usage.Awaits = s.timers[0].at
		}
		if s.spill.partial(s.progress.Watermark) {
			usage.Awaits = min(usage.Awaits, s.spill.until)
		}
	}
	return usage
}
