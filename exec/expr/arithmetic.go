package expr

import (
	"math"
	"math/bits"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var rangeErrors = map[types.Kind]error{
	types.Int:       sqlerr.New(sqlerr.NumericOutOfRange, "integer out of range").WithHint("An INTEGER holds 32 bits. Use BIGINT for larger numbers."),
	types.BigInt:    sqlerr.New(sqlerr.NumericOutOfRange, "bigint out of range"),
	types.Decimal:   sqlerr.New(sqlerr.NumericOutOfRange, "a DECIMAL cannot hold NaN or Infinity"),
	types.Date:      sqlerr.New(sqlerr.DatetimeOverflow, "date out of range: years run from 1 to 9999"),
	types.Timestamp: sqlerr.New(sqlerr.DatetimeOverflow, "timestamp out of range: years run from 1 to 9999"),
	types.Interval:  sqlerr.New(sqlerr.DatetimeOverflow, "interval out of range"),
}

func rangeError(kind types.Kind) error { return rangeErrors[kind] }

func (c *operands) overflow(row int32) { c.fail(row, rangeError(c.out.Type.Kind)) }

// bounded fails the rows at which k, which works in 64 bits, leaves the range of a narrower result.
func bounded(k kernel) kernel {
	return func(c *operands) {
		k(c)
		var low, high int64
		switch c.out.Type.Kind {
		case types.Int:
			low, high = math.MinInt32, math.MaxInt32
		case types.Date:
			low, high = types.MinDate, types.MaxDate
		case types.Timestamp:
			low, high = types.MinTimestamp, types.MaxTimestamp
		default:
			return
		}
		out := c.out.Ints
		for _, row := range c.rows {
			if out[row] < low || out[row] > high {
				c.overflow(row)
			}
		}
	}
}

func addInts(c *operands) {
	a, b, out := c.args[0].Ints, c.args[1].Ints, c.out.Ints
	for _, row := range c.rows {
		x, y := a[row], b[row]
		sum := x + y
		if out[row] = sum; (x^sum)&(y^sum) < 0 {
			c.overflow(row)
		}
	}
}

func subtractInts(c *operands) {
	a, b, out := c.args[0].Ints, c.args[1].Ints, c.out.Ints
	for _, row := range c.rows {
		x, y := a[row], b[row]
		difference := x - y
		if out[row] = difference; (x^y)&(x^difference) < 0 {
			c.overflow(row)
		}
	}
}

func multiplyInts(c *operands) {
	a, b, out := c.args[0].Ints, c.args[1].Ints, c.out.Ints
	for _, row := range c.rows {
		x, y := a[row], b[row]
		hi, lo := bits.Mul64(uint64(x), uint64(y))
		// The product fits if its signed high word only extends the low one's sign.
		if out[row] = int64(lo); int64(hi)-x>>63&y-y>>63&x != int64(lo)>>63 {
			c.overflow(row)
		}
	}
}

func divideInts(c *operands) {
	a, b, out := c.args[0].Ints, c.args[1].Ints, c.out.Ints
	for _, row := range c.rows {
		switch x, y := a[row], b[row]; {
		case y == 0:
			c.fail(row, types.ErrDivisionByZero)
		case y == -1 && x == math.MinInt64:
			c.overflow(row)
		default:
			out[row] = x / y
		}
	}
}

func remainderInts(c *operands) {
	a, b, out := c.args[0].Ints, c.args[1].Ints, c.out.Ints
	for _, row := range c.rows {
		if b[row] == 0 {
			c.fail(row, types.ErrDivisionByZero)
		} else {
			out[row] = a[row] % b[row]
		}
	}
}

func addFloats(c *operands) {
	a, b, out := c.args[0].Floats, c.args[1].Floats, c.out.Floats
	for _, row := range c.rows {
		out[row] = a[row] + b[row]
	}
}

func subtractFloats(c *operands) {
	a, b, out := c.args[0].Floats, c.args[1].Floats, c.out.Floats
	for _, row := range c.rows {
		out[row] = a[row] - b[row]
	}
}

func multiplyFloats(c *operands) {
	a, b, out := c.args[0].Floats, c.args[1].Floats, c.out.Floats
	for _, row := range c.rows {
		out[row] = a[row] * b[row]
	}
}

func divideFloats(c *operands) {
	a, b, out := c.args[0].Floats, c.args[1].Floats, c.out.Floats
	for _, row := range c.rows {
		out[row] = a[row] / b[row]
	}
}

func negateInt(c *operands, n int64) (int64, error) {
	if n == math.MinInt64 {
		return 0, rangeError(c.out.Type.Kind)
	}
	return -n, nil
}

func negateFloat(f float64) float64 { return -f }

func absInt(c *operands, n int64) (int64, error) {
	if n < 0 {
		return negateInt(c, n)
	}
	return n, nil
}

func roundInt(c *operands, n, places int64) (int64, error) {
	return c.roundToInt(types.Int128From(n), 0, places)
}

func roundFloatToInt(c *operands, f float64) (int64, error) { return nearestInt(c, roundFloat(f, 0)) }

// roundFloat rounds halves upwards, as ksqlDB does. The double nearest to a
// half counts as one, so that 1.005 rounds as it reads.
func roundFloat(f float64, places int64) float64 {
	const mostPlaces = 308
	places = min(max(places, -mostPlaces), mostPlaces)
	// Negative powers of ten are inexact, so one of these is always 1.
	up, down := math.Pow10(int(max(places, 0))), math.Pow10(int(max(-places, 0)))
	units := math.Floor(f * up / down)
	if math.Abs(units) >= 1<<52 {
		return f
	}
	if f >= (units+0.5)*down/up {
		units++
	}
	return units * down / up
}
