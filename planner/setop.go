package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
)

// compareArms plans INTERSECT or EXCEPT. It counts each row in both arms, and repeats it as often as the counts say.
func compareArms(from *ast.From, first, second *plan.Node) (*plan.Node, error) {
	row, width := references(first.Columns), len(first.Columns)
	marked := func(arm *plan.Node, marks ...*plan.Expr) *plan.Node {
		return projection(arm, slices.Concat(row, marks)...)
	}
	both := union(marked(first, trueValue, null(boolType)), marked(second, null(boolType), trueValue))
	var counts []plan.AggregateCall
	for _, mark := range references(both.Columns)[width:] {
		count, err := agg.Bind("count", []*plan.Expr{mark}, false)
		if err != nil {
			return nil, err
		}
		counts = append(counts, count)
	}
	n := grouping(both, slices.Clone(row), counts...)
	inFirst, inSecond := columnOf(n, width), columnOf(n, width+1)
	copies := callOf("least", numberType, inFirst, inSecond)
	if from.SetOperator == ast.Except {
		copies = callOf("-", numberType, inFirst, inSecond)
	}
	switch {
	case from.All:
		series := callOf(expr.SeriesFunc, types.ArrayOf(numberType), number64(1), copies, number64(1))
		n = &plan.Node{Unnest: &plan.Unnest{Arrays: []*plan.Expr{series}}, Input: n, Columns: append(slices.Clip(n.Columns), types.Column{Name: "copy", Type: numberType})}
	case from.SetOperator == ast.Except:
		n = filtering(n, test("=", inSecond, number64(0)))
	default:
		n = filtering(n, test(">", copies, number64(0)))
	}
	return projection(n, row...), nil
}
