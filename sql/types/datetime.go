package types

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Lengths of time in microseconds, the unit of Time, Timestamp and Interval.
const (
	Millisecond int64 = 1000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour
	Week              = 7 * Day
)

// Dates and timestamps lie in the years 1 to 9999.
const (
	MinDate      int64 = -719162
	MaxDate      int64 = 2932896
	MinTimestamp       = MinDate * Day
	MaxTimestamp       = (MaxDate+1)*Day - 1
)

// TimestampFromMillis converts milliseconds since 1970.
func TimestampFromMillis(ms int64) (int64, error) {
	if ms < MinTimestamp/Millisecond || ms > MaxTimestamp/Millisecond {
		return 0, millisOutOfRange(ms)
	}
	return ms * Millisecond, nil
}

func millisOutOfRange(ms int64) error {
	return sqlerr.New(sqlerr.DatetimeOverflow, "timestamp out of range: %d milliseconds since 1970 is outside the years 1 to 9999", ms).
		WithHint("A number is read as milliseconds. Divide microseconds by 1000 and nanoseconds by 1000000.")
}

// ParseTimestamp reads a year-first date with an optional time and offset, or
// milliseconds since 1970. With no offset the time is in UTC.
func ParseTimestamp(text string) (int64, error) {
	if micros, ok := new(CommonTimestamps).Parse(text); ok {
		return micros, nil
	}
	s := scanner(strings.TrimSpace(text))
	if s.skip('-'); s.digits() != "" && s == "" {
		ms, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil {
			return 0, fieldOutOfRange(text)
		}
		return TimestampFromMillis(ms)
	}
	days, sinceMidnight, err := parseMoment(Timestamp, text)
	if err != nil {
		return 0, err
	}
	micros := days*Day + sinceMidnight
	if micros < MinTimestamp || micros > MaxTimestamp {
		return 0, fieldOutOfRange(text)
	}
	return micros, nil
}

// CommonTimestamps reads timestamps in the form that programs write, and is quickest
// where each has the date of the one before. The zero value is ready to use.
type CommonTimestamps struct {
	// month and day are the text of the last date, and midnight its value. A set bit tells day from the zero value.
	month    uint64
	day      uint32
	midnight int64
}

// Parse reads yyyy-mm-dd hh:mm:ss, up to six digits of fraction, and a Z or an
// offset like +02:00, checking eight bytes at a time. It declines anything else.
func (c *CommonTimestamps) Parse(text string) (int64, bool) {
	const whole = len("yyyy-mm-dd hh:mm:ss")
	if len(text) < whole {
		return 0, false
	}
	month, day := wordOf(text), uint32(wordOf(text[8:]))<<8|1
	if (month != c.month || day != c.day) && !c.setDate(text, month, day) {
		return 0, false
	}
	// XOR with the pattern leaves each digit's value, and zero for each separator.
	clock := wordOf(text[11:]) ^ 0x3030_3a_3030_3a_3030
	wrong := clock | (clock + 0x767a_7f_767a_7f_7676)
	// Each byte becomes the two-digit number that starts at it.
	clock = clock*10 + clock>>8
	hour := int64(clock & 0xff)
	micros := c.midnight + (hour*3600+int64(clock>>24&0xff)*60+int64(clock>>48&0xff))*Second

	end := len(text)
	if text[end-1] == 'Z' {
		end--
	} else if zone := end - len("+hh:mm"); zone >= whole && text[end-3] == ':' {
		s := scanner(text[zone:])
		offset, ok := s.zone()
		if micros, end = micros-offset, zone; !ok || text[zone] == ' ' || micros < MinTimestamp || micros >= MaxTimestamp+1-Second {
			return 0, false
		}
	}
	if end > whole {
		digits := uint(end - whole - 1)
		if digits-1 >= 6 || text[whole] != '.' {
			return 0, false
		}
		// The digits are moved to follow two zeros, and zeros fill the rest.
		fraction := (wordOf(text[end-8:]) ^ 0x3030303030303030) >> ((64 - 8*digits) & 63) << 16
		wrong |= fraction | (fraction + 0x7676767676767676)
		micros += int64(EightDigits(fraction))
	}
	return micros, wrong&0x8080808080808080 == 0 && hour <= 23
}

func (c *CommonTimestamps) setDate(text string, month uint64, day uint32) bool {
	date, tens, ones := month^0x2d_3030_2d_30303030, text[8]-'0', text[9]-'0'
	if (date|(date+0x7f_7676_7f_76767676))&0x8080808080808080 != 0 || tens > 9 || ones > 9 || text[10] != ' ' && text[10] != 'T' {
		return false
	}
	date = date*10 + date>>8
	days, ok := daysFromCivil(int64(date&0xff*100+date>>16&0xff), int64(date>>40&0xff), int64(tens*10+ones))
	if ok {
		*c = CommonTimestamps{month, day, days * Day}
	}
	return ok
}

// ParseDate reads a year-first date. As in PostgreSQL, a time after it is checked and dropped.
func ParseDate(text string) (int64, error) {
	days, _, err := parseMoment(Date, text)
	return days, err
}

// ParseTime reads hh:mm[:ss[.fraction]]. As in PostgreSQL, an offset after it is checked and dropped.
func ParseTime(text string) (int64, error) {
	s := scanner(strings.TrimSpace(text))
	micros, clockOK, inRange := s.clock(2)
	if _, zoneOK := s.zone(); !clockOK || !zoneOK {
		return 0, invalidDatetime(Time, text).WithHint("Write a time like 13:45:00.")
	}
	if !inRange || micros > Day {
		return 0, fieldOutOfRange(text)
	}
	return micros, nil
}

// parseMoment returns the date as written, and the time from that date's midnight in UTC.
func parseMoment(kind Kind, text string) (days, micros int64, err error) {
	s := scanner(strings.TrimSpace(text))
	year, yearOK := s.number(4, 4)
	separator := byte('-')
	if strings.HasPrefix(string(s), "/") {
		separator = '/'
	}
	ok := yearOK && s.skip(separator)
	month, monthOK := s.number(1, 2)
	day, dayOK := int64(1), true
	// As in ISO 8601 and ksqlDB, the text may end after the month, or after an hour that follows a T.
	if ok = ok && monthOK; len(text) != len("yyyy-mm") || s != "" || separator != '-' {
		ok = ok && s.skip(separator)
		day, dayOK = s.number(1, 2)
	}
	ok = ok && dayOK
	days, inRange := daysFromCivil(year, month, day)

	marked := s.skip('T') || s.skip('t')
	if marked && len(s) == len("hh") {
		hour, hourOK := s.number(2, 2)
		micros, ok, inRange = hour*Hour, ok && hourOK, inRange && hour <= 24
	} else if marked || s.span(' ', ' ') != "" && s != "" && s[0]-'0' <= 9 {
		var clockOK, clockInRange bool
		micros, clockOK, clockInRange = s.clock(2)
		ok, inRange = ok && clockOK, inRange && clockInRange && micros <= Day
	}
	offset, zoneOK := s.zone()
	switch {
	case !ok || !zoneOK:
		if numeric, named := withNumericMonth(text); named {
			if days, micros, err = parseMoment(kind, numeric); err == nil {
				return days, micros, nil
			}
		}
		return 0, 0, unreadableMoment(kind, text)
	case !inRange:
		return 0, 0, fieldOutOfRange(text)
	}
	return days, micros - offset, nil
}

// clock reads h:mm[:ss[.fraction]], and says whether it was well formed and
// whether its minutes and seconds exist. A leap second runs into the next minute.
func (s *scanner) clock(hourDigits int) (micros int64, ok, inRange bool) {
	hour, ok := s.number(1, hourDigits)
	ok = ok && s.skip(':')
	minute, minuteOK := s.number(1, 2)
	second, secondOK := int64(0), true
	if s.skip(':') {
		second, secondOK = s.number(1, 2)
		if s.skip('.') || s.skip(',') {
			micros = s.fraction(Second)
		}
	}
	return hour*Hour + minute*Minute + second*Second + micros, ok && minuteOK && secondOK, minute <= 59 && second <= 60
}

// fraction reads the digits after a point as that part of unit. It rounds
// through a double, so that ties fall as they do in PostgreSQL.
func (s *scanner) fraction(unit int64) int64 {
	const exactDigits = 15
	before := len(*s)
	n, _ := s.number(0, exactDigits)
	part := float64(n) / float64(powersOfTen[before-len(*s)].Lo)
	s.digits()
	return int64(math.RoundToEven(part * float64(unit)))
}

// zone reads the rest of the text as an optional offset from UTC.
func (s *scanner) zone() (offset int64, ok bool) {
	s.spaces()
	switch *s {
	case "", "Z", "z", "UTC", "utc", "GMT", "gmt":
		return 0, true
	}
	negative := s.skip('-')
	signed := negative || s.skip('+')
	hours, ok := s.number(1, 2)
	offset, ok = hours*Hour, ok && signed && hours <= 18
	for unit := Minute; unit >= Second && *s != ""; unit /= 60 {
		s.skip(':')
		n, nOK := s.number(2, 2)
		offset, ok = offset+n*unit, ok && nOK && n <= 59
	}
	if negative {
		offset = -offset
	}
	return offset, ok && *s == ""
}

// daysBefore holds the days of a common year before each month, and then in all.
var daysBefore = [...]int64{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// daysFromCivil returns the days from 1970 to a date, if that date exists.
func daysFromCivil(year, month, day int64) (int64, bool) {
	if year < 1 || month < 1 || month > 12 {
		return 0, false
	}
	first, next := daysBefore[month-1], daysBefore[month]
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		if month > 2 {
			first++
		}
		if month >= 2 {
			next++
		}
	}
	past := uint32(year - 1)
	return MinDate + int64(past*365+past/4-past/100+past/400) + first + day - 1, day >= 1 && day <= next-first
}

// namedMonth matches 14 Mar 2026, 14-Mar-2026 and March 14, 2026, after any day of the week.
var namedMonth = regexp.MustCompile(`^\s*(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?(?:(\d\d?)[ -]([A-Za-z]{3,9})[ -]|([A-Za-z]{3,9}) +(\d\d?),? +)(\d{4})`)

// withNumericMonth rewrites a date that has an English month's name, which is never ambiguous, with the year first.
func withNumericMonth(text string) (string, bool) {
	parts := namedMonth.FindStringSubmatch(text)
	if parts == nil {
		return "", false
	}
	for month := time.January; month <= time.December; month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), strings.ToLower(parts[2]+parts[3])) {
			return parts[5] + "-" + strconv.Itoa(int(month)) + "-" + parts[1] + parts[4] + text[len(parts[0]):], true
		}
	}
	return "", false
}

var yearLast = regexp.MustCompile(`^\s*\d\d?[-/.]\d\d?[-/.]\d\d`)

func unreadableMoment(kind Kind, text string) error {
	err := invalidDatetime(kind, text)
	if yearLast.MatchString(text) {
		err.Message += ": the order of day, month and year is ambiguous"
	}
	if kind == Date {
		return err.WithHint("Write a date like 2026-01-31.")
	}
	return err.WithHint("Write a timestamp like 2026-01-31 13:45:00, with Z or an offset like +02:00 if it has one, or as milliseconds since 1970.")
}

func invalidDatetime(kind Kind, text string) *sqlerr.Error {
	err := invalidText(Of(kind), text)
	err.Code = sqlerr.InvalidDatetimeFormat
	return err
}

func fieldOutOfRange(text string) error {
	return sqlerr.New(sqlerr.DatetimeOverflow, "date/time field value out of range: %s", quote(text))
}

func appendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*(Day/Second), 0).UTC().Date()
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	dst = appendPadded(dst, uint64(year), 4)
	return append(dst, '-', '0'+byte(month/10), '0'+byte(month%10), '-', '0'+byte(day/10), '0'+byte(day%10))
}

// appendMoment appends a timestamp's date and time in UTC.
func appendMoment(dst []byte, micros int64, separator byte) []byte {
	days := FloorDiv(micros, Day)
	return appendClock(append(appendDate(dst, days), separator), micros-days*Day)
}

// appendClock appends hh:mm:ss and any fraction.
func appendClock(dst []byte, micros int64) []byte {
	minute, second := byte(micros%Hour/Minute), byte(micros%Minute/Second)
	dst = appendPadded(dst, uint64(micros/Hour), 2)
	dst = append(dst, ':', '0'+minute/10, '0'+minute%10, ':', '0'+second/10, '0'+second%10)
	return appendMillionths(dst, uint64(micros%Second))
}

// FloorDiv returns how many whole units, which are positive, lie at or before n. It rounds down, also before 1970.
func FloorDiv(n, unit int64) int64 { return n/unit + n%unit>>63 }
