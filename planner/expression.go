package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

func earlier(timestamp *plan.Expr, micros int64) (*plan.Expr, error) {
	if micros == 0 {
		return timestamp, nil
	}
	operator := "-"
	if micros < 0 {
		operator, micros = "+", -micros
	}
	return expr.Bind(operator, []*plan.Expr{timestamp, expr.Const(types.IntValue(types.Interval, micros))})
}

func epochMillis(timestamp *plan.Expr) (*plan.Expr, error) {
	return expr.Bind(epochMillisFunc, []*plan.Expr{timestamp})
}

// asTimestamp reads an event time from epoch milliseconds, ISO 8601 text or a timestamp.
func asTimestamp(e *plan.Expr) (*plan.Expr, error) {
	if e.Type.Kind == types.BigInt {
		return expr.Bind("from_unixtime", []*plan.Expr{e})
	}
	return expr.Cast(e, timestampType)
}

// reads reports whether any column in e, or anything that its row carries, matches.
func reads(e *plan.Expr, matches func(leaf *plan.Expr) bool) bool {
	return contains(e, func(e *plan.Expr) bool {
		return (e.Kind == plan.ColumnRef || slices.Contains(recordKinds, e.Kind)) && matches(e)
	})
}

func readsSlot(e *plan.Expr, slot int) bool {
	return reads(e, func(leaf *plan.Expr) bool { return leaf.Kind == plan.ColumnRef && leaf.Column == slot })
}

// rewrite copies e from the top down, stopping wherever replace returns an expression.
func rewrite(e *plan.Expr, replace func(*plan.Expr) *plan.Expr) *plan.Expr {
	if replacement := replace(e); replacement != nil {
		return replacement
	}
	if len(e.Args) == 0 {
		return e
	}
	copied := *e
	copied.Args = make([]*plan.Expr, len(e.Args))
	for i, arg := range e.Args {
		copied.Args[i] = rewrite(arg, replace)
	}
	return &copied
}

func indexOfExpr(list []*plan.Expr, e *plan.Expr) int {
	return slices.IndexFunc(list, func(other *plan.Expr) bool { return expr.Equal(other, e) })
}

func references(columns []types.Column) []*plan.Expr {
	list := make([]*plan.Expr, len(columns))
	for i, c := range columns {
		list[i] = expr.Column(i, c.Type)
	}
	return list
}

// mapped returns what f makes of each item, or nil if there are none.
func mapped[T, U any](list []T, f func(T) U) (results []U) {
	for _, item := range list {
		results = append(results, f(item))
	}
	return results
}

// substitute replaces each column in e, which may be nil.
func substitute(e *plan.Expr, column func(*plan.Expr) *plan.Expr) *plan.Expr {
	if e == nil {
		return nil
	}
	return rewrite(e, func(e *plan.Expr) *plan.Expr {
		if e.Kind != plan.ColumnRef {
			return nil
		}
		return column(e)
	})
}

// inline replaces each column in e by the expression that computes it.
func inline(e *plan.Expr, columns []*plan.Expr) *plan.Expr {
	return substitute(e, func(c *plan.Expr) *plan.Expr { return columns[c.Column] })
}

func shift(e *plan.Expr, by int) *plan.Expr {
	return substitute(e, func(c *plan.Expr) *plan.Expr { return expr.Column(c.Column+by, c.Type) })
}

func shiftAll(list []*plan.Expr, by int) []*plan.Expr {
	return mapped(list, func(e *plan.Expr) *plan.Expr { return shift(e, by) })
}

// isRepeatable reports whether the values of a row's columns alone decide e.
func isRepeatable(e *plan.Expr) bool {
	return !draws(e) && !contains(e, func(e *plan.Expr) bool { return e.Kind == plan.Clock || slices.Contains(recordKinds, e.Kind) })
}

// readsOnly reports whether e is repeatable and reads some columns, all of them allowed.
func readsOnly(e *plan.Expr, allowed func(column int) bool) bool {
	return isRepeatable(e) && readsRow(e) && !reads(e, func(leaf *plan.Expr) bool { return !allowed(leaf.Column) })
}

func conjunctsOf(e *plan.Expr) (list []*plan.Expr) {
	if e.Func != "and" {
		return []*plan.Expr{e}
	}
	for _, arg := range e.Args {
		list = append(list, conjunctsOf(arg)...)
	}
	return list
}

// conjunction returns nil for no conditions.
func conjunction(conjuncts []*plan.Expr) *plan.Expr {
	switch len(conjuncts) {
	case 0:
		return nil
	case 1:
		return conjuncts[0]
	}
	return test("and", conjuncts...)
}

// commonType returns the type to which all the expressions convert. It is Unknown if none has a type.
func commonType(list ...*plan.Expr) (types.Type, error) {
	var typed []*plan.Expr
	for _, e := range list {
		if e.Type.Kind != types.Unknown {
			typed = append(typed, expr.Column(0, e.Type))
		}
	}
	if typed == nil {
		return types.Type{}, nil
	}
	common, err := expr.Bind("coalesce", typed)
	if err != nil {
		return types.Type{}, err
	}
	return common.Type, nil
}
