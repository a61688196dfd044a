package cluster

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	tidyEvery = 5 * time.Second
	// collectEvery is how many tidyings go by between looks for what a node that died left in Kafka.
	collectEvery = 12
	// keepShardsFor is how long a node keeps the state of a shard that it has no part in, in case the shard comes back.
	keepShardsFor = 10 * time.Minute
	// keptRejects is how many offsets of the rejects are kept once persistent queries have read them.
	keptRejects = 200_000
)

// tidyRegularly frees what the node has no more use for. What is the whole cluster's is left
// to its first node, though it would do no harm if two did it.
func (n *Node) tidyRegularly() {
	started := time.Now()
	for turn := 1; sleep(n.ctx, tidyEvery) == nil; turn++ {
		errs := []error{n.dropMirrors(), n.dropShards(started), n.expireMirrors()}
		if members := n.Nodes(); len(members) > 0 && members[0] == n.name {
			if errs = append(errs, n.expireTopics(n.ctx), n.trimRejects(n.ctx)); turn%collectEvery == 0 {
				errs = append(errs, n.DeleteUnusedTopics(n.ctx), n.clearBoard(n.ctx, members))
			}
		}
		if err := errors.Join(errs...); err != nil && n.ctx.Err() == nil && !connectors.IsOutage(err) {
			n.log.Warn("cannot tidy up", "error", err.Error())
		}
	}
}

// dropShards deletes the state of the shards that have been dropped, or that have long been elsewhere.
func (n *Node) dropShards(started time.Time) error {
	kept, err := keptShards(n.runtime.DB)
	n.mu.Lock()
	defer n.mu.Unlock()
	existing := slices.Concat(shardsOf(n.replayed.Snapshot)...)
	for _, shard := range kept {
		since, w := started, n.workers[shard]
		if w != nil {
			since = w.ended
		}
		if !since.IsZero() && (!slices.Contains(existing, shard) || time.Since(since) > keepShardsFor) {
			n.replace(shard, &worker{ended: since}, func(context.Context, *worker) {
				if err := n.forget(shard); err != nil {
					n.log.Warn("cannot delete a shard's state", "error", err.Error())
				}
			})
		}
	}
	maps.DeleteFunc(n.workers, func(shard uint64, w *worker) bool {
		select {
		case <-w.done:
			return !slices.Contains(kept, shard)
		default:
			return false
		}
	})
	return err
}

// clearBoard deletes the records of shards, queries and nodes that are gone.
func (n *Node) clearBoard(ctx context.Context, members []string) error {
	var gone []string
	n.mu.Lock()
	snapshot := n.replayed.Snapshot
	existing := slices.Concat(shardsOf(snapshot)...)
	for _, q := range snapshot.Queries() {
		existing = append(existing, q.ID)
	}
	note := func(prefix string, id uint64) {
		if id >= catalog.FirstID && snapshot.HasGiven(id) && !slices.Contains(existing, id) {
			gone = append(gone, keyOf(prefix, id))
		}
	}
	for id := range n.board.reports {
		note(reportKey, id)
	}
	for id := range n.board.requests {
		note(requestKey, id)
	}
	for name := range n.board.nodes {
		if !slices.Contains(members, name) {
			gone = append(gone, nodeKey+name)
		}
	}
	n.mu.Unlock()
	for _, key := range gone {
		if _, err := n.produce(ctx, n.topic(boardTopic), []byte(key), nil); err != nil {
			return err
		}
	}
	return nil
}

// Expire removes the rows that are past their retention.
func (n *Node) Expire(ctx context.Context) error {
	return errors.Join(n.expireTopics(ctx), n.expireMirrors())
}

// expiredBefore returns the time before which a relation's rows have expired, or batch.NoTime. A windowed table's
// retention goes back from its query's watermark, so that a backfill or an outage expires nothing that a live run would have kept.
func (n *Node) expiredBefore(snapshot *catalog.Snapshot, r *catalog.Relation) int64 {
	owner := snapshot.Query(r.Name)
	switch {
	case r.Retention == 0 || r.Topic == nil:
	case r.Kind == plan.Stream:
		return n.runtime.Now().UnixMicro() - r.Retention
	case r.Window != nil && owner != nil:
		checkpoint, complete := n.Checkpoint(owner)
		if watermark := checkpoint.Watermark(); complete && watermark != batch.NoTime && watermark != batch.EndOfTime {
			return watermark - r.Retention
		}
	}
	return batch.NoTime
}

func (n *Node) expireMirrors() (err error) {
	snapshot := n.catalog().Snapshot
	for _, name := range snapshot.Names() {
		if r := snapshot.Find(name); n.Mirrored(r) {
			err = errors.Join(err, n.expireMirror(snapshot, r))
		}
	}
	return err
}

func (n *Node) expireMirror(snapshot *catalog.Snapshot, r *catalog.Relation) error {
	before := n.expiredBefore(snapshot, r)
	if before == batch.NoTime {
		return nil
	}
	table, err := n.runtime.Store.Table(&r.Relation)
	if err != nil {
		return err
	}
	return table.Expire(before)
}

func (n *Node) expireTopics(ctx context.Context) (err error) {
	snapshot := n.catalog().Snapshot
	for _, name := range snapshot.Names() {
		r := snapshot.Find(name)
		if before := n.expiredBefore(snapshot, r); before != batch.NoTime {
			err = errors.Join(err, n.trim(ctx, snapshot, r, func(source *Rows, p connectors.Partition) (int64, error) {
				// A record's timestamp is its row's time, rounded down.
				position, err := source.PositionAt(ctx, p.Name, before-types.Millisecond+1)
				return position.Offset, err
			}))
		}
	}
	return err
}

func (n *Node) trimRejects(ctx context.Context) error {
	snapshot := n.catalog().Snapshot
	return n.trim(ctx, snapshot, snapshot.Find(catalog.RejectsName), func(_ *Rows, p connectors.Partition) (int64, error) { return p.End.Offset - keptRejects, nil })
}

// trim removes from each partition of a relation's topic the records before an offset, but for those that a persistent query has yet to commit.
func (n *Node) trim(ctx context.Context, snapshot *catalog.Snapshot, r *catalog.Relation, upTo func(*Rows, connectors.Partition) (int64, error)) error {
	source := n.Rows(r)
	partitions, err := source.Partitions(ctx)
	if err != nil {
		return err
	}
	before := map[int]int64{}
	for number, p := range partitions {
		offset, err := upTo(source, p)
		if err != nil {
			return err
		}
		if offset = min(offset, n.unread(snapshot, r.Name, strconv.Itoa(number))); offset > p.Start.Offset {
			before[number] = offset
		}
	}
	return n.kafka.Trim(ctx, r.Topic.Name, before)
}

// unread returns the first offset of a relation's partition that some persistent query has yet to commit.
func (n *Node) unread(snapshot *catalog.Snapshot, relation, partition string) int64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	first := int64(math.MaxInt64)
	for _, q := range snapshot.Queries() {
		for node := range q.Root.All {
			if node.Scan != nil && node.Scan.Relation == relation {
				read, _ := n.board.committed(q, node.ID, partition)
				first = min(first, read.Position.Offset)
			}
		}
	}
	return first
}
