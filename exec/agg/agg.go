// Package agg holds the aggregate functions.
//
// An aggregate's state is an array indexed by group number. Each function is
// written once, as add, merge, result and a stored form, and so serves every
// window kind and emit mode. Merging is associative and commutative, and
// merging two groups equals adding their rows to one; for doubles, up to rounding.
//
// A Retracting call can also withdraw rows. It keeps exact sums or a multiset,
// so its result depends only on the rows that remain, and the approximate
// functions are then exact. Other calls keep smaller and faster states.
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
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Bind checks a call's arguments and works out its type. count(*) has no
// arguments. A percentile has its value, a constant fraction and, if it counts
// from the greatest value down, a constant TRUE.
//
// The call's Params are the constants that end args. Its Args may differ from the rest:
// the first is one whose NULL skips the row, and the row's time and place may follow.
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
	more := f.more()
	if len(args) <= more.fewest || len(args) > 1+more.most {
		return plan.AggregateCall{}, f.wrongCount(len(args))
	}
	arg, err := f.convert(args[0])
	if err != nil {
		return plan.AggregateCall{}, err
	}
	var ok bool
	if call.Type, ok = f.result(arg.Type); !ok {
		return plan.AggregateCall{}, f.wrongTypes(arg.Type.String())
	}
	if call.Args = []*plan.Expr{arg}; more.bind != nil {
		if err := more.bind(f, &call, args[1:]); err != nil {
			return plan.AggregateCall{}, err
		}
	}
	if distinct && f.tail == offsetTail && call.Type != arg.Type {
		return plan.AggregateCall{}, sqlerr.New(sqlerr.FeatureNotSupported, "%s cannot take DISTINCT with a number of values", f.Name)
	}
	if f.keepsNulls {
		keepNulls(&call)
	}
	call.Args = append(call.Args, f.implicitIn(call)...)
	return call, call.Type.Check()
}

// Filter returns a call that sees only the rows for which a condition holds.
// Its other arguments are not evaluated elsewhere either, so they cannot fail there.
func Filter(call plan.AggregateCall, condition *plan.Expr) (_ plan.AggregateCall, err error) {
	if call.Args = slices.Clone(call.Args); len(call.Args) == 0 {
		call.Args = []*plan.Expr{expr.Const(types.IntValue(types.Int, 1))}
	}
	for i, arg := range call.Args {
		if i == 0 || len(arg.Args) > 0 {
			if call.Args[i], err = expr.Bind("case", []*plan.Expr{condition, arg}); err != nil {
				return call, err
			}
		}
	}
	return call, nil
}

// Retracting returns a call from which rows can be withdrawn. It takes no account of
// their times and places, since a withdrawal has its own.
func Retracting(call plan.AggregateCall) plan.AggregateCall {
	call.Args = call.Args[:len(call.Args)-len(functionOf(call).implicitIn(call))]
	call.Retracting = true
	return call
}

// CheckRetractable refuses a call from which rows cannot be withdrawn.
func CheckRetractable(call plan.AggregateCall) error {
	if call.Fold != nil {
		return sqlerr.New(sqlerr.FeatureNotSupported, "%s is a Go function, which cannot be used where rows are updated or leave a frame", strings.TrimPrefix(call.Func, plan.ProgramPrefix))
	}
	if !lookup(call.Func).ordered || call.Distinct {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported,
		"%s depends on the order of its rows, so it cannot be used where rows are updated or leave a frame", call.Func).
		WithHint("Order by a column with arg_min, arg_max or topk, or list the values in ascending order with collect_list.")
}

// implicitIn returns what follows a call's own arguments. Ties in topk can be told apart only if it has columns.
func (f *function) implicitIn(call plan.AggregateCall) []*plan.Expr {
	if call.Distinct || f.tail == columnsTail && len(call.Args) == 1 {
		return nil
	}
	return f.implicit
}

func (f *function) more() *tail {
	if f.tail == nil {
		return &tail{wanted: "one argument"}
	}
	return f.tail
}

func (f *function) wrongCount(n int) error {
	return sqlerr.New(sqlerr.UndefinedFunction, "function %s takes %s, not %d", f.Name, f.more().wanted, n).
		WithHint("Call it as %s.", f.Signature)
}

func (f *function) wrongTypes(list string) error {
	return sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", f.Name, list).
		WithHint("Call it as %s; CAST the argument if need be.", f.Signature)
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
