package planner

import (
	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Registered holds the functions that a Go program has added to SQL, by their names in lower case.
type Registered struct {
	Scalars    map[string]*plan.Routine
	Aggregates map[string]*plan.Fold
}

// IsBuiltIn reports whether SQL has a function of that name already.
func IsBuiltIn(name string) bool {
	return agg.Exists(name) || isAmong(name, scalarFunctions()) || isAmong(name, tableFunctions) || isAmong(name, overFunctions)
}

func (p *Planner) isAggregate(name string) bool {
	return agg.Exists(name) || p.Registered.Aggregates[name] != nil
}

// bindAggregate is agg.Bind, for registered functions too.
func (p *Planner) bindAggregate(name string, args []*plan.Expr, distinct bool) (call plan.AggregateCall, err error) {
	fold := p.Registered.Aggregates[name]
	if fold == nil {
		return agg.Bind(name, args, distinct)
	}
	if distinct && len(args) > 1 {
		return call, notSupported(0, "DISTINCT with several arguments")
	}
	call = plan.AggregateCall{Func: plan.ProgramPrefix + name, Distinct: distinct, Type: fold.Result, Fold: fold, State: fold.State}
	call.Args, err = p.passArguments(name, args, fold.Params)
	return call, err
}

func (p *Planner) bindRegistered(name string, routine *plan.Routine, args []*plan.Expr) (*plan.Expr, error) {
	args, err := p.passArguments(name, args, routine.Params)
	if err != nil {
		return nil, err
	}
	return expr.CallRoutine(plan.ProgramPrefix+name, routine, args...), nil
}

// passArguments converts those of a registered function, as INSERT would for columns of its parameters' types.
func (p *Planner) passArguments(name string, args []*plan.Expr, params []types.Type) ([]*plan.Expr, error) {
	if len(args) != len(params) {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s takes %d arguments, not %d", name, len(params), len(args))
	}
	converted := make([]*plan.Expr, len(args))
	for i, arg := range args {
		var err error
		if converted[i], err = p.assign(arg, params[i]); err != nil {
			return nil, sqlerr.New(sqlerr.From(err).Code, "argument %d of %s must be %s: %v", i+1, name, params[i], err)
		}
	}
	return converted, nil
}
