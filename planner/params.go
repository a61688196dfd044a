package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// ParamTypes returns, after planning, the type of each parameter: its value's,
// else the one that it was first coerced to, else VARCHAR. A DECIMAL found that way
// has no precision, since the value that is yet to come decides it.
func (p *Planner) ParamTypes() []types.Type {
	list := make([]types.Type, max(len(p.Params), len(p.paramTypes)))
	copy(list, p.paramTypes)
	for i := range list {
		if i < len(p.Params) && p.Params[i].Type.Kind != types.Unknown {
			list[i] = p.Params[i].Type
		} else if list[i].Kind == types.Unknown {
			list[i] = types.Of(types.String)
		}
	}
	return list
}

func (p *Planner) param(number int) *plan.Expr {
	for len(p.paramTypes) < number {
		p.paramTypes = append(p.paramTypes, types.Type{})
	}
	value := types.Value{Null: true}
	if number <= len(p.Params) {
		value = p.Params[number-1]
	}
	e := expr.Const(value)
	if value.Type.Kind == types.Unknown {
		if p.untyped == nil {
			p.untyped = map[*plan.Expr]int{}
		}
		p.untyped[e] = number - 1
	}
	return e
}

// coerced notes that e, if it is an untyped parameter, was taken as a t.
func (p *Planner) coerced(e *plan.Expr, t types.Type) {
	if i, isParam := p.untyped[e]; isParam && p.paramTypes[i].Kind == types.Unknown {
		t.Precision, t.Scale = 0, 0
		p.paramTypes[i] = t
	}
}

// apply binds a function or operator, and learns from it the types of parameters among its arguments.
func (p *Planner) apply(name string, args ...*plan.Expr) (*plan.Expr, error) {
	if err := p.spellArguments(name, args); err != nil {
		return nil, err
	}
	// Constants would be folded away, so the question is asked with columns in the parameters' places.
	probe, asking := slices.Clone(args), false
	for i, arg := range args {
		if _, isParam := p.untyped[arg]; isParam {
			probe[i], asking = expr.Column(i, arg.Type), true
		}
	}
	if asking {
		if call, err := expr.Bind(name, probe); err == nil {
			for i, typed := range call.Args {
				p.coerced(args[i], typed.Type)
			}
		}
	}
	return expr.Bind(name, args)
}

func (p *Planner) cast(e *plan.Expr, to types.Type) (*plan.Expr, error) {
	if named, err := p.castByName(e, to); named != nil || err != nil {
		return named, err
	}
	p.coerced(e, to)
	return expr.Cast(e, to)
}

func (p *Planner) assign(e *plan.Expr, to types.Type) (*plan.Expr, error) {
	if e.Type.HasDomain() && to == textForm(e.Type) {
		return p.spell(e)
	}
	p.coerced(e, to)
	return expr.Assign(e, to)
}

// typed makes a VARCHAR of what nothing else has given a type.
func (p *Planner) typed(e *plan.Expr) (*plan.Expr, error) {
	if e.Type.Kind != types.Unknown {
		return e, nil
	}
	return p.cast(e, types.Of(types.String))
}
