package planner

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// selection is a SELECT whose expressions are bound over its scope's slots.
// Its outputs can still be changed before it is built into nodes.
type selection struct {
	*Planner
	*scope
	syntax *ast.Select
	// emit is the mode in force. It is NoEmit throughout a pull query, and nowhere in any other.
	emit       ast.Emit
	persistent bool

	// depth counts the queries around this one, and outerEmit is the mode of the nearest.
	depth        int
	outerEmit    ast.Emit
	commonTables []ast.CommonTable
	// underFinal is true if a query above waits for the watermark, and mustAppend if it cannot take changes.
	underFinal, mustAppend bool
	// outerNeedsVersions is needsVersions of the query above.
	outerNeedsVersions bool
	// reader is the query that reads this one and nothing else, if there is one.
	reader *selection
	// outer is set within a subquery in an expression. The nearest hiddenLevels queries around it cannot be named.
	outer        *correlation
	hiddenLevels int
	// barrier is true of a view that reads what the user may not.
	barrier bool
	// joins is true if FROM joins two relations or more.
	joins bool
	// applied holds the conjuncts of WHERE that the subquery has seen to.
	applied []ast.Expr

	outputs []output
	// stamp, if set, is over the outputs, and is the time that their rows are written with.
	stamp *plan.Expr
	// where holds conjuncts, and having at most one condition.
	where, having []*plan.Expr
	keys          []*plan.Expr
	// partition is what PARTITION BY gives. It is empty for NULL, and nil with no such clause.
	partition []*plan.Expr
	// expands is true if a Windows node, and not the aggregate, makes the query's windows.
	expands bool
	// regroups holds the keys that are the start and end of a window which rows have already.
	regroups   []*plan.Expr
	trigger    *window.Trigger
	conditions []*plan.Expr
	// order sorts by outputs and, past the last of them, by sortOnly.
	order    []plan.SortKey
	sortOnly []*plan.Expr
	limit    *plan.Limit
	// distinctOn holds columns, numbered as those of order are.
	distinctOn []int
	// keptRecord is where the recordColumns are, if they are stored under WHERE.
	keptRecord int
}

type output struct {
	name ast.Name
	expr *plan.Expr
	// unnamed is true if the name comes from neither an alias nor a column.
	unnamed bool
	// ofField is true if it comes from a struct's field.
	ofField bool
	// hidden and inKey are as in plan.Column.
	hidden, inKey bool
}

// bindSelect binds an outermost query. It is persistent if it writes a kind of relation.
func (p *Planner) bindSelect(s *ast.Select, writes plan.RelationKind) (*selection, error) {
	q := &selection{Planner: p, syntax: s, emit: s.Emit, persistent: writes != "", mustAppend: writes == plan.Stream}
	if q.persistent && s.Emit == ast.NoEmit {
		q.emit = ast.EmitChanges
	}
	p.stored = q.persistent
	if err := q.bind(); err != nil {
		return nil, err
	}
	return q, q.spellOutputs()
}

func (q *selection) bind() error {
	q.scope = &scope{query: q, push: q.emit != ast.NoEmit, places: map[*plan.Expr]sqlerr.Pos{}}
	for _, step := range []func() error{
		q.checkClauses, q.bindFrom, q.bindWindow, q.bindOutputs, q.bindConditions,
		q.bindGroupBy, q.bindOrderBy, q.bindDistinctOn, q.bindLimit, q.bindPartitionBy, q.placeWindows, q.bindEmit, q.placeLater,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (q *selection) perRow(clause string) binder {
	return binder{Planner: q.Planner, scope: q.scope, clause: clause}
}

func (q *selection) perGroup(clause string) binder {
	return binder{Planner: q.Planner, scope: q.scope, clause: clause, grouped: true}
}

func (q *selection) aggregates() bool {
	return len(q.calls) > 0 || len(q.syntax.GroupBy) > 0 || q.syntax.Having != nil
}

func (q *selection) checkClauses() error {
	switch s := q.syntax; {
	case q.depth > sql.MaxNesting:
		return sqlerr.New(sqlerr.StatementTooComplex, "queries read one another more than %d levels deep", sql.MaxNesting).At(s.Pos)
	case q.push && len(s.OrderBy) > 0:
		return notSupported(s.OrderBy[0].Expr.Position(), "ORDER BY in a push or persistent query").
			WithHint("Only a result that ends can be sorted: use a SELECT without EMIT.")
	case q.persistent && (s.Limit != nil || s.Offset != nil):
		return notSupported(cmp.Or(s.Limit, s.Offset).Position(), "LIMIT or OFFSET in a persistent query")
	case q.depth > 0 && q.push && cmp.Or(s.Limit, s.Offset) != nil:
		return notSupported(cmp.Or(s.Limit, s.Offset).Position(), "LIMIT or OFFSET in a subquery of a push query").WithHint("Put it on the outermost query, or filter on row_number().")
	}
	return nil
}

// bindWhere returns the conjuncts of WHERE that are still to be applied.
func (q *selection) bindWhere() (conjuncts []*plan.Expr, err error) {
	for _, written := range writtenConjuncts(q.syntax.Where) {
		conjunct, err := q.perRow("WHERE").predicate(written)
		if err != nil {
			return nil, q.explainAlias(err, written)
		}
		if !slices.Contains(q.applied, written) {
			conjuncts = append(conjuncts, conjunctsOf(conjunct)...)
		}
	}
	return conjuncts, nil
}

func writtenConjuncts(condition ast.Expr) (list []ast.Expr) {
	if o, ok := condition.(*ast.Operator); ok && o.Name == "and" {
		for _, arg := range o.Args {
			list = append(list, writtenConjuncts(arg)...)
		}
	} else if condition != nil {
		list = append(list, condition)
	}
	return list
}

func (q *selection) bindConditions() (err error) {
	// Joins have taken WHERE in already.
	if from := q.syntax.From; from == nil || from.Join == nil {
		if q.where, err = q.bindWhere(); err != nil {
			return err
		}
	}
	if q.syntax.Having != nil {
		having, err := q.perGroup("HAVING").predicate(q.syntax.Having)
		if err != nil {
			return q.explainAlias(err, q.syntax.Having)
		}
		q.having = []*plan.Expr{having}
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
		if failure := sqlerr.From(err); failure.Code == sqlerr.UndefinedColumn && failure.Pos == e.Pos &&
			slices.ContainsFunc(q.syntax.Items, func(item ast.SelectItem) bool { return item.Alias.Text == e.Name }) {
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

// groupKey returns nil for a pseudo-column of a WINDOW clause, by which it groups already.
func (q *selection) groupKey(item ast.Expr) (key *plan.Expr, err error) {
	if constant := q.constantKey(item); constant != nil {
		return q.typed(constant)
	}
	selected := -1
	// Here, unlike in ORDER BY, an input's name wins over an output's.
	if c, isColumn := item.(*ast.Column); !isColumn || q.find(c, q.parts) == nil {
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
		return nil, sqlerr.New(sqlerr.GroupingError, "aggregate functions, OVER, EXPLODE and emit_kind are not allowed in GROUP BY")
	}
	if q.perRowWindow || !q.usesWindow(key) {
		return q.typed(key)
	}
	if q.windowColumnName(key) != "" {
		return nil, nil
	}
	return nil, sqlerr.New(sqlerr.WindowingError, "GROUP BY cannot compute with the bounds of a window").
		WithHint("Each window is its own group already.")
}

// constantKey returns a literal of GROUP BY that is selected too, unless it is the position of an output that
// can be grouped by. That is how ksqlDB, which has no positions, makes a table of one row.
func (q *selection) constantKey(item ast.Expr) *plan.Expr {
	if _, isLiteral := item.(*ast.Literal); !isLiteral || !q.persistent {
		return nil
	}
	if i, err := q.outputFor(item, "GROUP BY"); err == nil && !q.usesAggregate(q.outputs[i].expr) {
		return nil
	}
	if constant, err := q.perRow("GROUP BY").bind(item); err == nil && q.outputOf(constant) >= 0 {
		return constant
	}
	return nil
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
	if e, err = q.typed(e); err == nil && indexOfExpr(q.sortOnly, e) < 0 {
		q.sortOnly = append(q.sortOnly, e)
	}
	return len(q.outputs) + indexOfExpr(q.sortOnly, e), err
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
