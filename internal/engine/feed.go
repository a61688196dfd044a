package engine

import (
	"context"
	"errors"
	"iter"

	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/lineage"
	"github.com/chronos-sql/chronos/planner/plan"
)

// A table that a query keeps up to date holds only its present rows. A persistent
// query that follows it gets a feed: a log that starts with those rows, to which
// the table's query also commits each change, and which is trimmed as it is read.

// feedsNeeded returns an entry, with no log yet, for each scan of a plan that needs a feed.
func feedsNeeded(snapshot *catalog.Snapshot, root *plan.Node) map[int]uint64 {
	feeds := map[int]uint64{}
	for n := range root.All {
		if n.Scan != nil && n.Scan.Changelog && snapshot.Find(n.Scan.Relation).Derived {
			feeds[n.ID] = 0
		}
	}
	return feeds
}

// fedScans yields a query's scans that have a feed, each with its table.
func fedScans(snapshot *catalog.Snapshot, q *catalog.Query) iter.Seq2[*plan.Node, *catalog.Relation] {
	return func(yield func(*plan.Node, *catalog.Relation) bool) {
		for n := range q.Root.All {
			if _, fed := q.Feeds[n.ID]; fed && !yield(n, snapshot.Find(n.Scan.Relation)) {
				return
			}
		}
	}
}

// seedFeeds makes the feeds that a query lacks, and returns the delivery to each of its table's present rows.
func (e *Engine) seedFeeds(edit *catalog.Edit, q *catalog.Query) (deliveries []native.Delivery) {
	for n, table := range fedScans(edit.Snapshot, q) {
		if q.Feeds[n.ID] != 0 {
			continue
		}
		q.Feeds[n.ID] = edit.NewID()
		spool := e.store.NewSpool(insertMemory)
		log, err := e.store.Log(q.Feeds[n.ID], table.Types())
		edit.Check(errors.Join(err, e.copyTable(table, spool)))
		deliveries = append(deliveries, native.Delivery{Spools: []*native.Spool{spool}, Log: log})
	}
	return deliveries
}

func (e *Engine) copyTable(r *catalog.Relation, to *native.Spool) error {
	source, err := e.openSource(r, &plan.Scan{}, 0)
	if err != nil {
		return err
	}
	return e.readWhole(context.Background(), source, len(r.Columns), to.Add)
}

// feedsOf returns the feeds to which a table's changes go.
func (e *Engine) feedsOf(snapshot *lineage.Graph, name string) (targets []exec.Target, err error) {
	for _, q := range snapshot.ReadersOf(name) {
		for n, table := range fedScans(snapshot.Snapshot, q) {
			if table.Name != name {
				continue
			}
			log, err := e.store.Log(q.Feeds[n.ID], table.Types())
			if err != nil {
				return nil, err
			}
			targets = append(targets, exec.Target{Log: log})
		}
	}
	return targets, nil
}

func (e *Engine) trimFeeds(snapshot *catalog.Snapshot) error {
	for _, q := range snapshot.Queries() {
		for n, table := range fedScans(snapshot, q) {
			read, err := e.committedOffset(q, n)
			if err != nil {
				return err
			}
			log, err := e.store.Log(q.Feeds[n.ID], table.Types())
			if err == nil {
				err = log.TrimTo(read)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
