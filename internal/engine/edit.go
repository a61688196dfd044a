package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster"
)

// editCatalog commits a change to the catalog, and whatever else change adds to its batch. The caller holds Engine.ddl or Engine.granting.
func (s *Session) editCatalog(change func(*catalog.Edit)) error {
	return s.editCatalogWithRows(func(edit *catalog.Edit) []native.Delivery {
		change(edit)
		return nil
	})
}

// editCatalogWithRows is editCatalog for a change that, outside a cluster, also delivers rows. Their spools end up empty.
func (s *Session) editCatalogWithRows(change func(*catalog.Edit) []native.Delivery) error {
	var deliveries []native.Delivery
	defer func() {
		for _, d := range deliveries {
			for _, spool := range d.Spools {
				spool.Discard()
			}
		}
	}()
	gather := func(edit *catalog.Edit) { deliveries = change(edit) }
	if s.e.node != nil {
		return s.propose(gather)
	}
	// Some changes take effect in memory at once, so a full disk must be found first.
	if err := s.e.db.CheckSpace(0); err != nil {
		return err
	}
	return s.applyEdit(gather, func(b *pebble.Batch) error { return s.e.store.Commit(b, deliveries...) })
}

// pruneCatalog is editCatalog for a change that frees space, which is the way out of a full disk.
func (s *Session) pruneCatalog(change func(*catalog.Edit)) error {
	if s.e.node != nil {
		return s.propose(change)
	}
	if err := s.e.db.CheckSpaceToDelete(); err != nil {
		return err
	}
	// Storage that was opened between its drop and the new catalog would come back to life.
	s.e.opening.Lock()
	defer s.e.opening.Unlock()
	return s.applyEdit(change, s.e.store.CommitDeletion)
}

func (s *Session) applyEdit(change func(*catalog.Edit), commit func(*pebble.Batch) error) error {
	s.e.editing.Lock()
	defer s.e.editing.Unlock()
	edit := s.e.catalog.Load().Edit(s.e.db.NewBatch())
	defer edit.Batch.Close()
	change(edit)
	if err := cmp.Or(edit.Err, s.mark(edit.Batch)); err != nil {
		return err
	}
	if err := commit(edit.Batch); err != nil {
		return err
	}
	s.e.setCatalog(edit.Snapshot)
	return nil
}

// propose is editCatalog in a cluster. It fails with cluster.ErrStale unless the catalog is still the one that the statement began with.
func (s *Session) propose(change func(*catalog.Edit)) error {
	e := s.e
	basis := cmp.Or(s.basis, e.catalog.Load().Snapshot)
	edit := basis.Edit(e.db.NewBatch())
	defer edit.Batch.Close()
	change(edit)
	if err := cmp.Or(edit.Err, s.mark(edit.Batch)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), changeTimeout)
	defer cancel()
	version, err := e.node.Propose(ctx, basis.Version, edit.Batch)
	if err == nil && s.basis != nil {
		edit.Version, s.basis = version, edit.Snapshot
	}
	// Those of a query go once its shards have been shut out.
	if errors.Is(err, cluster.ErrStale) || err == nil && losesTopics(basis, edit.Snapshot) && len(edit.Queries()) == len(basis.Queries()) {
		_ = e.node.DeleteUnusedTopics(ctx) // The cluster's first node deletes what this does not.
	}
	return err
}

// losesTopics reports whether a change to the catalog leaves topics of the cluster's unused.
func losesTopics(before, after *catalog.Snapshot) bool {
	return slices.ContainsFunc(before.Names(), func(name string) bool { return before.Find(name).Topic != nil && after.Find(name) == nil })
}

// dropStorage deletes some logs and tables. An id of 0 is none.
func (e *Engine) dropStorage(edit *catalog.Edit, ids ...uint64) {
	for _, id := range ids {
		if id != 0 {
			edit.Check(e.store.Drop(edit.Batch, id))
		}
	}
}

// registerWriter makes a query one of those whose watermark its target's logs carry, or no longer.
func (e *Engine) registerWriter(edit *catalog.Edit, q *catalog.Query, target *catalog.Relation, writes bool) {
	targets, err := e.targetsOf(q, target)
	edit.Check(err)
	for _, t := range targets {
		switch {
		case t.Writes && writes:
			edit.Check(t.Log.AddWriter(edit.Batch, q.ID))
		case t.Writes:
			edit.Check(t.Log.RemoveWriter(edit.Batch, q.ID))
		}
	}
}
