package expr

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// floorDiv rounds down, also before 1970. The unit is positive.
func floorDiv(n, unit int64) int64 { return n/unit + n%unit>>63 }

func timeOfDay(micros int64) int64 { return micros - floorDiv(micros, types.Day)*types.Day }

func epochMillis(micros int64) int64 { return floorDiv(micros, types.Millisecond) }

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

// units maps the names of units, in the singular, to what a function does for each.
type units[R element] map[string]func(micros int64) R

func (u units[R]) find(name string) (func(int64) R, error) {
	if f := u[strings.TrimSuffix(strings.ToLower(name), "s")]; f != nil {
		return f, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unit %.40q is not recognized here", name).
		WithHint("Use one of %s.", strings.Join(slices.Sorted(maps.Keys(u)), ", "))
}

// kernel takes a unit's name and a value. It looks a name up only when it changes.
func (u units[R]) kernel(c *operands) {
	names, a, out := c.args[0].Strings, c.args[1].Ints, values[R](&c.out)
	var name string
	var f func(int64) R
	for _, row := range c.rows {
		if f == nil || names[row] != name {
			var err error
			name = names[row]
			if f, err = u.find(name); err != nil {
				c.fail(row, err)
				continue
			}
		}
		out[row] = f(a[row])
	}
}

func (u units[R]) check(args []*plan.Expr) (err error) {
	if name, ok := literal(args[0]); ok {
		_, err = u.find(name.Str)
	}
	return err
}

var truncations = units[int64]{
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
}

// truncateTo counts from the earliest timestamp, which is midnight on a Monday.
func truncateTo(unit int64) func(int64) int64 {
	return func(micros int64) int64 { return micros - (micros-types.MinTimestamp)%unit }
}

func truncateToMonths(months time.Month) func(int64) int64 {
	return func(micros int64) int64 {
		year, month, _ := civil(micros).Date()
		return time.Date(year, month-(month-1)%months, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	}
}

// truncateInZone takes a unit's name, a timestamp and a zone's name.
func truncateInZone(c *operands) {
	zones := map[string]*time.Location{}
	eachRow(func(c *operands, row int32) (int64, error) {
		unit, micros, name := c.args[0].Strings[row], c.args[1].Ints[row], c.args[2].Strings[row]
		truncate, err := truncations.find(unit)
		if err == nil && zones[name] == nil {
			zones[name], err = findZone(name)
		}
		if err != nil {
			return 0, err
		}
		_, seconds := time.UnixMicro(micros).In(zones[name]).Zone()
		offset := int64(seconds) * types.Second
		local := truncate(micros + offset)
		// As in PostgreSQL, a unit within a day keeps the offset, so an hour that repeats is two hours.
		if truncate(types.Hour) == types.Hour {
			return local - offset, nil
		}
		year, month, day := civil(local).Date()
		return time.Date(year, month, day, 0, 0, 0, 0, zones[name]).UnixMicro(), nil
	})(c)
}

func findZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "time zone %.80q is not known", name).WithHint("Give a name such as 'Europe/Berlin'.")
	}
	return zone, nil
}

func checkTruncation(args []*plan.Expr) error {
	if len(args) == 3 {
		if name, ok := literal(args[2]); ok {
			if _, err := findZone(name.Str); err != nil {
				return err
			}
		}
	}
	return truncations.check(args)
}

// durationParts are the fields of an INTERVAL or a TIME.
var durationParts = units[float64]{
	"microsecond": func(micros int64) float64 { return float64(micros % types.Minute) },
	"millisecond": func(micros int64) float64 { return float64(micros%types.Minute) / float64(types.Millisecond) },
	"second":      func(micros int64) float64 { return float64(micros%types.Minute) / float64(types.Second) },
	"minute":      func(micros int64) float64 { return float64(micros % types.Hour / types.Minute) },
	"hour":        func(micros int64) float64 { return float64(micros % types.Day / types.Hour) },
	"day":         func(micros int64) float64 { return float64(micros / types.Day) },
	"epoch":       epochSeconds,
}

var timestampParts = units[float64]{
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
}

func epochSeconds(micros int64) float64 { return float64(micros) / float64(types.Second) }

func clockPart(name string) func(int64) float64 {
	part := durationParts[name]
	return func(micros int64) float64 { return part(timeOfDay(micros)) }
}

func calendarPart[N ~int](part func(time.Time) N) func(int64) float64 {
	return func(micros int64) float64 { return float64(part(civil(micros))) }
}

func checkPart(args []*plan.Expr) error {
	if args[1].Type.Kind == types.Timestamp {
		return timestampParts.check(args)
	}
	return durationParts.check(args)
}
