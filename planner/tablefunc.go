package planner

import (
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	cubeFunc        = "cube_explode"
	seriesFunc      = "generate_series"
	subscriptsFunc  = "generate_subscripts"
	expandArrayFunc = "_pg_expandarray"
)

var tableFunctions = []expr.Doc{
	{
		Name: expandArrayFunc, Signature: "_pg_expandarray(array)", Summary: "A struct for each element, of its value x and its position n.",
		Category: "Table functions", Example: "(_pg_expandarray(ARRAY[7, 8])).n → 1; 2",
	},
	{
		Name: cubeFunc, Signature: "cube_explode(array)", Summary: "A row for each way of replacing some of the elements with NULL.",
		Category: "Table functions", Example: "cube_explode(ARRAY[1, 2]) → {NULL,NULL}; {NULL,2}; {1,NULL}; {1,2}",
	},
	{
		Name: "explode", Signature: "explode(array)", Summary: "A row for each element. Several calls run side by side.",
		Category: "Table functions", Example: "explode(ARRAY[1, 2]) → 1; 2",
	},
	{
		Name: subscriptsFunc, Signature: "generate_subscripts(array, dimension [, reverse])", Summary: "A row for the position of each element.",
		Category: "Table functions", Example: "generate_subscripts(ARRAY[7, 8], 1) → 1; 2",
	},
	{
		Name: "unnest", Signature: "unnest(array)", Summary: "The same as explode. In FROM it takes several arrays.", SynonymOf: "explode",
		Category: "Table functions", Example: "unnest(ARRAY[1, 2]) → 1; 2",
	},
}

// rowsOf binds a call in FROM, or of a table function, as the array of the values that it gives. Any other function gives one.
func (b binder) rowsOf(c *ast.Call) (*plan.Expr, error) {
	if !explodes(c.Name) && c.Name != seriesFunc || c.Over != nil {
		return b.bindAndApply(expr.ArrayFunc, c)
	}
	args, err := b.bindAll(c.Args)
	switch {
	case err != nil:
		return nil, err
	case c.Distinct || c.Filter != nil || c.OrderBy != nil:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s takes no DISTINCT, FILTER or ORDER BY", c.Name)
	case c.Name == seriesFunc:
		return b.series(args)
	case c.Name == subscriptsFunc:
		return b.subscripts(args)
	case len(args) != 1:
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "%s takes one array", c.Name).WithHint("Call it once for each: they run side by side.")
	}
	switch err := checkArray(c.Name, args[0]); {
	case err != nil:
		return nil, err
	case c.Name == cubeFunc:
		return b.apply("cube_combinations", args[0])
	case c.Name == expandArrayFunc:
		return b.apply(expr.NumberedFunc, args[0])
	}
	return args[0], nil
}

func integer(n int64) *plan.Expr { return expr.Const(types.IntValue(types.Int, n)) }

// series counts as PostgreSQL's generate_series does: upwards, unless it has a step.
func (b binder) series(args []*plan.Expr) (*plan.Expr, error) {
	if len(args) == 2 {
		args = append(args, integer(1))
	}
	e, err := b.apply(expr.SeriesFunc, args...)
	if err != nil && sqlerr.From(err).Code == sqlerr.UndefinedFunction {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "generate_series takes two or three whole numbers, or two timestamps and an interval")
	}
	return e, err
}

func (b binder) subscripts(args []*plan.Expr) (*plan.Expr, error) {
	if len(args) != 2 && len(args) != 3 {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "generate_subscripts takes an array, a dimension and perhaps whether to count down")
	}
	if err := checkArray(subscriptsFunc, args[0]); err != nil {
		return nil, err
	}
	first := integer(args[0].Type.FirstSubscript())
	last, err := b.apply("array_upper", args[:2]...)
	if err != nil {
		return nil, err
	}
	up, err := b.series([]*plan.Expr{first, last})
	if err != nil || len(args) == 2 {
		return up, err
	}
	return b.apply("case", args[2], callOf(expr.SeriesFunc, up.Type, last, first, integer(-1)), up)
}
