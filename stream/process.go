package stream

import (
	"errors"
	"fmt"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/stream/internal/codec"
)

// Process calls onRecord for each record and onTimer, which may be nil, for each timer that fires.
// Both can emit records, set timers, and use the states that have been declared on the keyed stream,
// all for the key at hand. State and timers are checkpointed. An error or a panic undoes the call, and follows the pipeline's [ErrorPolicy].
//
// Records come as they arrive, late ones too. If the input has one partition, event-time timers fall among them in the
// same way in every run. With several, a timer fires once all have reached it, so later records of some may come first.
func Process[K comparable, T, U any](k Keyed[K, T], onRecord func(c *Context[K, U], record T) error, onTimer func(c *Context[K, U], timer Timer) error) Stream[U] {
	return addKeyed[U](k, keyedStep[T]{
		name: "process", shape: "a process function", declared: *k.declared, home: ProcessingTime,
		logic: func(s *store) logic[T] {
			return &processor[K, T, U]{Context[K, U]{s, keyReader[K]{s, k.keys.NewCoder()}, newOutput[U](s, nil), onTimer != nil}, onRecord, onTimer}
		},
	})
}

// Timer is a timer that has fired.
type Timer struct {
	Clock Clock
	// Time is what it was set for.
	Time time.Time
}

// Scope is the key at hand in a process function. Every [*Context] is one.
type Scope interface{ scope() *store }

// Context is what a process function is called with. It is good only for that call.
type Context[K comparable, U any] struct {
	s        *store
	keys     keyReader[K]
	out      *output[U]
	hasTimer bool
}

func (c *Context[K, U]) scope() *store { return c.s }

// Key returns the key at hand.
func (c *Context[K, U]) Key() K { return c.keys.key() }

// Time returns the event time of the record, or of an event-time timer. For a processing-time timer it is the watermark.
func (c *Context[K, U]) Time() time.Time { return timeAt(c.s.time) }

// Watermark returns how far event time has come, or the zero time if it has not begun.
func (c *Context[K, U]) Watermark() time.Time { return timeAt(c.s.progress) }

// Now returns the processing time.
func (c *Context[K, U]) Now() time.Time { return timeAt(c.s.now) }

// Emit adds a record to the output, whose event time is [Context.Time].
func (c *Context[K, U]) Emit(record U) { c.out.add(record, c.s.time) }

var errNoOnTimer = errors.New("it sets a timer, but has no onTimer function")

// SetTimer has onTimer called for this key once a clock reaches a time, or if it has, when it next moves.
// A key has one timer for each clock and microsecond, however often that is set.
//
// The end of the input fires every timer, in order. Timers that are set after that are dropped.
func (c *Context[K, U]) SetTimer(clock Clock, at time.Time) {
	if !c.hasTimer {
		c.s.fail(fatal{c.s.node.blame(errNoOnTimer)})
		return
	}
	c.s.setTimer(clock, micros(at), nil)
}

// DeleteTimer removes a timer of this key, if it has that one.
func (c *Context[K, U]) DeleteTimer(clock Clock, at time.Time) {
	c.s.deleteTimer(clock, micros(at), nil)
}

// keyReader decodes the key at hand.
type keyReader[K comparable] struct {
	s     *store
	coder *codec.Coder[K]
}

func (r keyReader[K]) key() K {
	key, err := r.coder.Decode(batch.BytesOf(r.s.key))
	r.s.fail(err)
	return key
}

func (r keyReader[K]) describeKey() string { return fmt.Sprintf("%+v", r.key()) }

// processor is the logic of a process function. It holds nothing decoded.
type processor[K comparable, T, U any] struct {
	c        Context[K, U]
	onRecord func(*Context[K, U], T) error
	onTimer  func(*Context[K, U], Timer) error
}

func (p *processor[K, T, U]) record(record *T) error {
	p.begin()
	defer p.c.s.journal.undo()
	return p.finish(p.onRecord(&p.c, *record))
}

func (p *processor[K, T, U]) timer(clock Clock, at int64, _ []byte) error {
	if p.onTimer == nil {
		return nil
	}
	p.begin()
	defer p.c.s.journal.undo()
	return p.finish(p.onTimer(&p.c, Timer{clock, timeAt(at)}))
}

// begin drops what a call that failed has left.
func (p *processor[K, T, U]) begin() {
	p.c.s.failure, p.c.s.journal.open = nil, true
	p.c.s.rewind()
}

func (p *processor[K, T, U]) finish(err error) error {
	if err == nil && p.c.s.failure == nil {
		p.c.s.keep()
		p.c.s.journal.keep()
	}
	return err
}

func (p *processor[K, T, U]) describeKey() string { return p.c.keys.describeKey() }

func (*processor[K, T, U]) expect([]int32) {}

func (*processor[K, T, U]) settle() error { return nil }

func (*processor[K, T, U]) cached() int64 { return 0 }

func (*processor[K, T, U]) release() {}
