package expr

import (
	"math"
	"slices"
	"strconv"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// castFunc is the call that converts its argument to its own type.
const castFunc = "cast"

// Cast converts e as CAST does. A DECIMAL with no precision takes one that suits e.
func Cast(e *plan.Expr, to types.Type) (*plan.Expr, error) {
	if to == types.Of(types.Decimal) {
		var err error
		if to, err = decimalFor(e); err != nil {
			return nil, err
		}
	}
	switch {
	case e.Type == to:
		return e, nil
	case e.Kind == plan.Constant && e.Type.Kind == types.Unknown:
		return readLiteral(*e.Value, to)
	case !castable(e.Type, to):
		return nil, sqlerr.New(sqlerr.CannotCoerce, "cannot cast type %s to %s", e.Type, to).WithHint("%s", conversionHint(e.Type, to))
	}
	return folded(castFunc, to, e), nil
}

// Assign converts e for storing in a column. Unlike Cast, it does not read a
// VARCHAR as another type, nor mix booleans with numbers.
func Assign(e *plan.Expr, to types.Type) (*plan.Expr, error) {
	if !assignable(unsettled(e), to) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "expected type %s, but the expression is of type %s", to, e.Type).
			WithHint("%s", conversionHint(e.Type, to))
	}
	return Cast(e, to)
}

func conversionHint(from, to types.Type) string {
	switch {
	case castable(from, to):
		return "Convert it with CAST(x AS " + to.String() + ")."
	case isInteger(from.Kind) && to.Kind == types.Timestamp:
		return "from_unixtime(x) turns milliseconds since 1970 into a TIMESTAMP."
	case from.Kind == types.Timestamp && isInteger(to.Kind):
		return "unix_timestamp(x) turns a TIMESTAMP into milliseconds since 1970."
	default:
		return ""
	}
}

func readLiteral(v types.Value, to types.Type) (*plan.Expr, error) {
	if v.Null {
		return Const(types.NullOf(to)), nil
	}
	v, err := types.Parse(to, v.Str)
	if err != nil {
		return nil, err
	}
	return Const(v), nil
}

func isInteger(kind types.Kind) bool { return kind == types.Int || kind == types.BigInt }

func buildCast(call *plan.Expr, args []node) node {
	return strictly(castKernel(call.Args[0].Type.Kind, call.Type.Kind))(call, args)
}

// castKernel returns the conversion between two kinds, or nil if there is none.
func castKernel(from, to types.Kind) kernel {
	switch {
	case from == types.String || from == types.Unknown:
		return parseText
	case to == types.String:
		return eachRow(func(c *operands, row int32) (string, error) {
			return c.keep(appendCastText(c.text, c.args[0].Get(row))), nil
		})
	case slices.Contains(numberLadder, from) && slices.Contains(numberLadder, to):
		return numberCasts[[2]types.Layout{types.Of(from).Layout(), types.Of(to).Layout()}]
	case from == to, from == types.Bool && isInteger(to):
		return identity
	case isInteger(from) && to == types.Bool:
		return unary(func(n int64) int64 { return bit(n != 0) })
	case from == types.Date && to == types.Timestamp:
		return unary(func(days int64) int64 { return days * types.Day })
	case from == types.Timestamp && to == types.Date:
		return unary(epochDays)
	case from == types.Timestamp && to == types.Time:
		return unary(timeOfDay)
	default:
		return nil
	}
}

var numberCasts = map[[2]types.Layout]kernel{
	{types.Ints, types.Ints}:     bounded(identity),
	{types.Ints, types.Floats}:   intsToFloats,
	{types.Floats, types.Floats}: identity,
	{types.Floats, types.Ints}:   bounded(tryUnary(nearestInt)),
	{types.Ints, types.Decimals}: intsToDecimals,
	{types.Floats, types.Decimals}: tryUnary(func(c *operands, f float64) (types.Int128, error) {
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return types.Int128{}, rangeError(types.Decimal)
		}
		// The shortest digits are what the user wrote: 1.005, not 1.00499….
		c.text = strconv.AppendFloat(c.text[:0], f, 'g', -1, 64)
		return types.ParseDecimal(batch.View(c.text), c.out.Type)
	}),
	{types.Decimals, types.Decimals}: tryUnary(func(c *operands, d types.Int128) (types.Int128, error) {
		return types.RescaleDecimal(d, c.scale(0), c.out.Type)
	}),
	{types.Decimals, types.Floats}: tryUnary(func(c *operands, d types.Int128) (float64, error) {
		return d.Float64(c.scale(0)), nil
	}),
	{types.Decimals, types.Ints}: bounded(tryUnary(func(c *operands, d types.Int128) (int64, error) {
		return c.roundToInt(d, c.scale(0), 0)
	})),
}

func intsToFloats(c *operands) {
	a, out := c.args[0].Ints, c.out.Floats
	for _, row := range c.rows {
		out[row] = float64(a[row])
	}
}

func nearestInt(c *operands, f float64) (int64, error) {
	if f = math.RoundToEven(f); f >= -1<<63 && f < 1<<63 {
		return int64(f), nil
	}
	return 0, rangeError(c.out.Type.Kind)
}

func parseText(c *operands) {
	for _, row := range c.rows {
		if v, err := types.Parse(c.out.Type, c.args[0].Strings[row]); err != nil {
			c.fail(row, err)
		} else {
			c.out.Set(row, v)
		}
	}
}

// appendCastText appends v as ksqlDB's CAST to VARCHAR writes it.
func appendCastText(dst []byte, v types.Value) []byte {
	switch v.Type.Kind {
	case types.Array, types.Map, types.Struct:
		return appendNestedCastText(dst, v)
	case types.Bool:
		return strconv.AppendBool(dst, v.Int != 0)
	case types.Double:
		if !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0) {
			return types.AppendJavaDouble(dst, v.Float)
		}
	case types.Timestamp:
		layout := "2006-01-02T15:04:05.000"
		if v.Int%types.Millisecond != 0 {
			layout = "2006-01-02T15:04:05.000000"
		}
		return civil(v.Int).AppendFormat(dst, layout)
	}
	return types.AppendText(dst, v)
}
