package bind

import (
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// Conversion stores a value, which is not null, in a vector of another type. It copies strings.
type Conversion func(value types.Value, into *batch.Vector, row int32) error

// Convert returns the conversion between two types that differ, or nil if there is none.
//
// Numbers convert to each other where they fit. Anything converts to VARCHAR,
// as JSON if it is nested, and VARCHAR to any scalar that it spells. As in JSON,
// a whole number stands for the milliseconds of a TIMESTAMP or TIME, or the days of a DATE.
func Convert(from, to types.Type) Conversion {
	switch {
	case to.Kind == types.String || to.Kind == types.Bytes && from.Kind == types.String:
		return toText()
	case from.Nested() || to.Nested():
		return nil
	case from.Kind == types.String || from.Kind == types.Unknown:
		return parse
	case IsWhole(from) && (IsWhole(to) || IsTemporal(to)):
		count := CountOf(to.Kind, DefaultUnit(to.Kind))
		return func(value types.Value, into *batch.Vector, row int32) (err error) {
			into.Ints[row], err = count.Value(value.Int)
			return err
		}
	case IsTemporal(from) && IsWhole(to):
		unit, count := DefaultUnit(from.Kind), CountOf(to.Kind, Same)
		return func(value types.Value, into *batch.Vector, row int32) (err error) {
			into.Ints[row], err = count.Value(types.FloorDiv(value.Int, int64(unit)))
			return err
		}
	case from.Kind == types.Date && to.Kind == types.Timestamp:
		return func(value types.Value, into *batch.Vector, row int32) error {
			into.Ints[row] = value.Int * types.Day
			return nil
		}
	case IsNumber(from) && IsNumber(to):
		return betweenNumbers(from, to)
	}
	return nil
}

// IsWhole reports whether t is INTEGER or BIGINT.
func IsWhole(t types.Type) bool { return t.Kind == types.Int || t.Kind == types.BigInt }

// IsNumber reports whether t is whole, DOUBLE or DECIMAL.
func IsNumber(t types.Type) bool {
	return IsWhole(t) || t.Kind == types.Double || t.Kind == types.Decimal
}

// IsTemporal reports whether t is DATE, TIME or TIMESTAMP.
func IsTemporal(t types.Type) bool {
	return t.Kind == types.Date || t.Kind == types.Time || t.Kind == types.Timestamp
}

func toText() Conversion {
	var text []byte
	return func(value types.Value, into *batch.Vector, row int32) error {
		switch {
		case value.Type.Nested():
			text = types.AppendJSON(text[:0], value, types.ISOTimes)
		case value.Type.Kind == types.Bool:
			text = strconv.AppendBool(text[:0], value.Int != 0)
		case value.Type.Kind == types.Bytes:
			if text = append(text[:0], value.Str...); !utf8.Valid(text) {
				return ErrNotUTF8
			}
		default:
			text = types.AppendText(text[:0], value)
		}
		into.Strings[row] = into.Arena.Copy(batch.View(text))
		return nil
	}
}

func parse(value types.Value, into *batch.Vector, row int32) error {
	value, err := types.Parse(into.Type, value.Str)
	if err == nil {
		into.Set(row, value)
	}
	return err
}

func betweenNumbers(from, to types.Type) Conversion {
	if from.Kind == types.Double {
		var text []byte
		return func(value types.Value, into *batch.Vector, row int32) error {
			text = strconv.AppendFloat(text[:0], value.Float, 'f', -1, 64)
			return parse(types.StringValue(batch.View(text)), into, row)
		}
	}
	scale, count := int(from.Scale), CountOf(to.Kind, Same)
	return func(value types.Value, into *batch.Vector, row int32) (err error) {
		digits := value.Decimal
		if IsWhole(from) {
			digits = types.Int128From(value.Int)
		}
		switch to.Kind {
		case types.Double:
			into.Floats[row] = digits.Float64(scale)
		case types.Decimal:
			into.Decimals[row], err = types.RescaleDecimal(digits, scale, to)
		default:
			whole, err := types.RescaleDecimal(digits, scale, types.DecimalOf(types.MaxPrecision, 0))
			n, fits := whole.Int64()
			if err != nil || !fits || types.CompareDecimal(whole, 0, digits, scale) != 0 {
				return ErrUnreadable(value.String(), to)
			}
			into.Ints[row], err = count.Value(n)
			return err
		}
		return err
	}
}

// Unit is what a format counts in, as a multiple of what a column counts in.
type Unit int64

// The units. Nanos is the one that is finer than a column's.
const (
	Same   Unit = 1
	Millis Unit = 1000
	Nanos  Unit = -1000
)

// DefaultUnit returns the unit of a number whose schema gives none.
func DefaultUnit(kind types.Kind) Unit {
	if kind == types.Time || kind == types.Timestamp {
		return Millis
	}
	return Same
}

// Count converts between a format's whole numbers and the values of a kind whose layout is Ints.
type Count struct {
	unit        Unit
	least, most int64
}

// CountOf returns the Count of a kind in a unit.
func CountOf(kind types.Kind, unit Unit) Count {
	var least, most int64 = math.MinInt64, math.MaxInt64
	switch kind {
	case types.Bool:
		least, most = 0, 1
	case types.Int:
		least, most = math.MinInt32, math.MaxInt32
	case types.Date:
		least, most = types.MinDate, types.MaxDate
	case types.Time:
		least, most = 0, types.Day
	case types.Timestamp:
		least, most = types.MinTimestamp, types.MaxTimestamp
	}
	if unit == Millis {
		least, most = least/int64(unit), most/int64(unit)
	}
	return Count{unit, least, most}
}

// Value returns the value that n stands for.
func (c *Count) Value(n int64) (int64, error) {
	unit := c.unit
	if unit == Nanos {
		n, unit = types.FloorDiv(n, 1000), Same
	}
	if n < c.least || n > c.most {
		return 0, ErrOutOfRange
	}
	return n * int64(unit), nil
}

// Number inverts Value, rounding down.
func (c *Count) Number(value int64) (int64, error) {
	switch {
	case c.unit == Same:
		return value, nil
	case c.unit == Millis:
		return types.FloorDiv(value, int64(Millis)), nil
	case value < math.MinInt64/1000 || value > math.MaxInt64/1000:
		return 0, ErrOutOfRange
	}
	return value * 1000, nil
}

// Writer appends a value, which is not null, in some format.
type Writer func(dst []byte, v *batch.Vector, row int32) ([]byte, error)

// WriteAs adapts a writer of a field's type to a column's. It returns nil if there is no conversion.
func WriteAs(column, field types.Type, write Writer) Writer {
	if column == field || column.Kind == types.Int && field.Kind == types.BigInt {
		return write
	}
	convert, converted := Convert(column, field), Row(field)[0]
	if convert == nil {
		return nil
	}
	return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
		converted.Arena.Reset()
		if err := convert(v.Get(row), converted, 0); err != nil {
			return dst, err
		}
		return write(dst, converted, 0)
	}
}
