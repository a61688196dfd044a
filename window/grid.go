package window

import (
	"fmt"
	"time"
	_ "time/tzdata" // one binary must know every zone

	"github.com/chronos-sql/chronos/sql/types"
)

// Span is the windows numbered First to Last.
type Span struct{ First, Last int64 }

// Empty reports whether the span has no window.
func (s Span) Empty() bool { return s.First > s.Last }

// Grid numbers the tumbling, hopping or cumulating windows of a Spec.
//
// In a time zone, windows of whole days, and those that advance by more than an
// hour, start and end when the local clock first shows their bounds, so a clock
// change makes them longer or shorter. Finer windows keep their length.
type Grid struct {
	Spec
	// origin is where window 0 starts, on the clock of zone or else in UTC.
	origin int64
	zone   *time.Location
}

// farTime lies beyond every window. Infinite watermarks are clamped to it.
const farTime = 1 << 60

// zoneReference is the instant whose offset aligns windows that keep their length.
var zoneReference = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// NewGrid returns the grid of s. It fails if the zone is unknown.
func NewGrid(s Spec) (Grid, error) {
	g := Grid{Spec: s, origin: s.Offset}
	if s.Zone == "" {
		return g, nil
	}
	zone, err := time.LoadLocation(s.Zone)
	if err != nil || zone == time.Local {
		return g, fmt.Errorf("time zone %q is not known", s.Zone)
	}
	if s.Advance > hour || s.Size%day == 0 {
		g.zone = zone
	} else {
		g.origin -= utcOffset(zoneReference.In(zone))
	}
	return g, nil
}

// Start returns where window n starts.
func (g *Grid) Start(n int64) int64 {
	if g.Kind == Cumulating {
		return g.instant(types.FloorDiv(n*g.Advance, g.Size) * g.Size)
	}
	return g.instant(n * g.Advance)
}

// End returns where window n ends, exclusively.
func (g *Grid) End(n int64) int64 { return g.instant(n*g.Advance + g.firstEnd()) }

// ClosesAt returns the watermark that closes window n.
func (g *Grid) ClosesAt(n int64) int64 { return g.End(n) + g.Grace }

// FirstUnended returns the earliest window that ends after t.
func (g *Grid) FirstUnended(t int64) int64 {
	return types.FloorDiv(g.position(min(max(t, -farTime), farTime))-g.firstEnd(), g.Advance) + 1
}

// FirstOpen returns the earliest window that watermark has not closed.
func (g *Grid) FirstOpen(watermark int64) int64 {
	return g.FirstUnended(max(watermark, -farTime) - g.Grace)
}

// Containing returns the windows that hold time t, and the slice of time
// [from, to) around t that falls in just those windows.
func (g *Grid) Containing(t int64) (span Span, from, to int64) {
	span.First = g.FirstUnended(t)
	if g.Kind == Cumulating {
		span.Last = (types.FloorDiv(g.position(t), g.Size)+1)*(g.Size/g.Advance) - 1
	} else {
		span.Last = types.FloorDiv(g.position(t), g.Advance)
	}
	return span, max(g.Start(span.Last), g.End(span.First-1)), min(g.Start(span.Last+1), g.End(span.First))
}

// firstEnd returns the position at which window 0 ends.
func (g *Grid) firstEnd() int64 {
	if g.Kind == Cumulating {
		return g.Advance
	}
	return g.Size
}

// position returns how far the grid's clock is past its origin at t. It never
// goes back: while a clock repeats an hour, it waits.
func (g *Grid) position(t int64) int64 {
	if g.zone == nil {
		return t - g.origin
	}
	local := time.UnixMicro(t).In(g.zone)
	shown := t + utcOffset(local)
	if changed, _ := local.ZoneBounds(); !changed.IsZero() {
		before := changed.Add(-time.Microsecond)
		shown = max(shown, before.UnixMicro()+utcOffset(before))
	}
	return shown - g.origin
}

// instant returns the earliest time whose position is at least the one given.
func (g *Grid) instant(position int64) int64 {
	shown := position + g.origin
	if g.zone == nil {
		return shown
	}
	// No zone is a day from UTC, so the clock has not reached shown a day earlier.
	for period := time.UnixMicro(shown - day).In(g.zone); ; {
		t := max(shown-utcOffset(period), period.UnixMicro())
		_, next := period.ZoneBounds()
		if next.IsZero() {
			return t
		}
		if !next.After(period) {
			// Past its table of changes, Go ends a leap year's last period a day early.
			next = period.Truncate(24 * time.Hour).Add(24 * time.Hour)
		}
		if t < next.UnixMicro() {
			return t
		}
		period = next
	}
}

func utcOffset(t time.Time) int64 {
	_, seconds := t.Zone()
	return int64(seconds) * second
}
