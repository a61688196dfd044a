package stream

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/stream/internal/codec"
	"github.com/chronos-sql/chronos/window"
)

// A window's timer is tagged with its start and one of these, which are stored. Of two that are due together, the trigger's comes first.
const (
	triggerTimer byte = iota
	// deadlineTimer is for the window's end and then, if it allows lateness, for its closing.
	deadlineTimer
)

func windowTag(start int64, kind byte) (tag [timeBytes + 1]byte) {
	state.AppendTime(tag[:0], start)
	tag[timeBytes] = kind
	return tag
}

// moveTrigger changes one of the timers of a window's trigger. Either time may be batch.NoTime.
func (s *store) moveTrigger(start int64, timers *[2]int64, clock Clock, to int64) {
	tag := windowTag(start, triggerTimer)
	if timers[clock] != batch.NoTime {
		s.deleteTimer(clock, timers[clock], tag[:])
	}
	if timers[clock] = to; to != batch.NoTime {
		s.setTimer(clock, to, tag[:])
	}
}

type bounds struct{ start, end int64 }

// windower is the logic of windows. A count window's bounds are numbers of records.
type windower[K comparable, T, A any] struct {
	panes[A]
	keyReader[K]
	Windows
	s       *store
	f       windowFunc[T, A]
	trigger Trigger[T]
	late    Side[T]
	out     *output[Result[K, A]]
	// plain is true if the windows end by a clock, and no trigger can set a timer that must come before that.
	plain bool

	records *codec.Coder[T]
	// values is nil if a copy of an accumulator shares nothing with it.
	values *codec.Coder[A]

	grid window.Grid
	// around holds the windows of the positions from from up to to.
	around   []bounds
	from, to int64
	context  TriggerContext
	merging  []int32
}

func newWindower[K comparable, T, A any](s *store, w Windowed[K, T], f windowFunc[T, A], grid window.Grid, values codec.Codec[A], stored codec.Codec[pane[A]]) *windower[K, T, A] {
	made := &windower[K, T, A]{
		panes:     panes[A]{s: s, cabinet: s.cabinets[s.home], coder: stored.NewCoder(), allowance: minAllowance},
		keyReader: keyReader[K]{s, w.keyed.keys.NewCoder()}, Windows: w.windows,
		s: s, f: f, trigger: w.trigger, late: w.late, out: newOutput[Result[K, A]](s, nil), records: w.keyed.records.NewCoder(), grid: grid,
	}
	made.plain = made.timed() && w.trigger.OnRecord == nil && w.trigger.OnEnd == nil
	if !values.Flat() && f.gather == nil {
		made.values = values.NewCoder()
	}
	return made
}

func (w *windower[K, T, A]) record(record *T) error {
	if w.s.failure = nil; w.values != nil {
		if w.allowance--; w.allowance < 0 {
			if err := w.settle(); err != nil {
				return fatal{w.s.node.blame(err)}
			}
		}
	}
	at, passed := w.s.time, w.s.stamp
	switch {
	case w.counts:
		return w.count(record)
	case w.spec.Kind == 0:
		return w.take(w.paneOf(bounds{0, batch.EndOfTime}), record, at)
	case w.clock == ProcessingTime:
		at, passed = w.s.now, batch.NoTime
	case at == batch.NoTime:
		return errNoTime
	}
	if w.spec.Kind == window.Session {
		if closed := w.spec.SessionClosesAt(at); passed >= closed {
			return w.setAside(record, closed-1)
		}
		return w.takeInSession(record, at)
	}
	windows := w.windowsAt(at)
	if closed := windows[len(windows)-1].end + w.spec.Grace; passed >= closed {
		return w.setAside(record, closed)
	}
	for _, b := range windows {
		if passed < b.end+w.spec.Grace {
			if err := w.take(w.paneOf(b), record, at); err != nil {
				return err
			}
		}
	}
	return nil
}

// windowsAt returns the windows that hold a position, in order.
func (w *windower[K, T, A]) windowsAt(at int64) []bounds {
	if at < w.from || at >= w.to {
		var span window.Span
		span, w.from, w.to = w.grid.Containing(at)
		w.around = w.around[:0]
		for n := span.First; n <= span.Last; n++ {
			w.around = append(w.around, bounds{w.grid.Start(n), w.grid.End(n)})
		}
	}
	return w.around
}

func (w *windower[K, T, A]) setAside(record *T, closed int64) error {
	if w.s.node.sides[w.late.id] {
		w.late.emit(w.s, *record)
		w.s.keep()
		return nil
	}
	if w.s.stamp == batch.EndOfTime {
		return untimely{fmt.Errorf("event time %s came after its stream had ended", timeAt(w.s.time)), operator.Late}
	}
	return untimely{fmt.Errorf("event time %s is late: its window closed at %s and the watermark was %s", timeAt(w.s.time), timeAt(closed), timeAt(w.s.stamp)), operator.Late}
}

// count adds a record to its count windows, and ends the one that it fills. A record that fails takes no place in them.
func (w *windower[K, T, A]) count(record *T) error {
	c, key := w.s.cabinet(w.s.home)
	var at int64
	counter := c.Find(key, []byte{counterItem})
	if counter != operator.NoItem {
		at = state.DecodeTime(c.Value(counter))
	}
	windows := w.windowsAt(at)
	for _, b := range windows {
		if b.start >= 0 {
			if err := w.take(w.paneOf(b), record, at); err != nil {
				return err
			}
		}
	}
	if b := windows[0]; b.start >= 0 && b.end == at+1 {
		p := w.find(b.start)
		w.disarm(p)
		w.expire(p)
	}
	w.s.value = state.AppendTime(w.s.value[:0], at+1)
	switch restarts := w.spec.Advance == w.spec.Size && at+1 == w.spec.Size; {
	case restarts && counter != operator.NoItem:
		c.Remove(counter)
	case restarts:
	case counter == operator.NoItem:
		c.Add(key, batch.NoTime, []byte{counterItem}, w.s.value)
	default:
		c.Set(counter, batch.NoTime, w.s.value)
	}
	return nil
}

// endsAt returns the time by which a window has ended.
func (w *windower[K, T, A]) endsAt(end int64) int64 {
	switch {
	case !w.timed():
		return batch.EndOfTime
	case w.spec.Kind == window.Session:
		return w.spec.SessionEndsAt(end - w.spec.Gap)
	default:
		return end
	}
}

func (w *windower[K, T, A]) deadline(p *slot[A]) int64 {
	if p.ended {
		return w.endsAt(p.end) + w.spec.Grace
	}
	return w.endsAt(p.end)
}

func (w *windower[K, T, A]) arm(p *slot[A]) {
	tag := windowTag(p.start, deadlineTimer)
	w.s.setTimer(w.clock, w.deadline(p), tag[:])
}

func (w *windower[K, T, A]) disarm(p *slot[A]) {
	tag := windowTag(p.start, deadlineTimer)
	w.s.deleteTimer(w.clock, w.deadline(p), tag[:])
}

func (w *windower[K, T, A]) paneOf(b bounds) *slot[A] {
	if p := w.find(b.start); p != nil {
		return p
	}
	made, key := pane[A]{end: b.end, timers: noTimers}, w.s.ids[w.s.home]
	if !w.plain || b.end <= w.s.reached[w.clock] || w.hasUnfiled(key) || !w.s.deadlines.admits(b.end) {
		return w.open(b.start, made)
	}
	w.s.deadlines.add(deadline{b.end, key, windowTag(b.start, deadlineTimer)})
	return w.addUnfiled(b.start, made)
}

// open adds a pane, and sets its timers.
func (w *windower[K, T, A]) open(start int64, made pane[A]) *slot[A] {
	timers := made.timers
	made.ended, made.timers = w.s.reached[w.clock] >= w.endsAt(made.end), noTimers
	p := w.add(start, made)
	w.arm(p)
	for clock, at := range timers {
		w.s.moveTrigger(start, &p.timers, Clock(clock), at)
	}
	return p
}

// close removes a pane whose deadline is not set, and the timers of its trigger. Any records stay.
func (w *windower[K, T, A]) close(p *slot[A]) {
	for clock := range p.timers {
		w.s.moveTrigger(p.start, &p.timers, Clock(clock), batch.NoTime)
	}
	w.remove(p)
}

// takeInSession adds a record to the session that it falls in, which takes the place of those that it touches.
func (w *windower[K, T, A]) takeInSession(record *T, at int64) error {
	start, merged := at, pane[A]{end: at + w.spec.Gap, timers: noTimers}
	before, item := w.cabinet.Around(w.s.ids[w.s.home], w.order(at))
	if before != operator.NoItem && w.load(before).end >= at {
		item = before
	}
	w.merging = w.merging[:0]
	for ; item != operator.NoItem && state.DecodeTime(w.cabinet.Order(item)[1:]) <= at+w.spec.Gap; item = w.cabinet.Next(item) {
		p := w.load(item)
		if p.start <= at && p.end >= merged.end && len(w.merging) == 0 {
			return w.take(p, record, at)
		}
		if merged.count == 0 {
			merged.value = p.value
		} else if p.count > 0 && w.f.merge != nil {
			merged.value = w.f.merge(merged.value, p.value)
		}
		start, merged.end, merged.count, merged.pending = min(start, p.start), max(merged.end, p.end), merged.count+p.count, merged.pending+p.pending
		for clock, due := range p.timers {
			if due != batch.NoTime && (merged.timers[clock] == batch.NoTime || due < merged.timers[clock]) {
				merged.timers[clock] = due
			}
		}
		w.merging = append(w.merging, item)
	}
	// A record that fails must not lengthen a session. Two whose accumulators have been merged cannot be parted again, though.
	foldFirst := w.f.gather == nil && len(w.merging) < 2
	if foldFirst {
		if err := w.fold(&merged, record); err != nil {
			return err
		}
	}
	for _, item := range w.merging {
		p := w.load(item)
		w.disarm(p)
		w.close(p)
	}
	p := w.open(start, merged)
	if !foldFirst {
		return w.take(p, record, at)
	}
	w.taken(p, record)
	return nil
}

// take adds a record to a pane, and asks the trigger.
func (w *windower[K, T, A]) take(p *slot[A], record *T, at int64) (err error) {
	if w.f.gather == nil {
		err = w.fold(&p.pane, record)
	} else if w.s.value, err = w.records.AppendFrom(w.s.value[:0], record); err == nil {
		w.s.order = binary.BigEndian.AppendUint64(w.recordOrder(p, at), w.cabinet.Sequence())
		w.cabinet.Add(p.key, batch.NoTime, w.s.order, w.s.value)
	}
	if err == nil {
		w.taken(p, record)
	}
	return err
}

// fold adds a record to a pane's accumulator.
func (w *windower[K, T, A]) fold(p *pane[A], record *T) (err error) {
	if p.count > 0 || w.f.first == nil {
		p.value = w.f.add(p.value, *record)
		return nil
	}
	// The function may change it, while other windows and steps have the record too.
	p.value, err = w.copyOf(w.f.first(*record))
	return err
}

// taken counts a record that has been added to a pane, and asks the trigger.
func (w *windower[K, T, A]) taken(p *slot[A], record *T) {
	p.count++
	p.pending++
	if w.trigger.OnRecord != nil {
		w.consult(p, Late, func(c *TriggerContext) Action { return w.trigger.OnRecord(c, *record) })
		w.dropIfSpent(p)
	} else if p.ended {
		w.act(p, Fire, Late)
	}
}

// recordOrder returns the start of the order of a pane's records at a time. Sessions never overlap, so theirs need not move when they merge.
func (w *windower[K, T, A]) recordOrder(p *slot[A], at int64) []byte {
	space := p.start
	if w.spec.Kind == window.Session {
		space = 0
	}
	w.s.order = state.AppendTime(state.AppendTime(append(w.s.order[:0], recordItem), space), at)
	return w.s.order
}

// eachRecord yields the items of a pane's records, which may be removed meanwhile.
func (w *windower[K, T, A]) eachRecord(p *slot[A], do func(item int32)) {
	if w.f.gather == nil {
		return
	}
	first := p.start
	if w.spec.Kind == 0 {
		first = batch.NoTime
	}
	order := w.recordOrder(p, first)
	_, item := w.cabinet.Around(p.key, order)
	for space := order[:1+timeBytes]; item != operator.NoItem; {
		at, in := bytes.CutPrefix(w.cabinet.Order(item), space)
		if !in || state.DecodeTime(at) >= p.end {
			return
		}
		next := w.cabinet.Next(item)
		do(item)
		item = next
	}
}

// consult acts on what one of the trigger's functions says. If that panics, the call fails but the window's life goes on.
func (w *windower[K, T, A]) consult(p *slot[A], firing Firing, ask func(*TriggerContext) Action) {
	w.context = TriggerContext{w.boundsOf(p), p.count, p.pending, p.ended, w.s, p.start, &p.timers}
	var action Action
	w.s.fail(try(func() error {
		action = ask(&w.context)
		return nil
	}))
	w.act(p, action, firing)
}

func (w *windower[K, T, A]) boundsOf(p *slot[A]) Window {
	if !w.timed() {
		return Window{}
	}
	return Window{timeAt(p.start), timeAt(p.end)}
}

// act carries out an action. Firing is for a window that has ended.
func (w *windower[K, T, A]) act(p *slot[A], action Action, firing Firing) {
	if !p.ended {
		firing = Early
	}
	if action&Fire != 0 && p.count > 0 {
		lasts := action&Purge == 0 && (firing != OnTime || w.spec.Grace > 0)
		result, time := Result[K, A]{w.key(), w.boundsOf(p), firing, w.valueOf(p, lasts)}, w.s.time
		if w.timed() && w.clock == EventTime {
			time = p.end - window.TimeBeforeEnd
		}
		w.out.add(result, time)
		w.s.keep()
		p.pending = 0
	}
	if action&Purge != 0 {
		w.eachRecord(p, w.cabinet.Remove)
		p.count, p.pending, p.value = 0, 0, *new(A)
	}
}

// valueOf returns a pane's result. If the pane lasts, that is a copy, since records to come may change its accumulator.
func (w *windower[K, T, A]) valueOf(p *slot[A], lasts bool) A {
	if w.f.gather != nil {
		records := make([]T, 0, p.count)
		w.eachRecord(p, func(item int32) {
			record, err := w.records.Decode(w.cabinet.Value(item))
			records = append(records, record)
			w.s.fail(asFatal(err))
		})
		w.s.held += len(records)
		return w.f.gather(records)
	}
	if !lasts {
		return p.value
	}
	value, err := w.copyOf(p.value)
	w.s.fail(asFatal(err))
	return value
}

// copyOf returns an accumulator that shares nothing with the one given.
func (w *windower[K, T, A]) copyOf(value A) (_ A, err error) {
	if w.values == nil {
		return value, nil
	}
	if w.s.value, err = w.values.Append(w.s.value[:0], value); err != nil {
		return value, err
	}
	return w.values.Decode(w.s.value)
}

// dropIfSpent removes a global window that holds nothing, since no end of its own would.
func (w *windower[K, T, A]) dropIfSpent(p *slot[A]) {
	if w.spec.Kind == 0 && p.count == 0 && p.timers == noTimers {
		w.disarm(p)
		w.close(p)
	}
}

// expire handles a pane's deadline, which is no longer set.
func (w *windower[K, T, A]) expire(p *slot[A]) {
	if !p.ended {
		if p.ended = true; w.trigger.OnEnd != nil {
			w.consult(p, OnTime, w.trigger.OnEnd)
		} else {
			w.act(p, Fire, OnTime)
		}
		if w.spec.Grace > 0 && !w.s.ending {
			w.arm(p)
			return
		}
	}
	w.eachRecord(p, w.cabinet.Remove)
	w.close(p)
}

func (w *windower[K, T, A]) timer(clock Clock, at int64, tag []byte) error {
	w.s.cabinet(w.s.home)
	switch p := w.find(state.DecodeTime(tag)); {
	case p == nil:
		// It could not be read, which the scope reports.
	case tag[timeBytes] == deadlineTimer:
		w.expire(p)
	default:
		if p.timers[clock] = batch.NoTime; w.trigger.OnTimer != nil {
			w.consult(p, Late, func(c *TriggerContext) Action { return w.trigger.OnTimer(c, Timer{clock, timeAt(at)}) })
		} else {
			w.act(p, Fire, Late)
		}
		w.dropIfSpent(p)
	}
	return nil
}
