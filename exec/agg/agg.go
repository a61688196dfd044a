// Package agg holds the aggregate functions.
//
// An aggregate's state is an array indexed by group number. Each function is
// written once, as add, merge, result and a stored form, and so serves every
// window kind and emit mode. Merging is associative and commutative, and
// merging two groups equals adding their rows to one; for doubles, up to rounding.
//
// In stored forms a varint is zigzag-encoded, a double is its eight bytes
// little-endian, a decimal is two varints (high, low), and a string is a varint
// length and its bytes. Each state's type gives the order of its fields.
//
// Wherever a method takes two lists, they are parallel: groups[i] goes with rows[i].
// One goroutine uses a Set.
package agg

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Bind checks a call's arguments and works out its type. count(*) has no
// arguments. A percentile has its value, a constant fraction and, if it counts
// from the greatest value down, a constant TRUE.
func Bind(name string, args []*plan.Expr, distinct bool) (plan.AggregateCall, error) {
	f := lookup(name)
	if f == nil {
		return plan.AggregateCall{}, sqlerr.New(sqlerr.UndefinedFunction, "aggregate function %s does not exist", name)
	}
	call := plan.AggregateCall{Func: f.Name, Distinct: distinct && !f.ignoresRepeats}
	if f.Name == countName && len(args) == 0 && !distinct {
		call.Type = types.Of(types.BigInt)
		return call, nil
	}
	if err := f.checkCount(name, args); err != nil {
		return plan.AggregateCall{}, err
	}
	arg, err := f.convert(args[0])
	if err != nil {
		return plan.AggregateCall{}, err
	}
	var ok bool
	if call.Type, ok = f.result(arg.Type); !ok {
		return plan.AggregateCall{}, sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, arg.Type).
			WithHint("Call it as %s; CAST the argument if need be.", f.Signature)
	}
	if f.takesFraction {
		if call.Params, err = bindQuantile(name, args[1:]); err != nil {
			return plan.AggregateCall{}, err
		}
		if call.Params[0].Null {
			// As in PostgreSQL, the result is then NULL.
			arg = expr.Const(types.NullOf(arg.Type))
		}
	}
	call.Args = slices.Concat([]*plan.Expr{arg}, f.implicit)
	return call, nil
}

// CheckRetractable refuses a call from which rows cannot be withdrawn.
func CheckRetractable(call plan.AggregateCall) error {
	if !lookup(call.Func).ordered {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported,
		"%s depends on the order of its rows, so it cannot be used where rows are updated or withdrawn", call.Func).
		WithHint("Aggregate the stream of changes instead, or order by a column with arg_min, arg_max or topk.")
}

func (f *function) checkCount(name string, args []*plan.Expr) error {
	want, wanted := 1, "one argument"
	if f.takesFraction {
		want, wanted = 2, "two arguments"
		if len(args) == 3 && args[2].Kind == plan.Constant && args[2].Type.Kind == types.Bool && !args[2].Value.Null {
			return nil
		}
	}
	if len(args) == want {
		return nil
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "function %s takes %s, not %d", name, wanted, len(args)).
		WithHint("Call it as %s.", f.Signature)
}

// convert gives an argument the type in which the function takes it.
func (f *function) convert(arg *plan.Expr) (*plan.Expr, error) {
	switch kind := arg.Type.Kind; {
	case f.wantsDouble && slices.Contains([]types.Kind{types.Unknown, types.Int, types.BigInt, types.Decimal}, kind):
		return expr.Cast(arg, types.Of(types.Double))
	case kind == types.Unknown:
		return expr.Cast(arg, types.Of(types.String))
	default:
		return arg, nil
	}
}
