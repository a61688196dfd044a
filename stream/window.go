package stream

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/chronos-sql/chronos/stream/internal/codec"
	"github.com/chronos-sql/chronos/window"
)

// Windows says which windows a record falls in. Lengths of time are whole milliseconds.
// By default windows go by event time, lie on a grid that starts at midnight UTC on 1970-01-01, and allow no lateness.
type Windows struct {
	spec  window.Spec
	clock Clock
	// counts is true if the spec's lengths are numbers of records. The global window has no Kind.
	counts bool
	err    error
}

// Tumbling windows follow one another, with no gap and no overlap.
func Tumbling(size time.Duration) Windows { return Sliding(size, size) }

// Sliding windows start at every step, which need not divide their size. A record costs an update for each that it falls in.
func Sliding(size, step time.Duration) Windows {
	sizeMicros, sizeErr := length("a window's size", size, time.Millisecond)
	stepMicros, stepErr := length("a window's step", step, time.Millisecond)
	return onGrid(sizeMicros, stepMicros, cmp.Or(sizeErr, stepErr))
}

func onGrid(size, step int64, err error) Windows {
	w := Windows{spec: window.Spec{Kind: window.Hopping, Size: size, Advance: step}, err: err}
	switch {
	case err != nil:
	case step < 1 || step > size || size > window.MaxLength:
		w.err = errors.New("a window's size and step must be positive, and the step no longer than the size")
	case size/step > window.MaxOverlap:
		w.err = fmt.Errorf("a record can fall in at most %d windows", window.MaxOverlap)
	}
	return w
}

// Session windows hold records that are at most a gap apart, and end one gap after the last.
func Session(gap time.Duration) Windows {
	micros, err := length("a session's gap", gap, time.Millisecond)
	return Windows{spec: window.Spec{Kind: window.Session, Gap: micros}, err: err}
}

// Count windows hold so many records of a key, as they arrive. The end of the input closes one that is not full.
func Count(records int) Windows { return SlidingCount(records, records) }

// SlidingCount windows are [Count] windows that start at a key's first record, and then at every step. They keep a count for each key for ever.
func SlidingCount(records, step int) Windows {
	w := onGrid(int64(records), int64(step), nil)
	w.counts = true
	return w
}

// Global is one window for each key, which ends with the input. For an input that never ends, it needs a [Trigger].
func Global() Windows { return Windows{} }

func (w Windows) timed() bool { return w.spec.Kind != 0 && !w.counts }

// needs notes a mistake, if an option does not suit the windows.
func (w Windows) needs(suits bool, mistake string, err error) Windows {
	if !suits {
		err = errors.New(mistake)
	}
	w.err = cmp.Or(w.err, err)
	return w
}

const lateInEventTime = "only windows in event time allow lateness"

// InProcessingTime has records placed, and windows closed, by [Config.Now]. No record is then late.
func (w Windows) InProcessingTime() Windows {
	w.clock = ProcessingTime
	return w.needs(w.timed(), "count and global windows go by no clock", nil).needs(w.spec.Grace == 0, lateInEventTime, nil)
}

// AllowLateness keeps a window for so long after its end. A record that comes meanwhile counts, and by default fires the window again.
// The watermark of the results is held back by as much, so that none of them is late.
//
// A record is late for a window once its own partition's watermark had passed that time, so which are late does not depend on the order of reading.
func (w Windows) AllowLateness(d time.Duration) Windows {
	var err error
	w.spec.Grace, err = length("the lateness", d, 0)
	return w.needs(w.timed() && w.clock == EventTime, lateInEventTime, err)
}

// Offset shifts the grid of tumbling or sliding windows.
func (w Windows) Offset(d time.Duration) Windows {
	w.spec.Offset = d.Microseconds()
	_, err := length("the size of an offset", d.Abs(), 0)
	return w.needs(w.timed() && w.spec.Kind != window.Session, "only tumbling and sliding windows have an offset", err)
}

// InZone aligns tumbling or sliding windows with the clock of a time zone, such as Europe/Berlin. A day is then a calendar day.
func (w Windows) InZone(name string) Windows {
	w.spec.Zone = name
	_, err := window.NewGrid(w.spec)
	return w.needs(w.timed() && w.spec.Kind != window.Session, "only tumbling and sliding windows have a time zone", err)
}

// shape describes the windows, whose state no others can take over.
func (w Windows) shape() string {
	d := func(micros int64) time.Duration { return time.Duration(micros) * time.Microsecond }
	switch s := w.spec; {
	case s.Kind == 0:
		return "the global window"
	case w.counts:
		return fmt.Sprintf("windows of %d records every %d", s.Size, s.Advance)
	case s.Kind == window.Session:
		return fmt.Sprintf("sessions in %s (gap %s, lateness %s)", w.clock, d(s.Gap), d(s.Grace))
	default:
		return fmt.Sprintf("windows in %s (size %s, step %s, offset %s, zone %s, lateness %s)", w.clock, d(s.Size), d(s.Advance), d(s.Offset), cmp.Or(s.Zone, "UTC"), d(s.Grace))
	}
}

// Windowed is a keyed stream in windows, for [Reduce], [Aggregate] and [Apply].
type Windowed[K comparable, T any] struct {
	keyed   Keyed[K, T]
	windows Windows
	trigger Trigger[T]
	late    Side[T]
}

// Window puts the records of each key in windows.
func (k Keyed[K, T]) Window(windows Windows) Windowed[K, T] {
	return Windowed[K, T]{keyed: k, windows: windows}
}

// Trigger says when the windows fire. By default each does at its end, and then for each record within its lateness.
func (w Windowed[K, T]) Trigger(trigger Trigger[T]) Windowed[K, T] {
	w.trigger = trigger
	return w
}

// LateTo sends a record that is late for all its windows to a side output.
// By default, and if nothing reads that output, it follows the pipeline's [ErrorPolicy].
func (w Windowed[K, T]) LateTo(side Side[T]) Windowed[K, T] {
	w.late = side
	return w
}

// Window is the times from Start up to but not including End. Both are zero for count and global windows.
type Window struct{ Start, End time.Time }

// Firing says when a window fired.
type Firing uint8

// A window fires before its end, at it, or after it.
const (
	Early Firing = iota
	OnTime
	Late
)

func (f Firing) String() string { return [...]string{"early", "on time", "late"}[f] }

// Result is one firing of one key's window. In event time, its own time is a millisecond before the window's end.
type Result[K comparable, V any] struct {
	Key K
	Window
	Firing Firing
	Value  V
}

// Reduce combines each window's records into one as they come. Sessions that merge are combined too, so f should be associative.
// It may change and return its first argument, which starts as a copy of the first record.
func Reduce[K comparable, T any](w Windowed[K, T], f func(T, T) T) Stream[Result[K, T]] {
	return addWindows(w, windowFunc[T, T]{what: "a reduction to", first: func(record T) T { return record }, add: f, merge: f})
}

// Aggregate folds each window's records into an accumulator as they come, starting from its zero value. Merge
// combines the accumulators of sessions that merge, and for other windows may be nil. Both may change and return their first argument.
func Aggregate[K comparable, T, A any](w Windowed[K, T], add func(A, T) A, merge func(A, A) A) Stream[Result[K, A]] {
	results := addWindows(w, windowFunc[T, A]{what: "an aggregate of", add: add, merge: merge})
	if merge == nil && w.windows.spec.Kind == window.Session {
		results.n.check(errors.New("sessions merge, so their aggregate needs a merge function"))
	}
	return results
}

// Apply keeps each window's records, and gives them all to f when it fires: in order of time or, in a
// count window, of arrival. It gives what f emits. An error follows the pipeline's [ErrorPolicy].
func Apply[K comparable, T, U any](w Windowed[K, T], f func(window Result[K, []T], emit func(U)) error) Stream[U] {
	whole := addWindows(w, windowFunc[T, []T]{what: "the records", gather: func(records []T) []T { return records }})
	results := FlatMap(whole, f)
	results.n.owner = whole.n.owner
	return results
}

// windowFunc is what a window makes of its records. Either add or gather is set.
type windowFunc[T, A any] struct {
	what string
	// first, if set, takes the place of adding to the zero value.
	first  func(T) A
	add    func(A, T) A
	merge  func(A, A) A
	gather func([]T) A
}

func addWindows[K comparable, T, A any](w Windowed[K, T], f windowFunc[T, A]) Stream[Result[K, A]] {
	values, err := codec.For[A]()
	stored, _ := codec.For[pane[A]]() // It fails only if that does.
	grid, gridErr := window.NewGrid(w.windows.spec)
	spec := keyedStep[T]{name: "window", home: w.windows.clock, logic: func(s *store) logic[T] {
		return newWindower(s, w, f, grid, values, stored)
	}}
	if spec.shape = fmt.Sprintf("%s %s in %s", f.what, values.Shape(), w.windows.shape()); w.windows.timed() && w.windows.clock == EventTime {
		spec.holdback = w.windows.spec.Holdback()
	}
	results := addKeyed[Result[K, A]](w.keyed, spec)
	results.n.check(cmp.Or(w.windows.err, err, gridErr))
	return results
}
