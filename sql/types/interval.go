package types

import (
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// unitLength returns the microseconds in a unit: zero if that varies with the calendar.
func unitLength(name string) (micros int64, known bool) {
	switch name {
	case "us", "usec", "usecs", "microsecond", "microseconds":
		return 1, true
	case "ms", "msec", "msecs", "millisecond", "milliseconds":
		return Millisecond, true
	case "s", "sec", "secs", "second", "seconds":
		return Second, true
	case "m", "min", "mins", "minute", "minutes":
		return Minute, true
	case "h", "hr", "hrs", "hour", "hours":
		return Hour, true
	case "d", "day", "days":
		return Day, true
	case "w", "week", "weeks":
		return Week, true
	case "mon", "mons", "month", "months", "quarter", "quarters", "y", "yr", "yrs", "year", "years":
		return 0, true
	}
	return 0, false
}

// parseInterval reads a sum of signed terms, each a number with a unit or a
// clock time. A number that stands alone is seconds.
func parseInterval(text string) (int64, error) {
	terms, ago := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), " ago")
	s := scanner(terms)
	var total Int128
	for alone := true; alone || s != ""; alone = false {
		negative := s.sign()
		term, err := s.intervalTerm(text, alone)
		if err != nil {
			return 0, err
		}
		total = total.Add(term.negIf(negative != ago))
		if _, ok := total.Int64(); !ok {
			return 0, fieldOutOfRange(text)
		}
		s.skip(',')
		s.spaces()
	}
	return int64(total.Lo), nil
}

func (s *scanner) intervalTerm(text string, first bool) (Int128, error) {
	const hourDigits = 9 // more could overflow
	ahead := *s
	if micros, ok, inRange := ahead.clock(hourDigits); ok {
		if *s = ahead; !inRange {
			return Int128{}, fieldOutOfRange(text)
		}
		return Int128From(micros), nil
	}
	whole, fraction := s.digits(), scanner("")
	if s.skip('.') {
		fraction = scanner(s.digits())
	}
	s.spaces()
	name := s.span('a', 'z')
	if name == "" && first && *s == "" {
		name = "second"
	}
	unit, known := unitLength(name)
	if !known || whole == "" && fraction == "" {
		return Int128{}, invalidDatetime(Interval, text).WithHint("Write an interval like '5 seconds', '1 day 2 hours' or '00:01:30'.")
	}
	if unit == 0 {
		return Int128{}, sqlerr.New(sqlerr.FeatureNotSupported, "interval %s has no fixed length: months and years are not supported", quote(text)).
			WithHint("Give it in days, like '30 days'.")
	}
	count, err := strconv.ParseInt("0"+whole, 10, 64)
	if err != nil {
		return Int128{}, fieldOutOfRange(text)
	}
	return Int128From(count).Mul(Int128From(unit)).Add(Int128From(fraction.fraction(unit))), nil
}

func appendInterval(dst []byte, micros int64) []byte {
	days, rest := micros/Day, micros%Day
	if days != 0 {
		dst = append(strconv.AppendInt(dst, days, 10), " day"...)
		if days != 1 {
			dst = append(dst, 's')
		}
		if rest == 0 {
			return dst
		}
		dst = append(dst, ' ')
	}
	if rest < 0 {
		dst, rest = append(dst, '-'), -rest
	}
	return appendClock(dst, rest)
}
