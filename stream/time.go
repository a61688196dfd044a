package stream

import (
	"cmp"
	"errors"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/stream/internal/rowmap"
)

// Clock is what a timer or a window goes by.
type Clock uint8

const (
	// EventTime follows the watermark, so that a replay gives what the live run gave.
	EventTime Clock = iota
	// ProcessingTime follows [Config.Now].
	ProcessingTime
)

func (c Clock) String() string {
	if c == EventTime {
		return "event time"
	}
	return "processing time"
}

// WatermarkOption adjusts what a silent partition does to the watermark.
type WatermarkOption struct{ apply func(*engine.Timing) error }

// IdleTimeout is how long a partition with nothing unread stays silent before it stops holding back the others. The default is 10 seconds.
func IdleTimeout(d time.Duration) WatermarkOption {
	return WatermarkOption{func(t *engine.Timing) (err error) {
		t.IdleTimeout, err = length("the idle timeout", d, time.Millisecond)
		return err
	}}
}

// AdvanceWhenIdle lets the watermark run on at the clock's pace while every partition is idle. By default it holds, and no window closes.
func AdvanceWhenIdle() WatermarkOption {
	return WatermarkOption{func(t *engine.Timing) error {
		t.AdvanceWhenIdle = true
		return nil
	}}
}

// Timestamps gives each record an event time, which must not be zero. A partition's watermark is then its highest
// time so far less disorder, and the stream's is the least of those. No record moves a watermark past the wall clock.
//
// Only [Map], [TryMap], [Stream.Filter] and [FlatMap] may lie between it and its source. Without it, a record
// has the time that its stream declares, or that of its Kafka record, or else the time when it was read.
func (s Stream[T]) Timestamps(timeOf func(T) time.Time, disorder time.Duration, options ...WatermarkOption) Stream[T] {
	timed := s.timed(timeOf, nil, options)
	var err error
	timed.n.timing.Delay, err = length("the disorder", disorder, 0)
	timed.n.check(err)
	return timed
}

// Punctuated is [Stream.Timestamps] for records that say themselves how far time has come.
// After a record for which watermark gives true, its partition's watermark is at least the time given.
func (s Stream[T]) Punctuated(timeOf func(T) time.Time, watermark func(T) (time.Time, bool), options ...WatermarkOption) Stream[T] {
	timed := s.timed(timeOf, watermark, options)
	timed.n.timing.Punctuated = true
	return timed
}

var errNoTime = untimely{errors.New("it has no event time"), operator.Decode}

func (s Stream[T]) timed(timeOf func(T) time.Time, watermark func(T) (time.Time, bool), options []WatermarkOption) Stream[T] {
	n := s.n.then("timestamps", func(s step) operator.Operator {
		var times, marks []int64
		return s.onRows(func(b *batch.Batch) error {
			in := valuesOf[T](b)
			times, marks = batch.Resize(times, b.Len), batch.Resize(marks, b.Len)
			rows, err := each(&s, b, in, func(row int32) (err error) {
				t := timeOf(in[row])
				if t.IsZero() {
					return errNoTime
				}
				if times[row], err = rowmap.Micros(t); err != nil || watermark == nil {
					return err
				}
				marks[row] = batch.NoTime
				if mark, has := watermark(in[row]); has {
					marks[row] = micros(mark)
				}
				return nil
			})
			if b.Time = times; watermark != nil {
				b.Watermarks = marks
			}
			return cmp.Or(err, s.pass(b, rows))
		})
	})
	n.timing = new(engine.Timing)
	for _, option := range options {
		n.check(option.apply(n.timing))
	}
	return Stream[T]{n}
}

// length returns a duration in microseconds.
func length(what string, d, least time.Duration) (int64, error) {
	if d < least || d%time.Millisecond != 0 {
		return 0, errors.New(what + " must be a whole number of milliseconds, and at least " + least.String() + ", not " + d.String())
	}
	return d.Microseconds(), nil
}

// micros returns a time, or the nearest within the years 1 to 9999.
func micros(t time.Time) int64 {
	at, err := rowmap.Micros(t)
	switch {
	case err == nil:
		return at
	case t.Unix() < 0:
		return types.MinTimestamp
	default:
		return types.MaxTimestamp
	}
}

// timeAt returns the zero time for batch.NoTime.
func timeAt(micros int64) time.Time {
	if micros == batch.NoTime {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}
