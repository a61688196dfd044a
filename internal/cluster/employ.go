package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster/assign"
)

// duty is what a node is to do about one shard. A worker whose duty changes is replaced.
type duty struct {
	owns     bool
	revision int
}

// worker is the goroutine that has a shard's local state. Node.mu guards warm and ended.
type worker struct {
	duty
	query  *catalog.Query
	target *catalog.Relation
	index  int

	stop context.CancelFunc
	done chan struct{}
	// warm is true once a standby has caught up.
	warm bool
	// ended is when the node was relieved of the shard, or zero.
	ended time.Time
}

// employ keeps the node's workers as the catalog and the group say, and asks for a round when the group lacks something that it knows.
func (n *Node) employ() {
	var (
		seen, asked *assignment
		snapshot    *catalog.Snapshot
		warm        []uint64
	)
	for n.await(n.ctx, func() bool {
		changed := n.plan != seen || n.replayed.Snapshot != snapshot || !slices.Equal(n.warmShards(), warm)
		if changed {
			seen, snapshot, warm = n.plan, n.replayed.Snapshot, n.warmShards()
			n.reassign(snapshot, seen)
		}
		return changed
	}) == nil {
		if seen != nil && seen != asked && (seen.Queries != queriesOf(snapshot) || n.group.hasNews(warm)) {
			asked = seen
			n.group.client.ForceRebalance()
		}
	}
}

// warmShards needs Node.mu.
func (n *Node) warmShards() (warm []uint64) {
	for shard, w := range n.workers {
		if w.warm && w.ended.IsZero() {
			warm = append(warm, shard)
		}
	}
	slices.Sort(warm)
	return warm
}

// reassign needs Node.mu.
func (n *Node) reassign(snapshot *catalog.Snapshot, plan *assignment) {
	relieved := maps.Clone(n.workers)
	for _, q := range snapshot.Queries() {
		for index := 0; plan != nil && index < q.Spread.Shards; index++ {
			shard := q.Spread.Shard(index)
			wanted := duty{owns: slices.Contains(plan.Owns, shard), revision: q.Spread.Revision}
			if !wanted.owns && !slices.Contains(plan.Follows, shard) {
				continue
			}
			delete(relieved, shard)
			if w := n.workers[shard]; w == nil || !w.ended.IsZero() || w.duty != wanted {
				n.replace(shard, &worker{duty: wanted, query: q, target: snapshot.Find(q.Target), index: index}, n.work)
			}
		}
	}
	for _, w := range relieved {
		if w.ended.IsZero() {
			w.ended = time.Now()
			w.stop()
		}
	}
}

// replace starts a shard's worker, once its last has stopped. It needs Node.mu.
func (n *Node) replace(shard uint64, w *worker, work func(context.Context, *worker)) {
	ctx, stop := context.WithCancel(n.ctx)
	last := n.workers[shard]
	w.stop, w.done, n.workers[shard] = stop, make(chan struct{}), w
	n.background.Go(func() {
		defer close(w.done)
		defer stop()
		if last != nil {
			last.stop()
			<-last.done
		}
		work(ctx, w)
	})
}

func (n *Node) work(ctx context.Context, w *worker) {
	log := n.log.With("query", w.query.Name, "shard", w.index)
	r := n.newReplica(w.query, w.index)
	if !w.owns {
		n.retry(ctx, func(ctx context.Context) error {
			return r.catchUp(ctx, func() bool {
				n.update(func() { w.warm = true })
				return true
			})
		}, func(err error) { log.Warn("a standby will be retried", "error", err.Error()) })
		return
	}
	s := n.newShard(w.query, w.target, r)
	n.retry(ctx, s.own, func(err error) { log.Warn("a shard will be retried", "error", err.Error()) })
}

// copies returns what the node has of each shard.
func (n *Node) copies() assign.Copies {
	copies := assign.Copies{}
	kept, err := keptShards(n.runtime.DB)
	if err != nil {
		n.log.Error("cannot list the shards in the data directory", "error", err.Error())
	}
	for _, shard := range kept {
		copies[shard] = assign.Kept
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for shard, w := range n.workers {
		switch {
		case !w.ended.IsZero():
		case w.owns:
			copies[shard] = assign.Owned
		case w.warm:
			copies[shard] = assign.Warm
		default:
			copies[shard] = assign.Kept
		}
	}
	return copies
}
