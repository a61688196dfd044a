package stream

import "time"

// Action is what a trigger does with a window.
type Action uint8

const (
	// Continue does nothing.
	Continue Action = 0
	// Fire emits the window's result, unless it is empty, and keeps its contents.
	Fire Action = 1
	// Purge empties the window, which stays open.
	Purge Action = 2
	// FireAndPurge does both, so that the next result covers only later records.
	FireAndPurge = Fire | Purge
)

// Trigger says when a window fires. Any of its functions may be nil. When a window closes, what it has not fired is dropped.
type Trigger[T any] struct {
	// OnRecord is called once a record has been added. The default is Fire if the window has ended, and otherwise Continue.
	OnRecord func(c *TriggerContext, record T) Action
	// OnTimer is called for a timer that the trigger has set. The default is Fire.
	OnTimer func(c *TriggerContext, timer Timer) Action
	// OnEnd is called when the window ends. The default is Fire.
	OnEnd func(c *TriggerContext) Action
}

// TriggerContext describes one key's window. It is good only for the call that is given it.
type TriggerContext struct {
	Window
	// Count is how many records the window holds, and Pending how many of those came since it last fired.
	Count, Pending int64
	// Ended is true once the window's end has been reached.
	Ended bool

	s     *store
	start int64
	// timers are the window's own.
	timers *[2]int64
}

// Watermark returns how far event time has come, or the zero time if it has not begun.
func (c *TriggerContext) Watermark() time.Time { return timeAt(c.s.progress) }

// Now returns the processing time.
func (c *TriggerContext) Now() time.Time { return timeAt(c.s.now) }

// SetTimer has OnTimer called when a clock reaches a time, if the window is still open.
// A window has one timer for each clock, which this replaces. Sessions that merge keep the earliest.
func (c *TriggerContext) SetTimer(clock Clock, at time.Time) {
	c.s.moveTrigger(c.start, c.timers, clock, micros(at))
}
