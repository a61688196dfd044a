package engine

import (
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/storage"
)

// handover is the one commit in which a halted query's new version takes over: its
// definition, its checkpoint, and the rows that bring its output up to date.
type handover struct {
	e          *Engine
	old, next  *catalog.Query
	was, now   *catalog.Relation
	checkpoint state.Checkpoint

	// Each target has a spool, so a difference of any size waits on disk.
	targets []exec.Target
	spools  []*native.Spool
	// deletes is true if any of the rows is a Delete.
	deletes bool
	// halted holds the other queries that the commit changes.
	halted halted
}

func (e *Engine) newHandover(old *catalog.Query, next catalog.Query, now catalog.Relation) *handover {
	was := e.catalog.Load().Find(old.Target)
	next.Paused, next.Outbox, next.Writer, next.Skip, now.Marks = old.Paused, old.Outbox, old.Writer, old.Skip, was.Marks
	return &handover{e: e, old: old, next: &next, was: was, now: &now, halted: halted{}}
}

// open finds where the rows go. A feed that the new version has filled itself takes none.
func (h *handover) open() (err error) {
	r := *h.now
	if r.Feed != h.was.Feed {
		r.Feed = 0
	}
	if h.targets, err = h.e.targetsOf(h.next, &r); err != nil {
		return err
	}
	feeds, err := h.e.feedsOf(h.e.catalog.Load(), r.Name)
	h.targets = append(h.targets, feeds...)
	for range h.targets {
		h.spools = append(h.spools, h.e.store.NewSpool(insertMemory/int64(len(h.targets))))
	}
	return err
}

func (h *handover) add(b *batch.Batch) error {
	h.checkpoint.Counts.Out += int64(len(b.Sel))
	h.deletes = h.deletes || slices.Contains(b.Ops, batch.Delete)
	for i := 0; len(b.Sel) > 0 && i < len(h.spools); i++ {
		if err := h.spools[i].Add(b); err != nil {
			return err
		}
	}
	return nil
}

// discard frees the rows, unless they have been committed, and lets the other queries go on.
func (h *handover) discard() {
	for _, spool := range h.spools {
		spool.Discard()
	}
	h.halted.restore()
}

func (h *handover) deliveries() (deliveries []native.Delivery) {
	for i, target := range h.targets {
		d := native.Delivery{Spools: h.spools[i : i+1], Log: target.Log, Table: target.Table}
		if emitted := h.checkpoint.Emitted; target.Writes && h.next.Carries && emitted != nil {
			d.Writer, d.Watermark = h.next.ID, *emitted
		}
		deliveries = append(deliveries, d)
	}
	return deliveries
}

// handOver commits a handover, with whatever also adds. The caller then activates the query.
func (s *Session) handOver(h *handover, also func(*catalog.Edit)) error {
	e, snapshot := s.e, s.e.catalog.Load()
	h.halted.addFeeders(e, append(h.old.Versions(), h.next)...)
	// Moves is true if the table's rows or its feed are in new storage.
	moves := h.now.ID != h.was.ID || h.was.Feed != 0 && h.now.Feed != h.was.Feed
	drops := len(h.now.Columns)-len(h.now.Listed()) > len(h.was.Columns)-len(h.was.Listed())
	withdraws := h.deletes || h.now.Changes >= plan.Deletes && h.was.Changes < plan.Deletes
	var withdrawing []*catalog.Query
	if withdraws {
		withdrawing = snapshot.OnlyUpserting(h.was.Name)
	}
	outdated := func(t *transient) bool {
		reads := slices.Contains(t.sources, h.was.Name)
		readsOn := slices.ContainsFunc(withdrawing, func(q *catalog.Query) bool { return slices.Contains(t.sources, q.Target) })
		return (moves || drops) && reads && (t.push || h.now.ID != h.was.ID) || withdraws && t.changes == plan.Upserts && (reads || readsOn)
	}
	for _, q := range withdrawing {
		h.halted.add(e.persistent(q))
		e.persistent(q).closePublisher()
	}
	p := e.persistent(h.old)
	p.closePublisher()
	if moves || drops || withdraws {
		// None may start unseen before the new catalog is in place.
		e.opening.Lock()
		defer e.opening.Unlock()
		for _, t := range e.liveTransients() {
			if outdated(t) {
				t.run.Cancel(replaced(&h.was.Relation))
			}
		}
	}

	var freed []pebble.KeyRange
	err := s.editCatalogWithRows(func(edit *catalog.Edit) []native.Delivery {
		deliveries := append(h.deliveries(), e.seedFeeds(edit, h.next)...)
		h.record(edit)
		for _, q := range withdrawing {
			letWithdraw(edit, edit.Query(q.Name))
		}
		also(edit)
		var err error
		freed, err = storage.DeletedRanges(edit.Batch)
		edit.Check(err)
		return deliveries
	})
	if err != nil {
		return err
	}
	e.db.Reclaim(freed)
	p.update(func() { p.abandoned, p.setbacks = nil, 0 })
	return nil
}

// record puts the new version in the place of the old, in the catalog and as the writer of its logs.
func (h *handover) record(edit *catalog.Edit) {
	e := h.e
	e.registerWriter(edit, h.old, h.was, false)
	e.registerWriter(edit, h.next, h.now, true)
	for scan, feed := range h.old.Feeds {
		if h.next.Feeds[scan] != feed {
			e.dropStorage(edit, feed)
		}
	}
	if h.next.ID != h.old.ID {
		edit.DeleteQuery(h.old)
		edit.Check(state.DropQuery(edit.Batch, h.old.ID))
	}
	edit.PutQuery(h.next)
	edit.Check(h.checkpoint.Save(edit.Batch, h.next.ID))
	if h.now.Feed != h.was.Feed {
		e.dropStorage(edit, h.was.Feed)
	}
	if h.now.ID == h.was.ID {
		edit.PutRelation(h.now)
		return
	}
	e.dropStorage(edit, h.was.ID)
	edit.MoveRelation(h.was, h.now)
}

func replaced(r *plan.Relation) error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s %q was replaced in a way that this query cannot follow", r.Kind, r.Name).
		WithHint("Run the query again, to start from the new rows.")
}

// letWithdraw has a query that only upserted pass on the deletes that now come its way.
func letWithdraw(edit *catalog.Edit, q *catalog.Query) {
	raise := func(q *catalog.Query, r *catalog.Relation) {
		if q.Root.Changes == plan.Upserts {
			q.Root = new(*q.Root)
			q.Root.Changes, r.Changes = plan.Deletes, plan.Deletes
		}
	}
	changed, target := *q, *edit.Find(q.Target)
	if raise(&changed, &target); q.Next != nil {
		changed.Next = new(*q.Next)
		raise(&changed.Next.Query, &changed.Next.Relation)
	}
	edit.PutQuery(&changed)
	edit.PutRelation(&target)
}
