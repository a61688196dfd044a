package planner

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// binder types the expressions of one clause.
type binder struct {
	*Planner
	*scope
	// clause names the place in errors.
	clause string
	// grouped is true where aggregates and the window's bounds exist.
	grouped bool
	// result, if set, is the query whose outputs can be named.
	result *selection
	// lambdaParams are those of the lambdas around the expression, outermost first.
	lambdaParams []lambdaParam
}

// constants returns a binder for a clause that has no row to read.
func (p *Planner) constants(clause string) binder {
	return binder{Planner: p, scope: &scope{}, clause: clause}
}

func (b binder) bind(e ast.Expr) (*plan.Expr, error) {
	if b.terms++; b.terms > MaxTerms {
		return nil, sqlerr.New(sqlerr.StatementTooComplex, "query expands to more than %d terms", MaxTerms).At(e.Position())
	}
	bound, err := b.bindNested(e)
	if bound == nil && err == nil {
		bound, err = b.bindNode(e)
	}
	return bound, at(err, e.Position())
}

func (b binder) bindAll(list []ast.Expr) ([]*plan.Expr, error) {
	bound := make([]*plan.Expr, len(list))
	for i, e := range list {
		var err error
		if bound[i], err = b.bind(e); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

func (b binder) bindNode(e ast.Expr) (*plan.Expr, error) {
	switch e := e.(type) {
	case *ast.Literal:
		value, err := literal(e)
		return expr.Const(value), err
	case *ast.Param:
		return b.param(e.Number), nil
	case *ast.Column:
		return b.column(e)
	case *ast.Operator:
		return b.operator(e)
	case *ast.Call:
		return b.call(e)
	case *ast.Subquery:
		return b.subquery(e)
	case *ast.Case:
		return b.caseExpr(e)
	case *ast.Cast:
		value, err := b.bind(e.Value)
		if err != nil {
			return nil, err
		}
		to, err := b.resolveType(e.Type)
		if err != nil {
			return nil, err
		}
		cast, err := b.cast(value, to)
		if value.Type.Kind == types.Unknown {
			err = at(err, e.Value.Position())
		}
		return cast, err
	}
	return nil, sqlerr.New(sqlerr.SyntaxError, `"*" stands only alone in the select list, or in count(*)`)
}

// literal gives a number the narrowest of INTEGER, BIGINT and DECIMAL that holds it. One
// with an exponent or more digits than a DECIMAL has is a DOUBLE.
func literal(l *ast.Literal) (types.Value, error) {
	switch l.Kind {
	case ast.Null:
		return types.Value{Null: true}, nil
	case ast.String:
		return types.Value{Str: l.Text}, nil
	case ast.Bool:
		return types.Parse(types.Of(types.Bool), l.Text)
	}
	if n, err := strconv.ParseInt(l.Text, 10, 64); err == nil {
		if n == int64(int32(n)) {
			return types.IntValue(types.Int, n), nil
		}
		return types.IntValue(types.BigInt, n), nil
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(l.Text, "-0"), ".")
	precision := max(len(whole)+len(fraction), 1)
	if strings.ContainsAny(l.Text, "eE") || precision > types.MaxPrecision {
		return types.Parse(types.Of(types.Double), l.Text)
	}
	return types.Parse(types.DecimalOf(precision, len(fraction)), l.Text)
}

func (b binder) column(c *ast.Column) (*plan.Expr, error) {
	if b.grouped && b.result != nil {
		i, err := b.result.outputFor(c, b.clause)
		if err != nil {
			return nil, err
		}
		if i >= 0 {
			e := b.result.outputs[i].expr
			b.terms += countTerms(e)
			return e, nil
		}
	}
	e, err := b.resolve(c)
	switch {
	case err != nil:
		if e, err = b.outerColumn(c, err); err != nil {
			return b.orBareFunction(c, err)
		}
		return e, nil
	case b.grouped:
	case b.usesAggregate(e):
		return nil, sqlerr.New(sqlerr.GroupingError, "%s is not allowed in %s", c.Name, b.clause).
			WithHint("It describes an emitted row. Use it in the select list or in HAVING.")
	case b.usesWindow(e) && !b.perRowWindow:
		return nil, sqlerr.New(sqlerr.WindowingError, "%s is not allowed in %s", c.Name, b.clause).
			WithHint("A row has no window until it is grouped. Use the bounds in the select list or in HAVING.")
	}
	return e, nil
}

func countTerms(e *plan.Expr) int {
	n := 1
	for _, arg := range e.Args {
		n += countTerms(arg)
	}
	return n
}

// predicate binds a condition.
func (b binder) predicate(e ast.Expr) (*plan.Expr, error) {
	bound, err := b.bind(e)
	if err != nil {
		return nil, err
	}
	if kind := bound.Type.Kind; kind != types.Bool && kind != types.Unknown {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "argument of %s must be type BOOLEAN, not type %s", b.clause, bound.Type).At(e.Position())
	}
	bound, err = b.cast(bound, types.Of(types.Bool))
	return bound, at(err, e.Position())
}

func (b binder) operator(o *ast.Operator) (*plan.Expr, error) {
	compare := func(name string, args ...ast.Expr) ast.Expr { return &ast.Operator{At: o.At, Name: name, Args: args} }
	if o.Name == "between" {
		return b.bind(compare("and", compare(">=", o.Args[0], o.Args[1]), compare("<=", o.Args[0], o.Args[2])))
	}
	if len(o.Args) == 2 && isQuantified(o.Args[1]) {
		return b.quantified(o)
	}
	args, err := b.bindAll(o.Args)
	if err != nil {
		return nil, err
	}
	return b.apply(o.Name, args...)
}

func (b binder) caseExpr(c *ast.Case) (*plan.Expr, error) {
	var parts []ast.Expr
	for _, branch := range c.Branches {
		condition := branch.When
		if c.Operand != nil {
			condition = &ast.Operator{At: ast.At{Pos: condition.Position()}, Name: "=", Args: []ast.Expr{c.Operand, condition}}
		}
		parts = append(parts, condition, branch.Then)
	}
	if c.Else != nil {
		parts = append(parts, c.Else)
	}
	args, err := b.bindAll(parts)
	if err != nil {
		return nil, err
	}
	return b.apply("case", args...)
}

func (b binder) call(c *ast.Call) (*plan.Expr, error) {
	if c.Over != nil || isLaterFunction(c.Name) {
		return b.laterSlot(c)
	}
	if b.isAggregate(c.Name) {
		return b.aggregate(c)
	}
	if c.Distinct || c.Filter != nil || c.OrderBy != nil || isStarCall(c) {
		return nil, suggestFunction(sqlerr.New(sqlerr.WrongObjectType, "%s is not an aggregate function", c.Name).
			WithDetail("Only an aggregate takes *, DISTINCT, ORDER BY or FILTER."), c.Name)
	}
	if f := findSessionFunction(c.Name); f != nil {
		if len(c.Args) > 0 {
			return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s takes no arguments", c.Name)
		}
		return f.value(b)
	}
	args, err := b.bindAll(c.Args)
	if err != nil {
		return nil, err
	}
	if routine := b.Registered.Scalars[c.Name]; routine != nil {
		return b.bindRegistered(c.Name, routine, args)
	}
	if routine := b.routine(c); routine != nil {
		return b.bindRoutine(c.Name, routine, args)
	}
	if len(args) == 0 && (c.Name == epochMillisFunc || c.Name == "unix_date") {
		args = append(args, b.now())
	}
	e, err := b.apply(c.Name, args...)
	if err != nil && sqlerr.From(err).Code == sqlerr.UndefinedFunction {
		return nil, suggestFunction(sqlerr.From(err), c.Name)
	}
	return e, err
}

// suggestFunction looks among the aggregates too, which expr does not know.
func suggestFunction(err *sqlerr.Error, name string) *sqlerr.Error {
	var names []string
	for _, f := range slices.Concat(agg.Functions(), scalarFunctions(), tableFunctions, overFunctions) {
		if f.Name == name {
			return err
		}
		names = append(names, f.Name)
	}
	if instead, known := flinkFunctions[name]; known {
		return err.WithHint("Write %s.", instead)
	}
	return suggesting(err, name, names)
}

func isStarCall(c *ast.Call) bool {
	if len(c.Args) != 1 {
		return false
	}
	star, ok := c.Args[0].(*ast.Star)
	return ok && star.Relation == ""
}

func (b binder) aggregate(c *ast.Call) (*plan.Expr, error) {
	// ksqlDB gives ROWTIME to an aggregate that names no argument.
	if b.UpperCase && c.Name != "count" && (len(c.Args) == 0 || isStarCall(c)) {
		c = new(*c)
		c.Args = []ast.Expr{&ast.Column{At: c.At, Name: rowTimeName}}
	}
	args, outer, err := b.ownArguments(c)
	if outer != nil || err != nil {
		return outer, err
	}
	if !b.grouped {
		err := sqlerr.New(sqlerr.GroupingError, "aggregate functions are not allowed in %s", b.clause)
		if b.clause == "WHERE" {
			err = err.WithHint("Filter on an aggregate with HAVING.")
		}
		return nil, err
	}
	if c.OrderBy != nil {
		return b.orderedAggregate(c, args)
	}
	call, err := b.bindAggregate(c.Name, args, c.Distinct)
	if err != nil {
		return nil, err
	}
	return b.aggregateSlot(c, call, args)
}

// aggregateSlot adds any FILTER to a call, and returns the slot of its result. Identical calls share one.
func (b binder) aggregateSlot(c *ast.Call, call plan.AggregateCall, args []*plan.Expr) (_ *plan.Expr, err error) {
	if c.Filter != nil {
		if call, err = b.filtered(call, c.Filter); err != nil {
			return nil, err
		}
	}
	for i, param := range call.Params {
		b.coerced(args[len(args)-len(call.Params)+i], param.Type)
	}
	i := slices.IndexFunc(b.calls, func(other plan.AggregateCall) bool {
		return other.Func == call.Func && other.Distinct == call.Distinct &&
			slices.Equal(other.Params, call.Params) && slices.EqualFunc(other.Args, call.Args, expr.Equal)
	})
	if i < 0 {
		i, b.calls = len(b.calls), append(b.calls, call)
	}
	return expr.Column(b.firstCallSlot()+i, call.Type), checkCount(len(b.calls), "aggregates", c.Pos)
}

func (b binder) aggregateArgs(c *ast.Call) ([]*plan.Expr, error) {
	if isStarCall(c) {
		return nil, nil
	}
	b.clause, b.grouped = "an aggregate's argument", false
	return b.bindAll(c.Args)
}

// filtered makes a call's argument NULL, which every aggregate skips, where the condition does not hold.
func (b binder) filtered(call plan.AggregateCall, filter ast.Expr) (plan.AggregateCall, error) {
	b.clause, b.grouped = "FILTER", false
	condition, err := b.predicate(filter)
	if err != nil {
		return call, err
	}
	return agg.Filter(call, condition)
}

// evaluate computes an expression that reads no row, as a value of the given type.
func (b binder) evaluate(e ast.Expr, t types.Type) (types.Value, error) {
	bound, err := b.bind(e)
	if err == nil {
		bound, err = b.assign(bound, t)
	}
	if err != nil {
		return types.Value{}, at(err, e.Position())
	}
	value, err := expr.Evaluate(bound)
	return value, at(err, e.Position())
}
