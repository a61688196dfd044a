package stream

import (
	"cmp"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/watermark"
)

// The first byte of an item's order says what it is. They are stored. A time is as state.AppendTime writes it.
const (
	timerItem    = 't' // then its time, and a tag that is the step's own
	variableItem = 'v' // then a state's name, 0, and a map's key or the number of a list's element
	paneItem     = 'p' // then a window's start
	recordItem   = 'r' // then a window's start, or 0 for a session; the record's time; and its number
	counterItem  = 'n'

	timeBytes = 8
)

// store is one task's state of a keyed step, seen from the key at hand.
type store struct {
	step
	// cabinets holds each clock's timers. That of home holds the rest too.
	cabinets [2]*operator.Cabinet
	home     Clock
	// deadlines holds more timers of home.
	deadlines deadlines
	// reached is how far each clock's timers have run or, while one does, when it was due.
	reached [2]int64
	// progress is the highest finite watermark, and now the wall clock.
	progress, now int64
	// ending is true once the input has ended. No more timers are set, so that their firing ends too.
	ending bool

	// key is the key at hand, and ids its number in each cabinet, if that has been looked up.
	key string
	ids [2]int32
	// time and stamp are the event time and the watermark of the record or timer at hand.
	time, stamp int64
	holdback    int64
	// failure is the first, for the record or timer at hand, of a method that returns no error.
	failure error

	outputs []outlet
	sides   map[*sideID]outlet
	// held counts the records in them.
	held int
	// variables holds the task's own part of each declared state.
	declared  declarations
	variables []any

	// journal holds what the call at hand has replaced, if the step is a process function.
	journal journal

	order, value []byte
}

const unknownKey = -1

func (s *store) fail(err error) { s.failure = cmp.Or(s.failure, err) }

func (s *store) takeFailure() (err error) {
	err, s.failure = s.failure, nil
	return err
}

// cabinet returns a clock's cabinet, and the number there of the key at hand.
func (s *store) cabinet(clock Clock) (*operator.Cabinet, int32) {
	if s.ids[clock] == unknownKey {
		s.ids[clock] = s.cabinets[clock].KeyOf(s.key)
	}
	return s.cabinets[clock], s.ids[clock]
}

func (s *store) timerOrder(at int64, tag []byte) []byte {
	s.order = append(state.AppendTime(append(s.order[:0], timerItem), at), tag...)
	return s.order
}

// setTimer sets a timer of the key at hand, unless it has that one. One whose time has passed is due when the clock next moves.
func (s *store) setTimer(clock Clock, at int64, tag []byte) {
	if s.ending {
		return
	}
	c, key := s.cabinet(clock)
	if order := s.timerOrder(at, tag); c.Find(key, order) == operator.NoItem {
		s.journal.note(c, key, order, operator.NoItem)
		c.Add(key, max(at, s.reached[clock]+1), order, nil)
	}
}

func (s *store) deleteTimer(clock Clock, at int64, tag []byte) {
	c, key := s.cabinet(clock)
	if item := c.Find(key, s.timerOrder(at, tag)); item != operator.NoItem {
		s.removeItem(c, key, item)
	}
}

func (s *store) removeItem(c *operator.Cabinet, key, item int32) {
	s.journal.note(c, key, c.Order(item), item)
	c.Remove(item)
}

// keep makes what has been emitted final.
func (s *store) keep() {
	for _, out := range s.outputs {
		out.keep()
	}
}

// rewind drops what has been emitted since keep.
func (s *store) rewind() {
	for _, out := range s.outputs {
		out.rewind()
	}
}

// flush ends a bout of work. Records are passed on only if every read behind them succeeded.
func (s *store) flush() error {
	err := cmp.Or(s.cabinets[EventTime].Scope().Release(), s.cabinets[ProcessingTime].Scope().Release())
	for i := 0; err == nil && i < len(s.outputs); i++ {
		err = s.outputs[i].flush()
	}
	s.held = 0
	return err
}

// outlet is an output of any type.
type outlet interface {
	keep()
	rewind()
	flush() error
}

// output gathers the records that a keyed step emits to one of its outputs.
type output[T any] struct {
	s             *store
	list          []T
	times, stamps []int64
	kept          int

	values values[T]
	out    batch.Batch
}

func newOutput[T any](s *store, side *sideID) *output[T] {
	o := &output[T]{s: s, values: values[T]{side: side}}
	s.outputs = append(s.outputs, o)
	return o
}

func (o *output[T]) add(record T, time int64) {
	o.list, o.times, o.stamps = append(o.list, record), append(o.times, time), append(o.stamps, watermark.Behind(o.s.stamp, o.s.holdback))
	o.s.held++
}

func (o *output[T]) keep() { o.kept = len(o.list) }

func (o *output[T]) rewind() {
	clear(o.list[o.kept:])
	o.list, o.times, o.stamps = o.list[:o.kept], o.times[:o.kept], o.stamps[:o.kept]
}

func (o *output[T]) flush() error {
	for from, to := 0, 0; to < o.kept; from = to {
		to = min(from+2*o.s.site.BatchRows, o.kept)
		o.values.list = o.list[from:to]
		o.out = batch.Batch{Len: to - from, Sel: batch.All(to - from), Time: o.times[from:to], Watermarks: o.stamps[from:to], Values: &o.values}
		if err := o.s.Push(&o.out); err != nil {
			return err
		}
	}
	o.kept = 0
	o.rewind()
	return nil
}
