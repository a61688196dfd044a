package exec

import (
	"context"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/state"
)

// Layout says how a persistent query is spread over shards. It is stored, and with the
// plan it fixes the stages, so how those are cut and numbered is part of the format.
type Layout struct {
	Shards int
	// Readers holds, by the id of each scan, how many of the first shards read it. Each has at least one partition.
	Readers map[int]int
	// Ordered is true if the output must keep the order in which windows close.
	Ordered bool `json:",omitempty"`
}

// Shard makes a run one of several that together are a query. The only one of a
// query runs as any query does. Otherwise shard n has task n of each stage, and rows cross
// an exchange as part of one epoch's output and a later one's input, so barriers do not.
type Shard struct {
	Layout
	Index int
	// Exchanges has the committed messages, each as the one column of a row, in partitions that are named by their numbers.
	Exchanges connectors.Source
	// Commit takes the place of the data directory's commit. Once it has succeeded, Runtime.DB must have the epoch's state.
	Commit func(*Epoch) error
}

// Epoch is what a shard has to commit, all of it or none. It is borrowed for the call.
type Epoch struct {
	Checkpoint state.Checkpoint
	// State has the changes of operator state.
	State           *pebble.Batch
	Output, Rejects []*native.Spool
	// Watermark is that of the output after this epoch, or batch.EndOfTime if the shard has no part in it.
	Watermark int64
	Messages  []Message
}

// Message is rows and a watermark on their way to one partition of a query's exchanges.
type Message struct {
	Partition int
	Data      []byte
}

// maxShardUnsaved keeps a shard's transactions short, since readers of its topics wait for them.
const maxShardUnsaved = 64 << 20

// spread reports whether the query has other shards.
func (q *Query) spread() bool { return q.config.Shard != nil && q.config.Shard.Shards > 1 }

// Topology is what the shards of a query share.
type Topology struct {
	// Partitions is how many the exchanges have in all, and Depth the most exchanges that a row crosses.
	Partitions, Depth int
	// Writers is how many of the first shards have output.
	Writers int
	// Merges is true if the output is put in order by one shard.
	Merges bool
	// Lookups lists the partitions of each exchange that a table's rows cross before
	// the one at which a stream is joined to them, earlier exchanges first.
	Lookups [][]int
}

// TopologyOf returns the topology of a plan.
func TopologyOf(root *plan.Node, layout Layout) Topology {
	if layout.Shards == 1 {
		return Topology{Writers: 1}
	}
	q := &Query{rt: &Runtime{}, config: Config{Root: root, Shard: &Shard{Layout: layout}}}
	q.findScans(root, scanRole{}, map[visit]bool{})
	last := q.planStages(nil)
	t := Topology{Partitions: numberExchanges(last), Writers: last.tasks, Merges: last.merges}
	depths, lookedUp := map[*stage]int{}, map[*stage]bool{}
	for _, s := range last.upstream() {
		depths[s] = depths[s.trunk]
		for _, input := range s.inputs {
			depths[s] = max(depths[s], depths[input]+min(s.exchangePartitions(), 1))
		}
		if !s.looksUp {
			continue
		}
		for _, before := range s.inputs[1].upstream() {
			if n := before.exchangePartitions(); n > 0 && !lookedUp[before] {
				lookedUp[before], t.Lookups = true, append(t.Lookups, numbers(before.firstPartition, n))
			}
		}
	}
	t.Depth = depths[last]
	return t
}

func numbers(first, count int) []int {
	list := make([]int, count)
	for i := range list {
		list[i] = first + i
	}
	return list
}

// upstream returns s and the stages that lead to it, each after those that it reads.
func (s *stage) upstream() (ordered []*stage) {
	var visit func(*stage)
	visit = func(s *stage) {
		if s == nil || slices.Contains(ordered, s) {
			return
		}
		visit(s.trunk)
		for _, input := range s.inputs {
			visit(input)
		}
		ordered = append(ordered, s)
	}
	visit(s)
	return ordered
}

// exchangePartitions returns how many partitions bring a stage its rows: one for each of
// its tasks or, since a merge must choose whom to hear next, one for each sender.
func (s *stage) exchangePartitions() int {
	switch {
	case s.scan != nil || s.host != nil:
		return 0
	case s.merges:
		return s.inputs[0].tasks
	default:
		return s.tasks
	}
}

// numberExchanges gives each stage its partitions, and returns how many there are.
func numberExchanges(last *stage) (partitions int) {
	for _, s := range last.upstream() {
		s.firstPartition = partitions
		partitions += s.exchangePartitions()
	}
	return partitions
}

// commitShard hands an epoch to the shard's committer.
func (c *committer) commitShard(next state.Checkpoint, b *pebble.Batch, shares []share) error {
	epoch := Epoch{Checkpoint: next, State: b, Watermark: batch.EndOfTime}
	var changes []*state.Changes
	for i, s := range shares {
		changes, shares[i].changes = append(changes, s.changes...), nil
		epoch.Output, epoch.Messages = append(epoch.Output, s.output...), append(epoch.Messages, s.messages...)
		if epoch.Watermark = min(epoch.Watermark, s.watermark); s.rejects != nil {
			epoch.Rejects = append(epoch.Rejects, s.rejects)
		}
	}
	if err := state.Write(b, changes); err != nil {
		return err
	}
	if err := c.q.config.Shard.Commit(&epoch); err != nil {
		return err
	}
	for i := range shares {
		shares[i].discard()
		shares[i] = share{}
	}
	return nil
}

// AwaitExchanges returns once a shard has taken in its messages up to the given offsets, by partition.
// A Flush after it commits what came of them.
func (q *Query) AwaitExchanges(ctx context.Context, ends []int64) error {
	for {
		reached := make(chan bool, 1)
		if err := q.request(ctx, func(c *coordinator) {
			reached <- c.started && !slices.ContainsFunc(c.inboxes, func(in *inbox) bool { return in.behind(ends) })
		}); err != nil || <-reached {
			return err
		}
		time.Sleep(recheck)
	}
}
