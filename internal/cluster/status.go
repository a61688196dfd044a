package cluster

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/state"
)

// Name returns the name by which the others know this node.
func (n *Node) Name() string { return n.name }

// Nodes names those of the last round that this one was in. The caller must not change the list.
func (n *Node) Nodes() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.plan == nil {
		return nil
	}
	return n.plan.Nodes
}

// Shard is how one shard of a query stands.
type Shard struct {
	// Node is its owner, or empty if it has none. Standbys have caught up with it.
	Node     string
	Standbys []string
	Counts   state.Counts
	// ShuffledBytes totals what it has written to exchanges.
	StateBytes, ShuffledBytes int64
}

// Shards returns a query's shards, in order.
func (n *Node) Shards(q *catalog.Query) []Shard {
	members, shards := n.Nodes(), make([]Shard, q.Spread.Shards)
	n.mu.Lock()
	defer n.mu.Unlock()
	for index := range shards {
		s, id := &shards[index], q.Spread.Shard(index)
		if r := n.board.reports[id]; r != nil {
			if *s = (Shard{Counts: r.Checkpoint.Counts, StateBytes: r.StateBytes, ShuffledBytes: r.Shuffled}); slices.Contains(members, r.Node) {
				s.Node = r.Node
			}
		}
		for _, name := range members {
			if said := n.board.nodes[name]; said != nil && slices.Contains(said.Warm, id) {
				s.Standbys = append(s.Standbys, name)
			}
		}
	}
	return shards
}

// reports returns the reports of those of a query's shards that have made one.
func (n *Node) reports(q *catalog.Query) (reports []*report) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for index := range q.Spread.Shards {
		if r := n.board.reports[q.Spread.Shard(index)]; r != nil {
			reports = append(reports, r)
		}
	}
	return reports
}

// Stats returns a query's progress over all its shards. MemoryBytes is their state, wherever it is.
func (n *Node) Stats(q *catalog.Query) (stats exec.Stats) {
	for _, r := range n.reports(q) {
		stats.Counts, stats.MemoryBytes = stats.Counts.Plus(r.Checkpoint.Counts), stats.MemoryBytes+r.StateBytes
		if stats.Partitions = append(stats.Partitions, r.Partitions...); r.Trouble != nil {
			stats.Outage = r.Trouble
		}
	}
	sources := q.Root.Relations()
	slices.SortStableFunc(stats.Partitions, func(a, b exec.PartitionStats) int {
		return cmp.Or(slices.Index(sources, a.Source)-slices.Index(sources, b.Source), len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name))
	})
	// Each shard has marked its own slowest partitions.
	least := batch.EndOfTime
	for _, p := range stats.Partitions {
		if p.Blocking {
			least = min(least, p.Watermark)
		}
	}
	for i := range stats.Partitions {
		p := &stats.Partitions[i]
		p.Blocking = p.Blocking && p.Watermark == least
	}
	return stats
}

// Checkpoint returns where in its sources a query's shards have committed, and whether all of them have said.
func (n *Node) Checkpoint(q *catalog.Query) (whole state.Checkpoint, complete bool) {
	reports := n.reports(q)
	whole.Finished = len(reports) > 0
	for _, r := range reports {
		whole.Partitions, whole.Counts = append(whole.Partitions, r.Checkpoint.Partitions...), whole.Counts.Plus(r.Checkpoint.Counts)
		whole.Finished = whole.Finished && r.Checkpoint.Finished
	}
	return whole, len(reports) == q.Spread.Shards
}

func (b *board) finished(q *catalog.Query) bool {
	return b.all(q, func(_ int, r *report) bool { return r.Checkpoint.Finished })
}

// Finished reports whether a query has read its input to the end.
func (n *Node) Finished(q *catalog.Query) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.board.finished(q)
}

// Watermark returns that of what a query has committed to its target.
func (n *Node) Watermark(q *catalog.Query) int64 {
	reports := n.reports(q)
	if len(reports) < q.Spread.Shards {
		return batch.NoTime
	}
	return slices.MinFunc(reports, func(a, b *report) int { return cmp.Compare(a.Watermark, b.Watermark) }).Watermark
}

// Clients returns the progress of the other nodes' push queries, each named with its node.
func (n *Node) Clients() (clients []Client) {
	members := n.Nodes()
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, name := range members {
		for i, said := 0, n.board.nodes[name]; name != n.name && said != nil && i < len(said.Clients); i++ {
			clients = append(clients, Client{said.Clients[i].Name + "@" + name, said.Clients[i].Partitions})
		}
	}
	return clients
}
