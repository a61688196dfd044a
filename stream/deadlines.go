package stream

// deadline is the timer for the end of a key's window.
type deadline struct {
	at  int64
	key int32
	tag [timeBytes + 1]byte
}

// deadlineBytes is about the memory that a deadline and its pane will take once they are filed.
const deadlineBytes = 192

// deadlines holds timers of the home clock that were set in order of time, and will not be deleted.
// They are filed in the cabinet only if they outlast a checkpoint, which spares most windows its trees and its heap.
type deadlines struct {
	list []deadline
	// fired counts those at the front of the list that have.
	fired int
}

func (d *deadlines) waiting() []deadline { return d.list[d.fired:] }

// admits reports whether a deadline at a time would keep them in order.
func (d *deadlines) admits(at int64) bool {
	return d.fired == len(d.list) || d.list[len(d.list)-1].at <= at
}

func (d *deadlines) add(next deadline) {
	if len(d.list) == cap(d.list) && d.fired > len(d.list)/2 {
		d.list, d.fired = append(d.list[:0], d.waiting()...), 0
	}
	d.list = append(d.list, next)
}

// deadlineDue reports whether the first deadline is due by a time of a clock.
func (s *store) deadlineDue(clock Clock, by int64) bool {
	return clock == s.home && len(s.deadlines.waiting()) > 0 && s.deadlines.waiting()[0].at <= by
}

// fileDeadlines makes ordinary timers of them.
func (s *store) fileDeadlines() {
	for _, d := range s.deadlines.waiting() {
		s.cabinets[s.home].Add(d.key, d.at, s.timerOrder(d.at, d.tag[:]), nil)
	}
	s.deadlines = deadlines{list: s.deadlines.list[:0]}
}
