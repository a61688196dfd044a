package datagen

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// generator fills a vector with the rows from number first on, whose times are given.
type generator func(v *batch.Vector, first int64, times []int64)

// dice is one column's random numbers. Queries resume in the middle of them, so they must never change.
type dice uint64

// roll returns the row's term of the SplitMix64 sequence.
func (d dice) roll(row int64) uint64 {
	x := uint64(d) + uint64(row)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// upTo returns a number from 0 to most, which may be the largest uint64.
func (d dice) upTo(row int64, most uint64) uint64 {
	x := d.roll(row)
	hi, lo := bits.Mul64(x, most)
	_, carry := bits.Add64(lo, x, 0)
	return hi + carry
}

func newGenerator(c types.Column, options plan.DatagenOptions, isEventTime bool) (generator, error) {
	d := dice(xxh3.HashStringSeed(c.Name, uint64(options.Seed)))
	spec, given := options.Fields[c.Name]
	switch {
	case isEventTime && given:
		return nil, badSpec(spec, "the event time comes from the start and the rate")
	case isEventTime:
		return rowTimes(c.Type.Kind), nil
	case c.Type.Nested() && given:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "'%s': the values of an array, map or struct cannot be chosen", spec).
			WithHint("Generate its members as columns, and build it in a query.")
	case c.Type.Nested():
		return nested(c, d)
	case given:
		return parseSpec(spec, c.Type, d)
	}
	switch c.Type.Kind {
	case types.Timestamp, types.Date, types.Time:
		return rowTimes(c.Type.Kind), nil
	case types.Bool:
		return intRange(0, 1, d), nil
	case types.Int, types.BigInt:
		return intRange(1, 1000, d), nil
	case types.Interval:
		return intRange(0, types.Minute, d), nil
	case types.Double:
		return floatRange(0, 100, d), nil
	case types.Decimal:
		digits := min(int(c.Type.Precision), int(c.Type.Scale)+2, 18)
		return decimalRange(types.Int128{}, uint64(math.Pow10(digits))-1, d), nil
	}
	names := make([]string, 10)
	for i := range names {
		names[i] = c.Name + "_" + strconv.Itoa(i)
	}
	return choice(&batch.Vector{Type: c.Type, Strings: names}, d), nil
}

func badSpec(spec, cause string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "'%s': %s", spec, cause).
		WithHint("Write choices as 'a,b,c', a range as '1..100', or 'sequence'.")
}

func parseSpec(spec string, t types.Type, d dice) (generator, error) {
	if strings.EqualFold(strings.TrimSpace(spec), "sequence") {
		if t.Kind != types.Int && t.Kind != types.BigInt && t.Kind != types.Double && t.Kind != types.String {
			return nil, badSpec(spec, "a sequence is INTEGER, BIGINT, DOUBLE or VARCHAR")
		}
		return sequence, nil
	}
	parts := strings.Split(spec, ",")
	least, most, isRange := strings.Cut(spec, "..")
	if isRange = isRange && len(parts) == 1; isRange {
		parts = []string{least, most}
		if t.Layout() == types.Strings {
			t = types.Of(types.BigInt)
		}
	}
	values := batch.NewVector(t)
	values.Reset(len(parts))
	for i, part := range parts {
		if part = strings.TrimSpace(part); part == "" {
			return nil, badSpec(spec, "a value is missing")
		}
		value, err := types.Parse(t, part)
		if err != nil {
			return nil, badSpec(spec, err.Error())
		}
		values.Set(int32(i), value)
	}
	if isRange {
		return between(spec, values.Get(0), values.Get(1), d)
	}
	return choice(values, d), nil
}

func between(spec string, least, most types.Value, d dice) (generator, error) {
	span := most.Decimal.Sub(least.Decimal)
	switch {
	case least.Int > most.Int || least.Float > most.Float || least.Decimal.Cmp(most.Decimal) > 0:
		return nil, badSpec(spec, "the range ends before it starts")
	case span.Hi != 0 || math.IsInf(most.Float-least.Float, 0) || math.IsNaN(most.Float-least.Float):
		return nil, badSpec(spec, "the range is too wide")
	case least.Type.Kind == types.Double:
		return floatRange(least.Float, most.Float, d), nil
	case least.Type.Kind == types.Decimal:
		return decimalRange(least.Decimal, span.Lo, d), nil
	}
	return intRange(least.Int, most.Int, d), nil
}

// intRange fills a column of integers, or of strings with their digits.
func intRange(least, most int64, d dice) generator {
	span := uint64(most - least)
	return func(v *batch.Vector, first int64, _ []int64) {
		for i := range v.Ints {
			v.Ints[i] = least + int64(d.upTo(first+int64(i), span))
		}
		for i := range v.Strings {
			v.Strings[i] = digits(&v.Arena, least+int64(d.upTo(first+int64(i), span)))
		}
	}
}

func floatRange(least, most float64, d dice) generator {
	step := (most - least) / (1 << 53)
	return func(v *batch.Vector, first int64, _ []int64) {
		for i := range v.Floats {
			// The conversion rounds the product, where some processors would fuse it with the sum.
			v.Floats[i] = least + float64(float64(int64(d.roll(first+int64(i))>>11))*step)
		}
	}
}

func decimalRange(least types.Int128, span uint64, d dice) generator {
	return func(v *batch.Vector, first int64, _ []int64) {
		for i := range v.Decimals {
			v.Decimals[i] = least.Add(types.Int128{Lo: d.upTo(first+int64(i), span)})
		}
	}
}

func choice(values *batch.Vector, d dice) generator {
	return func(v *batch.Vector, first int64, _ []int64) {
		pick(v.Ints, values.Ints, first, d)
		pick(v.Floats, values.Floats, first, d)
		pick(v.Decimals, values.Decimals, first, d)
		pick(v.Strings, values.Strings, first, d)
	}
}

func pick[T any](into, values []T, first int64, d dice) {
	for i := range into {
		into[i] = values[d.upTo(first+int64(i), uint64(len(values)-1))]
	}
}

// sequence gives each row its number. An INTEGER starts again from 0 after its largest value.
func sequence(v *batch.Vector, first int64, _ []int64) {
	mask := int64(math.MaxInt64)
	if v.Type.Kind == types.Int {
		mask = math.MaxInt32
	}
	for i := range v.Ints {
		v.Ints[i] = (first + int64(i)) & mask
	}
	for i := range v.Floats {
		v.Floats[i] = float64(first + int64(i))
	}
	for i := range v.Strings {
		v.Strings[i] = digits(&v.Arena, first+int64(i))
	}
}

func digits(arena *batch.Arena, n int64) string {
	return batch.View(strconv.AppendInt(arena.Alloc(len("-9223372036854775808"))[:0], n, 10))
}

// rowTimes gives each row its own time, as a timestamp, a date, a time of day, ISO 8601 text or milliseconds.
func rowTimes(kind types.Kind) generator {
	return func(v *batch.Vector, _ int64, times []int64) {
		if kind == types.Timestamp {
			copy(v.Ints, times)
			return
		}
		for i, micros := range times {
			switch at := time.UnixMicro(micros).UTC(); kind {
			case types.Date:
				v.Ints[i] = (micros-types.MinTimestamp)/types.Day + types.MinDate
			case types.Time:
				v.Ints[i] = (micros - types.MinTimestamp) % types.Day
			case types.String:
				v.Strings[i] = batch.View(at.AppendFormat(v.Arena.Alloc(len(time.RFC3339Nano))[:0], time.RFC3339Nano))
			default:
				v.Ints[i] = at.UnixMilli()
			}
		}
	}
}
