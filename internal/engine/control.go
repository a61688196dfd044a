package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/outbox"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/internal/catalog"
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
			e.dropStorage(edit, feed)
		}
		e.dropNext(edit, q)
		edit.DeleteQuery(q)
		edit.Check(state.DropQuery(edit.Batch, q.ID))
		e.dropStorage(edit, q.Outbox)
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
