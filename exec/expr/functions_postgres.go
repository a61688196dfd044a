package expr

import (
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// postgresFunctions is the rows of the table that PostgreSQL's tools need, and that any query may use.
var postgresFunctions = []function{
	{
		names: named("= any"), notation: inList,
		minArgs: 2, maxArgs: 2, resolve: onElement(1, gives(boolean)), build: leniently(eachRow(equalsAny)),
	},
	bitwise("&", func(a, b int64) int64 { return a & b }),
	bitwise("|", func(a, b int64) int64 { return a | b }),
	{
		names: named("array_lower"), params: "array, dimension", example: "array_lower(ARRAY[4, 5], 1) → 1",
		summary: "The position of the first element, or NULL if there is none.",
		minArgs: 2, maxArgs: 2, resolve: onCollection(types.Array, gives(integer), bigint), build: arrayBound(func(int64) int64 { return 0 }),
	},
	{
		names: named("array_upper"), params: "array, dimension", example: "array_upper(ARRAY[4, 5], 1) → 2",
		summary: "The position of the last element, or NULL if there is none.",
		minArgs: 2, maxArgs: 2, resolve: onCollection(types.Array, gives(integer), bigint), build: arrayBound(func(n int64) int64 { return n - 1 }),
	},
	{
		names: named("json_build_object", "jsonb_build_object"), params: "key, value, ...", example: `json_build_object('a', 1) → {"a" : 1}`,
		summary: "The text of a JSON object with the keys and values, which may be of any types.",
		maxArgs: unlimited, resolve: resolvePairs, build: leniently(eachRow(buildJSONObject)),
	},
}

func bitwise(name string, f func(a, b int64) int64) function {
	return function{names: named(name), notation: infix, overloads: []overload{
		{takes(integer, integer), gives(integer), binary(f)},
		{takes(bigint, bigint), gives(bigint), binary(f)},
	}}
}

// equalsAny is NULL if no element is equal but a NULL leaves that open.
func equalsAny(c *operands, row int32) (int64, error) {
	sought, open := c.element(0, row), c.args[1].Nulls.Has(row)
	for e := range types.Elements(c.contents(1, row)) {
		if e.Null() || sought.Null() {
			open = true
		} else if e == sought {
			return 1, nil
		}
	}
	if open {
		c.out.Nulls.Add(row)
	}
	return 0, nil
}

// arrayBound builds calls that give the position some way past the first, for an array's length.
func arrayBound(past func(length int64) int64) builder {
	return func(call *plan.Expr, args []node) node {
		first := call.Args[0].Type.FirstSubscript()
		return strictly(eachRow(func(c *operands, row int32) (int64, error) {
			length, err := countMembers(c, row)
			return first + past(length), err
		}))(call, args)
	}
}

func resolvePairs(args []*plan.Expr) (types.Type, error) {
	if len(args)%2 != 0 {
		return types.Type{}, errNoMatch
	}
	for i, arg := range args {
		to := settled(arg.Type)
		if i%2 == 0 {
			to = types.Of(varchar)
		}
		if err := convert(args[i:i+1], to); err != nil {
			return to, err
		}
	}
	return types.Of(varchar), nil
}

var errNullKey = sqlerr.New(sqlerr.NullNotAllowed, "the key of a JSON object cannot be NULL")

func buildJSONObject(c *operands, row int32) (string, error) {
	text := c.text[:0]
	text = append(text, '{')
	for i := 0; i < len(c.args) && len(text) <= maxStringBytes; i += 2 {
		if c.args[i].Nulls.Has(row) {
			return "", errNullKey
		}
		if i > 0 {
			text = append(text, ", "...)
		}
		text = types.AppendJSONString(text, c.args[i].Strings[row])
		text = append(text, " : "...)
		text = types.AppendJSON(text, c.args[i+1].Get(row), types.ISOTimes)
	}
	return c.keepWithin(append(text, '}'))
}
