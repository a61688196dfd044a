package expr

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// Short names for the kinds, to keep each overload on a line.
const (
	boolean   = types.Bool
	integer   = types.Int
	bigint    = types.BigInt
	double    = types.Double
	decimal   = types.Decimal
	varchar   = types.String
	bytea     = types.Bytes
	date      = types.Date
	clock     = types.Time
	timestamp = types.Timestamp
	interval  = types.Interval
)

const unlimited = math.MaxInt

// functions defines every scalar operator and function.
var functions = []function{
	{names: named("+"), notation: infix, overloads: []overload{
		{takes(integer, integer), gives(integer), bounded(addInts)},
		{takes(bigint, bigint), gives(bigint), addInts},
		{takes(decimal, decimal), sumType, addDecimals(1)},
		{takes(double, double), gives(double), addFloats},
		{takes(timestamp, interval), gives(timestamp), bounded(addInts)},
		{takes(interval, timestamp), gives(timestamp), bounded(addInts)},
		{takes(interval, interval), gives(interval), addInts},
		{takes(date, bigint), gives(date), bounded(addInts)},
		{takes(bigint, date), gives(date), bounded(addInts)},
		{takes(bigint), sameType, identity},
		{takes(decimal), sameType, identity},
		{takes(double), sameType, identity},
	}},
	{names: named("-"), notation: infix, overloads: []overload{
		{takes(integer, integer), gives(integer), bounded(subtractInts)},
		{takes(bigint, bigint), gives(bigint), subtractInts},
		{takes(decimal, decimal), sumType, addDecimals(-1)},
		{takes(double, double), gives(double), subtractFloats},
		{takes(timestamp, interval), gives(timestamp), bounded(subtractInts)},
		{takes(timestamp, timestamp), gives(interval), subtractInts},
		{takes(interval, interval), gives(interval), subtractInts},
		{takes(date, bigint), gives(date), bounded(subtractInts)},
		{takes(date, date), gives(integer), subtractInts},
		{takes(clock, clock), gives(interval), subtractInts},
		{takes(bigint), sameType, bounded(tryUnary(negateInt))},
		{takes(decimal), sameType, unary(types.Int128.Neg)},
		{takes(double), sameType, unary(negateFloat)},
		{takes(interval), sameType, tryUnary(negateInt)},
	}},
	{names: named("*"), notation: infix, overloads: []overload{
		{takes(integer, integer), gives(integer), bounded(multiplyInts)},
		{takes(bigint, bigint), gives(bigint), multiplyInts},
		{takes(decimal, decimal), productType, multiplyDecimals},
		{takes(double, double), gives(double), multiplyFloats},
		{takes(interval, bigint), gives(interval), multiplyInts},
		{takes(bigint, interval), gives(interval), multiplyInts},
		{takes(interval, double), gives(interval), tryBinary(multiplyInterval)},
		{takes(double, interval), gives(interval), swapped(tryBinary(multiplyInterval))},
	}},
	{names: named("/"), notation: infix, overloads: []overload{
		{takes(integer, integer), gives(integer), bounded(divideInts)},
		{takes(bigint, bigint), gives(bigint), divideInts},
		{takes(decimal, decimal), quotientType, onDecimals(types.DivideDecimal)},
		{takes(double, double), gives(double), divideFloats},
		{takes(interval, double), gives(interval), tryBinary(divideInterval)},
	}},
	{names: named("%"), notation: infix, overloads: remainders},
	{names: named("^"), notation: infix, overloads: powers},
	{names: named("||"), notation: infix, minArgs: 2, maxArgs: 2, resolve: resolveConcatOperator, build: strictly(eachRow(concat))},

	comparing("=", strictly(equal.kernel)),
	comparing("<>", strictly(notEqual.kernel)),
	comparing("<", strictly(less.kernel)),
	comparing("<=", strictly(lessOrEqual.kernel)),
	comparing(">", strictly(greater.kernel)),
	comparing(">=", strictly(greaterOrEqual.kernel)),
	comparing("is distinct from", buildIsDistinct),
	{names: named("in"), notation: inList, minArgs: 2, maxArgs: unlimited, resolve: resolveComparison, build: buildIn},
	{names: named("like"), notation: withEscape, check: checkPattern, overloads: []overload{
		{takes(varchar, varchar), gives(boolean), like(false)},
		{takes(varchar, varchar, varchar), gives(boolean), like(false)},
	}},
	{names: named("ilike"), notation: withEscape, check: checkPattern, overloads: []overload{
		{takes(varchar, varchar), gives(boolean), like(true)},
		{takes(varchar, varchar, varchar), gives(boolean), like(true)},
	}},

	{names: named("and"), notation: chain, minArgs: 1, maxArgs: unlimited, resolve: resolveConditions, build: buildConnective(false)},
	{names: named("or"), notation: chain, minArgs: 1, maxArgs: unlimited, resolve: resolveConditions, build: buildConnective(true)},
	{names: named("not"), notation: infix, minArgs: 1, maxArgs: 1, resolve: resolveConditions, build: strictly(not)},
	{names: named("is null"), notation: postfix, minArgs: 1, maxArgs: 1, resolve: resolveNullTest, build: isNull(true)},
	{names: named("is not null"), notation: postfix, minArgs: 1, maxArgs: 1, resolve: resolveNullTest, build: isNull(false)},
	{names: named("is true"), notation: postfix, minArgs: 1, maxArgs: 1, resolve: resolveConditions, build: isTruth(true)},
	{names: named("is false"), notation: postfix, minArgs: 1, maxArgs: 1, resolve: resolveConditions, build: isTruth(false)},
	{names: named("is unknown"), notation: postfix, minArgs: 1, maxArgs: 1, resolve: resolveConditions, build: isNull(true)},
	{names: named("case"), notation: branches, minArgs: 2, maxArgs: unlimited, resolve: resolveCase, build: buildCase},

	{
		names: named("coalesce", "ifnull"), params: "x, ...", summary: "The first argument that is not null.",
		minArgs: 1, maxArgs: unlimited, resolve: unify, build: buildCoalesce,
	},
	{
		names: named("nullif"), params: "x, y", summary: "NULL if x equals y, and otherwise x.",
		minArgs: 2, maxArgs: 2, resolve: resolveNullIf, build: buildNullIf,
	},
	{
		names: named("greatest"), params: "x, ...", summary: "The highest argument that is not null.",
		minArgs: 1, maxArgs: unlimited, resolve: unify, build: buildExtreme(greater),
	},
	{
		names: named("least"), params: "x, ...", summary: "The lowest argument that is not null.",
		minArgs: 1, maxArgs: unlimited, resolve: unify, build: buildExtreme(less),
	},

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

	{names: named("length", "len", "char_length"), params: "text", summary: "The number of characters, or of bytes in BYTES.", overloads: []overload{
		{takes(varchar), gives(integer), unary(countRunes)},
		{takes(bytea), gives(integer), unary(countBytes)},
	}},
	{names: named("lower", "lcase"), params: "text", summary: "The text in lower case.", overloads: []overload{
		{takes(varchar), gives(varchar), changeCase(unicode.LowerCase)},
	}},
	{names: named("upper", "ucase"), params: "text", summary: "The text in upper case.", overloads: []overload{
		{takes(varchar), gives(varchar), changeCase(unicode.UpperCase)},
	}},
	{names: named("trim"), params: "text [, characters]", summary: "The text without spaces, or the given characters, at either end.", overloads: []overload{
		{takes(varchar), gives(varchar), unary(trimSpaces)},
		{takes(varchar, varchar), gives(varchar), binary(strings.Trim)},
	}},
	{
		names: named("concat"), params: "x, ...", summary: "The text of the arguments that are not null, joined.",
		minArgs: 1, maxArgs: unlimited, resolve: resolveConcat, build: leniently(eachRow(concat)),
	},
	{names: named("replace"), params: "text, old, new", summary: "The text with each occurrence of old changed to new.", overloads: []overload{
		{takes(varchar, varchar, varchar), gives(varchar), eachRow(replace)},
	}},
	{names: named("substring", "substr"), params: "text, start [, length]", summary: "The characters from start, where the first is 1.", overloads: []overload{
		{takes(varchar, bigint), gives(varchar), eachRow(substring)},
		{takes(varchar, bigint, bigint), gives(varchar), eachRow(substring)},
	}},

	{
		names: named("date_trunc"), params: "unit, timestamp [, zone]",
		summary: "The start of the second, minute, hour, day, week, month, quarter or year, in UTC or the zone.",
		check:   checkTruncation, overloads: []overload{
			{takes(varchar, timestamp), gives(timestamp), truncations.kernel},
			{takes(varchar, timestamp, varchar), gives(timestamp), bounded(truncateInZone)},
		},
	},
	{
		names: named("date_part"), params: "unit, timestamp", summary: "One field, such as hour, dow or epoch, of a timestamp in UTC, a time or an interval.",
		check: checkPart, overloads: []overload{
			{takes(varchar, timestamp), gives(double), timestampParts.kernel},
			{takes(varchar, clock), gives(double), durationParts.kernel},
			{takes(varchar, interval), gives(double), durationParts.kernel},
		},
	},
	{names: named("unix_timestamp"), params: "timestamp", summary: "Milliseconds since 1970, rounded down.", overloads: []overload{
		{takes(timestamp), gives(bigint), unary(epochMillis)},
	}},
	{names: named("from_unixtime"), params: "milliseconds", summary: "The timestamp that many milliseconds after 1970.", overloads: []overload{
		{takes(bigint), gives(timestamp), tryUnary(fromEpochMillis)},
	}},
}

var remainders = []overload{
	{takes(integer, integer), gives(integer), remainderInts},
	{takes(bigint, bigint), gives(bigint), remainderInts},
	{takes(decimal, decimal), remainderType, onDecimals(types.RemainderDecimal)},
	{takes(double, double), gives(double), binary(math.Mod)},
}

var powers = []overload{{takes(double, double), gives(double), binary(math.Pow)}}

func named(names ...string) []string { return names }

func takes(kinds ...types.Kind) []types.Kind { return kinds }

func gives(kind types.Kind) func([]*plan.Expr) types.Type {
	return func([]*plan.Expr) types.Type { return types.Of(kind) }
}

// sameType is the type of the first argument, which for a BIGINT parameter may be INTEGER.
func sameType(args []*plan.Expr) types.Type { return args[0].Type }

func onDouble(f func(float64) float64) []overload {
	return []overload{{takes(double), gives(double), unary(f)}}
}

func comparing(name string, build builder) function {
	return function{names: named(name), notation: infix, minArgs: 2, maxArgs: 2, resolve: resolveComparison, build: build}
}

// functionsByName is filled by init because the table refers back to it: typing a call may fold a cast.
var functionsByName = map[string]*function{}

func init() {
	for i := range functions {
		for _, name := range functions[i].names {
			functionsByName[name] = &functions[i]
		}
	}
}

// Doc describes a function to users.
type Doc struct{ Name, Signature, Summary string }

// Functions lists the functions under each of their names, in order. It leaves out operators.
func Functions() []Doc {
	var docs []Doc
	for name, fn := range functionsByName {
		if fn.notation == nil {
			docs = append(docs, Doc{Name: name, Signature: name + "(" + fn.params + ")", Summary: fn.summary})
		}
	}
	slices.SortFunc(docs, func(a, b Doc) int { return strings.Compare(a.Name, b.Name) })
	return docs
}
