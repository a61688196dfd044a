package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// lambdaParam is a name that the body of a lambda can use.
type lambdaParam struct {
	name     string
	variable *plan.Expr
	// clause is where the lambda is. The argument of an aggregate within it is another.
	clause string
}

// bindNested binds what builds, reads or loops over arrays, maps and structs. For anything else it returns nil and no error.
func (b binder) bindNested(e ast.Expr) (*plan.Expr, error) {
	switch e := e.(type) {
	case *ast.Array:
		return b.bindAndApply(expr.ArrayFunc, e.Elements...)
	case *ast.Map:
		var parts []ast.Expr
		for i, key := range e.Keys {
			parts = append(parts, key, e.Values[i])
		}
		return b.bindAndApply(expr.MapFunc, parts...)
	case *ast.Struct:
		return b.structExpr(e)
	case *ast.Subscript:
		return b.bindAndApply(expr.SubscriptFunc, e.Value, e.Index)
	case *ast.Field:
		value, err := b.bind(e.Value)
		if err != nil {
			return nil, err
		}
		field, err := expr.Field(value, e.Name.Text)
		return field, at(err, e.Name.Pos)
	case *ast.Column:
		return b.lambdaVariable(e)
	case *ast.Call:
		if first := slices.IndexFunc(e.Args, isLambda); first >= 0 {
			return b.lambdaCall(e, first)
		}
	case *ast.Lambda:
		return nil, sqlerr.New(sqlerr.SyntaxError, "a lambda stands only at the end of the arguments of transform, filter or reduce")
	}
	return nil, nil
}

func isLambda(e ast.Expr) bool {
	_, ok := e.(*ast.Lambda)
	return ok
}

func (b binder) bindAndApply(name string, list ...ast.Expr) (*plan.Expr, error) {
	args, err := b.bindAll(list)
	if err != nil {
		return nil, err
	}
	return b.apply(name, args...)
}

func (b binder) structExpr(s *ast.Struct) (*plan.Expr, error) {
	values, err := b.bindAll(s.Values)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(s.Names))
	for i, name := range s.Names {
		names[i] = name.Text
	}
	return expr.Struct(names, values)
}

// lambdaVariable returns the innermost parameter that c names, if there is one. It hides any column.
func (b binder) lambdaVariable(c *ast.Column) (*plan.Expr, error) {
	for _, param := range slices.Backward(b.lambdaParams) {
		if c.Relation != "" || param.name != c.Name {
			continue
		}
		if b.clause != param.clause {
			return nil, sqlerr.New(sqlerr.GroupingError, `the lambda parameter "%s" is not allowed in %s`, c.Name, b.clause).
				WithHint("To combine the elements of an array, use reduce.")
		}
		return param.variable, nil
	}
	return nil, nil
}

// lambdaCall binds a call whose arguments from first on are lambdas.
func (b binder) lambdaCall(c *ast.Call, first int) (*plan.Expr, error) {
	if c.Distinct || c.Filter != nil || c.OrderBy != nil || c.Over != nil {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "a function with a lambda takes no DISTINCT, ORDER BY, FILTER or OVER")
	}
	args, err := b.bindAll(c.Args[:first])
	if err != nil {
		return nil, err
	}
	var lambdas []expr.Lambda
	for _, arg := range c.Args[first:] {
		l, ok := arg.(*ast.Lambda)
		if !ok {
			return nil, sqlerr.New(sqlerr.SyntaxError, "only another lambda can follow a lambda").At(arg.Position())
		}
		lambdas = append(lambdas, expr.Lambda{
			Params: len(l.Params),
			Bind:   func(variables []*plan.Expr) (*plan.Expr, error) { return b.lambdaBody(l, variables) },
		})
	}
	return expr.BindLambdas(c.Name, args, lambdas, len(b.lambdaParams))
}

func (b binder) lambdaBody(l *ast.Lambda, variables []*plan.Expr) (*plan.Expr, error) {
	outer := len(b.lambdaParams)
	b.lambdaParams = slices.Clip(b.lambdaParams)
	for i, name := range l.Params {
		if slices.ContainsFunc(b.lambdaParams[outer:], func(p lambdaParam) bool { return p.name == name.Text }) {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, `the lambda names its parameter "%s" more than once`, name.Text).At(name.Pos)
		}
		b.lambdaParams = append(b.lambdaParams, lambdaParam{name.Text, variables[i], b.clause})
	}
	return b.bind(l.Body)
}
