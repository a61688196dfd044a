package engine

import (
	"context"
	"strings"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// replaceDeclared runs a CREATE OR REPLACE of a stream or table that lists its columns, and exists.
func (s *Session) replaceDeclared(ctx context.Context, was *catalog.Relation, name ast.Name, planned *plan.Relation) error {
	e, r := s.e, *was
	if err := checkReplaceable(was, name, planned.Kind == plan.Table, false); err != nil {
		return err
	}
	r.Relation = *planned
	if err := e.checkPlace(ctx, was, &r); err != nil {
		return sqlerr.From(err).At(name.Pos)
	}
	conformed, _, err := planner.Conform(&was.Relation, &r.Relation)
	if err != nil {
		return sqlerr.From(err).At(name.Pos).WithHint("Columns may be added and reordered. For more, DROP it first or choose another name.")
	}
	r.Relation = *conformed
	// Unless it is given, the start of rows that follow the clock is the time of the statement.
	if generated := r.Connector.Datagen; generated != nil && generated.Rows == 0 {
		generated.Start = was.Connector.Datagen.Start
	}
	if sameJSON(was.Relation, r.Relation) {
		return nil
	}
	if err := s.redeclare(ctx, was, &r, name); err != nil {
		return err
	}
	timing := func(r *catalog.Relation) plan.Relation {
		return plan.Relation{TimeColumn: r.TimeColumn, TimeFormat: r.TimeFormat, ProcessingTime: r.ProcessingTime, HasWatermark: r.HasWatermark, Delay: r.Delay}
	}
	if readers := readerNames(e.catalog.Load().ReadersOf(r.Name)); readers != "" && !sameJSON(timing(was), timing(&r)) {
		s.notify(sqlerr.New(sqlerr.Success, "these queries keep the old event time and watermark of %q until they are replaced: %s", r.Name, readers))
	}
	return nil
}

func (s *Session) addColumns(ctx context.Context, c *call, tree *ast.AddColumns) error {
	word := kindWord(tree.Table)
	if tree.IfExists && c.snapshot.Find(tree.Name.Text) == nil {
		s.notify(sqlerr.New(sqlerr.Success, "%s %q does not exist, skipping", strings.ToLower(word), tree.Name.Text))
		return nil
	}
	was, err := c.relation(tree.Name)
	if err != nil {
		return err
	}
	switch {
	case was.ID < catalog.FirstID:
		return sqlerr.New(sqlerr.InsufficientPrivilege, "%q is a system relation", was.Name).At(tree.Name.Pos)
	case was.Derived || was.Kind == plan.SavedQuery:
		return sqlerr.New(sqlerr.WrongObjectType, "%s %q gets its columns from its query", was.Kind, was.Name).At(tree.Name.Pos).
			WithHint("Add the column to the SELECT, with CREATE OR REPLACE %s.", dropWord(was.Kind))
	case dropWord(was.Kind) != word:
		return sqlerr.New(sqlerr.WrongObjectType, "%q is a %s", was.Name, was.Kind).At(tree.Name.Pos).WithHint("Use ALTER %s.", dropWord(was.Kind))
	}
	wider, skipped, err := c.planner.AddColumns(tree)
	if err != nil {
		return err
	}
	for _, name := range skipped {
		s.notify(sqlerr.New(sqlerr.Success, "column %q of %s %q already exists, skipping", name, was.Kind, was.Name))
	}
	if len(skipped) == len(tree.Columns) {
		return nil
	}
	r := *was
	r.Relation = *wider
	return s.redeclare(ctx, was, &r, tree.Name)
}

// redeclare stores a new definition that has the old one's columns in their places. Queries go on with their
// plans, but those that read it are restarted, so that they decode its records by the new definition.
func (s *Session) redeclare(ctx context.Context, was, r *catalog.Relation, name ast.Name) error {
	switch {
	case was.ReadOnly || r.ReadOnly:
		return sqlerr.New(sqlerr.WrongObjectType, "cannot change %s %q: a SOURCE is read-only", was.Kind, was.Name).At(name.Pos).WithHint("DROP it first.")
	case was.Connector.Kind == plan.Datagen:
		return sqlerr.New(sqlerr.WrongObjectType, "cannot change stream %q: the rows already generated would change too", was.Name).
			At(name.Pos).WithHint("DROP it first.")
	case s.e.connector(&r.Relation) == plan.Kafka:
		// Connecting may note the topic's id, and the old definition is shared.
		r.Connector.Kafka = new(*r.Connector.Kafka)
		if err := s.e.connect(ctx, r, nil); err != nil {
			return err
		}
	}
	if s.e.node != nil {
		return s.redeclareInCluster(ctx, r)
	}
	readers := halted{}
	defer readers.restore()
	for _, q := range s.e.catalog.Load().Queries() {
		if q.Reads(r.Name) {
			readers.add(s.e.persistent(q))
		}
	}
	return s.editCatalog(func(edit *catalog.Edit) { edit.PutRelation(r) })
}
