package expr

import (
	"math"

	"github.com/chronos-sql/chronos/sql/types"
)

var numberFunctions = []function{
	{names: named("abs"), params: "number", summary: "The number without its sign.", overloads: []overload{
		{takes(bigint), sameType, bounded(tryUnary(absInt))},
		{takes(decimal), sameType, unary(types.Int128.Abs)},
		{takes(double), sameType, unary(math.Abs)},
	}},
	{
		names: named("round"), params: "number [, places]",
		summary: "The nearest number with that many decimal places. Halves go away from zero, or up for a DOUBLE, which without places gives a BIGINT.",
		overloads: []overload{
			{takes(bigint), sameType, identity},
			{takes(decimal), roundedType, tryUnary(roundDecimalToWhole)},
			{takes(double), gives(bigint), tryUnary(roundFloatToInt)},
			{takes(bigint, bigint), sameType, bounded(tryBinary(roundInt))},
			{takes(decimal, bigint), roundedType, tryBinary(roundDecimal)},
			{takes(double, bigint), sameType, binary(roundFloat)},
		},
	},
	{names: named("floor"), params: "number", summary: "The nearest whole number at or below.", overloads: []overload{
		{takes(bigint), sameType, identity},
		{takes(decimal), roundedType, roundDecimalToward(-1)},
		{takes(double), sameType, unary(math.Floor)},
	}},
	{names: named("ceil", "ceiling"), params: "number", summary: "The nearest whole number at or above.", overloads: []overload{
		{takes(bigint), sameType, identity},
		{takes(decimal), roundedType, roundDecimalToward(1)},
		{takes(double), sameType, unary(math.Ceil)},
	}},
	{names: named("sqrt"), params: "number", summary: "The square root, or NaN below zero.", overloads: onDouble(math.Sqrt)},
	{names: named("ln"), params: "number", summary: "The natural logarithm, or NaN below zero.", overloads: onDouble(math.Log)},
	{names: named("exp"), params: "number", summary: "e raised to the number.", overloads: onDouble(math.Exp)},
	{names: named("power"), params: "base, exponent", summary: "The base raised to the exponent, as a DOUBLE.", overloads: powers},
	{names: named("mod"), params: "dividend, divisor", summary: "The remainder, which has the dividend's sign.", overloads: remainders},
}
