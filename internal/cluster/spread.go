package cluster

import (
	"context"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/state"
)

// By default a query gets shardsPerNode for each node, and at least leastShards, which two or three nodes share evenly.
const shardsPerNode, leastShards = 2, 6

// Layout returns how to spread a query whose scans have that many partitions, by their ids. Only the
// partitions of a source can be read side by side, so one with a single partition keeps its order in one shard.
func (n *Node) Layout(partitions map[int]int, target *plan.Relation) exec.Layout {
	most := n.options.Shards
	if most == 0 {
		most = min(max(shardsPerNode*len(n.Nodes()), leastShards), state.KeyGroups)
	}
	layout := exec.Layout{
		Shards: 1, Readers: map[int]int{},
		// The changes of a native table are read only key by key.
		Ordered: target.Connector.Kind != plan.Blackhole && (target.Changes == plan.Appends || target.Connector.Kind != plan.Native),
	}
	for scan, count := range partitions {
		layout.Readers[scan] = min(count, most)
		layout.Shards = max(layout.Shards, layout.Readers[scan])
	}
	return layout
}

// MakeSpread makes the topics of a query that is to start afresh, by a change that is planned
// against a version of the catalog. The caller then sets aside the ids of its shards.
func (n *Node) MakeSpread(ctx context.Context, version int64, q *catalog.Query, layout exec.Layout, from []state.Partition) (err error) {
	spread, topology := &catalog.Spread{Layout: layout, From: from, Starts: 1}, exec.TopologyOf(q.Root, layout)
	spread.Changelog, err = n.makeTopic(ctx, "changelog", version, layout.Shards, nil)
	if err == nil && topology.Partitions > 0 {
		spread.Exchanges, err = n.makeTopic(ctx, "repartition", version, topology.Partitions, nil)
	}
	if err == nil && q.Writer != "" {
		spread.Outbox, err = n.makeTopic(ctx, "outbox", version, topology.Writers, nil)
	}
	q.Spread = spread
	return err
}
