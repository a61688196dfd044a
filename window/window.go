// Package window is the arithmetic of windows: which ones a row falls in, and
// when each closes. It is pure, and all times and lengths are microseconds.
//
// Tumbling and hopping windows are numbered: window n starts at n times the
// advance. The windows that a row counts in are consecutive, so they are one
// Span, and rows with the same Span can share one partial result.
package window

// Kind is the shape of a window. The numbers are stored.
type Kind uint8

// The kinds of window.
const (
	Tumbling Kind = iota + 1
	Hopping
	Session
)

// Spec describes the windows of one aggregate.
type Spec struct {
	Kind Kind
	// Size and Advance are for tumbling windows, where they are equal, and hopping ones.
	Size    int64 `json:",omitempty"`
	Advance int64 `json:",omitempty"`
	// Gap is for sessions.
	Gap int64 `json:",omitempty"`
	// Grace is how long after its end a window still takes rows.
	Grace int64 `json:",omitempty"`
}

const (
	// MaxLength bounds every length in a Spec (1,000 years), which keeps the arithmetic within 64 bits.
	MaxLength = 1000 * 365 * 24 * 3600 * 1_000_000
	// MaxOverlap is the most windows that one row may fall in.
	MaxOverlap = 100_000
	// TimeBeforeEnd is how far a window's own event time, window_time, lies before its end.
	TimeBeforeEnd = 1000
	// farTime lies beyond every timestamp. Infinite watermarks are clamped to it.
	farTime = 1 << 62
)

// Span is the windows numbered First to Last.
type Span struct{ First, Last int64 }

// Empty reports whether the span has no window.
func (s Span) Empty() bool { return s.First > s.Last }

// Start returns where window n starts.
func (s Spec) Start(n int64) int64 { return n * s.Advance }

// End returns where window n ends, exclusively.
func (s Spec) End(n int64) int64 { return n*s.Advance + s.Size }

// Containing returns the windows that hold time t, and the slice of time
// [from, to) around t that falls in just those windows.
func (s Spec) Containing(t int64) (span Span, from, to int64) {
	span = Span{First: floorDiv(t-s.Size, s.Advance) + 1, Last: floorDiv(t, s.Advance)}
	return span, max(s.Start(span.Last), s.End(span.First-1)), min(s.Start(span.Last+1), s.End(span.First))
}

// ClosesAt returns the watermark that closes window n.
func (s Spec) ClosesAt(n int64) int64 { return s.End(n) + s.Grace }

// FirstOpen returns the earliest window that watermark has not closed.
func (s Spec) FirstOpen(watermark int64) int64 {
	return floorDiv(min(max(watermark, -farTime), farTime)-s.Grace-s.Size, s.Advance) + 1
}

// SessionClosesAt returns the least watermark that closes a session whose last row is at last.
// A row one gap later still joins, so the watermark must pass the end and not just reach it.
func (s Spec) SessionClosesAt(last int64) int64 { return last + s.Gap + s.Grace + 1 }

// Holdback returns how far the event time of results yet to come may lie behind the watermark.
func (s Spec) Holdback() int64 {
	if s.Kind == Session {
		return s.Grace + TimeBeforeEnd
	}
	return s.Grace
}

func floorDiv(a, b int64) int64 {
	q := a / b
	if a%b < 0 {
		q--
	}
	return q
}
