package window

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const minute = 60 * second

func newGrid(t *testing.T, s Spec) *Grid {
	t.Helper()
	g, err := NewGrid(s)
	if err != nil {
		t.Fatal(err)
	}
	return &g
}

func at(t *testing.T, text string) int64 {
	t.Helper()
	parsed, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.UnixMicro()
}

// extent is a window's bounds.
type extent struct{ start, end int64 }

// listWindows lists, in order of their ends, the windows that start from one time to another on a steady clock.
func listWindows(s Spec, from, to int64) (list []extent) {
	step := s.Advance
	if s.Kind == Cumulating {
		step = s.Size
	}
	for start := s.Offset + (from-s.Offset)/step*step; start < to; start += step {
		for size := s.Advance; s.Kind == Cumulating && size < s.Size; size += s.Advance {
			list = append(list, extent{start, start + size})
		}
		list = append(list, extent{start, start + s.Size})
	}
	return list
}

// checkAt compares what the grid says of one time with a list of all the windows around it.
func checkAt(t *testing.T, g *Grid, all []extent, now int64) {
	t.Helper()
	holding := func(instant int64) (list []extent) {
		for _, w := range all {
			if w.start <= instant && instant < w.end {
				list = append(list, w)
			}
		}
		return list
	}
	span, from, to := g.Containing(now)
	var got []extent
	for n := span.First; n <= span.Last; n++ {
		got = append(got, extent{g.Start(n), g.End(n)})
	}
	want := holding(now)
	if !slices.Equal(got, want) || span.Empty() != (len(want) == 0) {
		t.Fatalf("%+v: %d is in %v, want %v", g.Spec, now, got, want)
	}
	same := func(instant int64) bool { return slices.Equal(holding(instant), want) }
	if now < from || now >= to || !same(from) || !same(to-1) || same(from-1) || same(to) {
		t.Fatalf("%+v: the slice around %d is given as [%d, %d)", g.Spec, now, from, to)
	}
	if n := g.FirstOpen(now); g.ClosesAt(n) <= now || g.ClosesAt(n-1) > now || g.ClosesAt(n) != g.End(n)+g.Grace {
		t.Fatalf("%+v: window %d is not the first open at %d", g.Spec, n, now)
	}
}

func TestGridsAgainstBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		s := Spec{Kind: []Kind{Tumbling, Hopping, Cumulating}[r.IntN(3)], Advance: 1 + r.Int64N(9), Offset: r.Int64N(41) - 20, Grace: r.Int64N(12)}
		switch s.Size = s.Advance; s.Kind {
		case Hopping:
			s.Size = 1 + r.Int64N(25)
		case Cumulating:
			s.Size *= 1 + r.Int64N(4)
		}
		g, all := newGrid(t, s), listWindows(s, -150, 150)
		for now := int64(-40); now <= 40; now++ {
			checkAt(t, g, all, now)
		}
	}
}

// clockChanges holds a time near each of some awkward changes.
var clockChanges = map[string][]string{
	"Europe/Berlin":       {"2026-03-29 01:00", "2026-10-25 01:00", "1945-05-24 00:00", "2040-03-25 01:00", "2040-12-31 12:00", "2400-10-29 01:00"},
	"America/Sao_Paulo":   {"2017-10-15 03:00", "2018-02-18 02:00", "1965-12-01 03:00"},
	"Australia/Lord_Howe": {"2026-04-04 15:00", "2026-10-03 15:30", "2044-12-31 00:00"},
	"Asia/Kolkata":        {"2026-06-01 00:00", "1945-10-14 17:30"},
	"Pacific/Apia":        {"2011-12-30 10:00"},
	"Pacific/Kwajalein":   {"1969-09-30 13:00"},
}

// clockAround reads a zone's clock at every tick near a time, and returns when it first shows a reading.
func clockAround(t *testing.T, name string, centre, tick int64) func(shown int64) int64 {
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	start, highest := centre-20*day, int64(math.MinInt64)
	var readings []int64
	for now := start; now < centre+20*day; now += tick {
		_, offset := time.UnixMicro(now).In(zone).Zone()
		highest = max(highest, now+int64(offset)*second)
		readings = append(readings, highest)
	}
	return func(shown int64) int64 {
		ticks, _ := slices.BinarySearch(readings, shown)
		return start + int64(ticks)*tick
	}
}

func TestCalendarGridsAgainstTheClock(t *testing.T) {
	const tick = 30 * minute
	for zone, changes := range clockChanges {
		for _, change := range changes {
			centre := at(t, change)
			firstShows := clockAround(t, zone, centre, tick)
			for _, s := range []Spec{
				{Kind: Tumbling, Size: day, Advance: day},
				{Kind: Tumbling, Size: day, Advance: day, Offset: 150 * minute, Grace: hour},
				{Kind: Tumbling, Size: 2 * hour, Advance: 2 * hour},
				{Kind: Hopping, Size: 3 * day, Advance: 2 * day, Offset: -hour},
				{Kind: Hopping, Size: day, Advance: tick},
				{Kind: Cumulating, Size: day, Advance: hour},
			} {
				s.Zone = zone
				all := listWindows(s, centre-8*day, centre+8*day)
				for i, w := range all {
					all[i] = extent{firstShows(w.start), firstShows(w.end)}
				}
				g := newGrid(t, s)
				for now := centre - 30*hour; now < centre+30*hour; now += tick {
					checkAt(t, g, all, now)
					checkAt(t, g, all, now-1)
				}
			}
		}
	}
}

func TestWindowsInZones(t *testing.T) {
	for _, c := range []struct {
		zone            string
		size            int64
		row, start, end string
	}{
		{"Europe/Berlin", day, "2026-03-28 23:30", "2026-03-28 23:00", "2026-03-29 22:00"},
		{"Europe/Berlin", day, "2026-03-29 21:30", "2026-03-28 23:00", "2026-03-29 22:00"},
		{"Europe/Berlin", day, "2026-03-29 22:30", "2026-03-29 22:00", "2026-03-30 22:00"},
		{"Europe/Berlin", hour, "2026-10-25 00:30", "2026-10-25 00:00", "2026-10-25 01:00"},
		{"Europe/Berlin", hour, "2026-10-25 01:30", "2026-10-25 01:00", "2026-10-25 02:00"},
		{"America/Sao_Paulo", day, "2017-10-15 03:00", "2017-10-15 03:00", "2017-10-16 02:00"},
		{"America/Sao_Paulo", day, "2018-02-18 02:30", "2018-02-17 02:00", "2018-02-18 03:00"},
		{"Asia/Kolkata", hour, "2026-06-01 00:00", "2026-05-31 23:30", "2026-06-01 00:30"},
		{"Pacific/Apia", day, "2011-12-30 10:00", "2011-12-30 10:00", "2011-12-31 10:00"},
	} {
		g := newGrid(t, Spec{Kind: Tumbling, Size: c.size, Advance: c.size, Zone: c.zone})
		span, _, _ := g.Containing(at(t, c.row))
		if got := (extent{g.Start(span.First), g.End(span.Last)}); span.First != span.Last || got != (extent{at(t, c.start), at(t, c.end)}) {
			t.Errorf("%s in %s is in windows %v, %v, want %s to %s", c.row, c.zone, span, got, c.start, c.end)
		}
	}
}

func TestInfiniteWatermarksLieBeyondEveryWindow(t *testing.T) {
	for _, zone := range []string{"", "Europe/Berlin", "Pacific/Apia", "Australia/Lord_Howe"} {
		for _, s := range []Spec{
			{Kind: Tumbling, Size: 1000, Advance: 1000},
			{Kind: Cumulating, Size: day, Advance: hour, Grace: day},
			{Kind: Hopping, Size: MaxLength, Advance: MaxLength / 2, Offset: -MaxLength, Grace: MaxLength},
		} {
			s.Zone = zone
			g := newGrid(t, s)
			first, _, _ := g.Containing(at(t, "0001-01-01 00:00"))
			last, _, _ := g.Containing(at(t, "9999-12-31 23:59"))
			low, high := g.FirstOpen(math.MinInt64), g.FirstOpen(math.MaxInt64)
			if low > first.First || high <= last.Last || g.FirstUnended(math.MinInt64) > first.First || g.ClosesAt(low) >= g.ClosesAt(high) {
				t.Errorf("%+v: windows %d to %d do not cover %v to %v", s, low, high, first, last)
			}
		}
	}
}

func TestUnknownZonesAreRefused(t *testing.T) {
	for _, zone := range []string{"Europe/Atlantis", "Local"} {
		if _, err := NewGrid(Spec{Kind: Tumbling, Size: day, Advance: day, Zone: zone}); err == nil {
			t.Errorf("%q was accepted", zone)
		}
	}
}

func TestSessionBounds(t *testing.T) {
	s := Spec{Kind: Session, Gap: 10, Grace: 5, MaxDuration: 30}
	if ends, closes := s.SessionEndsAt(100), s.SessionClosesAt(100); ends != 111 || closes != 116 {
		t.Errorf("a session ends at %d and closes at %d, but a row at 110 must still join it", ends, closes)
	}
	if !s.Fits(0, 30) || s.Fits(0, 31) || !(Spec{Kind: Session}).Fits(0, MaxLength) {
		t.Error("only a row more than the maximum duration after the first starts another session")
	}
}

func TestHoldbackMakesNoResultLate(t *testing.T) {
	session := Spec{Kind: Session, Gap: 10_000, Grace: 5000}
	if lastOpen := session.SessionClosesAt(0) - 1; lastOpen-session.Holdback() > session.Gap-TimeBeforeEnd {
		t.Error("the watermark passes an open session's time")
	}
	g := newGrid(t, Spec{Kind: Tumbling, Size: 10_000, Advance: 10_000, Grace: 5000})
	if lastOpen := g.ClosesAt(0) - 1; lastOpen-g.Holdback() >= g.End(0) {
		t.Error("the watermark reaches an open window's end")
	}
}
