package expr

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// The calls out of which the planner makes subqueries, ordered aggregates and table functions.
const (
	// OnlyRowFunc takes a number of rows and a value. It gives the value, or fails if there are several.
	OnlyRowFunc = "only row"
	// SortKeyFunc takes, for each key, a value, whether it descends and whether nulls come first. It gives bytes in that order.
	SortKeyFunc = "sort key"
	// InOrderFunc takes an array of structs of a sort key and a value. It gives the values in order, or NULL for none.
	InOrderFunc = "in order"
	// JoinedFunc takes an array of structs of a text and the separator before it, and gives one text.
	JoinedFunc = "joined texts"
	// SeriesFunc takes a first value, a last and a step, and gives the array of all.
	SeriesFunc = "series of"
	// ArrivalFunc takes nothing, and gives each row of a task a higher number than the last.
	ArrivalFunc = "arrival number"
	// NumberedFunc takes an array, and gives each element as a struct of its value x and its position n.
	NumberedFunc = "numbered elements"
)

var relationalFunctions = []function{
	{
		names: named(OnlyRowFunc), notation: callNotation, minArgs: 2, maxArgs: 2, build: leniently(onlyRow),
		resolve: func(args []*plan.Expr) (types.Type, error) { return args[1].Type, expect(args[:1], bigint) },
	},
	{names: named(SortKeyFunc), notation: callNotation, maxArgs: unlimited, resolve: resolveSortKey, build: leniently(eachRow(sortKey))},
	{
		names: named(InOrderFunc), notation: callNotation, minArgs: 1, maxArgs: 1, build: strictly(encoding(inOrder)),
		resolve: resolveInOrder,
	},
	{
		names: named(JoinedFunc), notation: callNotation, minArgs: 1, maxArgs: 1, build: strictly(eachRow(joinTexts)),
		resolve: resolveJoined,
	},
	{
		names: named(NumberedFunc), notation: callNotation, minArgs: 1, maxArgs: 1, build: strictly(encoding(numberElements)),
		resolve: onCollection(types.Array, func(args []*plan.Expr) types.Type {
			return types.ArrayOf(types.StructOf([]types.Column{{Name: "x", Type: elementType(args)}, {Name: "n", Type: types.Of(integer)}}))
		}),
	},
	{names: named(ArrivalFunc), notation: callNotation, volatile: true, resolve: resolveArrival, build: buildArrival},
	// As a volatile call, a long series does not become a constant of the plan.
	{names: named(SeriesFunc), notation: callNotation, volatile: true, overloads: []overload{
		{takes(integer, integer, integer), arrayOfSame, encoding(generateSeries)},
		{takes(bigint, bigint, bigint), arrayOf(bigint), encoding(generateSeries)},
		{takes(timestamp, timestamp, interval), arrayOfSame, encoding(generateSeries)},
	}},
}

func callNotation(name string, args []string) string {
	return name + "(" + strings.Join(args, ", ") + ")"
}

func arrayOf(kind types.Kind) func([]*plan.Expr) types.Type {
	return func([]*plan.Expr) types.Type { return types.ArrayOf(types.Of(kind)) }
}

var errManyRows = sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression").
	WithHint("Aggregate its rows, give it a LIMIT 1, or collect them with ARRAY(SELECT …).")

func onlyRow(c *operands) {
	count, value := c.args[0], c.args[1]
	copyRows(&c.out, value, c.rows)
	for _, row := range c.rows {
		if !count.Nulls.Has(row) && count.Ints[row] > 1 {
			c.fail(row, errManyRows)
		} else if value.Nulls.Has(row) {
			c.out.Nulls.Add(row)
		}
	}
}

func resolveArrival([]*plan.Expr) (types.Type, error) { return types.Of(bigint), nil }

func buildArrival(call *plan.Expr, args []node) node {
	var count int64
	return strictly(eachRow(func(*operands, int32) (int64, error) {
		count++
		return count, nil
	}))(call, args)
}

func resolveSortKey(args []*plan.Expr) (types.Type, error) {
	for key := range slices.Chunk(args, 3) {
		if len(key) < 3 || key[1].Type.Kind != boolean || key[2].Type.Kind != boolean {
			return types.Type{}, errNoMatch
		}
	}
	return types.Of(bytea), nil
}

func sortKey(c *operands, row int32) (string, error) {
	text := c.text[:0]
	for key := range slices.Chunk(c.args, 3) {
		text = batch.AppendSortKey(text, key[:1], row, key[1].Ints[row] != 0, key[2].Ints[row] != 0)
	}
	return c.keep(text), nil
}

// secondField returns the type of the second field in an array of pairs.
func secondField(pairs types.Type) (types.Type, error) {
	if pairs.Kind != types.Array || pairs.Elem().Kind != types.Struct || len(pairs.Elem().Fields()) != 2 {
		return pairs, errNoMatch
	}
	return pairs.Elem().Fields()[1].Type, nil
}

func resolveInOrder(args []*plan.Expr) (types.Type, error) {
	value, err := secondField(args[0].Type)
	return types.ArrayOf(value), err
}

func resolveJoined(args []*plan.Expr) (types.Type, error) {
	text, err := secondField(args[0].Type)
	if text.Kind != varchar && text.Kind != bytea {
		err = errNoMatch
	}
	return text, err
}

func inOrder(c *operands, row int32, dst []byte) ([]byte, error) {
	pairs := c.items(row)
	if len(pairs) == 0 {
		c.out.Nulls.Add(row)
	}
	slices.Sort(pairs)
	for _, pair := range pairs {
		dst = append(dst, nthElement(pair.Str(), 1)...)
	}
	return dst, nil
}

func joinTexts(c *operands, row int32) (string, error) {
	joined := c.text[:0]
	for i, pair := range c.items(row) {
		text, rest := types.NextElement(pair.Str())
		if separator := types.Element(rest); i > 0 && !separator.Null() {
			joined = append(joined, separator.Str()...)
		}
		joined = append(joined, text.Str()...)
	}
	return c.keep(joined), nil
}

func numberElements(c *operands, row int32, dst []byte) ([]byte, error) {
	for i, e := range c.items(row) {
		dst = types.CloseElement(types.AppendIntElement(append(types.OpenElement(dst), e...), int64(i+1)))
	}
	return dst, nil
}
