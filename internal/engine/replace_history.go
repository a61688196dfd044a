package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/state"
)

// partitionsOf returns one scan's part of a checkpoint.
func partitionsOf(checkpoint state.Checkpoint, scan int) []state.Partition {
	return slices.DeleteFunc(slices.Clone(checkpoint.Partitions), func(p state.Partition) bool { return p.Scan != scan })
}

// findHistory has a rebuild start where the old version did, and notes what that has read and is gone.
// A source that the old version does not read starts as it would for a new query.
func (s *Session) findHistory(ctx context.Context, snapshot *catalog.Snapshot, x *replacement) error {
	read, err := state.LoadCheckpoint(s.e.db, x.old.ID)
	if err != nil {
		return err
	}
	fresh, err := s.startingPoint(ctx, snapshot, x.planned)
	if err != nil {
		return err
	}
	counterparts, lookedUp := planner.Counterparts(x.old.Root, x.Query.Root), planner.LookedUp(x.Query.Root)
	for n := range x.Query.Root.All {
		if _, fed := x.Query.Feeds[n.ID]; fed && lookedUp[n.ID] {
			if err := s.e.findVersions(ctx, snapshot, x, n.Scan.Relation); err != nil {
				return err
			}
		}
		if _, fed := x.Query.Feeds[n.ID]; n.Scan == nil || fed {
			continue
		}
		r, was := snapshot.Find(n.Scan.Relation), counterparts[n.ID]
		for old := range x.old.Root.All {
			if was == nil && old.Scan != nil && old.Scan.Relation == r.Name {
				was = old
			}
		}
		if was == nil {
			x.from.Partitions = append(x.from.Partitions, partitionsOf(fresh, n.ID)...)
			continue
		}
		if err := s.e.retrace(ctx, x, r, n, lookedUp[n.ID], partitionsOf(read, was.ID)); err != nil {
			return err
		}
	}
	slices.Sort(x.missing)
	x.missing = slices.Compact(x.missing)
	return nil
}

// findVersions notes if a stream is to be joined again to a derived table that has changed, since that keeps only its present rows.
func (e *Engine) findVersions(ctx context.Context, snapshot *catalog.Snapshot, x *replacement, name string) error {
	for n, table := range fedScans(snapshot, x.old) {
		if table.Name != name {
			continue
		}
		feed, err := e.store.Log(x.old.Feeds[n.ID], table.Types())
		if err != nil {
			return err
		}
		// The feed has had a record for each version of each row.
		_, superseded := feed.Bounds()
		source, err := e.openSource(table, &plan.Scan{}, 0)
		if err != nil {
			return err
		}
		err = e.readWhole(ctx, source, 1, func(b *batch.Batch) error {
			superseded -= int64(len(b.Sel))
			return nil
		})
		if superseded > 0 {
			x.missing = append(x.missing, fmt.Sprintf("the earlier versions of the rows of %q are not kept, so old rows would be joined to its present ones", name))
		}
		return err
	}
	return nil
}

// maxNamedGaps is how many partitions of a source are named as lacking records.
const maxNamedGaps = 3

// retrace is findHistory for one scan, given the old version's progress through its relation.
func (e *Engine) retrace(ctx context.Context, x *replacement, r *catalog.Relation, n *plan.Node, lookedUp bool, read []state.Partition) (err error) {
	var compacts, deletes = false, true
	if e.connector(&r.Relation) == plan.Kafka {
		cluster, err := e.clusterOf(r.Connector)
		if err != nil {
			return err
		}
		if compacts, deletes, err = cluster.Cleanup(ctx, r.Connector.Kafka.Topic); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(read, func(p state.Partition) bool { return p.Position.Offset > p.First }) {
		if compacts && r.Kind == plan.Stream {
			x.missing = append(x.missing, fmt.Sprintf("the topic of %q is compacted, so it may keep only the last record of each key", r.Name))
		}
		if compacts && r.Kind == plan.Table && lookedUp {
			x.doubts = append(x.doubts, fmt.Sprintf("the topic of %q is compacted, so old rows may be joined to later versions of its rows", r.Name))
		}
		if n.Scan.ProcessingTime {
			x.missing = append(x.missing, fmt.Sprintf("the times at which the rows of %q were processed are not kept", r.Name))
		}
	}
	return e.withPartitions(ctx, r, func(_ connectors.Source, partitions []connectors.Partition) error {
		listed := map[string]connectors.Position{}
		for _, p := range partitions {
			listed[p.Name] = p.Start
		}
		var gaps []string
		for _, p := range read {
			start, present := listed[p.Name]
			where := fmt.Sprintf("partition %s of %q", p.Name, r.Name)
			switch {
			case !present:
				gaps = append(gaps, where+" is gone")
			case r.Connector.Kind == plan.Kafka && p.Position.Identity != "" && p.Position.Identity != start.Identity:
				gaps = append(gaps, fmt.Sprintf("the topic of %q has been deleted and made again", r.Name))
			case start.Offset > p.First && deletes:
				gaps = append(gaps, fmt.Sprintf("offsets %d to %d of %s are gone", p.First, start.Offset-1, where))
			case start.Offset <= p.First:
				start.Offset = p.First
				x.from.Partitions = append(x.from.Partitions, startingAt(n.ID, p.Name, start))
			}
		}
		if gaps = slices.Compact(gaps); len(gaps) > maxNamedGaps {
			gaps = append(gaps[:maxNamedGaps], fmt.Sprintf("records of %d more partitions of %q are gone", len(gaps)-maxNamedGaps, r.Name))
		}
		x.missing = append(x.missing, gaps...)
		return nil
	})
}
