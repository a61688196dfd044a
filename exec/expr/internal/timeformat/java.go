package timeformat

import (
	"strings"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Java compiles a pattern of java.time's DateTimeFormatter, such as yyyy-MM-dd'T'HH:mm.
func Java(pattern string) (*Layout, error) {
	if len(pattern) > maxPatternBytes {
		return nil, errPatternTooLong
	}
	invalid := func(problem string) *sqlerr.Error {
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, "the pattern %.60q has %s", pattern, problem)
	}
	// open holds the elements so far, and those of each optional section that has begun.
	open := [][]element{nil}
	add := func(e element) { open[len(open)-1] = append(open[len(open)-1], e) }
	endSection := func() {
		inner := open[len(open)-1]
		open = open[:len(open)-1]
		add(element{field: optional, inner: inner})
	}
	quoted := false
	for rest := pattern; rest != ""; {
		length := 1
		switch c := rest[0]; {
		case strings.HasPrefix(rest, "''"):
			add(element{text: "'"})
			length = 2
		case c == '\'':
			quoted = !quoted
		case !quoted && isLetter(c):
			length = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			e, ok := javaElement(c, length)
			if !ok {
				return nil, invalid("the unknown field " + rest[:min(length, 10)]).
					WithHint("Patterns are Java's, as in yyyy-MM-dd HH:mm:ss.SSS. Put other letters in single quotes.")
			}
			add(e)
		case !quoted && c == '[':
			open = append(open, nil)
		case !quoted && c == ']':
			if len(open) == 1 {
				return nil, invalid("a ] with no [ before it")
			}
			endSection()
		default:
			add(element{text: rest[:1]})
		}
		rest = rest[length:]
	}
	if quoted {
		return nil, invalid("a quote that is not closed")
	}
	for len(open) > 1 {
		endSection()
	}
	return &Layout{pattern: pattern, elements: open[0], defaultYear: 1970}, nil
}

var javaNumbers = map[byte]field{
	'y': year, 'u': year, 'Y': sundayWeekYear, 'Q': quarter, 'q': quarter, 'M': month, 'L': month, 'w': sundayWeek,
	'D': dayOfYear, 'd': day, 'e': weekday, 'H': hour, 'k': hourFrom1, 'K': hourOfHalfDay, 'h': clockHour,
	'm': minute, 's': second, 'S': fraction,
}

// javaElement returns the meaning of a letter that is written count times.
func javaElement(letter byte, count int) (element, bool) {
	f, numeric := javaNumbers[letter]
	switch {
	case f == year && count == 2:
		return element{field: shortYear, width: 2}, true
	case f == month && count == 3:
		return element{field: month, names: shortMonthNames}, true
	case f == month && count == 4:
		return element{field: month, names: monthNames}, true
	case numeric:
		return element{field: f, width: count}, count <= max(digitsIn(numbers[f].high), 2)
	case letter == 'E' && count <= 3:
		return element{field: weekday, names: shortDayNames}, true
	case letter == 'E':
		return element{field: weekday, names: dayNames}, count == 4
	case letter == 'a':
		return element{field: halfDay, names: halfDayNames}, count == 1
	case letter == 'z':
		return element{field: zoneAbbreviation}, count <= 3
	case letter == 'V':
		return element{field: zoneName}, count == 2
	case letter == 'X', letter == 'Z' && count == 5:
		return element{field: zoneOffset, text: "Z", terse: count == 1, colon: count == 3 || count == 5}, count <= 5
	case letter == 'x':
		return element{field: zoneOffset, terse: count == 1, colon: count == 3 || count == 5}, count <= 5
	default:
		return element{field: zoneOffset}, letter == 'Z' && count <= 3
	}
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
