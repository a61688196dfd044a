package expr

import (
	"math"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/exec/expr/internal/timeformat"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func timeOfDay(micros int64) int64 { return micros - types.FloorDiv(micros, types.Day)*types.Day }

func epochMillis(micros int64) int64 { return types.FloorDiv(micros, types.Millisecond) }

func epochDays(micros int64) int64 { return types.FloorDiv(micros, types.Day) }

func fromEpochSeconds(c *operands, seconds float64) (int64, error) {
	whole, fraction := math.Modf(seconds)
	if !(math.Abs(whole) <= float64(types.MaxTimestamp/types.Second)) {
		return 0, rangeError(c.out.Type.Kind)
	}
	return int64(whole)*types.Second + int64(math.RoundToEven(fraction*float64(types.Second))), nil
}

func fromEpochMillis(_ *operands, ms int64) (int64, error) { return types.TimestampFromMillis(ms) }

func multiplyInterval(c *operands, micros int64, by float64) (int64, error) {
	return nearestInt(c, float64(micros)*by)
}

func divideInterval(c *operands, micros int64, by float64) (int64, error) {
	if by == 0 {
		return 0, types.ErrDivisionByZero
	}
	return nearestInt(c, float64(micros)/by)
}

func civil(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

// zoneAt returns the zone that an argument names, or UTC if the call has left it out.
func (c *operands) zoneAt(arg int, row int32) (*time.Location, error) {
	if arg >= len(c.args) {
		return time.UTC, nil
	}
	return c.memos.zones[arg%len(c.memos.zones)].get(c.str(arg, row), timeformat.Zone)
}

// convertZone moves a clock's reading from one zone to another.
func convertZone(c *operands, row int32) (int64, error) {
	from, err := c.zoneAt(1, row)
	if err != nil {
		return 0, err
	}
	to, err := c.zoneAt(2, row)
	if err != nil {
		return 0, err
	}
	return timeformat.Wall(timeformat.Instant(c.int(0, row), from), to), nil
}

func wallClockIn(c *operands, row int32) (int64, error) {
	zone, err := c.zoneAt(0, row)
	if err != nil {
		return 0, err
	}
	return timeformat.Wall(c.int(1, row), zone), nil
}

// truncation rounds a clock's reading down to a unit.
type truncation func(micros int64) int64

func truncateInUTC(c *operands, row int32, truncate truncation) (int64, error) {
	return truncate(c.int(1, row)), nil
}

// truncateInZone keeps the offset for units within a day, so that a repeated hour stays two hours.
func truncateInZone(c *operands, row int32, truncate truncation) (int64, error) {
	zone, err := c.zoneAt(2, row)
	if err != nil {
		return 0, err
	}
	instant := c.int(1, row)
	wall := timeformat.Wall(instant, zone)
	if withinDay := truncate(types.Hour) == types.Hour; withinDay {
		return instant - (wall - truncate(wall)), nil
	}
	return timeformat.Instant(truncate(wall), zone), nil
}

// timePart computes one field of a time.
type timePart func(micros int64) float64

func partInUTC(c *operands, row int32, part timePart) (float64, error) {
	return part(c.int(1, row)), nil
}

func partInZone(c *operands, row int32, part timePart) (float64, error) {
	zone, err := c.zoneAt(2, row)
	if err != nil {
		return 0, err
	}
	if strings.EqualFold(c.str(0, row), "epoch") {
		zone = time.UTC
	}
	return part(timeformat.Wall(c.int(1, row), zone)), nil
}

var truncations = options[truncation]{"unit", map[string]truncation{
	"microsecond": truncateTo(1),
	"millisecond": truncateTo(types.Millisecond),
	"second":      truncateTo(types.Second),
	"minute":      truncateTo(types.Minute),
	"hour":        truncateTo(types.Hour),
	"day":         truncateTo(types.Day),
	"week":        truncateTo(types.Week),
	"month":       truncateToMonths(1),
	"quarter":     truncateToMonths(3),
	"year":        truncateToMonths(12),
}}

// truncateTo counts from the earliest timestamp, which is midnight on a Monday.
func truncateTo(unit int64) func(int64) int64 {
	return func(micros int64) int64 {
		return types.MinTimestamp + types.FloorDiv(micros-types.MinTimestamp, unit)*unit
	}
}

func truncateToMonths(months time.Month) func(int64) int64 {
	return func(micros int64) int64 {
		year, month, _ := civil(micros).Date()
		return time.Date(year, month-(month-1)%months, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	}
}

// durationParts are the fields of an INTERVAL or a TIME.
var durationParts = options[timePart]{"unit", map[string]timePart{
	"microsecond": func(micros int64) float64 { return float64(micros % types.Minute) },
	"millisecond": func(micros int64) float64 { return float64(micros%types.Minute) / float64(types.Millisecond) },
	"second":      func(micros int64) float64 { return float64(micros%types.Minute) / float64(types.Second) },
	"minute":      func(micros int64) float64 { return float64(micros % types.Hour / types.Minute) },
	"hour":        func(micros int64) float64 { return float64(micros % types.Day / types.Hour) },
	"day":         func(micros int64) float64 { return float64(micros / types.Day) },
	"epoch":       epochSeconds,
}}

var timestampParts = options[timePart]{"unit", map[string]timePart{
	"microsecond": clockPart("microsecond"),
	"millisecond": clockPart("millisecond"),
	"second":      clockPart("second"),
	"minute":      clockPart("minute"),
	"hour":        clockPart("hour"),
	"day":         calendarPart(time.Time.Day),
	"dow":         calendarPart(time.Time.Weekday),
	"isodow":      calendarPart(func(t time.Time) time.Weekday { return (t.Weekday()+6)%7 + 1 }),
	"doy":         calendarPart(time.Time.YearDay),
	"week":        calendarPart(func(t time.Time) int { _, week := t.ISOWeek(); return week }),
	"month":       calendarPart(time.Time.Month),
	"quarter":     calendarPart(func(t time.Time) time.Month { return (t.Month() + 2) / 3 }),
	"year":        calendarPart(time.Time.Year),
	"isoyear":     calendarPart(func(t time.Time) int { year, _ := t.ISOWeek(); return year }),
	"epoch":       epochSeconds,
}}

func epochSeconds(micros int64) float64 { return float64(micros) / float64(types.Second) }

func clockPart(name string) func(int64) float64 {
	part := durationParts.meaning[name]
	return func(micros int64) float64 { return part(timeOfDay(micros)) }
}

func calendarPart[N ~int](part func(time.Time) N) func(int64) float64 {
	return func(micros int64) float64 { return float64(part(civil(micros))) }
}

func checkPart(args []*plan.Expr) error {
	if args[1].Type.Kind == types.Timestamp {
		return allChecks(compiles(0, timestampParts.find), compiles(2, timeformat.Zone))(args)
	}
	return compiles(0, durationParts.find)(args)
}

// unitLength is a number of microseconds, as a fraction.
type unitLength struct{ times, over int64 }

var unitLengths = options[unitLength]{"unit", map[string]unitLength{
	"nanosecond": {1, 1000}, "microsecond": {1, 1}, "millisecond": {types.Millisecond, 1}, "second": {types.Second, 1},
	"minute": {types.Minute, 1}, "hour": {types.Hour, 1}, "day": {types.Day, 1}, "week": {types.Week, 1},
}}

// shifting returns the overloads that move a value of a kind by a number of units, times sign.
func shifting(kind types.Kind, sign int64) []overload {
	return form(takes(varchar, bigint, kind), kind, bounded(withOption(unitLengths, 0, "", func(c *operands, row int32, unit unitLength) (int64, error) {
		n, value := c.int(1, row)/unit.over, c.int(2, row)
		if most := (types.MaxTimestamp - types.MinTimestamp) / unit.times; n < -most || n > most {
			return 0, rangeError(timestamp)
		}
		switch by := sign * n * unit.times; kind {
		case date:
			return value + by/types.Day, nil
		case clock:
			return timeOfDay(value + by), nil
		default:
			return value + by, nil
		}
	})))
}

var errBadStride = sqlerr.New(sqlerr.DatetimeOverflow, "stride must be greater than zero")

func binTimestamp(c *operands, row int32) (int64, error) {
	stride, micros, origin := c.int(0, row), c.int(1, row), c.intOr(2, row, 0)
	if stride <= 0 {
		return 0, errBadStride
	}
	// Clamping keeps a result that is out of range from wrapping around.
	return origin + max(types.FloorDiv(micros-origin, stride)*stride, math.MinInt64/2), nil
}

// makeDate reads a year, a month and a day from the first three arguments.
func makeDate(c *operands, row int32) (int64, error) {
	year, month, day := c.int(0, row), c.int(1, row), c.int(2, row)
	t := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	if y, m, d := t.Date(); year < 1 || year > 9999 || int64(y) != year || int64(m) != month || int64(d) != day {
		return 0, sqlerr.New(sqlerr.DatetimeOverflow, "date field value out of range: %d-%02d-%02d", year, month, day)
	}
	return epochDays(t.UnixMicro()), nil
}

// makeTime reads hours, minutes and seconds from three arguments, starting at first.
func (c *operands) makeTime(first int, row int32) (int64, error) {
	hour, minute, second := c.int(first, row), c.int(first+1, row), c.args[first+2].Floats[row]
	if 0 <= hour && hour <= 24 && 0 <= minute && minute < 60 && 0 <= second && second <= 60 {
		if micros := hour*types.Hour + minute*types.Minute + int64(math.RoundToEven(second*float64(types.Second))); micros <= types.Day {
			return micros, nil
		}
	}
	return 0, sqlerr.New(sqlerr.DatetimeOverflow, "time field value out of range: %d:%02d:%02g", hour, minute, second)
}

func makeTimestamp(c *operands, row int32) (int64, error) {
	days, err := makeDate(c, row)
	if err != nil {
		return 0, err
	}
	micros, err := c.makeTime(3, row)
	if err != nil {
		return 0, err
	}
	zone, err := c.zoneAt(6, row)
	if err != nil {
		return 0, err
	}
	return timeformat.Instant(days*types.Day+micros, zone), nil
}
