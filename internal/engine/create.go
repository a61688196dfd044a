package engine

import (
	"context"
	"fmt"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/connectors/postgres"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// nameTaken reports whether a CREATE has nothing to do, or must fail, because its name is in use.
func (s *Session) nameTaken(c *call, name ast.Name, ifNotExists bool) (bool, error) {
	r := c.snapshot.Find(name.Text)
	switch {
	case r == nil && c.snapshot.Query(name.Text) != nil:
		return true, sqlerr.New(sqlerr.DuplicateObject, "query %q already exists", name.Text).At(name.Pos)
	case r == nil:
		return false, nil
	case ifNotExists:
		s.notify(sqlerr.New(sqlerr.Success, "%s %q already exists, skipping", r.Kind, r.Name))
		return true, nil
	default:
		return true, sqlerr.New(sqlerr.DuplicateTable, "%s %q already exists", r.Kind, r.Name).At(name.Pos).
			WithHint("CREATE OR REPLACE changes a stream or table, and IF NOT EXISTS leaves it as it is.")
	}
}

// newRelation returns the catalog's record of a stream or table that is being created.
func (e *Engine) newRelation(planned *plan.Relation) *catalog.Relation {
	_, end := e.rejects.Bounds()
	return &catalog.Relation{Relation: *planned, FirstReject: end}
}

// connect checks a new relation against the world outside, and makes its topic if it should.
func (e *Engine) connect(ctx context.Context, r *catalog.Relation, source *plan.Relation) (err error) {
	if e.node != nil {
		if err := e.admit(ctx, r); err != nil {
			return err
		}
	}
	kind := e.connector(&r.Relation)
	if e.config.PlanOnly && kind != plan.Datagen {
		return nil
	}
	if e.config.Offline && r.Derived && (kind == plan.File || kind == plan.Postgres) {
		r.Connector = plan.Connector{Kind: plan.Native, Connection: r.Connector.Connection}
		return nil
	}
	switch kind {
	case plan.Kafka:
		cluster, err := e.clusterOf(r.Connector)
		if err != nil {
			return err
		}
		if err := cluster.CheckFormats(&r.Relation); err != nil {
			return err
		}
		like, err := e.topicOf(source)
		if err != nil {
			return err
		}
		return cluster.EnsureTopic(ctx, &r.Relation, like)
	case plan.File:
		if r.Connector.File.Path, err = e.config.Files.Resolve(r.Connector.File.Path); err != nil {
			return err
		}
	case plan.Postgres:
		if e.config.Files.Confines() {
			return postgres.RefuseFiles(r.Connector.Postgres.URL)
		}
	}
	if !r.Derived && kind != plan.Native {
		return e.withPartitions(ctx, r, func(connectors.Source, []connectors.Partition) error { return nil })
	}
	return nil
}

// declareRelation runs a CREATE STREAM or CREATE TABLE that lists its columns.
func (s *Session) declareRelation(ctx context.Context, c *call, name ast.Name, ifNotExists, replace bool, define func() (*plan.Relation, error)) error {
	was := c.snapshot.Find(name.Text)
	if replace = replace && was != nil; !replace {
		if taken, err := s.nameTaken(c, name, ifNotExists); taken {
			return err
		}
	}
	c.planner.SchemaType = s.e.schemaTypes(ctx)
	planned, err := define()
	if err != nil {
		return err
	}
	if replace {
		return s.replaceDeclared(ctx, was, name, planned)
	}
	r := s.e.newRelation(planned)
	if err := s.e.connect(ctx, r, nil); err != nil {
		return err
	}
	return s.editCatalog(func(edit *catalog.Edit) {
		if r.ID = edit.NewID(); s.e.isStoredTable(planned) {
			r.Feed = edit.NewID()
		}
		edit.PutRelation(r)
	})
}

func (s *Session) createAs(ctx context.Context, c *call, tree *ast.CreateAs) (*Result, error) {
	result := done("CREATE %s", kindWord(tree.Table))
	if tree.Replace && c.snapshot.Find(tree.Name.Text) != nil {
		return result, s.replaceQuery(ctx, c, tree)
	}
	if taken, err := s.nameTaken(c, tree.Name, tree.IfNotExists); taken {
		return result, err
	}
	planned, q, err := c.planner.CreateAs(tree)
	if err != nil {
		return nil, err
	}
	r := s.e.newRelation(planned)
	var like *plan.Relation
	if len(q.Sources) > 0 {
		like = q.Sources[0]
	}
	if err := s.e.connect(ctx, r, like); err != nil {
		return nil, err
	}
	definition := &catalog.Query{Name: r.Name, SQL: c.textFrom(tree.Query.Pos), Owns: true, Carries: carries(r)}
	return result, s.startPersistent(ctx, c, definition, q, r)
}

func (s *Session) insertQuery(ctx context.Context, c *call, tree *ast.InsertQuery) (*Result, error) {
	target, q, err := c.planner.InsertQuery(tree)
	if err != nil {
		return nil, err
	}
	if s.e.catalog.Load().DerivesFrom(q.Root.Relations(), target.Name) {
		return nil, sqlerr.New(sqlerr.InvalidDefinition, "rows of %q already flow to what this query reads, so it would read its own output", target.Name).
			At(tree.Target.Pos)
	}
	definition := &catalog.Query{SQL: c.textFrom(tree.Query.Pos), Carries: len(q.Sources) > 0 && keepsEventTime(q.Root, target)}
	if definition.Name = tree.ID.Text; definition.Name != "" {
		if _, err := s.nameTaken(c, tree.ID, false); err != nil {
			return nil, err
		}
	}
	for n := 1; definition.Name == "" || c.snapshot.Query(definition.Name) != nil || c.snapshot.Find(definition.Name) != nil; n++ {
		definition.Name = fmt.Sprintf("insert_%s_%d", target.Name, n)
	}
	if err := s.startPersistent(ctx, c, definition, q, c.snapshot.Find(target.Name)); err != nil {
		return nil, err
	}
	s.notify(sqlerr.New(sqlerr.Success, "started query %s", sql.QuoteIdentifier(definition.Name)))
	return done("INSERT 0 0"), nil
}

// startPersistent stores a query, and its target if it owns that, and starts it.
func (s *Session) startPersistent(ctx context.Context, c *call, definition *catalog.Query, q *planner.Query, target *catalog.Relation) error {
	e := s.e
	if err := checkNoEcho(&target.Relation, q.Sources); err != nil {
		return err
	}
	from, err := s.startingPoint(ctx, c.snapshot, q)
	if err != nil {
		return err
	}
	definition.Root, definition.Target, definition.Feeds = q.Root, target.Name, feedsNeeded(c.snapshot, q.Root)
	if e.node != nil {
		return s.startInCluster(ctx, c, definition, target, from)
	}
	if e.hasSink(&target.Relation) {
		definition.Writer = newWriterName()
		if err := s.reachSink(ctx, &target.Relation, definition.Writer); err != nil {
			return err
		}
	}
	defer e.haltFeeders(definition)()
	err = s.editCatalogWithRows(func(edit *catalog.Edit) []native.Delivery {
		deliveries := e.seedFeeds(edit, definition)
		if definition.Owns {
			e.putTarget(edit, target)
		}
		if definition.ID = edit.NewID(); definition.Writer != "" {
			definition.Outbox = edit.NewID()
		}
		edit.PutQuery(definition)
		edit.Check(from.Save(edit.Batch, definition.ID))
		e.registerWriter(edit, definition, target, true)
		return deliveries
	})
	if err != nil {
		return err
	}
	p := newPersistent(e, definition)
	e.mu.Lock()
	e.persistents[definition.Name] = p
	e.mu.Unlock()
	p.activate(false)
	return nil
}

// putTarget adds the relation that a new query makes.
func (e *Engine) putTarget(edit *catalog.Edit, target *catalog.Relation) {
	if target.ID = edit.NewID(); e.isStoredTable(&target.Relation) && target.Changes == plan.Appends {
		target.Feed = edit.NewID()
	}
	edit.PutRelation(target)
}
