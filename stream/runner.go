package stream

import (
	"cmp"
	"fmt"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/stream/internal/codec"
	"github.com/chronos-sql/chronos/watermark"
)

// logic is what a keyed step does for the key at hand. It calls store.keep once what it has emitted is final.
type logic[T any] interface {
	record(record *T) error
	timer(clock Clock, at int64, tag []byte) error
	// describeKey prints the key at hand.
	describeKey() string
	// expect gives the numbers of the keys whose records come next.
	expect(keys []int32)
	// settle puts in the cabinet whatever it holds decoded, and cached is the memory that it has for that, which release frees.
	settle() error
	cached() int64
	release()
}

// runner is the operator of a keyed step: it brings each record and timer to the step's logic, in order, with its key at hand.
type runner[T any] struct {
	*store
	logic logic[T]
	in    unpacker[T]
	rows  batch.Batch
	// keyIDs holds, by row, the numbers of the batch's keys. Renumbered is true if they are out of date.
	keyIDs, selected []int32
	renumbered       bool
}

// newRunner resumes from what is stored under a node id and the next.
func newRunner[T any](s step, node int, spec keyedStep[T], records codec.Codec[T]) (*runner[T], error) {
	r := &runner[T]{in: unpacker[T]{coder: records.NewCoder()}, store: &store{
		step: s, home: spec.home, holdback: spec.holdback, sides: map[*sideID]outlet{}, declared: spec.declared,
	}}
	for clock := range r.cabinets {
		r.cabinets[clock] = operator.NewCabinet(s.site.Env, node+clock, s.Operator)
		r.reached[clock] = r.cabinets[clock].Reached()
	}
	r.progress, r.now = r.reached[EventTime], r.reached[ProcessingTime]
	if r.ending = r.progress == batch.EndOfTime; r.ending {
		r.progress, r.now = r.horizon(), s.site.Now()
	}
	for _, v := range spec.declared.variables {
		r.variables = append(r.variables, v.newPart())
	}
	r.logic = spec.logic(r.store)
	s.site.Keep(r)
	s.site.Keep(r.cabinets[ProcessingTime])
	return r, cmp.Or(r.restoreBroadcasts(), r.flush())
}

func (r *runner[T]) Scope() *state.Scope { return r.cabinets[EventTime].Scope() }

func (r *runner[T]) Usage() operator.Usage {
	usage := r.cabinets[EventTime].Usage()
	usage.Memory += r.logic.cached() + deadlineBytes*int64(len(r.deadlines.waiting()))
	return usage
}

func (r *runner[T]) Evict() {
	r.cabinets[EventTime].Evict()
	r.logic.release()
	r.deadlines = deadlines{}
}

// Right takes the records of the step's broadcasts.
func (r *runner[T]) Right() operator.Operator { return broadcastInput{r.store} }

func (r *runner[T]) Push(b *batch.Batch) error {
	r.rows, b = *b, &r.rows
	if err := cmp.Or(r.in.unpack(b), r.tick(r.site.Now())); err != nil {
		return err
	}
	records, keys, inOrder, events := valuesOf[T](b), b.Cols[0].Strings, r.site.InOrder(), r.cabinets[EventTime]
	r.renumbered = true
	_, err := each(&r.step, b, records, func(row int32) error {
		stamp := b.Watermarks[row]
		if inOrder && stamp > r.reached[EventTime] && stamp != batch.EndOfTime {
			// Timers then fall between the same records however those fall into batches.
			if !events.MayBeDue(stamp) && !r.deadlineDue(EventTime, stamp) {
				r.reached[EventTime], r.progress = stamp, stamp
			} else if err := r.run(EventTime, stamp); err != nil {
				return fatal{err}
			}
		}
		if r.renumbered {
			r.numberKeys(b)
		}
		r.key, r.ids, r.time, r.stamp = keys[row], [2]int32{unknownKey, unknownKey}, b.Time[row], max(stamp, r.reached[EventTime])
		r.ids[r.home] = r.keyIDs[row]
		return r.conclude(r.logic.record(&records[row]))
	})
	if err != nil {
		return err
	}
	return r.rest()
}

func (r *runner[T]) numberKeys(b *batch.Batch) {
	r.selected, r.keyIDs, r.renumbered = r.cabinets[r.home].KeysOf(b, r.selected), batch.Resize(r.keyIDs, b.Len), false
	for i, row := range b.Sel {
		r.keyIDs[row] = r.selected[i]
	}
	r.logic.expect(r.selected)
}

// conclude follows a record or timer that did not panic.
func (r *runner[T]) conclude(err error) error {
	if err != nil || r.failure != nil {
		return cmp.Or(r.takeFailure(), err)
	}
	if r.held < r.site.BatchRows {
		return nil
	}
	return asFatal(r.flush())
}

// rest ends a bout of work, at a point where keys may be numbered anew.
func (r *runner[T]) rest() error {
	for _, c := range r.cabinets {
		if c.Untidy() {
			if err := r.settle(); err != nil {
				return err
			}
			c.Tidy()
		}
	}
	return r.flush()
}

func (r *runner[T]) settle() error {
	r.renumbered = true
	if err := try(r.logic.settle); err != nil {
		return r.node.blame(err)
	}
	return nil
}

// tick moves the wall clock, which never goes back.
func (r *runner[T]) tick(now int64) error {
	r.now = max(r.now, now)
	return r.run(ProcessingTime, r.now)
}

// run fires a clock's timers through a time.
func (r *runner[T]) run(clock Clock, through int64) error {
	through = max(through, r.reached[clock])
	defer r.reach(clock, through)
	for r.deadlineDue(clock, through) {
		// The cabinet's earlier timers come first. It may pause for the deadlines to be filed.
		at := r.deadlines.waiting()[0].at
		if err := r.runCabinet(clock, at-1); err != nil {
			return err
		}
		if err := r.fireDeadlines(at); err != nil {
			return err
		}
	}
	return r.runCabinet(clock, through)
}

func (r *runner[T]) runCabinet(clock Clock, through int64) error {
	return r.cabinets[clock].Run(through, func(key, item int32) error { return r.due(clock, key, item) }, r.settle)
}

func (r *runner[T]) fireDeadlines(at int64) error {
	for r.deadlineDue(r.home, at) {
		d := &r.deadlines.waiting()[0]
		r.deadlines.fired++
		r.turnTo(r.home, d.key, at)
		if err := r.fire(r.home, at, at, d.tag[:]); err != nil {
			return err
		}
	}
	return nil
}

// turnTo brings a key of a clock's cabinet to hand, for a timer that is due.
func (r *runner[T]) turnTo(clock Clock, key int32, due int64) {
	r.reach(clock, due)
	r.key, r.ids = r.cabinets[clock].Key(key), [2]int32{unknownKey, unknownKey}
	r.ids[clock] = key
}

func (r *runner[T]) reach(clock Clock, time int64) {
	switch r.reached[clock] = time; {
	case time == batch.EndOfTime:
	case clock == EventTime:
		r.progress = time
	default:
		r.now = max(r.now, time)
	}
}

var firstTimer = []byte{timerItem}

// due removes state that has expired, or fires all of a key's timers that are due with an item, so that their order is fixed.
func (r *runner[T]) due(clock Clock, key, item int32) error {
	c := r.cabinets[clock]
	due := c.Timer(item)
	if c.Order(item)[0] != timerItem {
		c.Remove(item)
		return nil
	}
	r.turnTo(clock, key, due)
	for order := firstTimer; ; {
		for _, item = c.Around(key, order); item != operator.NoItem && c.Timer(item) > due && state.DecodeTime(c.Order(item)[1:]) <= due; {
			item = c.Next(item)
		}
		if item == operator.NoItem || c.Timer(item) > due {
			return nil
		}
		order = c.Order(item)
		c.Remove(item)
		if err := r.fire(clock, due, state.DecodeTime(order[1:]), order[1+timeBytes:]); err != nil {
			return err
		}
	}
}

func (r *runner[T]) fire(clock Clock, due, at int64, tag []byte) error {
	switch r.time, r.stamp = at, due-1; {
	case clock == EventTime && at != batch.EndOfTime:
	case r.progress == batch.NoTime:
		r.time, r.stamp = r.now, batch.NoTime
	default:
		r.time, r.stamp = r.progress, r.progress
	}
	err := try(func() error { return r.conclude(r.logic.timer(clock, at, tag)) })
	if err == nil {
		return nil
	}
	when := "the end of the input"
	if at != batch.EndOfTime {
		when = fmt.Sprintf("%s in %s", timeAt(at), clock)
	}
	return r.reject(nil, 0, fmt.Sprintf("the timer of key %s at %s", r.logic.describeKey(), when), err)
}

func (r *runner[T]) Advance(to int64) (err error) {
	if to == batch.EndOfTime {
		err = r.end()
	} else {
		err = r.run(EventTime, to)
	}
	if err = cmp.Or(err, r.rest()); err != nil {
		return err
	}
	return r.Operator.Advance(watermark.Behind(r.reached[EventTime], r.holdback))
}

// horizon returns the highest finite watermark of any partition, in this run or an earlier one.
func (r *runner[T]) horizon() int64 { return r.cabinets[EventTime].Horizon(r.site.Horizon()) }

// end fires every timer. Those that set others stop where the input's own time did, whichever partition ended last.
func (r *runner[T]) end() error {
	if r.ending {
		return nil
	}
	if err := r.run(EventTime, r.horizon()); err != nil {
		return err
	}
	if err := r.tick(r.site.Now()); err != nil {
		return err
	}
	r.ending = true
	if err := r.run(EventTime, batch.EndOfTime); err != nil {
		return err
	}
	return r.run(ProcessingTime, batch.EndOfTime)
}

func (r *runner[T]) Flush() error {
	if err := cmp.Or(r.tick(r.site.Now()), r.rest()); err != nil {
		return err
	}
	return r.Operator.Flush()
}

func (r *runner[T]) Barrier(b operator.Barrier) error {
	if err := cmp.Or(r.tick(b.Now), r.run(EventTime, r.reached[EventTime])); err != nil {
		return err
	}
	if b.Save {
		if err := r.settle(); err != nil {
			return err
		}
		// Other tasks' wall clocks are known to have come only as far as the barrier's.
		ticked := b.Now
		if r.ending {
			ticked = batch.EndOfTime
		}
		r.horizon()
		r.cabinets[EventTime].Save(r.reached[EventTime])
		r.cabinets[ProcessingTime].Save(ticked)
	}
	if err := r.flush(); err != nil {
		return err
	}
	return r.Operator.Barrier(b)
}
