package planner

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// source is the bottom of a query, which its subqueries share.
type source struct {
	// stored is nil if there is no FROM.
	stored *plan.Relation
	pos    sqlerr.Pos
	scan   *plan.Scan
}

func (q *selection) bindFrom() error {
	from := q.syntax.From
	if from == nil {
		if q.push {
			return sqlerr.New(sqlerr.InvalidDefinition, "a push or persistent query needs a FROM clause").At(q.syntax.Pos).
				WithHint("To insert constants, write INSERT … VALUES.")
		}
		q.source = &source{scan: &plan.Scan{}}
		q.add(plan.Node{Scan: q.source.scan})
		return nil
	}
	q.alias = cmp.Or(from.Alias.Text, from.Relation.Text)
	visible := slices.Concat(q.commonTables, q.syntax.With)
	if from.Query != nil {
		return q.bindSubquery(from.Query, visible)
	}
	for i, table := range slices.Backward(visible) {
		if table.Name.Text == from.Relation.Text {
			return q.bindSubquery(table.Query, visible[:i])
		}
	}
	return q.bindRelation(from.Relation)
}

func (q *selection) bindRelation(name ast.Name) error {
	r, err := q.Relation(name)
	if err != nil {
		return err
	}
	if err := q.checkReadable(r, name.Pos); err != nil {
		return err
	}
	q.relation, q.columns = r, columnsOf(r)
	scan := &plan.Scan{Relation: r.Name, Delay: r.Delay, ProcessingTime: r.ProcessingTime, Follow: q.push}
	if r.TimeColumn != "" {
		if scan.EventTime, err = asTimestamp(q.columnAt(q.find(r.TimeColumn), 0)); err != nil {
			return err
		}
	}
	node := plan.Node{Scan: scan, Columns: q.columns}
	if r.Kind == plan.Table && q.push {
		node.Changes = r.Changes
	}
	q.source = &source{stored: r, pos: name.Pos, scan: scan}
	q.add(node)
	return nil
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
		return wrongKind("is a view, and cannot be followed").WithHint("Read it with a SELECT that has no EMIT.")
	case r.Kind == plan.Table && r.Changes != plan.Appends && q.persistent:
		return notSupported(pos, "a persistent query over a table whose rows change").
			WithHint("Read the stream that the table is made from, or make the table with a WINDOW and EMIT FINAL.")
	}
	return nil
}

// bindSubquery builds a query's nodes, and describes their result as the relation that q reads.
func (q *selection) bindSubquery(s *ast.Select, visible []ast.CommonTable) error {
	if q.depth == sql.MaxNesting {
		return sqlerr.New(sqlerr.StatementTooComplex, "queries read one another more than %d levels deep", sql.MaxNesting).At(s.Pos)
	}
	inner := &selection{Planner: q.Planner, syntax: s, persistent: q.persistent, depth: q.depth + 1, commonTables: visible, outerEmit: q.emit}
	if q.push {
		inner.emit = cmp.Or(s.Emit, q.emit)
		if s.Emit == ast.NoEmit && (s.Window != nil || len(s.GroupBy) > 0) {
			inner.emit = ast.EmitFinal
		}
	}
	if err := inner.bind(); err != nil {
		return err
	}
	if err := inner.typeOutputs(); err != nil {
		return err
	}
	r := inner.result(cmp.Or(q.alias, "subquery"), inner.kind())
	if err := inner.build(); err != nil {
		return err
	}
	q.input, q.source, q.root = inner, inner.source, inner.root
	q.relation, q.columns, q.nested = r, columnsOf(r), true
	return nil
}

// kind returns what a subquery's result is most like. As in a view, rows that are sorted have neither key nor time.
func (q *selection) kind() plan.RelationKind {
	switch {
	case q.relation == nil || q.syntax.Distinct || len(q.order) > 0:
		return plan.View
	case q.aggregates() && q.firing() != ast.Discarding:
		return plan.Table
	case q.aggregates() || q.expands:
		return plan.Stream
	}
	return q.relation.Kind
}
