package timeformat

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

type keyword struct {
	name string
	element
}

// keywords lists each before any that it begins with.
var keywords = []keyword{
	{"YYYY", element{field: year, width: 4}},
	{"YY", element{field: shortYear, width: 2}},
	{"IYYY", element{field: isoYear, width: 4}},
	{"IW", element{field: isoWeek, width: 2}},
	{"ID", element{field: isoWeekday, width: 1}},
	{"Q", element{field: quarter, width: 1}},
	{"MONTH", element{field: month, names: monthNames, width: len("September")}},
	{"MON", element{field: month, names: shortMonthNames}},
	{"MM", element{field: month, width: 2}},
	{"WW", element{field: weekOfYear, width: 2}},
	{"DAY", element{field: weekday, names: dayNames, width: len("Wednesday")}},
	{"DY", element{field: weekday, names: shortDayNames}},
	{"DDD", element{field: dayOfYear, width: 3}},
	{"DD", element{field: day, width: 2}},
	{"D", element{field: weekday, width: 1}},
	{"HH24", element{field: hour, width: 2}},
	{"HH12", element{field: clockHour, width: 2}},
	{"HH", element{field: clockHour, width: 2}},
	{"AM", element{field: halfDay, names: halfDayNames}},
	{"PM", element{field: halfDay, names: halfDayNames}},
	{"MI", element{field: minute, width: 2}},
	{"SSSSS", element{field: secondOfDay, width: 1}},
	{"SSSS", element{field: secondOfDay, width: 1}},
	{"SS", element{field: second, width: 2}},
	{"MS", element{field: fraction, width: 3}},
	{"US", element{field: fraction, width: 6}},
	{"FF1", element{field: fraction, width: 1}},
	{"FF2", element{field: fraction, width: 2}},
	{"FF3", element{field: fraction, width: 3}},
	{"FF4", element{field: fraction, width: 4}},
	{"FF5", element{field: fraction, width: 5}},
	{"FF6", element{field: fraction, width: 6}},
	{"TZH:TZM", element{field: zoneOffset, colon: true}},
	{"TZHTZM", element{field: zoneOffset}},
	{"TZH", element{field: zoneOffset, colon: true, terse: true}},
	{"TZ", element{field: zoneAbbreviation}},
	{"OF", element{field: zoneOffset, colon: true, terse: true}},
}

// unsupported begins PostgreSQL's other keywords, which must not pass for literal text.
var unsupported = []string{"Y", "IDDD", "I", "CC", "J", "W", "RM", "TH", "TM", "FX", "BC", "AD", "A.M.", "P.M.", "A.D.", "B.C."}

// Postgres compiles a template of to_char and to_timestamp, such as YYYY-MM-DD HH24:MI.
func Postgres(template string) (*Layout, error) {
	if len(template) > maxPatternBytes {
		return nil, errPatternTooLong
	}
	l := &Layout{pattern: template, lenient: true, defaultYear: 1}
	quoted, padded := false, true
	for rest := template; rest != ""; {
		begins := func(word string) bool { return !quoted && hasPrefixFold(rest, word) }
		known := slices.IndexFunc(keywords, func(k keyword) bool { return begins(k.name) })
		other := slices.IndexFunc(unsupported, begins)
		length := 1
		switch {
		case rest[0] == '\\' && len(rest) > 1 && (quoted || rest[1] == '"'):
			l.elements, length = append(l.elements, element{text: rest[1:2]}), 2
		case rest[0] == '"':
			quoted = !quoted
		case begins("FM"):
			padded, length = false, 2
		case other >= 0 && (known < 0 || len(unsupported[other]) > len(keywords[known].name)):
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "the field at %.10q in the template %.60q is not supported", rest, template).
				WithHint("Templates are as in YYYY-MM-DD HH24:MI:SS.MS. Put other letters in double quotes.")
		case known >= 0:
			length = len(keywords[known].name)
			l.elements, padded = append(l.elements, keywords[known].spelled(rest[:length], padded)), true
		default:
			l.elements, padded = append(l.elements, element{text: rest[:1]}), true
		}
		rest = rest[length:]
	}
	return l, nil
}

// spelled returns the keyword's element, with names in the case that it was written in.
func (k keyword) spelled(word string, padded bool) element {
	e := k.element
	switch word {
	case k.name:
		e.names = mapNames(e.names, strings.ToUpper)
	case strings.ToLower(k.name):
		e.names = mapNames(e.names, strings.ToLower)
	}
	if !padded && e.field != fraction {
		e.width = 1
	}
	return e
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
