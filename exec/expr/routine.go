package expr

import (
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// CallRoutine returns a call whose arguments have the routine's types already, or its value if that is known.
func CallRoutine(name string, routine *plan.Routine, args ...*plan.Expr) *plan.Expr {
	return fold(&plan.Expr{Kind: plan.Call, Type: routine.Result, Func: name, Args: args, Routine: routine})
}

// buildRoutine boxes each row's values, which rows of the catalog are few enough to afford.
func buildRoutine(call *plan.Expr, args []node) node {
	values := make([]types.Value, len(args))
	invoke := func(c *operands) {
		for _, row := range c.rows {
			for i, arg := range c.args {
				values[i] = arg.Get(row)
				values[i].Type = call.Args[i].Type
			}
			if result, err := call.Routine.Call(values); err != nil {
				c.fail(row, err)
			} else {
				result.Type = call.Type
				c.out.Set(row, result)
			}
		}
	}
	if call.Routine.TakesNulls {
		return leniently(invoke)(call, args)
	}
	return strictly(invoke)(call, args)
}

// Form is one list of kinds that a function takes, and the kind that it then gives.
type Form struct {
	Params []types.Kind
	Result types.Type
}

// Forms returns those of a scalar function, or none if its arguments are not of fixed kinds.
func Forms(name string) (list []Form) {
	fn := functionsByName[name]
	if fn == nil {
		return nil
	}
	for _, o := range fn.overloads {
		args := make([]*plan.Expr, len(o.params))
		for i, kind := range o.params {
			args[i] = Column(i, types.Of(kind))
		}
		list = append(list, Form{o.params, o.result(args)})
	}
	return list
}
