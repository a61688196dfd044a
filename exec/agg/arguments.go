package agg

import (
	"fmt"
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// tail describes the arguments that follow a function's first.
type tail struct {
	fewest, most int
	// wanted is the whole number of arguments, in words.
	wanted string
	// bind completes a call that has its first argument and the type that follows from that.
	bind func(f *function, call *plan.AggregateCall, rest []*plan.Expr) error
}

const twoArguments = "two arguments"

var (
	fractionTail  = &tail{1, 2, twoArguments, bindFraction}
	pairTail      = &tail{1, 1, twoArguments, bindPair}
	keyTail       = &tail{1, 1, twoArguments, bindKey}
	separatorTail = &tail{1, 1, twoArguments, bindSeparator}
	lengthTail    = &tail{1, 1, twoArguments, bindTop}
	columnsTail   = &tail{1, types.MaxMembers, "two or more arguments", bindTop}
	offsetTail    = &tail{0, 2, "one to three arguments", bindOffsetOptions}
)

// keepNulls puts a TRUE before a call's arguments, so that a row is skipped only if a FILTER makes that NULL.
func keepNulls(call *plan.AggregateCall) {
	call.Args = slices.Insert(call.Args, 0, expr.Const(types.IntValue(types.Bool, 1)))
}

func bindFraction(f *function, call *plan.AggregateCall, rest []*plan.Expr) (err error) {
	if len(rest) == 2 && (rest[1].Kind != plan.Constant || rest[1].Type.Kind != types.Bool || rest[1].Value.Null) {
		return f.wrongCount(3)
	}
	if call.Params, err = bindQuantile(f.Name, rest); err == nil && call.Params[0].Null {
		// As in PostgreSQL, the result is then NULL.
		call.Args[0] = expr.Const(types.NullOf(call.Args[0].Type))
	}
	return err
}

func bindPair(f *function, call *plan.AggregateCall, rest []*plan.Expr) error {
	second, err := f.convert(rest[0])
	if err != nil {
		return err
	}
	if second.Type != call.Args[0].Type {
		return f.wrongTypes(call.Args[0].Type.String() + ", " + second.Type.String())
	}
	call.Args = append(call.Args, second)
	return nil
}

// bindKey puts the key first, since it is a NULL key that skips a row.
func bindKey(f *function, call *plan.AggregateCall, rest []*plan.Expr) error {
	key, err := f.convert(rest[0])
	call.Args = []*plan.Expr{key, call.Args[0]}
	return err
}

func bindSeparator(f *function, call *plan.AggregateCall, rest []*plan.Expr) (err error) {
	separator := rest[0]
	if separator.Type.Kind == types.Unknown {
		if separator, err = expr.Cast(separator, call.Type); err != nil {
			return err
		}
	}
	return bindPair(f, call, []*plan.Expr{separator})
}

// bindTop makes the length the call's one Param.
func bindTop(f *function, call *plan.AggregateCall, rest []*plan.Expr) error {
	fields := []types.Column{{Name: "sort_col", Type: call.Args[0].Type}}
	for i, column := range rest[:len(rest)-1] {
		arg, err := f.convert(column)
		if err != nil {
			return err
		}
		call.Args = append(call.Args, arg)
		fields = append(fields, types.Column{Name: fmt.Sprint("col", i), Type: arg.Type})
	}
	if len(fields) > 1 {
		call.Type = types.ArrayOf(types.StructOf(fields))
	}
	return f.bindLength(call, rest[len(rest)-1])
}

// bindOffsetOptions makes Params of a length, of whether to ignore NULLs, or of both.
func bindOffsetOptions(f *function, call *plan.AggregateCall, rest []*plan.Expr) error {
	if len(rest) == 2 || (len(rest) == 1 && rest[0].Type.Kind != types.Bool) {
		if err := f.bindLength(call, rest[0]); err != nil {
			return err
		}
		call.Type, rest = types.ArrayOf(call.Type), rest[1:]
	}
	if len(rest) == 0 {
		return nil
	}
	ignoreNulls, err := f.bindConstant(call, rest[0], types.Bool, "ignore_nulls")
	if err == nil && ignoreNulls == 0 {
		keepNulls(call)
	}
	return err
}

// offsetOptions reads what bindOffsetOptions wrote. The length is zero for a single value.
func offsetOptions(params []types.Value) (length int64, keepsNulls bool) {
	for _, p := range params {
		if p.Type.Kind == types.Bool {
			keepsNulls = p.Int == 0
		} else {
			length = p.Int
		}
	}
	return length, keepsNulls
}

func (f *function) bindLength(call *plan.AggregateCall, arg *plan.Expr) error {
	length, err := f.bindConstant(call, arg, types.BigInt, "the number of values")
	if err == nil && (length < 1 || length > maxCollected) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s can keep from 1 to %d values, not %d", f.Name, maxCollected, length)
	}
	return err
}

// bindConstant adds a Param of a kind whose layout is Ints, and returns it.
func (f *function) bindConstant(call *plan.AggregateCall, arg *plan.Expr, kind types.Kind, what string) (int64, error) {
	arg, err := expr.Assign(arg, types.Of(kind))
	if err != nil {
		return 0, err
	}
	if arg.Kind != plan.Constant || arg.Value.Null {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "in %s, %s must be a constant that is not NULL", f.Name, what).
			WithHint("Call it as %s.", f.Signature)
	}
	call.Params = append(call.Params, *arg.Value)
	return arg.Value.Int, nil
}
