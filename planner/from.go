package planner

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// maxInputs bounds the relations and subqueries of a plan. A view or a WITH
// query counts each time that it is read, since each can read the last one twice.
const maxInputs = 500

func (q *selection) bindFrom() (err error) {
	switch from := q.syntax.From; {
	case from == nil:
		q.input, err = q.oneRow(q.syntax.Pos)
	case from.Join != nil:
		err = q.bindJoins(from)
	case from.AsOf != nil:
		err = misplacedAsOf(from)
	default:
		q.input, err = q.bindInput(from)
	}
	return err
}

func (q *selection) oneRow(pos sqlerr.Pos) (input, error) {
	if q.push {
		return input{}, sqlerr.New(sqlerr.InvalidDefinition, "a push or persistent query needs a FROM clause that starts with a stream or table").
			At(pos).WithHint("To insert constants, write INSERT … VALUES.")
	}
	return input{root: &plan.Node{Scan: &plan.Scan{}}}, nil
}

func (p *Planner) countInput(pos sqlerr.Pos) error {
	if p.inputs++; p.inputs > maxInputs {
		return sqlerr.New(sqlerr.StatementTooComplex, "query expands to more than %d relations and subqueries", maxInputs).At(pos)
	}
	return nil
}

// bindInput binds anything in FROM but a join.
func (q *selection) bindInput(from *ast.From) (input, error) {
	if err := q.countInput(from.Pos); err != nil {
		return input{}, err
	}
	visible := q.visibleTables()
	switch {
	case from.Union != nil:
		return q.bindUnion(from)
	case from.Unnest != nil:
		return q.bindConstantUnnest(from)
	case from.Query != nil:
		return q.bindSubquery(from, q.subquery(from.Query, visible), false)
	}
	for i, table := range slices.Backward(visible) {
		if table.Name.Text == from.Relation.Text {
			if len(from.Columns) < len(table.Columns) {
				named := *from
				named.Columns = slices.Concat(from.Columns, table.Columns[len(from.Columns):])
				from = &named
			}
			inner := q.subquery(table.Query, visible[:i])
			inner.hiddenLevels = max(q.hiddenLevels, q.levelsUnder(table))
			return q.bindSubquery(from, inner, false)
		}
	}
	r, err := q.Relation(from.Relation)
	if err = cmp.Or(q.use(from.Relation), err); err != nil {
		return input{}, err
	}
	if r.Kind != plan.SavedQuery {
		return q.bindRelation(from, r)
	}
	var in input
	err = q.expandView(r, from.Relation.Pos, func(s *ast.Select) (err error) {
		view := q.subquery(s, nil)
		view.outer = nil
		in, err = q.bindSubquery(from, view, true)
		return err
	})
	for i := range in.sources {
		in.sources[i].pos = from.Relation.Pos
	}
	return in, err
}

func (q *selection) visibleTables() []ast.CommonTable {
	return slices.Concat(q.commonTables, q.syntax.With)
}

func aliasOf(from *ast.From) string { return cmp.Or(from.Alias.Text, from.Relation.Text) }

func (q *selection) bindRelation(from *ast.From, stored *plan.Relation) (input, error) {
	r, err := renamed(stored, from.Columns)
	if err = cmp.Or(err, q.checkReadable(stored, from.Relation.Pos)); err != nil {
		return input{}, err
	}
	scan := &plan.Scan{Relation: r.Name, Delay: r.Delay, ProcessingTime: r.ProcessingTime, Follow: q.push}
	if i := slices.Index(columnNames(stored), stored.TimeColumn); i >= 0 {
		if scan.EventTime, err = eventTime(stored, expr.Column(i, r.Columns[i].Type)); err != nil {
			return input{}, err
		}
	}
	in := q.inputOf(&plan.Node{Scan: scan, Columns: columnsOf(stored)}, r, aliasOf(from), scan)
	in.sources = []source{{stored: stored, pos: from.Relation.Pos, scan: scan}}
	switch r.Kind {
	case plan.Stream:
		in.offer = func(e *plan.Expr, rescan bool) timing { return q.timeScanBy(in.sources[0], e, rescan) }
	case plan.Table:
		q.readTable(&in, stored)
	}
	return in, nil
}

// readTable turns a table's history, where that is what the scan gives, into its rows or their changes.
func (q *selection) readTable(in *input, r *plan.Relation) {
	declared, scan := isDeclaredTable(r), in.root.Scan
	in.versioned, in.keyNotNull = r.Changes != plan.Appends, declared
	// A client starts from a native table's present rows, where it can.
	needsHistory := r.Connector.Kind != plan.Native || q.push && q.needsVersions()
	scan.Changelog = declared && needsHistory || q.persistent && in.versioned
	if q.push || scan.Changelog {
		in.root.Changes = r.Changes
	}
	if scan.Changelog {
		// A row must be withdrawn with the time and offset that it came with.
		in.keepRecord()
		in.rank(&plan.Rank{Keys: in.wholeKey(), Newest: true, Limit: 1, ByKey: true, Final: !q.push})
	}
}

// needsVersions reports whether the query, or one that reads it, has a join, which may ask for a
// row's earlier versions, or a trigger with no groups, which the node that keeps them may have to fire.
func (q *selection) needsVersions() bool {
	s := q.syntax
	return q.outerNeedsVersions || s.From != nil && s.From.Join != nil || s.Trigger != nil && len(s.GroupBy) == 0
}

func (q *selection) checkReadable(r *plan.Relation, pos sqlerr.Pos) error {
	wrongKind := func(problem string) *sqlerr.Error {
		return sqlerr.New(sqlerr.WrongObjectType, `"%s" %s`, r.Name, problem).At(pos)
	}
	switch connector := r.Connector.Kind; {
	case connector == plan.Blackhole:
		return wrongKind("is a blackhole, and keeps nothing to read").WithHint("Create it without CONNECTOR to keep its rows.")
	case r.Kind == plan.Stream && (connector == plan.Postgres || connector == plan.File && r.Derived):
		return wrongKind("is a " + string(connector) + " sink, and cannot be read").
			WithHint("Read the stream that it is made from, or create it without CONNECTOR to keep its rows here.")
	case r.Kind == plan.View && q.push:
		return wrongKind("is a system view, and cannot be followed").WithHint("Read it with a SELECT that has no EMIT.")
	}
	return nil
}

// subquery returns a query that q reads, yet to be bound.
func (q *selection) subquery(s *ast.Select, visible []ast.CommonTable) *selection {
	inner := &selection{
		Planner: q.Planner, syntax: s, persistent: q.persistent, depth: q.depth + 1, commonTables: visible, outer: q.outer, hiddenLevels: q.hiddenLevels,
		outerEmit: q.emit, underFinal: q.isFinal(), mustAppend: q.mustAppend || q.hasWindow(), outerNeedsVersions: q.needsVersions(),
	}
	if q.push {
		inner.emit = cmp.Or(s.Emit, q.emit)
		if s.Emit == ast.NoEmit && (s.Window != nil || len(s.GroupBy) > 0) {
			inner.emit = ast.EmitFinal
		}
	}
	return inner
}

func (q *selection) hasWindow() bool {
	return q.syntax.Window != nil || q.syntax.From != nil && q.syntax.From.Function != nil
}

// isFinal reports whether something waits for the watermark to pass the rows that q reads.
func (q *selection) isFinal() bool {
	s := q.syntax
	return s.Emit == ast.EmitFinal || s.Emit == ast.NoEmit && (q.underFinal || q.emit == ast.EmitFinal && q.hasWindow())
}

// bindSubquery builds a query's nodes, and describes their result.
func (q *selection) bindSubquery(from *ast.From, inner *selection, isView bool) (input, error) {
	if from == q.syntax.From && from.Columns == nil && from.Function == nil {
		inner.reader = q
	}
	borrowed := q.borrowed
	if err := inner.bind(); err != nil {
		return input{}, err
	}
	inner.barrier = isView && q.borrowed > borrowed
	err := inner.typeOutputs()
	if err == nil && isView {
		err = inner.nameOutputs()
	}
	if err != nil {
		return input{}, err
	}
	return q.read(inner, aliasOf(from), from.Columns)
}

// read builds a subquery whose outputs are settled.
func (q *selection) read(inner *selection, alias string, names []ast.Name) (input, error) {
	r, err := renamed(inner.result(cmp.Or(alias, "subquery"), inner.kind()), names)
	if err != nil {
		return input{}, err
	}
	if err := inner.build(); err != nil {
		return input{}, err
	}
	in := q.inputOf(inner.root, r, alias, nil)
	in.sources, in.offer, in.timed = inner.sources, inner.offerOutput, inner.isTimed()
	in.open, in.settled = inner.readsOpenWindows() && !inner.waits(), inner.settled || inner.waits()
	if inner.passesRows() {
		in.keyNotNull, in.unordered, in.versioned = inner.keyNotNull, inner.unordered, inner.versioned && in.unique
	}
	return in, nil
}
