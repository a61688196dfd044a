package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// A subquery in an expression is planned by itself, with a Parameter for each value that it takes from
// the query around it. In that query it is a Subquery whose arguments are those values, so the rest of
// the planner checks and moves it as it would a call. Last of all, expand.go makes joins of it.

// subplan is what a Subquery expression runs.
type subplan struct {
	kind ast.SubqueryKind
	root *plan.Node
	// comparison is the operator of an AnyRow. Its left operand is the expression's last argument.
	comparison string
	// spread is true of an ArrayOf that gives a struct, with an array for each column.
	spread  bool
	sources []source
}

// correlation links a subquery to the clause that holds it.
type correlation struct {
	outer binder
	// arguments are over the outer query's slots.
	arguments []*plan.Expr
}

// parameter returns what stands in the subquery for a value of the outer query.
func (c *correlation) parameter(argument *plan.Expr) *plan.Expr {
	i := indexOfExpr(c.arguments, argument)
	if i < 0 {
		i, c.arguments = len(c.arguments), append(c.arguments, argument)
	}
	return &plan.Expr{Kind: plan.Parameter, Type: argument.Type, Column: i}
}

// column finds a name in the queries around a subquery, past some of them. It returns nil if there are no more.
func (c *correlation) column(name *ast.Column, past int) (e *plan.Expr, err error) {
	if past == 0 {
		e, err = c.outer.column(name)
	} else if further := c.outer.correlation(); further != nil {
		e, err = further.column(name, past-1)
	}
	if e == nil || err != nil {
		return nil, err
	}
	return c.parameter(e), nil
}

// levelsUnder counts the queries around q that are within the reach of a WITH query, which therefore cannot name their columns.
func (q *selection) levelsUnder(table ast.CommonTable) (levels int) {
	isTable := func(t ast.CommonTable) bool { return t.Query == table.Query }
	for link := q.outer; link != nil && slices.ContainsFunc(link.outer.query.visibleTables(), isTable); link = link.outer.correlation() {
		levels++
	}
	return levels
}

// correlation returns nil outside a subquery in an expression.
func (s *scope) correlation() *correlation {
	if s.query == nil {
		return nil
	}
	return s.query.outer
}

// outerColumn looks in the queries around this one for a name that has failed to resolve here.
func (b binder) outerColumn(c *ast.Column, failure error) (*plan.Expr, error) {
	isUnknown := func(err error) bool {
		code := sqlerr.From(err).Code
		return code == sqlerr.UndefinedTable || code == sqlerr.UndefinedColumn && c.Relation == ""
	}
	if b.correlation() == nil || !isUnknown(failure) {
		return nil, failure
	}
	e, err := b.correlation().column(c, b.query.hiddenLevels)
	switch {
	case e != nil && err == nil:
		return e, nil
	case err == nil || isUnknown(err):
		return nil, failure
	}
	return nil, err
}

// ownArguments binds those of an aggregate. If the call reads only an outer query's columns
// it aggregates that query's rows, and its result is returned instead.
func (b binder) ownArguments(c *ast.Call) (args []*plan.Expr, outer *plan.Expr, err error) {
	link := b.correlation()
	if link == nil {
		args, err = b.aggregateArgs(c)
		return args, nil, err
	}
	known := len(link.arguments)
	if args, err = b.aggregateArgs(c); err != nil || slices.ContainsFunc(args, readsRow) {
		return args, nil, err
	}
	others := mapped(c.OrderBy, func(item ast.OrderItem) ast.Expr { return item.Expr })
	if c.Filter != nil {
		others = append(others, c.Filter)
	}
	read, err := b.aggregateArgs(&ast.Call{Args: others})
	if read = append(read, args...); err != nil || slices.ContainsFunc(read, readsRow) || !slices.ContainsFunc(read, hasParameter) {
		return args, nil, err
	}
	link.arguments = link.arguments[:known]
	if outer, err = link.outer.aggregate(c); err != nil {
		return nil, nil, err
	}
	return nil, link.parameter(outer), nil
}

// bindSubplan plans a subquery, and returns the values that it takes from this query.
func (b binder) bindSubplan(s *ast.Subquery) (*subplan, []*plan.Expr, error) {
	switch {
	case b.query == nil:
		return nil, nil, notSupported(s.Pos, "a subquery in "+b.clause)
	case b.push:
		return nil, nil, notSupported(s.Pos, "a subquery outside FROM in a push or persistent query").
			WithHint("Put the subquery in FROM and join to it, or use a SELECT without EMIT.")
	case len(b.lambdaParams) > 0:
		return nil, nil, notSupported(s.Pos, "a subquery in a lambda")
	}
	inner := b.query.subquery(s.Query, b.query.visibleTables())
	inner.outer, inner.hiddenLevels = &correlation{outer: b}, 0
	if err := b.countInput(s.Pos); err != nil {
		return nil, nil, err
	}
	if err := inner.bind(); err != nil {
		return nil, nil, err
	}
	if err := inner.typeOutputs(); err != nil {
		return nil, nil, err
	}
	if err := inner.build(); err != nil {
		return nil, nil, err
	}
	return &subplan{kind: s.Kind, root: inner.root, sources: inner.sources}, inner.outer.arguments, nil
}

// bindColumn is bindSubplan for a subquery that must have one column, unless only its rows' existence matters.
func (b binder) bindColumn(s *ast.Subquery) (*subplan, []*plan.Expr, error) {
	sub, args, err := b.bindSubplan(s)
	if err == nil && s.Kind != ast.Exists && len(sub.root.Columns) != 1 {
		err = sqlerr.New(sqlerr.SyntaxError, "subquery must return only one column").At(s.Pos)
	}
	return sub, args, err
}

// lateralArrays returns the array of each column of a LATERAL subquery, and the columns' names.
func (q *selection) lateralArrays(from *ast.From, over input) (arrays []*plan.Expr, names []string, err error) {
	if q.push {
		return nil, nil, notSupported(from.Pos, "a LATERAL subquery in a push or persistent query").WithHint("Write a join, or use a SELECT without EMIT.")
	}
	sub, args, err := q.over(over, "LATERAL").bindSubplan(&ast.Subquery{At: ast.At{Pos: from.Pos}, Kind: ast.ArrayOf, Query: from.Query})
	if err != nil {
		return nil, nil, err
	}
	fields := make([]types.Column, len(sub.root.Columns))
	for i, c := range sub.root.Columns {
		fields[i], names = types.Column{Name: parameterName(i), Type: types.ArrayOf(c.Type)}, append(names, c.Name)
	}
	sub.spread = true
	call, err := q.subqueryCall(sub, types.StructOf(fields), args)
	for i := range fields {
		arrays = append(arrays, expr.FieldAt(call, i))
	}
	return arrays, names, at(err, from.Pos)
}

// subqueryCall returns the expression that runs a subplan. Those that are alike are one, as GROUP BY needs.
func (p *Planner) subqueryCall(s *subplan, t types.Type, args []*plan.Expr) (*plan.Expr, error) {
	key := fmt.Sprint(len(p.subplans))
	if !computesAnywhere(s.root, draws) {
		key = fmt.Sprint(s.kind, s.spread, s.comparison, signature(*s.root))
	}
	i, known := p.subplanKeys[key]
	if !known {
		if p.subplanKeys == nil {
			p.subplanKeys = map[string]int{}
		}
		i, p.subplans = len(p.subplans), append(p.subplans, s)
		p.subplanKeys[key] = i
	}
	return &plan.Expr{Kind: plan.Subquery, Type: t, Column: i, Func: "subquery", Args: args}, t.Check()
}

func (b binder) subquery(s *ast.Subquery) (*plan.Expr, error) {
	if isQuantified(s) {
		return nil, sqlerr.New(sqlerr.SyntaxError, "ANY and ALL stand only on the right of a comparison")
	}
	sub, args, err := b.bindColumn(s)
	if err != nil {
		return nil, err
	}
	t := sub.root.Columns[0].Type
	switch s.Kind {
	case ast.Exists:
		t = boolType
	case ast.ArrayOf:
		t = types.ArrayOf(t)
	}
	return b.subqueryCall(sub, t, args)
}

func isQuantified(e ast.Expr) bool {
	s, ok := e.(*ast.Subquery)
	return ok && (s.Kind == ast.AnyRow || s.Kind == ast.AllRows)
}

var opposites = map[string]string{"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

// quantified binds IN, ANY or ALL with a subquery. A comparison holds of all rows unless its opposite does of any.
func (b binder) quantified(o *ast.Operator) (*plan.Expr, error) {
	s, comparison := o.Args[1].(*ast.Subquery), o.Name
	if comparison == "in" {
		comparison = "="
	}
	if opposites[comparison] == "" {
		return nil, notSupported(o.Pos, "this operator before ANY or ALL of a subquery").WithHint("Test the rows with EXISTS.")
	}
	value, err := b.bind(o.Args[0])
	if err != nil {
		return nil, err
	}
	sub, args, err := b.bindColumn(s)
	if err != nil {
		return nil, err
	}
	column := expr.Column(0, sub.root.Columns[0].Type)
	compared, err := b.apply(comparison, value, column)
	if err != nil {
		return nil, err
	}
	operands, err := alike(compared.Args)
	if err != nil {
		return nil, err
	}
	sub.root = projection(sub.root, operands[right])
	if sub.kind, sub.comparison = ast.AnyRow, comparison; s.Kind == ast.AllRows {
		sub.comparison = opposites[comparison]
	}
	e, err := b.subqueryCall(sub, boolType, append(args, operands[left]))
	if s.Kind == ast.AllRows {
		e = negation(e)
	}
	return e, err
}

// alike gives the operands of a comparison exactly the same type, as keys must have.
func alike(operands []*plan.Expr) (cast [2]*plan.Expr, err error) {
	common, err := commonType(operands...)
	for i := 0; i < len(cast) && err == nil; i++ {
		cast[i], err = expr.Cast(operands[i], common)
	}
	return cast, err
}

// subqueryName names an output as PostgreSQL does.
func subqueryName(s *ast.Subquery) string {
	switch s.Kind {
	case ast.Exists:
		return "exists"
	case ast.ArrayOf:
		return "array"
	}
	query := s.Query
	for query.From != nil && query.From.Union != nil {
		query = query.From.Union[0]
	}
	return cmp.Or(query.Items[0].Alias.Text, impliedName(query.Items[0].Expr))
}
