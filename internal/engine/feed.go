package engine

import (
	"errors"
	"iter"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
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

// haltFeeders stops the queries that write a query's feeds. The function that it
// returns starts those that have not failed again, with the feeds that the catalog then has.
func (e *Engine) haltFeeders(snapshot *catalog.Snapshot, q *catalog.Query) (resume func()) {
	halted := map[*persistent]bool{}
	for _, table := range fedScans(snapshot, q) {
		if owner := snapshot.Query(table.Name); owner != nil {
			p := e.persistent(owner)
			p.halt()
			halted[p] = true
		}
	}
	return func() {
		for p := range halted {
			p.restore()
		}
	}
}

// seedFeeds makes a new query's feeds, and returns the delivery to each of its table's present rows, which wait in seeds.
func (e *Engine) seedFeeds(edit *catalog.Edit, q *catalog.Query, seeds *writes) (deliveries []native.Delivery) {
	for n, table := range fedScans(edit.Snapshot, q) {
		q.Feeds[n.ID] = edit.NewID()
		spool := e.store.NewSpool(insertMemory)
		seeds.streams = append(seeds.streams, &streamWrites{spool: spool})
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
	defer source.Close()
	options := connectors.ReadOptions{MaxRows: batch.DefaultRows, Wake: func() {}, Now: e.config.Now}
	for position := range r.Columns {
		options.Columns = append(options.Columns, position)
	}
	reader, err := source.NewReader(options)
	if err != nil {
		return err
	}
	defer reader.Close()
	const onlyPartition = "0"
	err = reader.Assign(onlyPartition, connectors.Position{})
	for chunk := (connectors.Chunk{}); err == nil && !chunk.End; {
		if chunk, err = reader.Read(onlyPartition); err == nil && chunk.Batch != nil {
			err = to.Add(chunk.Batch)
		}
	}
	return err
}

// feedsOf returns the feeds to which a table's changes go.
func (e *Engine) feedsOf(snapshot *lineage, name string) (targets []exec.Target, err error) {
	for _, q := range snapshot.readersOf(name) {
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
