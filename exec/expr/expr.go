// Package expr types scalar expressions and evaluates them over batches.
//
// The planner builds expressions with Bind, Cast and Assign. The runtime
// compiles each into a Program. One table, in functions.go, defines every
// function and operator for both.
//
// Values behave as in PostgreSQL, except that doubles give Infinity and NaN
// where it would fail, and a cast to VARCHAR gives ksqlDB's text. A row on which
// an expression fails is reported and comes out null, and the others go on.
//
// Expressions never change and may be shared. A Program belongs to one goroutine.
package expr

import (
	"math"
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// Const returns the expression that is always v.
func Const(v types.Value) *plan.Expr {
	return &plan.Expr{Kind: plan.Constant, Type: v.Type, Value: &v}
}

// Column returns the expression that reads an input column.
func Column(index int, t types.Type) *plan.Expr {
	return &plan.Expr{Kind: plan.ColumnRef, Type: t, Column: index}
}

// Evaluate computes an expression that reads neither a row nor the clock.
func Evaluate(e *plan.Expr) (types.Value, error) { return evaluate(e, nil) }

func evaluate(e *plan.Expr, hold func(int64) error) (types.Value, error) {
	if e.Kind == plan.Constant {
		return *e.Value, nil
	}
	root, err := compileForEachRow(e)
	if err != nil {
		return types.Value{}, err
	}
	return (&Program{root: root, result: e.Type, frame: frame{hold: hold}}).evalAlone()
}

// evalAlone runs a program that reads no column.
func (p *Program) evalAlone() (types.Value, error) {
	var row batch.Batch
	row.AppendValues()
	var failed Failures
	out := p.Eval(&row, row.Sel, &failed)
	if len(failed.List) > 0 {
		return types.Value{}, failed.List[0].Err
	}
	return out.Get(0), nil
}

// Equal reports whether a and b are the same expression.
func Equal(a, b *plan.Expr) bool {
	if a == nil || b == nil || a == b {
		return a == b
	}
	return a.Kind == b.Kind && a.Type == b.Type && a.Column == b.Column && a.Func == b.Func &&
		(a.Kind != plan.Constant || identical(*a.Value, *b.Value)) && slices.EqualFunc(a.Args, b.Args, Equal)
}

// identical compares doubles by their bits, so that NaN is itself.
func identical(a, b types.Value) bool {
	sameBits := math.Float64bits(a.Float) == math.Float64bits(b.Float)
	a.Float, b.Float = 0, 0
	return sameBits && a == b
}

// folded returns a call, or its value if that is known already. A call that
// fails is kept, as it may be in a branch that no row reaches.
func folded(name string, result types.Type, args ...*plan.Expr) *plan.Expr {
	return fold(&plan.Expr{Kind: plan.Call, Type: result, Func: name, Args: args})
}

func fold(call *plan.Expr) *plan.Expr {
	if fn := functionsByName[call.Func]; fn != nil && fn.volatile {
		return call
	}
	if slices.ContainsFunc(call.Args, func(arg *plan.Expr) bool { return arg.Kind != plan.Constant }) {
		return call
	}
	if v, err := evaluate(call, foldingLimit(call)); err == nil {
		return Const(v)
	}
	return call
}

// literal returns the value of a constant that is not null.
func literal(e *plan.Expr) (types.Value, bool) {
	if e.Kind != plan.Constant || e.Value.Null {
		return types.Value{}, false
	}
	return *e.Value, true
}
