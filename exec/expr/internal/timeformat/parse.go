package timeformat

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// reading is the state of one Parse.
type reading struct {
	rest    string
	lenient bool
	values  [fieldCount]int
	seen    [fieldCount]bool
	// conflict is true once a field has been given two values.
	conflict bool
	// zone is nil if the text gave an offset instead.
	zone   *time.Location
	offset int
}

// Parse reads a time, which is in zone unless the text says otherwise. The
// result is in microseconds since 1970, as an instant and as the text's clock showed it.
func (l *Layout) Parse(text string, zone *time.Location) (instant, wall int64, err error) {
	r := reading{rest: text, lenient: l.lenient, zone: zone}
	if !r.readAll(l.elements) || strings.TrimRight(r.rest, " ") != "" {
		return 0, 0, sqlerr.New(sqlerr.InvalidDatetimeFormat, "%.60q does not fit the pattern %.60q at %.20q", text, l.pattern, r.rest)
	}
	wall, ok := r.wallClock(l.defaultYear)
	switch {
	case r.conflict:
		return 0, 0, l.conflictIn(text)
	case !ok:
		return 0, 0, sqlerr.New(sqlerr.DatetimeOverflow, "date/time field value out of range: %.60q", text)
	case r.zone == nil:
		return wall - microsIn(r.offset), wall, nil
	default:
		return Instant(wall, r.zone), wall, nil
	}
}

func (l *Layout) conflictIn(text string) error {
	err := sqlerr.New(sqlerr.InvalidDatetimeFormat, "%.60q has conflicting values for a field that the pattern %.60q names twice", text, l.pattern)
	if l.lenient {
		return err.WithHint("In PostgreSQL's templates, mm is the month and MI the minutes. For a Java pattern, use parse_timestamp.")
	}
	return err.WithHint("MM is the month, and mm the minutes.")
}

func (r *reading) readAll(elements []element) bool {
	for i := range elements {
		if r.lenient {
			if r.rest = strings.TrimLeft(r.rest, " "); r.rest == "" {
				break
			}
		}
		signFollows := i+1 < len(elements) && elements[i+1].field == zoneOffset
		if !r.read(&elements[i], signFollows) {
			return false
		}
	}
	return true
}

func (r *reading) read(e *element, signFollows bool) (ok bool) {
	switch {
	case e.field == literal && r.lenient && isSeparator(e.text[0]):
		if isSeparator(r.rest[0]) && (!signFollows || r.rest[0] == e.text[0]) {
			r.rest = r.rest[1:]
		}
		return true
	case e.field == literal:
		if ok = strings.HasPrefix(r.rest, e.text) || hasPrefixFold(r.rest, e.text) && isLetter(e.text[0]); ok {
			r.rest = r.rest[len(e.text):]
		}
		return ok
	case e.field == optional:
		if before := *r; !r.readAll(e.inner) {
			*r = before
		}
		return true
	case e.field == zoneOffset, e.field == zoneName, e.field == zoneAbbreviation:
		return r.readZone(e.field != zoneOffset)
	case e.names != nil:
		at := slices.IndexFunc(e.names, func(name string) bool { return hasPrefixFold(r.rest, name) })
		if at >= 0 {
			r.take(e.field, at+1, len(e.names[at]))
		}
		return at >= 0
	default:
		return r.readNumber(e)
	}
}

func isSeparator(c byte) bool { return c < utf8.RuneSelf && !isLetter(c) && !isDigit(c) }

func (r *reading) take(f field, value, length int) {
	r.conflict = r.conflict || r.seen[f] && r.values[f] != value
	r.values[f], r.seen[f], r.rest = value, true, r.rest[length:]
}

func (r *reading) readNumber(e *element) bool {
	most := max(e.width, digitsIn(numbers[e.field].high))
	if e.field == fraction {
		most = e.width
	}
	n, digits := leadingNumber(r.rest, most)
	if digits == 0 || digits < e.width && !r.lenient {
		return false
	}
	for i := digits; e.field == fraction && i < fractionDigits; i++ {
		n *= 10
	}
	r.take(e.field, n, digits)
	return true
}

func leadingNumber(s string, most int) (n, digits int) {
	for ; digits < min(most, len(s)) && isDigit(s[digits]); digits++ {
		n = 10*n + int(s[digits]-'0')
	}
	return n, digits
}

func (r *reading) readZone(named bool) bool {
	if offset, rest, ok := cutOffset(r.rest); ok {
		r.zone, r.offset, r.rest = nil, offset, rest
		return true
	}
	length := strings.IndexFunc(r.rest, func(c rune) bool {
		return c >= utf8.RuneSelf || isSeparator(byte(c)) && !strings.ContainsRune("/_+-:", c)
	})
	if length < 0 {
		length = len(r.rest)
	}
	name := r.rest[:length]
	if hours, ok := abbreviations[name]; ok && (named || name == "Z") {
		r.zone, r.offset, r.rest = nil, 3600*hours, r.rest[length:]
		return true
	}
	zone, err := Zone(name)
	if named && err == nil {
		r.zone, r.rest = zone, r.rest[length:]
	}
	return named && err == nil
}

// or returns a field's value if the text had it.
func (r *reading) or(f field, otherwise int) int {
	if r.seen[f] {
		return r.values[f]
	}
	return otherwise
}

// wallClock combines the fields, if each is in range and the day exists.
func (r *reading) wallClock(y int) (micros int64, ok bool) {
	for f, seen := range r.seen {
		if seen && (r.values[f] < numbers[f].low || r.values[f] > numbers[f].high) {
			return 0, false
		}
	}
	if r.seen[shortYear] {
		if y = 2000 + r.values[shortYear]; r.lenient && y >= 2070 {
			y -= 100
		}
	}
	y = r.or(year, r.or(isoYear, r.or(sundayWeekYear, y)))
	date := time.Date(y, time.Month(r.or(month, 1)), r.or(day, r.or(dayOfYear, 1)), 0, 0, 0, 0, time.UTC)
	ok = date.Year() == y && date.Day() == r.or(day, date.Day())
	switch {
	case r.seen[day], r.seen[dayOfYear]:
	case r.seen[isoWeek]:
		fourth := time.Date(y, time.January, 4, 0, 0, 0, 0, time.UTC)
		date = fourth.AddDate(0, 0, 7*(r.values[isoWeek]-1)+r.or(isoWeekday, 1)-numbers[isoWeekday].of(fourth))
	case r.seen[sundayWeek]:
		date = saturday(date).AddDate(0, 0, 7*(r.values[sundayWeek]-2)+r.or(weekday, 1))
	case r.seen[weekOfYear]:
		date = date.AddDate(0, 0, 7*(r.values[weekOfYear]-1))
	}
	h := r.or(hour, r.or(hourFrom1, r.or(clockHour, r.values[hourOfHalfDay])%12+12*(r.or(halfDay, 1)-1))%24)
	seconds := r.or(secondOfDay, 3600*h+60*r.values[minute]+r.values[second])
	return date.UnixMicro() + microsIn(seconds) + int64(r.values[fraction]/1000), ok
}
