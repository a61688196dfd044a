package format

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func (s *spelling) timestamp(text string) (int64, error) {
	if len(text) >= len("yyyy-mm-dd") && text[4] == '-' {
		if micros, err := types.ParseTimestamp(text); err == nil {
			return micros, nil
		}
	}
	text = strings.TrimSpace(text)
	// As milliseconds, yyyymmddhhmmss would be five centuries off.
	if compact := s.unit == "" && len(text) == len("yyyymmddhhmmss") && "19" < text && text < "21"; compact || !isNumeral(text) {
		return s.moment(types.Timestamp, text, types.ParseTimestamp)
	}
	if s.unit == "" && strings.Contains(text, ".") {
		return 0, unknownUnit(types.Timestamp, text)
	}
	return s.epoch(text)
}

func (s *spelling) date(text string) (int64, error) {
	switch {
	case !isNumeral(text), s.unit == "" && len(text) == len("yyyymmdd") && !strings.Contains(text, "."):
		return s.moment(types.Date, text, types.ParseDate)
	case s.unit == "":
		return 0, unknownUnit(types.Date, text)
	}
	micros, err := s.epoch(text)
	return types.FloorDiv(micros, types.Day), err
}

const unitHint = "Set EPOCH_UNIT to 'seconds', 'milliseconds', 'microseconds' or 'nanoseconds' since 1970, or to 'spreadsheet' for serial days."

func unknownUnit(kind types.Kind, text string) error {
	return refusal(sqlerr.InvalidDatetimeFormat, types.Of(kind), text, "the unit of this number is ambiguous, and EPOCH_UNIT is not set").WithHint(unitHint)
}

// LooksLikeSeconds reports whether a time that was read as milliseconds, and so is early in 1970, would be from 1985 to 2128 as seconds.
func LooksLikeSeconds(micros int64) bool { return 5e11 <= micros && micros < 5e12 }

// LooksLikeDay reports whether such a time would be in this century as a spreadsheet's serial day or as yyyymmdd.
// A round number is likelier to be milliseconds.
func LooksLikeDay(micros int64) bool {
	ms := micros / types.Millisecond
	return ms%100 != 0 && (36526 <= ms && ms < 55000 || 20000101 <= ms && ms < 21000000)
}

// unitScales holds the power of ten that turns each unit into microseconds.
var unitScales = map[textform.Unit]int{textform.Seconds: 6, textform.Milliseconds: 3, textform.Microseconds: 0, textform.Nanoseconds: -3}

// epoch reads a number as a timestamp. With no unit it is milliseconds, where those are likely.
func (s *spelling) epoch(text string) (micros int64, err error) {
	switch s.unit {
	case "":
		if micros, err = parseMillis(text, types.MinTimestamp, types.MaxTimestamp); err != nil || LooksLikeSeconds(micros) {
			return 0, unknownUnit(types.Timestamp, text)
		}
	case textform.Spreadsheet:
		const daysTo1970 = 25569
		var days float64
		if days, err = strconv.ParseFloat(text, 64); days < float64(types.MinDate+daysTo1970) || days > float64(types.MaxDate+daysTo1970) {
			err = bind.ErrOutOfRange
		}
		micros = int64(math.Round((days-daysTo1970)*float64(types.Day/types.Millisecond))) * types.Millisecond
	default:
		micros, _, err = parseScaled(text, unitScales[s.unit], types.MinTimestamp, types.MaxTimestamp)
	}
	if err != nil {
		return 0, refusal(sqlerr.DatetimeOverflow, types.Of(types.Timestamp), text, "it is out of range for the EPOCH_UNIT").WithHint(unitHint)
	}
	return micros, nil
}

// moment respells a date and any time after it, for parse. An error is about the text as it was written.
func (s *spelling) moment(kind types.Kind, text string, parse func(string) (int64, error)) (int64, error) {
	fields, clock, ok := cutDate(text)
	if !ok {
		if isNumeral(text) {
			return 0, unknownUnit(kind, text)
		}
		return parse(text)
	}
	year, month, day, ok := arrange(fields, s.dateOrder)
	if !ok {
		return 0, refusal(sqlerr.InvalidDatetimeFormat, types.Of(kind), text, "the order of day, month and year is ambiguous, and DATE_ORDER is not set").
			WithHint("Set DATE_ORDER='DMY' if the day comes first, or DATE_ORDER='MDY' if the month does.")
	}
	if year.digits == 2 {
		// As in PostgreSQL, it is the year nearest to 2020.
		year.value = 1970 + (year.value+30)%100
	}
	s.plain = strconv.AppendInt(s.plain[:0], int64(10000+year.value), 10)
	s.plain = strconv.AppendInt(append(s.plain, '-'), int64(month.value), 10)
	s.plain = strconv.AppendInt(append(s.plain, '-'), int64(day.value), 10)
	s.plain = appendPlainClock(append(s.plain, ' '), clock)
	value, err := parse(batch.View(s.plain[1:]))
	if err == nil && (year.digits == 2 || year.digits == 4) {
		return value, nil
	}
	if err != nil && sqlerr.From(err).Code == sqlerr.DatetimeOverflow {
		why := "there is no such date or time"
		if s.dateOrder != "" {
			why += " with DATE_ORDER='" + s.dateOrder + "'"
		}
		return 0, refusal(sqlerr.DatetimeOverflow, types.Of(kind), text, why)
	}
	return 0, refusal(sqlerr.InvalidDatetimeFormat, types.Of(kind), text, "").
		WithHint("Write it like 2026-01-31 13:45:00. A time zone must be Z, UTC or an offset like +02:00.")
}

// dateField is a number, or with no digits a month's name.
type dateField struct{ value, digits int }

func numberField(digits string) dateField {
	value, _ := strconv.Atoi(digits) // There are at most four.
	return dateField{value, len(digits)}
}

// arrange says which field is which, unless that is ambiguous.
func arrange(f [3]dateField, order string) (year, month, day dateField, ok bool) {
	const months = 12
	switch {
	case f[0].digits == 0:
		order = "MDY"
	case f[0].digits == 4:
		order = "YMD"
	case f[1].digits == 0 && (order != "YMD" || f[2].digits == 4):
		order = "DMY"
	case order != "" && (order != "YMD" || f[2].digits != 4) || f[2].digits != 4:
	case f[0].value > months || f[0].value == f[1].value:
		order = "DMY"
	case f[1].value > months:
		order = "MDY"
	default:
		order = ""
	}
	if order == "" {
		return year, month, day, false
	}
	return f[strings.IndexByte(order, 'Y')], f[strings.IndexByte(order, 'M')], f[strings.IndexByte(order, 'D')], true
}

func cutLetters(text string) (letters, rest string) {
	i := 0
	for i < len(text) && (text[i]|0x20)-'a' < 26 {
		i++
	}
	return text[:i], text[i:]
}

// named returns the first of some values whose English name starts with a word of three letters or more, or -1.
func named[T interface {
	~int
	String() string
}](word string, first, last T) int {
	for value := first; value <= last && len(word) >= 3; value++ {
		if name := value.String(); len(word) <= len(name) && strings.EqualFold(name[:len(word)], word) {
			return int(value)
		}
	}
	return -1
}

var ordinals = []string{"st", "nd", "rd", "th"}

// cutDate returns the three fields of the date that starts text, and the time.
func cutDate(text string) (fields [3]dateField, clock string, ok bool) {
	if word, rest := cutLetters(text); named(word, time.Sunday, time.Saturday) >= 0 {
		text = strings.TrimLeft(rest, "., ")
	}
	if digits, _ := cutDigits(text); len(digits) == len("yyyymmdd") || len(digits) == len("yyyymmddhhmmss") {
		return [3]dateField{numberField(text[:4]), numberField(text[4:6]), numberField(text[6:8])}, strings.TrimLeft(text[8:], "T_- "), true
	}
	for i := range fields {
		digits, rest := cutDigits(text)
		word, after := cutLetters(rest)
		switch {
		case i == 2 && len(digits) <= 2 && strings.HasPrefix(rest, ":"):
			// C's ctime puts the year last: Wed Mar 4 10:15:00 2026.
			space := strings.LastIndexByte(text, ' ')
			year, rest := cutDigits(text[space+1:])
			if space < 0 || len(year) != 4 || rest != "" {
				return fields, "", false
			}
			fields[i] = numberField(year)
			return fields, text[:space], true
		case digits == "" && i < 2 && named(word, time.January, time.December) > 0:
			fields[i], rest = dateField{value: named(word, time.January, time.December)}, after
		case digits == "" || len(digits) > 4:
			return fields, "", false
		default:
			if fields[i] = numberField(digits); slices.Contains(ordinals, word) {
				rest = strings.TrimPrefix(after, " of")
			}
		}
		if text = rest; i < 2 {
			text = strings.TrimLeft(rest, "-/., 年月")
		}
	}
	return fields, strings.TrimPrefix(strings.TrimLeft(text, "日.,:_Tt "), "at "), fields[0].digits+fields[1].digits > 0
}

// appendPlainClock adds a time of day on the 24-hour clock, with colons and a bare offset. What it does not know it leaves.
func appendPlainClock(dst []byte, text string) []byte {
	hour, rest := cutDigits(text)
	size := len(rest) - len(strings.TrimLeft(rest, "0123456789:.,"))
	minutes, zone := rest[:size], strings.TrimLeft(rest[size:], " \u00a0\u202f")
	if len(hour) == len("hhmmss") {
		dst = append(append(append(append(dst, hour[:2]...), ':'), hour[2:4]...), ':')
		hour = hour[4:]
	}
	for _, half := range [...]string{"am", "pm", "a.m.", "p.m."} {
		if len(zone) < len(half) || !strings.EqualFold(zone[:len(half)], half) {
			continue
		}
		n, err := strconv.Atoi(hour)
		if err != nil || n > 12 {
			break
		}
		if n %= 12; half[0] == 'p' {
			n += 12
		}
		if hour, zone = strconv.Itoa(n), strings.TrimLeft(zone[len(half):], " "); minutes == "" {
			minutes = ":00"
		}
		break
	}
	// JavaScript writes GMT+0100 (Central European Time), and Go +0100 CET.
	if word, offset := cutLetters(zone); word == "GMT" || word == "UTC" {
		zone = offset
	}
	if strings.HasPrefix(zone, "+") || strings.HasPrefix(zone, "-") {
		if offset, name, _ := strings.Cut(zone, " "); name != "" && !isDigit(name[0]) {
			zone = offset
		}
	}
	return append(append(append(dst, hour...), minutes...), zone...)
}
