// Package timeformat writes and reads times by Java's patterns and PostgreSQL's
// templates, in English, and finds time zones by name.
//
// A Layout never changes. Everything here is safe for concurrent use.
package timeformat

import (
	"strconv"
	"time"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// maxPatternBytes bounds the length of a result, and the nesting of optional sections.
const maxPatternBytes = 1000

var errPatternTooLong = sqlerr.New(sqlerr.LimitExceeded, "a date and time pattern may be at most %d bytes long", maxPatternBytes)

// Layout is a compiled pattern.
type Layout struct {
	pattern  string
	elements []element
	// lenient layouts read as PostgreSQL does: numbers may be short, any
	// separator stands for any other, and the text may end early.
	lenient bool
	// defaultYear is the year of a text that has none.
	defaultYear int
}

// field is what an element shows.
type field uint8

const (
	literal field = iota
	optional
	zoneAbbreviation
	zoneName
	zoneOffset

	year
	shortYear
	isoYear
	sundayWeekYear
	quarter
	month
	isoWeek
	sundayWeek
	weekOfYear
	dayOfYear
	day
	weekday // 1 is Sunday
	isoWeekday
	halfDay // 1 is AM
	hour
	hourFrom1
	hourOfHalfDay
	clockHour
	minute
	second
	secondOfDay
	fraction // in nanoseconds

	fieldCount
)

type element struct {
	field field
	// width is the least number of digits. For a name it is the length to pad to.
	width int
	// names, if set, are shown for the values from 1 up.
	names []string
	// text is a literal, or what stands for an offset of zero.
	text string
	// colon separates the hours and minutes of an offset, and terse leaves out minutes that are 0.
	colon, terse bool
	// inner is the content of an optional section.
	inner []element
}

// numbers gives each numeric field's range, and its value at a time.
var numbers = [fieldCount]struct {
	low, high int
	of        func(time.Time) int
}{
	year:           {1, 9999, time.Time.Year},
	shortYear:      {0, 99, func(t time.Time) int { return t.Year() % 100 }},
	isoYear:        {1, 9999, func(t time.Time) int { y, _ := t.ISOWeek(); return y }},
	sundayWeekYear: {1, 9999, func(t time.Time) int { return saturday(t).Year() }},
	quarter:        {1, 4, func(t time.Time) int { return int(t.Month()+2) / 3 }},
	month:          {1, 12, func(t time.Time) int { return int(t.Month()) }},
	isoWeek:        {1, 53, func(t time.Time) int { _, week := t.ISOWeek(); return week }},
	sundayWeek:     {1, 53, func(t time.Time) int { return (saturday(t).YearDay() + 6) / 7 }},
	weekOfYear:     {1, 53, func(t time.Time) int { return (t.YearDay() + 6) / 7 }},
	dayOfYear:      {1, 366, time.Time.YearDay},
	day:            {1, 31, time.Time.Day},
	weekday:        {1, 7, func(t time.Time) int { return int(t.Weekday()) + 1 }},
	isoWeekday:     {1, 7, func(t time.Time) int { return int(t.Weekday()+6)%7 + 1 }},
	halfDay:        {1, 2, func(t time.Time) int { return t.Hour()/12 + 1 }},
	hour:           {0, 23, time.Time.Hour},
	hourFrom1:      {1, 24, func(t time.Time) int { return (t.Hour()+23)%24 + 1 }},
	hourOfHalfDay:  {0, 11, func(t time.Time) int { return t.Hour() % 12 }},
	clockHour:      {1, 12, func(t time.Time) int { return (t.Hour()+11)%12 + 1 }},
	minute:         {0, 59, time.Time.Minute},
	second:         {0, 59, time.Time.Second},
	secondOfDay:    {0, 86399, func(t time.Time) int { h, m, s := t.Clock(); return 3600*h + 60*m + s }},
	fraction:       {0, 999_999_999, time.Time.Nanosecond},
}

// saturday returns the last day of t's week, which decides the week's year in the United States.
func saturday(t time.Time) time.Time { return t.AddDate(0, 0, int(time.Saturday-t.Weekday())) }

var (
	monthNames = []string{
		"January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November", "December",
	}
	dayNames     = []string{"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"}
	halfDayNames = []string{"AM", "PM"}

	shortMonthNames = mapNames(monthNames, abbreviate)
	shortDayNames   = mapNames(dayNames, abbreviate)
)

func abbreviate(name string) string { return name[:3] }

func mapNames(names []string, f func(string) string) (mapped []string) {
	for _, name := range names {
		mapped = append(mapped, f(name))
	}
	return mapped
}

const fractionDigits = 9

// Append appends t as it reads in its own zone.
func (l *Layout) Append(dst []byte, t time.Time) []byte { return appendElements(dst, l.elements, t) }

func appendElements(dst []byte, elements []element, t time.Time) []byte {
	for i := range elements {
		switch e := &elements[i]; {
		case e.field == literal:
			dst = append(dst, e.text...)
		case e.field == optional:
			dst = appendElements(dst, e.inner, t)
		case e.field == zoneAbbreviation:
			name, _ := t.Zone()
			dst = append(dst, name...)
		case e.field == zoneName:
			dst = append(dst, t.Location().String()...)
		case e.field == zoneOffset:
			_, offset := t.Zone()
			dst = e.appendOffset(dst, offset/60)
		case e.field == fraction:
			dst = appendPadded(dst, t.Nanosecond(), fractionDigits)[:len(dst)+e.width]
		case e.names != nil:
			name := e.names[numbers[e.field].of(t)-1]
			dst = append(dst, name...)
			for range e.width - len(name) {
				dst = append(dst, ' ')
			}
		default:
			dst = appendPadded(dst, numbers[e.field].of(t), e.width)
		}
	}
	return dst
}

func (e *element) appendOffset(dst []byte, minutes int) []byte {
	switch {
	case minutes == 0 && e.text != "":
		return append(dst, e.text...)
	case minutes < 0:
		dst, minutes = append(dst, '-'), -minutes
	default:
		dst = append(dst, '+')
	}
	if dst = appendPadded(dst, minutes/60, 2); e.terse && minutes%60 == 0 {
		return dst
	}
	if e.colon {
		dst = append(dst, ':')
	}
	return appendPadded(dst, minutes%60, 2)
}

func appendPadded(dst []byte, n, width int) []byte {
	for range width - digitsIn(n) {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

func digitsIn(n int) int {
	digits := 1
	for ; n >= 10; n /= 10 {
		digits++
	}
	return digits
}
