// Package window is the arithmetic of windows: which ones a row falls in, when
// each closes, and when a trigger is due. It is pure, and all times and lengths
// are microseconds.
//
// Windows other than sessions lie on a Grid and are numbered in order of their
// ends. The windows that a row counts in are consecutive, so they are one Span,
// and rows with the same Span can share one partial result.
package window

// Kind is the shape of a window. The numbers are stored.
type Kind uint8

// The kinds of window.
const (
	Tumbling Kind = iota + 1
	Hopping
	Session
	// Cumulating windows share a start, and grow by Advance until they reach Size.
	Cumulating
)

// Spec describes the windows of one aggregate.
type Spec struct {
	Kind Kind
	// Size and Advance are for all but sessions. They are equal for tumbling windows.
	Size    int64 `json:",omitempty"`
	Advance int64 `json:",omitempty"`
	// Offset shifts the grid, which otherwise starts at midnight on 1970-01-01 in Zone (by default, UTC).
	Offset int64  `json:",omitempty"`
	Zone   string `json:",omitempty"`
	// Gap is for sessions. With MaxDuration, a row more than that after a session's first starts the next.
	Gap         int64 `json:",omitempty"`
	MaxDuration int64 `json:",omitempty"`
	// Grace is how long after its end a window still takes rows.
	Grace int64 `json:",omitempty"`
}

const (
	// MaxLength bounds every length in a Spec (1,000 years), which keeps the arithmetic within 64 bits.
	MaxLength = 1000 * 365 * day
	// MaxOverlap is the most windows that one row may fall in.
	MaxOverlap = 100_000
	// TimeBeforeEnd is how far a window's own event time, window_time, lies before its end.
	TimeBeforeEnd = 1000

	second = 1_000_000
	hour   = 3600 * second
	day    = 24 * hour
)

// SessionEndsAt returns the least watermark that is past a session whose last row is at last.
// A row one gap later still joins, so the watermark must pass the end and not just reach it.
func (s Spec) SessionEndsAt(last int64) int64 { return last + s.Gap + 1 }

// SessionClosesAt returns the least watermark that closes a session whose last row is at last.
func (s Spec) SessionClosesAt(last int64) int64 { return s.SessionEndsAt(last) + s.Grace }

// Fits reports whether one session may run from first to last.
func (s Spec) Fits(first, last int64) bool { return s.MaxDuration == 0 || last-first <= s.MaxDuration }

// Holdback returns how far the event time of results yet to come may lie behind the watermark.
// On a grid it is less, since bounds are whole milliseconds.
func (s Spec) Holdback() int64 {
	if s.Kind == Session {
		return s.Grace + TimeBeforeEnd
	}
	return s.Grace
}
