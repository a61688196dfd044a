package planner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// selection is a SELECT whose expressions are bound over its scope's slots.
// Its outputs can still be changed before it is built into nodes.
type selection struct {
	*Planner
	*scope
	syntax *ast.Select
	// emit is the mode in force, which for a persistent query is never NoEmit.
	emit       ast.Emit
	persistent bool

	outputs       []output
	where, having *plan.Expr
	keys          []*plan.Expr
	// order sorts by outputs and, past the last of them, by sortOnly.
	order    []plan.SortKey
	sortOnly []*plan.Expr
	limit    *plan.Limit
	ttl      int64
}

type output struct {
	name ast.Name
	expr *plan.Expr
	// unnamed is true if the name comes from neither an alias nor a column.
	unnamed bool
	hidden  bool
}

func (p *Planner) bindSelect(s *ast.Select, persistent bool) (*selection, error) {
	q := &selection{Planner: p, syntax: s, emit: s.Emit, persistent: persistent}
	if persistent && s.Emit == ast.NoEmit {
		q.emit = ast.EmitChanges
	}
	q.scope = &scope{push: q.emit != ast.NoEmit, places: map[*plan.Expr]sqlerr.Pos{}}
	for _, step := range []func() error{
		q.bindFrom, q.checkPushClauses, q.bindWindow, q.bindOutputs, q.bindConditions,
		q.bindGroupBy, q.bindOrderBy, q.bindLimit, q.checkAggregation,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return q, nil
}

func (q *selection) perRow(clause string) binder { return binder{q.Planner, q.scope, clause, false} }

func (q *selection) perGroup(clause string) binder { return binder{q.Planner, q.scope, clause, true} }

func (q *selection) aggregates() bool {
	return len(q.calls) > 0 || len(q.syntax.GroupBy) > 0 || q.syntax.Having != nil
}

func (q *selection) bindFrom() error {
	from := q.syntax.From
	if from == nil {
		if q.push {
			return sqlerr.New(sqlerr.InvalidDefinition, "a push or persistent query needs a FROM clause").At(q.syntax.Pos).
				WithHint("To insert constants, write INSERT … VALUES.")
		}
		return nil
	}
	r, err := q.Relation(from.Relation)
	if err != nil {
		return err
	}
	q.relation, q.alias, q.columns = r, cmp.Or(from.Alias.Text, r.Name), columnsOf(r)
	wrongKind := func(problem string) *sqlerr.Error {
		return sqlerr.New(sqlerr.WrongObjectType, `"%s" %s`, r.Name, problem).At(from.Relation.Pos)
	}
	connector := r.Connector.Kind
	switch {
	case connector == plan.Blackhole:
		return wrongKind("is a blackhole, and keeps nothing to read").WithHint("Create it without CONNECTOR to keep its rows.")
	case r.Kind == plan.Stream && (connector == plan.Postgres || connector == plan.File && r.Derived):
		return wrongKind("is a " + string(connector) + " sink, and cannot be read").
			WithHint("Read the stream that it is made from, or create it without CONNECTOR to keep its rows here.")
	case r.Kind == plan.View && q.push:
		return wrongKind("is a view, and cannot be followed").WithHint("Read it with a SELECT that has no EMIT.")
	case r.Kind == plan.Table && q.persistent:
		return notSupported(from.Relation.Pos, "a persistent query over a table").WithHint("Read the stream that the table is made from.")
	}
	return nil
}

func (q *selection) checkPushClauses() error {
	switch s := q.syntax; {
	case q.push && len(s.OrderBy) > 0:
		return notSupported(s.OrderBy[0].Expr.Position(), "ORDER BY in a push or persistent query").
			WithHint("Only a result that ends can be sorted: use a SELECT without EMIT.")
	case q.push && s.Distinct:
		return notSupported(s.Pos, "SELECT DISTINCT in a push or persistent query").WithHint("Use GROUP BY, or a SELECT without EMIT.")
	case q.persistent && (s.Limit != nil || s.Offset != nil):
		return notSupported(cmp.Or(s.Limit, s.Offset).Position(), "LIMIT or OFFSET in a persistent query")
	}
	return nil
}

func (q *selection) bindOutputs() error {
	for _, item := range q.syntax.Items {
		var err error
		if star, ok := item.Expr.(*ast.Star); ok && item.Alias.Text == "" {
			err = q.expand(star)
		} else {
			err = q.bindOutput(item)
		}
		if err = cmp.Or(err, checkCount(len(q.outputs), "outputs", item.Expr.Position())); err != nil {
			return err
		}
	}
	return nil
}

func (q *selection) expand(star *ast.Star) error {
	if err := q.checkQualifier(star.Relation, star.Pos); err != nil {
		return err
	}
	if q.relation == nil {
		return sqlerr.New(sqlerr.SyntaxError, "SELECT * needs a FROM clause").At(star.Pos)
	}
	for i, c := range q.relation.Columns {
		if !c.Hidden {
			q.outputs = append(q.outputs, output{name: ast.Name{Text: c.Name, Pos: star.Pos}, expr: q.columnAt(i, star.Pos)})
		}
	}
	return nil
}

func (q *selection) bindOutput(item ast.SelectItem) error {
	e, err := q.perGroup("SELECT").bind(item.Expr)
	o := output{name: item.Alias, expr: e}
	if o.name.Text == "" {
		_, isColumn := item.Expr.(*ast.Column)
		o.name, o.unnamed = ast.Name{Text: cmp.Or(impliedName(item.Expr), kindName(item.Expr)), Pos: item.Expr.Position()}, !isColumn
	}
	q.outputs = append(q.outputs, o)
	return err
}

// impliedName and, failing it, kindName name an output as PostgreSQL does.
func impliedName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Column:
		return e.Name
	case *ast.Call:
		return e.Name
	case *ast.Cast:
		return impliedName(e.Value)
	case *ast.Case:
		return impliedName(e.Else)
	}
	return ""
}

var postgresTypeNames = map[types.Kind]string{
	types.Bool: "bool", types.Int: "int4", types.BigInt: "int8", types.Double: "float8", types.Decimal: "numeric",
	types.Bytes: "bytea",
}

func kindName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Cast:
		return cmp.Or(postgresTypeNames[e.Type.Kind], strings.ToLower(e.Type.String()))
	case *ast.Case:
		return "case"
	}
	return "?column?"
}

func (q *selection) bindConditions() (err error) {
	if q.syntax.Where != nil {
		if q.where, err = q.perRow("WHERE").predicate(q.syntax.Where); err != nil {
			return q.explainAlias(err, q.syntax.Where)
		}
	}
	if q.syntax.Having != nil {
		if q.having, err = q.perGroup("HAVING").predicate(q.syntax.Having); err != nil {
			return q.explainAlias(err, q.syntax.Having)
		}
	}
	return nil
}

// explainAlias adds a hint to the error of a condition that names an output.
func (q *selection) explainAlias(err error, condition ast.Expr) error {
	switch e := condition.(type) {
	case *ast.Operator:
		for _, arg := range e.Args {
			err = q.explainAlias(err, arg)
		}
	case *ast.Column:
		if failure := sqlerr.From(err); failure.Code == sqlerr.UndefinedColumn && failure.Pos == e.Pos && q.hasOutput(e.Name) {
			return failure.WithHint("WHERE and HAVING cannot use an output's name. Repeat its expression.")
		}
	}
	return err
}

func (q *selection) hasOutput(name string) bool {
	return slices.ContainsFunc(q.outputs, func(o output) bool { return o.name.Text == name })
}

// outputFor returns the output that an ordinal or a bare name stands for, or -1.
func (q *selection) outputFor(e ast.Expr, clause string) (int, error) {
	found := -1
	switch e := e.(type) {
	case *ast.Literal:
		n, err := strconv.Atoi(e.Text)
		if e.Kind != ast.Number || err != nil {
			return 0, sqlerr.New(sqlerr.SyntaxError, "non-integer constant in %s", clause).At(e.Pos).
				WithHint("A column's name takes double quotes, or none.")
		}
		if n < 1 || n > len(q.outputs) {
			return 0, sqlerr.New(sqlerr.InvalidColumnReference, "%s position %d is not in select list", clause, n).At(e.Pos)
		}
		return n - 1, nil
	case *ast.Column:
		for i, o := range q.outputs {
			if e.Relation != "" || o.name.Text != e.Name {
				continue
			}
			if found >= 0 && !expr.Equal(o.expr, q.outputs[found].expr) {
				return 0, sqlerr.New(sqlerr.AmbiguousColumn, `%s "%s" is ambiguous`, clause, e.Name).At(e.Pos)
			}
			found = i
		}
	}
	return found, nil
}

func (q *selection) bindGroupBy() error {
	if err := checkCount(len(q.syntax.GroupBy), "GROUP BY items", q.syntax.Pos); err != nil {
		return err
	}
	for _, item := range q.syntax.GroupBy {
		key, err := q.groupKey(item)
		if err != nil {
			return at(err, item.Position())
		}
		if key != nil && indexOfExpr(q.keys, key) < 0 {
			q.keys = append(q.keys, key)
		}
	}
	return nil
}

// groupKey returns nil for a pseudo-column of the query's window, by which it groups already.
func (q *selection) groupKey(item ast.Expr) (key *plan.Expr, err error) {
	selected := -1
	// Here, unlike in ORDER BY, an input's name wins over an output's.
	if c, isColumn := item.(*ast.Column); !isColumn || q.find(c.Name) < 0 {
		if selected, err = q.outputFor(item, "GROUP BY"); err != nil {
			return nil, err
		}
	}
	if selected >= 0 {
		key = q.outputs[selected].expr
	} else if key, err = q.perGroup("GROUP BY").bind(item); err != nil {
		return nil, err
	}
	if q.usesAggregate(key) {
		return nil, sqlerr.New(sqlerr.GroupingError, "aggregate functions are not allowed in GROUP BY")
	}
	if !q.usesWindow(key) {
		return q.typed(key)
	}
	for _, name := range windowColumns {
		if pseudo, err := q.windowColumn(name, 0); err != nil || expr.Equal(pseudo, key) {
			return nil, err
		}
	}
	return nil, sqlerr.New(sqlerr.WindowingError, "GROUP BY cannot compute with the bounds of a window").
		WithHint("Each window is its own group already.")
}

func (q *selection) bindOrderBy() error {
	if err := checkCount(len(q.syntax.OrderBy), "ORDER BY items", q.syntax.Pos); err != nil {
		return err
	}
	for _, item := range q.syntax.OrderBy {
		column, err := q.sortColumn(item.Expr)
		if err != nil {
			return at(err, item.Expr.Position())
		}
		q.order = append(q.order, plan.SortKey{Column: column, Descending: item.Descending, NullsFirst: item.NullsFirst})
	}
	return nil
}

func (q *selection) sortColumn(item ast.Expr) (int, error) {
	if i, err := q.outputFor(item, "ORDER BY"); err != nil || i >= 0 {
		return i, err
	}
	e, err := q.perGroup("ORDER BY").bind(item)
	if err != nil {
		return 0, err
	}
	if i := q.outputOf(e); i >= 0 {
		return i, nil
	}
	if q.syntax.Distinct {
		return 0, sqlerr.New(sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
	}
	e, err = q.typed(e)
	q.sortOnly = append(q.sortOnly, e)
	return len(q.outputs) + len(q.sortOnly) - 1, err
}

// outputOf returns the first output that is exactly e, or -1.
func (q *selection) outputOf(e *plan.Expr) int {
	return slices.IndexFunc(q.outputs, func(o output) bool { return expr.Equal(o.expr, e) })
}

func (q *selection) bindLimit() (err error) {
	if q.syntax.Limit == nil && q.syntax.Offset == nil {
		return nil
	}
	q.limit = &plan.Limit{}
	if q.limit.Count, err = q.rowCount(q.syntax.Limit, "LIMIT", -1); err != nil {
		return err
	}
	q.limit.Offset, err = q.rowCount(q.syntax.Offset, "OFFSET", 0)
	return err
}

// rowCount evaluates a LIMIT or OFFSET, for which NULL is the same as none.
func (q *selection) rowCount(e ast.Expr, clause string, absent int64) (int64, error) {
	if e == nil {
		return absent, nil
	}
	n, err := q.constants(clause).evaluate(e, types.Of(types.BigInt))
	if err != nil || n.Null {
		return absent, err
	}
	if n.Int < 0 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s must not be negative", clause).At(e.Position())
	}
	return n.Int, nil
}

func (q *selection) checkAggregation() error {
	switch {
	case q.window != nil && !q.aggregates():
		return sqlerr.New(sqlerr.WindowingError, "WINDOW needs an aggregate function or GROUP BY").At(q.syntax.Window.Pos)
	case !q.push || !q.aggregates():
		return nil
	case q.relation.Kind == plan.Table:
		return notSupported(q.syntax.EmitPos, "a push query that aggregates a table").
			WithHint("Leave out EMIT to aggregate the table's present rows.")
	case q.emit == ast.EmitFinal && q.window == nil && !canEnd(q.relation):
		return sqlerr.New(sqlerr.WindowingError, `EMIT FINAL with no WINDOW would never emit, since "%s" has no end`, q.relation.Name).
			At(q.syntax.EmitPos).WithHint("Add a WINDOW, or use EMIT CHANGES, or leave out EMIT for the answer so far.")
	}
	return nil
}

// canEnd reports whether a stream is bounded, or is written by a query that may finish.
func canEnd(r *plan.Relation) bool {
	kind := r.Connector.Kind
	return kind == plan.File || kind == plan.Datagen && r.Connector.Datagen.Rows > 0 || kind == plan.Native && r.Derived
}
