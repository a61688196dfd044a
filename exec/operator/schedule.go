package operator

import (
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
)

// schedule holds the timers of items. Of two that are due at once, the one set first comes first.
//
// Each partition's timers mostly come in order of time. So they go into a few
// sorted queues, and only those that fit none pay for a heap.
type schedule struct {
	queues [4]timerQueue
	strays agenda[int32]
	// pushed is how many there have been, and len how many there are.
	pushed int64
	len    int
}

// timerQueue is the timers from head on.
type timerQueue struct {
	timers []timed[int32]
	head   int
}

func (q *timerQueue) empty() bool { return q.head == len(q.timers) }

func (q *timerQueue) push(timer timed[int32]) {
	if len(q.timers) == cap(q.timers) && q.head >= len(q.timers)/2 {
		q.timers, q.head = q.timers[:copy(q.timers, q.timers[q.head:])], 0
	}
	q.timers = batch.Resize(q.timers, len(q.timers)+1)
	q.timers[len(q.timers)-1] = timer
}

// push sets a timer. Taking the first queue that fits leaves the later ones for the times that lag.
func (s *schedule) push(at int64, item int32) {
	s.pushed++
	s.len++
	for i := range s.queues {
		if q := &s.queues[i]; q.empty() || q.timers[len(q.timers)-1].at <= at {
			q.push(timed[int32]{value: item, at: at, rank: s.pushed})
			return
		}
	}
	s.strays.push(at, s.pushed, item)
}

// first returns the next timer, if there is one, and its queue, if it is in one.
func (s *schedule) first() (timer *timed[int32], in *timerQueue) {
	if len(s.strays) > 0 {
		timer = &s.strays[0]
	}
	for i := range s.queues {
		if q := &s.queues[i]; !q.empty() && (timer == nil || q.timers[q.head].before(timer)) {
			timer, in = &q.timers[q.head], q
		}
	}
	return timer, in
}

// next returns the time of the next timer, or batch.EndOfTime.
func (s *schedule) next() int64 {
	if timer, _ := s.first(); timer != nil {
		return timer.at
	}
	return batch.EndOfTime
}

func (s *schedule) due(by int64) bool { return s.len > 0 && s.next() <= by }

// take removes the timers that are due by a time, as many as fit, and returns them in order.
func (s *schedule) take(room []timed[int32], by int64) []timed[int32] {
	for n := range room {
		timer, in := s.first()
		if timer == nil || timer.at > by {
			return room[:n]
		}
		if room[n], s.len = *timer, s.len-1; in != nil {
			in.head++
		} else {
			s.strays.pop()
		}
	}
	return room
}

func (s *schedule) bytes() int64 {
	room := cap(s.strays)
	for _, q := range s.queues {
		room += cap(q.timers)
	}
	return int64(room) * int64(unsafe.Sizeof(timed[int32]{}))
}
