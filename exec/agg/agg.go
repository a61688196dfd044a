// Package agg holds the aggregate functions.
//
// An aggregate's state is an array indexed by group number. Each function is
// written once, as add, merge, result and a stored form, and so serves every
// window kind and emit mode. Merging is associative and commutative, and
// merging two groups equals adding their rows to one; for doubles, up to rounding.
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

// function is one row of the table of aggregates.
type function struct {
	expr.Doc
	// result returns the type of a call, or false if the function does not take arg.
	result func(arg types.Type) (types.Type, bool)
	build  func(arg, result types.Type) accumulator
	// ignoresRepeats is true where DISTINCT changes nothing.
	ignoresRepeats bool
}

const countName = "count"

var functions = []function{
	{
		Doc:    expr.Doc{Name: "avg", Signature: "avg(number)", Summary: "The mean: a DECIMAL for decimals, otherwise a DOUBLE."},
		result: avgType, build: newAvg,
	},
	{
		Doc:    expr.Doc{Name: countName, Signature: "count(*), count(value)", Summary: "The number of rows, or of values that are not NULL."},
		result: func(types.Type) (types.Type, bool) { return types.Of(types.BigInt), true }, build: newCount,
	},
	{
		Doc:    expr.Doc{Name: "max", Signature: "max(value)", Summary: "The greatest value."},
		result: sameType, build: func(arg, _ types.Type) accumulator { return newExtreme(arg, greatest) }, ignoresRepeats: true,
	},
	{
		Doc:    expr.Doc{Name: "min", Signature: "min(value)", Summary: "The least value."},
		result: sameType, build: func(arg, _ types.Type) accumulator { return newExtreme(arg, least) }, ignoresRepeats: true,
	},
	{
		Doc:    expr.Doc{Name: "sum", Signature: "sum(number)", Summary: "The total: BIGINT for INTEGER, and DECIMAL for BIGINT and DECIMAL."},
		result: sumType, build: newSum,
	},
}

func sameType(arg types.Type) (types.Type, bool) { return arg, true }

func lookup(name string) *function {
	at := slices.IndexFunc(functions, func(f function) bool { return strings.EqualFold(f.Name, name) })
	if at < 0 {
		return nil
	}
	return &functions[at]
}

// Exists reports whether name is an aggregate function.
func Exists(name string) bool { return lookup(name) != nil }

// Functions describes the aggregate functions, in order of name.
func Functions() []expr.Doc {
	docs := make([]expr.Doc, len(functions))
	for i, f := range functions {
		docs[i] = f.Doc
	}
	return docs
}

// Bind checks a call's arguments and works out its type. count(*) has no arguments.
func Bind(name string, args []*plan.Expr, distinct bool) (plan.AggregateCall, error) {
	f := lookup(name)
	if f == nil {
		return plan.AggregateCall{}, sqlerr.New(sqlerr.UndefinedFunction, "aggregate function %s does not exist", name)
	}
	if f.Name == countName && len(args) == 0 && !distinct {
		return plan.AggregateCall{Func: f.Name, Type: types.Of(types.BigInt)}, nil
	}
	if len(args) != 1 {
		return plan.AggregateCall{}, sqlerr.New(sqlerr.UndefinedFunction, "function %s takes one argument, not %d", f.Name, len(args)).
			WithHint("Call it as %s.", f.Signature)
	}
	arg := args[0]
	if arg.Type.Kind == types.Unknown {
		var err error
		if arg, err = expr.Cast(arg, types.Of(types.String)); err != nil {
			return plan.AggregateCall{}, err
		}
	}
	result, ok := f.result(arg.Type)
	if !ok {
		return plan.AggregateCall{}, sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", f.Name, arg.Type).
			WithHint("Call it as %s; CAST the argument if need be.", f.Signature)
	}
	return plan.AggregateCall{Func: f.Name, Args: []*plan.Expr{arg}, Distinct: distinct && !f.ignoresRepeats, Type: result}, nil
}
