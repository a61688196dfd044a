package timeformat

import (
	"path"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // one binary must know every zone

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// abbreviations gives the hours east of Greenwich of the common abbreviations.
var abbreviations = map[string]int{
	"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
	"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9, "HST": -10,
}

// zones holds each zone that has been found, by name. Valid names are finitely many.
var zones = struct {
	sync.RWMutex
	byName map[string]*time.Location
}{byName: map[string]*time.Location{}}

// Zone finds a zone by its IANA name, by an abbreviation such as PDT, or by an
// offset east of Greenwich such as +02:00 or GMT-8.
func Zone(name string) (*time.Location, error) {
	zones.RLock()
	zone := zones.byName[name]
	zones.RUnlock()
	if zone != nil {
		return zone, nil
	}
	name = strings.Clone(name)
	if zone = loadZone(name); zone == nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "time zone %.60q is not known", name).
			WithHint("Use a name such as 'Europe/Berlin' or 'UTC', or an offset such as '+02:00'.")
	}
	zones.Lock()
	defer zones.Unlock()
	zones.byName[name] = zone
	return zone, nil
}

func loadZone(name string) *time.Location {
	if offset, rest, ok := cutOffset(strings.TrimPrefix(strings.TrimPrefix(name, "UTC"), "GMT")); ok && rest == "" {
		return time.FixedZone(name, offset)
	}
	if zone, err := time.LoadLocation(name); err == nil && zone != time.Local && name == path.Clean(name) {
		return zone
	}
	if hours, ok := abbreviations[strings.ToUpper(name)]; ok {
		return time.FixedZone(strings.ToUpper(name), 3600*hours)
	}
	return nil
}

// cutOffset reads +h, +hh, +hhmm or +hh:mm from the start of s, as seconds.
func cutOffset(s string) (seconds int, rest string, ok bool) {
	if s == "" || s[0] != '+' && s[0] != '-' {
		return 0, s, false
	}
	hours, digits := leadingNumber(s[1:], 2)
	rest = s[1+digits:]
	after := strings.TrimPrefix(rest, ":")
	minutes, minuteDigits := leadingNumber(after, 2)
	if minuteDigits == 2 {
		rest = after[2:]
	} else {
		minutes = 0
	}
	if seconds = 3600*hours + 60*minutes; s[0] == '-' {
		seconds = -seconds
	}
	return seconds, rest, digits > 0 && hours <= 18 && minutes < 60
}

func microsIn(seconds int) int64 { return int64(seconds) * 1e6 }

// Wall returns what a zone's clocks show at an instant. Both are in microseconds since 1970.
func Wall(instant int64, zone *time.Location) int64 {
	_, offset := time.UnixMicro(instant).In(zone).Zone()
	return instant + microsIn(offset)
}

// Instant returns when a zone's clocks first show wall. If they skip it, it
// returns when they would have shown it had they not been changed.
func Instant(wall int64, zone *time.Location) int64 {
	byOffsetAt := func(instant int64) int64 { return wall - (Wall(instant, zone) - instant) }
	const oneDay = 24 * 3600 * 1e6
	before := byOffsetAt(wall - oneDay)
	if Wall(before, zone) != wall {
		if after := byOffsetAt(wall + oneDay); Wall(after, zone) == wall {
			return after
		}
	}
	return before
}
