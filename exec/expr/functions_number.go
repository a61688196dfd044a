package expr

import (
	"math"
	"math/rand/v2"

	"github.com/chronos-sql/chronos/sql/types"
)

var numberFunctions = []function{
	{
		names: named("abs"), params: "number",
		summary: "The number without its sign.",
		example: "abs(-3) → 3",
		overloads: []overload{
			{takes(bigint), sameType, bounded(tryUnary(absInt))},
			{takes(decimal), sameType, unary(types.Int128.Abs)},
			{takes(double), sameType, unary(math.Abs)},
		},
	},
	{
		names: named("sign"), params: "number",
		summary: "-1, 0 or 1, as an INTEGER.",
		example: "sign(-2.5) → -1",
		overloads: []overload{
			{takes(bigint), gives(integer), unary(signOf[int64])},
			{takes(decimal), gives(integer), unary(func(d types.Int128) int64 { return int64(d.Sign()) })},
			{takes(double), gives(integer), unary(signOf[float64])},
		},
	},
	{
		names: named("round"), params: "number [, places]",
		summary: "The nearest number with that many decimal places. Halves go away from zero, or up for a DOUBLE, which without places gives a BIGINT.",
		example: "round(2.345, 2) → 2.35",
		overloads: []overload{
			{takes(bigint), sameType, identity},
			{takes(decimal), roundedType, tryUnary(roundDecimalToWhole)},
			{takes(double), gives(bigint), tryUnary(roundFloatToInt)},
			{takes(bigint, bigint), sameType, bounded(tryBinary(roundInt))},
			{takes(decimal, bigint), roundedType, tryBinary(roundDecimal)},
			{takes(double, bigint), sameType, binary(roundFloat)},
		},
	},
	{
		names: named("trunc"), params: "number [, places]",
		summary: "The number with the digits after that many decimal places dropped. A DOUBLE without places gives a BIGINT.",
		example: "trunc(-2.349, 2) → -2.34",
		overloads: []overload{
			{takes(bigint), sameType, identity},
			{takes(decimal), roundedType, eachRow(truncateDecimal)},
			{takes(double), gives(bigint), tryUnary(truncateFloatToInt)},
			{takes(bigint, bigint), sameType, binary(truncateInt)},
			{takes(decimal, bigint), roundedType, eachRow(truncateDecimal)},
			{takes(double, bigint), sameType, binary(truncateFloat)},
		},
	},
	{
		names: named("floor"), params: "number",
		summary: "The nearest whole number at or below.",
		example: "floor(-1.5) → -2",
		overloads: []overload{
			{takes(bigint), sameType, identity},
			{takes(decimal), roundedType, roundDecimalToward(-1)},
			{takes(double), sameType, unary(math.Floor)},
		},
	},
	{
		names: named("ceil", "ceiling"), params: "number",
		summary: "The nearest whole number at or above.",
		example: "ceil(-1.5) → -1",
		overloads: []overload{
			{takes(bigint), sameType, identity},
			{takes(decimal), roundedType, roundDecimalToward(1)},
			{takes(double), sameType, unary(math.Ceil)},
		},
	},
	{
		names: named("mod"), params: "dividend, divisor",
		summary:   "The remainder, which has the dividend's sign.",
		example:   "mod(-7, 3) → -1",
		overloads: remainders,
	},
	{
		names: named("div"), params: "dividend, divisor",
		summary: "The whole part of the quotient, as a DECIMAL.",
		example: "div(9.5, 2) → 4",
		overloads: []overload{
			{takes(decimal, decimal), wholeQuotientType, onDecimals(wholeQuotient)},
		},
	},
	{
		names: named("power", "pow"), params: "base, exponent",
		summary:   "The base raised to the exponent, as a DOUBLE.",
		example:   "power(2, 10) → 1024",
		overloads: powers,
	},
	{
		names: named("sqrt"), params: "number",
		summary:   "The square root, or NaN below zero.",
		example:   "sqrt(2.25) → 1.5",
		overloads: onDouble(math.Sqrt),
	},
	{
		names: named("cbrt"), params: "number",
		summary:   "The cube root.",
		example:   "cbrt(-27) → -3",
		overloads: onDouble(math.Cbrt),
	},
	{
		names: named("exp"), params: "number",
		summary:   "e raised to the number.",
		example:   "exp(0) → 1",
		overloads: onDouble(math.Exp),
	},
	{
		names: named("ln"), params: "number",
		summary:   "The natural logarithm, or NaN below zero.",
		example:   "ln(1) → 0",
		overloads: onDouble(math.Log),
	},
	{
		names: named("log"), params: "[base, ] number",
		summary: "The logarithm. With no base it is the natural one, as in ksqlDB and unlike in PostgreSQL.",
		example: "log(2, 1024) → 10",
		overloads: []overload{
			{takes(double), gives(double), unary(math.Log)},
			{takes(double, double), gives(double), binary(logarithm)},
		},
	},
	{
		names: named("log10"), params: "number",
		summary:   "The logarithm to base 10.",
		example:   "log10(1000) → 3",
		overloads: onDouble(log10),
	},
	{
		names: named("sin"), params: "radians",
		summary:   "The sine.",
		example:   "sin(pi() / 2) → 1",
		overloads: onDouble(math.Sin),
	},
	{
		names: named("cos"), params: "radians",
		summary:   "The cosine.",
		example:   "cos(pi()) → -1",
		overloads: onDouble(math.Cos),
	},
	{
		names: named("tan"), params: "radians",
		summary:   "The tangent.",
		example:   "round(tan(1), 4) → 1.5574",
		overloads: onDouble(math.Tan),
	},
	{
		names: named("cot"), params: "radians",
		summary:   "The cotangent.",
		example:   "round(cot(1), 4) → 0.6421",
		overloads: onDouble(cotangent),
	},
	{
		names: named("asin"), params: "number",
		summary:   "The inverse sine, in radians.",
		example:   "degrees(asin(1)) → 90",
		overloads: onDouble(math.Asin),
	},
	{
		names: named("acos"), params: "number",
		summary:   "The inverse cosine, in radians.",
		example:   "degrees(acos(-1)) → 180",
		overloads: onDouble(math.Acos),
	},
	{
		names: named("atan"), params: "number",
		summary:   "The inverse tangent, in radians.",
		example:   "degrees(atan(1)) → 45",
		overloads: onDouble(math.Atan),
	},
	{
		names: named("atan2"), params: "y, x",
		summary:   "The angle of the point (x, y), in radians.",
		example:   "degrees(atan2(1, -1)) → 135",
		overloads: form(takes(double, double), double, binary(math.Atan2)),
	},
	{
		names: named("sinh"), params: "number",
		summary:   "The hyperbolic sine.",
		example:   "round(sinh(1), 4) → 1.1752",
		overloads: onDouble(math.Sinh),
	},
	{
		names: named("cosh"), params: "number",
		summary:   "The hyperbolic cosine.",
		example:   "round(cosh(1), 4) → 1.5431",
		overloads: onDouble(math.Cosh),
	},
	{
		names: named("tanh"), params: "number",
		summary:   "The hyperbolic tangent.",
		example:   "round(tanh(1), 4) → 0.7616",
		overloads: onDouble(math.Tanh),
	},
	{
		names: named("degrees"), params: "radians",
		summary:   "The angle in degrees.",
		example:   "degrees(pi()) → 180",
		overloads: onDouble(toDegrees),
	},
	{
		names: named("radians"), params: "degrees",
		summary:   "The angle in radians.",
		example:   "radians(180) → 3.141592653589793",
		overloads: onDouble(toRadians),
	},
	{
		names: named("pi"), params: "",
		summary:   "The number π.",
		example:   "pi() → 3.141592653589793",
		overloads: form(takes(), double, generating(func() float64 { return math.Pi })),
	},
	{
		names: named("random"), params: "",
		summary:  "A DOUBLE from 0 up to 1, new for each row. A row that is replayed after a crash gets another.",
		example:  "random() < 1 → t",
		volatile: true, overloads: form(takes(), double, generating(rand.Float64)),
	},
	{
		names: named("width_bucket"), params: "number, low, high, count",
		summary:   "Which of count equal buckets holds the number, from 1. It is 0 before low, and count + 1 from high on.",
		example:   "width_bucket(35, 0, 100, 10) → 4",
		overloads: form(takes(double, double, double, bigint), integer, eachRow(widthBucket)),
	},
	{
		names: named("geo_distance"), params: "lat1, lon1, lat2, lon2 [, unit]",
		summary:   "The great-circle distance between two points given in degrees, in 'km' or else 'mi'. A NULL unit is 'km'.",
		example:   "round(geo_distance(52.52, 13.40, 48.86, 2.35)) → 877",
		check:     compiles(4, earthRadii.find),
		fallback:  fallback{arg: 4, value: new(types.StringValue("km"))},
		overloads: forms(4, takes(double, double, double, double, varchar), double, withOption(earthRadii, 4, "km", geoDistance)),
	},
}

// generating is the kernel of a function with no arguments.
func generating(f func() float64) kernel {
	return eachRow(func(*operands, int32) (float64, error) { return f(), nil })
}
