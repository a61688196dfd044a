package expr

import (
	"math"
	"slices"
	"strings"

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
var functions = slices.Concat(
	operators,
	relationalFunctions,
	recordFunctions,
	inCategory("Conditions", conditionFunctions),
	inCategory("Numbers", numberFunctions),
	inCategory("Text", textFunctions),
	inCategory("Regular expressions", regexFunctions),
	inCategory("Bytes", bytesFunctions),
	inCategory("JSON", jsonFunctions),
	inCategory("URLs", urlFunctions),
	inCategory("Dates and times", timeFunctions),
	inCategory("Formatting and parsing", timeTextFunctions),
	inCategory("Arrays, maps and structs", nestedFunctions),
	inCategory("Used by PostgreSQL's tools", postgresFunctions),
)

func inCategory(category string, rows []function) []function {
	for i := range rows {
		rows[i].category = category
	}
	return rows
}

var operators = []function{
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
		{takes(varchar, varchar), gives(varchar), eachRow(concat)},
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
	{names: named("in"), notation: inList, minArgs: 2, maxArgs: unlimited, resolve: resolveIn, build: buildIn},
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
}

var conditionFunctions = []function{
	{
		names: named("coalesce", "ifnull"), params: "x, ...", summary: "The first argument that is not null.",
		minArgs: 1, maxArgs: unlimited, resolve: unify, build: buildCoalesce,
		example: "coalesce(NULL, 2, 3) → 2",
	},
	{
		names: named("nullif"), params: "x, y", summary: "NULL if x equals y, and otherwise x.",
		minArgs: 2, maxArgs: 2, resolve: resolveNullIf, build: buildNullIf,
		example: "nullif('n/a', 'n/a') → NULL",
	},
	{
		names: named("greatest"), params: "x, ...", summary: "The highest argument that is not null.",
		minArgs: 1, maxArgs: unlimited, resolve: unify, build: buildExtreme(greater),
		example: "greatest(1, NULL, 3) → 3",
	},
	{
		names: named("least"), params: "x, ...", summary: "The lowest argument that is not null.",
		minArgs: 1, maxArgs: unlimited, resolve: unify, build: buildExtreme(less),
		example: "least(1, NULL, 3) → 1",
	},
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
type Doc struct {
	Name, Signature, Summary string
	Category                 string
	// Example is an expression, then " → ", then its result as psql prints it.
	Example string
	// SynonymOf is the function's first name, if Name is another.
	SynonymOf string
}

// Functions lists the functions under each of their names, in order. It leaves out operators.
func Functions() []Doc {
	var docs []Doc
	for name, fn := range functionsByName {
		if fn.notation != nil {
			continue
		}
		doc := Doc{Name: name, Signature: name + "(" + fn.params + ")", Summary: fn.summary, Category: fn.category, Example: fn.example}
		if name != fn.names[0] {
			doc.SynonymOf = fn.names[0]
		}
		docs = append(docs, doc)
	}
	slices.SortFunc(docs, func(a, b Doc) int { return strings.Compare(a.Name, b.Name) })
	return docs
}
