package expr

import (
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	// reservedDigits is how many digits before the point a result keeps when it
	// cannot have all that it might need: enough for any BIGINT.
	reservedDigits = 20
	// quotientScale is the digits after the point that PostgreSQL gives a quotient.
	quotientScale = 16
)

// fitDecimal returns the type with the given digits before and after the point.
// Past the greatest precision it first gives up digits before the point, so
// that results stay exact or fail, and rounds only to keep reservedDigits.
func fitDecimal(whole, scale int) types.Type {
	scale = min(scale, types.MaxPrecision-min(whole, reservedDigits))
	return types.DecimalOf(min(max(whole+scale, 1), types.MaxPrecision), scale)
}

func wholeDigits(e *plan.Expr) int { return int(e.Type.Precision - e.Type.Scale) }

func scaleOf(e *plan.Expr) int { return int(e.Type.Scale) }

// withCarry adds a digit before the point, if there is room.
func withCarry(t types.Type) types.Type {
	t.Precision = min(t.Precision+1, types.MaxPrecision)
	return t
}

func unionType(args []*plan.Expr) types.Type {
	whole, scale := 0, 0
	for _, arg := range args {
		whole, scale = max(whole, wholeDigits(arg)), max(scale, scaleOf(arg))
	}
	return fitDecimal(whole, scale)
}

func sumType(args []*plan.Expr) types.Type { return withCarry(unionType(args)) }

func productType(args []*plan.Expr) types.Type {
	return fitDecimal(wholeDigits(args[0])+wholeDigits(args[1]), scaleOf(args[0])+scaleOf(args[1]))
}

func quotientType(args []*plan.Expr) types.Type {
	return fitDecimal(wholeDigits(args[0])+scaleOf(args[1]), max(quotientScale, scaleOf(args[0]), scaleOf(args[1])))
}

// remainderType is always exact, since a remainder is no larger than either operand.
func remainderType(args []*plan.Expr) types.Type {
	return fitDecimal(min(wholeDigits(args[0]), wholeDigits(args[1])), max(scaleOf(args[0]), scaleOf(args[1])))
}

// roundedType has as many digits after the point as are asked for, if that is a constant.
func roundedType(args []*plan.Expr) types.Type {
	whole, scale := wholeDigits(args[0]), 0
	if len(args) > 1 {
		scale = scaleOf(args[0])
		if places, ok := literal(args[1]); ok {
			scale = int(min(max(places.Int, 0), int64(types.MaxPrecision-whole)))
		}
	}
	return withCarry(types.DecimalOf(whole+scale, scale))
}

// scale returns the scale of an argument.
func (c *operands) scale(arg int) int { return int(c.args[arg].Type.Scale) }

// decimalOperation is the shape of the arithmetic in package types.
type decimalOperation func(a types.Int128, aScale int, b types.Int128, bScale int, result types.Type) (types.Int128, error)

func onDecimals(operation decimalOperation) kernel {
	return func(c *operands) {
		a, b, out := c.args[0].Decimals, c.args[1].Decimals, c.out.Decimals
		aScale, bScale := c.scale(0), c.scale(1)
		for _, row := range c.rows {
			var err error
			if out[row], err = operation(a[row], aScale, b[row], bScale, c.out.Type); err != nil {
				c.fail(row, err)
			}
		}
	}
}

// Most decimals are narrow enough that their types alone rule out overflow and
// rounding. The kernels below then use plain 128-bit arithmetic.

// commonScale returns the factors that bring two types to the greater of their
// scales, if that leaves room to add any two of their values.
func commonScale(a, b types.Type) (aUnit, bUnit types.Int128, ok bool) {
	scale := max(a.Scale, b.Scale)
	ok = max(a.Precision-a.Scale, b.Precision-b.Scale)+scale < types.MaxPrecision
	return types.PowerOfTen(int(scale - a.Scale)), types.PowerOfTen(int(scale - b.Scale)), ok
}

// addDecimals adds the second argument times sign, which is 1 or -1.
func addDecimals(sign int64) kernel {
	factor := types.Int128From(sign)
	checked := onDecimals(func(a types.Int128, aScale int, b types.Int128, bScale int, result types.Type) (types.Int128, error) {
		return types.AddDecimal(a, aScale, b.Mul(factor), bScale, result)
	})
	return func(c *operands) {
		aUnit, bUnit, ok := commonScale(c.args[0].Type, c.args[1].Type)
		if !ok {
			checked(c)
			return
		}
		bUnit = bUnit.Mul(factor)
		a, b, out := c.args[0].Decimals, c.args[1].Decimals, c.out.Decimals
		for _, row := range c.rows {
			out[row] = a[row].Mul(aUnit).Add(b[row].Mul(bUnit))
		}
	}
}

var multiplyWideDecimals = onDecimals(types.MultiplyDecimal)

func multiplyDecimals(c *operands) {
	if c.args[0].Type.Precision+c.args[1].Type.Precision > types.MaxPrecision {
		multiplyWideDecimals(c)
		return
	}
	a, b, out := c.args[0].Decimals, c.args[1].Decimals, c.out.Decimals
	for _, row := range c.rows {
		out[row] = a[row].Mul(b[row])
	}
}

func intsToDecimals(c *operands) {
	a, out, t := c.args[0].Ints, c.out.Decimals, c.out.Type
	unit := types.PowerOfTen(int(t.Scale))
	for _, row := range c.rows {
		n := types.Int128From(a[row])
		if out[row] = n.Mul(unit); !n.Fits(int(t.Precision - t.Scale)) {
			_, err := types.RescaleDecimal(n, 0, t)
			c.fail(row, err)
		}
	}
}

func roundDecimal(c *operands, d types.Int128, places int64) (types.Int128, error) {
	return types.RoundDecimal(d, c.scale(0), int(places), c.out.Type)
}

func roundDecimalToWhole(c *operands, d types.Int128) (types.Int128, error) {
	return roundDecimal(c, d, 0)
}

// roundDecimalToward rounds to a whole number: up if direction is 1, down if it is -1.
func roundDecimalToward(direction int) kernel {
	return tryUnary(func(c *operands, d types.Int128) (types.Int128, error) {
		nearest, err := roundDecimalToWhole(c, d)
		if types.CompareDecimal(d, c.scale(0), nearest, 0) == direction {
			nearest = nearest.Add(types.Int128From(int64(direction)))
		}
		return nearest, err
	})
}

// roundToInt rounds a decimal to the given places, and returns it as an integer.
func (c *operands) roundToInt(d types.Int128, scale int, places int64) (int64, error) {
	whole, err := types.RoundDecimal(d, scale, int(places), types.DecimalOf(types.MaxPrecision, 0))
	if n, ok := whole.Int64(); ok && err == nil {
		return n, nil
	}
	return 0, rangeError(c.out.Type.Kind)
}
