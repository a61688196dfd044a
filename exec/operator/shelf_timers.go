package operator

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
)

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

// nextTimer returns a time no later than the first timer, or batch.EndOfTime.
func (s *shelf) nextTimer() int64 {
	next := s.timers.next()
	if s.partial && s.nextStored != batch.NoTime {
		next = min(next, s.nextStored)
	}
	return next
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

func (s *shelf) manyStaleTimers() bool { return s.timers.len > 2*len(s.items)+s.env.BatchRows }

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
