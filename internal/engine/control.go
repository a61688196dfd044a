package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/outbox"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

// query finds a persistent query, or fails with a suggestion.
func (c *call) query(name ast.Name) (*catalog.Query, error) {
	if q := c.snapshot.Query(name.Text); q != nil {
		return q, nil
	}
	var names []string
	for _, q := range c.snapshot.Queries() {
		names = append(names, q.Name)
	}
	err := sqlerr.New(sqlerr.UndefinedObject, "query %q does not exist", name.Text).At(name.Pos)
	if near := expr.Suggest(name.Text, names); near != "" {
		return nil, err.WithHint("Perhaps you meant %s.", sql.QuoteIdentifier(near))
	}
	return nil, err.WithHint("SHOW QUERIES lists them. A query has the name of the stream or table that it made.")
}

func (s *Session) control(ctx context.Context, c *call, tree *ast.ControlQuery) (*Result, error) {
	queries := c.snapshot.Queries()
	if tree.Query.Text != "" {
		q, err := c.query(tree.Query)
		if err != nil {
			return nil, err
		}
		queries = []*catalog.Query{q}
	}
	if s.e.node != nil && tree.Action != ast.Terminate {
		return done("%s", tree.Action), s.setPaused(ctx, queries, tree.Action == ast.Pause)
	}
	for _, q := range queries {
		var err error
		pause := tree.Action == ast.Pause
		switch {
		case tree.Action == ast.Terminate:
			err = s.terminate(q, func(*catalog.Edit) {})
		case q.Paused != pause || !pause && s.e.persistent(q).status().failure != nil:
			err = s.alter(q, func(_ *catalog.Edit, changed *catalog.Query) { changed.Paused = pause })
		}
		if err != nil {
			return nil, err
		}
	}
	return done("%s", tree.Action), nil
}

// whileHalted stops a query, calls change, and starts it again as the catalog then has it. If change fails, it is left as it was.
func (s *Session) whileHalted(q *catalog.Query, change func() error) error {
	p := s.e.persistent(q)
	p.halt()
	if err := change(); err != nil {
		p.restore()
		return err
	}
	p.activate(false)
	return nil
}

// alter changes a query's definition.
func (s *Session) alter(q *catalog.Query, change func(*catalog.Edit, *catalog.Query)) error {
	return s.whileHalted(q, func() error {
		return s.editCatalog(func(edit *catalog.Edit) {
			changed := *q
			change(edit, &changed)
			edit.PutQuery(&changed)
		})
	})
}

// terminate removes a query and its state, in one commit with whatever also adds.
func (s *Session) terminate(q *catalog.Query, also func(*catalog.Edit)) error {
	e := s.e
	if e.node != nil {
		return s.terminateInCluster(q, also)
	}
	p := e.persistent(q)
	p.halt()
	unpublished := p.drain()
	p.closePublisher()
	defer e.haltFeeders(q.Versions()...)()
	err := s.pruneCatalog(func(edit *catalog.Edit) {
		e.registerWriter(edit, q, edit.Find(q.Target), false)
		for _, feed := range q.Feeds {
			edit.Check(e.store.Drop(edit.Batch, feed))
		}
		e.dropNext(edit, q)
		edit.DeleteQuery(q)
		edit.Check(state.DropQuery(edit.Batch, q.ID))
		if q.Outbox != 0 {
			edit.Check(e.store.Drop(edit.Batch, q.Outbox))
		}
		also(edit)
	})
	if err != nil {
		p.restore()
		return err
	}
	p.update(func() {
		p.removed = true
		delete(e.persistents, q.Name)
	})
	if unpublished != nil {
		s.notify(sqlerr.New(sqlerr.Warning, "query %s had output that its sink had not taken, which is dropped with it: %v", q.Name, unpublished))
	}
	return nil
}

func (s *Session) skipRecord(c *call, tree *ast.SkipRecord) (*Result, error) {
	q, err := c.query(tree.Query)
	if err != nil {
		return nil, err
	}
	refused, ok := errors.AsType[*connectors.RowError](s.e.persistent(q).status().failure)
	if !ok {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "query %q has not failed on a row that its sink refused", q.Name).
			At(tree.Query.Pos).WithHint("To pass over input, use ALTER QUERY … RESET TO OFFSET.")
	}
	return done("ALTER QUERY"), s.alter(q, func(_ *catalog.Edit, changed *catalog.Query) {
		changed.Skip = append(slices.Clip(q.Skip), refused.Position)
	})
}

func (s *Session) acceptDuplicates(c *call, tree *ast.AcceptDuplicates) (*Result, error) {
	q, err := c.query(tree.Query)
	if err != nil {
		return nil, err
	}
	p := s.e.persistent(q)
	if q.Outbox == 0 || p.status().failure != nil && !errors.Is(p.status().failure, outbox.ErrSinkAhead) {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "query %q has no sink that is ahead of it", q.Name).At(tree.Query.Pos)
	}
	p.halt()
	p.activate(true)
	return done("ALTER QUERY"), nil
}

// maxMarks is how many of a stream's hand-set watermarks later queries replay.
const maxMarks = 100

func (s *Session) advanceWatermark(ctx context.Context, c *call, tree *ast.AdvanceWatermark) (*Result, error) {
	e := s.e
	found, err := c.relation(tree.Stream)
	if err != nil {
		return nil, err
	}
	r := *found
	if r.Kind != plan.Stream || r.ID < catalog.FirstID || r.Derived && !e.isLog(&r.Relation) && r.Connector.Kind != plan.Kafka {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a stream whose watermark can be set", r.Name).At(tree.Stream.Pos)
	}
	var mark exec.Mark
	err = e.withPartitions(ctx, &r, func(source connectors.Source, partitions []connectors.Partition) error {
		if mark = exec.MarkAt(partitions, tree.To); source.Bounded() {
			return sqlerr.New(sqlerr.WrongObjectType, "stream %q is bounded, and its end closes every window", r.Name).At(tree.Stream.Pos)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if last := len(r.Marks) - 1; last >= 0 && r.Marks[last].Watermark >= tree.To {
		s.notify(sqlerr.New(sqlerr.Success, "the watermark of %q has been set that far already, and never goes back", r.Name))
		return done("ALTER STREAM"), nil
	}
	r.Marks = append(slices.Clone(r.Marks[max(len(r.Marks)-maxMarks+1, 0):]), mark)
	if err := s.editCatalog(func(edit *catalog.Edit) { edit.PutRelation(&r) }); err != nil {
		return nil, err
	}
	e.opening.Lock()
	readers := e.readers()
	e.opening.Unlock()
	for _, reader := range readers {
		if reader.run != nil {
			reader.run.Raise(r.Name, mark)
		}
	}
	return done("ALTER STREAM"), nil
}

// reader is a query that follows its sources.
type reader struct {
	name string
	// run is nil for a persistent query that is not reading, whose definition then finds its checkpoint.
	run        *exec.Query
	definition *catalog.Query
}

// readers returns the persistent queries and then the push queries.
func (e *Engine) readers() (list []reader) {
	for _, p := range e.livePersistents() {
		status := p.status()
		list = append(list, reader{status.definition.Name, status.run, status.definition})
	}
	for _, t := range e.liveTransients() {
		if t.push {
			list = append(list, reader{name: t.name, run: t.run})
		}
	}
	return list
}
