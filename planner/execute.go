package planner

import (
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Arguments evaluates those of an EXECUTE, as parameters of the given types.
func (p *Planner) Arguments(s *ast.Execute, params []types.Type) ([]types.Value, error) {
	if len(s.Args) != len(params) {
		return nil, sqlerr.New(sqlerr.SyntaxError, "wrong number of parameters for prepared statement %q", s.Name.Text).
			WithDetail("Expected %d parameters but got %d.", len(params), len(s.Args)).At(s.Name.Pos)
	}
	constants, values := p.constants("EXECUTE"), make([]types.Value, len(params))
	for i, arg := range s.Args {
		var err error
		if t := params[i]; t.Kind == types.Decimal && t.Precision == 0 {
			values[i], err = constants.ownType(arg)
		} else {
			values[i], err = constants.value(arg, t)
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// ownType evaluates an expression with no conversion, for a DECIMAL whose value decides its precision.
func (b binder) ownType(e ast.Expr) (types.Value, error) {
	bound, err := b.bind(e)
	if err != nil {
		return types.Value{}, err
	}
	value, err := expr.Evaluate(bound)
	return value, at(err, e.Position())
}
