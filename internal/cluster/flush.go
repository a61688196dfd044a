package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
)

// ErrPaused is why a query that is paused cannot be flushed.
var ErrPaused = errors.New("it is paused")

// request asks for a flush, and returns the offset that reports will show once they have met it.
func (n *Node) request(ctx context.Context, id uint64) (int64, error) {
	topic := n.topic(boardTopic)
	return patiently(ctx, func(ctx context.Context) (int64, error) {
		return n.produce(ctx, topic, []byte(keyOf(requestKey, id)), n.key.Box(topic).Pack(nil))
	})
}

// Flush waits until a query has committed, and perhaps its sink too, the input that exists now, whoever
// owns its shards meanwhile. Each round takes that input across one more exchange.
func (n *Node) Flush(ctx context.Context, q *catalog.Query, sinkToo bool) error {
	for range exec.TopologyOf(q.Root, q.Spread.Layout).Depth + 1 {
		asked, err := n.request(ctx, q.ID)
		if err != nil {
			return err
		}
		if q, err = n.awaitShards(ctx, q, func(_ int, r *report) bool { return r.Flushed >= asked }); q == nil || err != nil {
			return err
		}
	}
	target := n.catalog().Find(q.Target)
	if !sinkToo || target == nil {
		return nil
	}
	if q.Spread.Outbox != "" {
		ends, err := n.ends(ctx, q.Spread.Outbox)
		if err == nil {
			_, err = n.awaitShards(ctx, q, published(ends))
		}
		return err
	}
	if brokers, err := n.host.Brokers(target); brokers == nil || err != nil {
		return err
	}
	return n.awaitVisible(ctx, target.Connector.Kafka.Topic)
}

func published(ends []int64) func(int, *report) bool {
	return func(index int, r *report) bool { return index >= len(ends) || r.Published >= ends[index] }
}

// awaitShards waits until something holds of every shard of a query that is running. It returns the query as it then is, or nil if it has gone.
func (n *Node) awaitShards(ctx context.Context, q *catalog.Query, holds func(int, *report) bool) (present *catalog.Query, err error) {
	if failure := n.await(ctx, func() bool {
		switch present = n.present(q); {
		case present == nil:
		case present.Spread.Failed():
			err = present.Spread.Failure
		case present.Paused && !n.board.finished(present):
			err = ErrPaused
		default:
			return n.board.all(present, func(index int, r *report) bool { return r.Revision >= present.Spread.Revision && holds(index, r) })
		}
		return true
	}); failure != nil {
		return nil, failure
	}
	return present, err
}

// present returns a query as it now is, or nil. It needs Node.mu.
func (n *Node) present(q *catalog.Query) *catalog.Query {
	if present := n.replayed.Query(q.Name); present != nil && present.ID == q.ID {
		return present
	}
	return nil
}

// awaitVisible waits for the commits so far to reach a topic's partitions, which the broker sees to only after it has answered.
func (n *Node) awaitVisible(ctx context.Context, topic string) error {
	ends, err := n.ends(ctx, topic)
	for pause := time.Millisecond; err == nil; pause = min(2*pause, reportEvery) {
		var stable []int64
		if stable, err = n.kafka.StableEnds(ctx, topic); connectors.IsOutage(err) {
			err = nil
		} else if err == nil && slices.EqualFunc(stable[:min(len(ends), len(stable))], ends, func(stable, end int64) bool { return stable >= end }) {
			return nil
		}
		err = errors.Join(err, sleep(ctx, pause))
	}
	return err
}

// AwaitRevision waits until every shard runs a query's definition, or a later one. Those of a query
// that is paused have then committed all that they will.
func (n *Node) AwaitRevision(ctx context.Context, q *catalog.Query) error {
	return n.await(ctx, func() bool {
		return n.present(q) == nil || n.board.all(q, func(_ int, r *report) bool { return r.Revision >= q.Spread.Revision })
	})
}

// AwaitSink waits until a query's sink has taken what is in its outbox, if it has one.
func (n *Node) AwaitSink(ctx context.Context, q *catalog.Query) error {
	if q.Spread.Outbox == "" {
		return nil
	}
	ends, err := n.kafka.Ends(ctx, q.Spread.Outbox)
	if err != nil {
		return err
	}
	return n.await(ctx, func() bool { return n.board.all(q, published(ends)) })
}

// FlushClients flushes the other nodes' push queries that do, or do not, read rejects, and returns those that are blocked.
func (n *Node) FlushClients(ctx context.Context, ofRejects bool) (skipped []string, err error) {
	id := clientsID
	if ofRejects {
		id = clientsOfRejectsID
	}
	asked, err := n.request(ctx, uint64(id))
	if err != nil {
		return nil, err
	}
	err = n.await(ctx, func() bool {
		skipped = nil
		// A node that is out of the group does not know who else is in it.
		return n.plan != nil && !slices.ContainsFunc(n.plan.Nodes, func(name string) bool {
			said := n.board.nodes[name]
			if name == n.name || said == nil {
				return name != n.name
			}
			skipped = append(skipped, said.Skipped[id]...)
			return said.Flushed[id] < asked
		})
	})
	return skipped, err
}

// serveClients reports on the node, and flushes its push queries when another node asks.
func (n *Node) serveClients(ctx context.Context) error {
	var (
		mu   sync.Mutex
		said nodeReport
	)
	news := make(signal, 1)
	parts, ctx := errgroup.WithContext(ctx)
	for id := range said.Flushed {
		parts.Go(func() error {
			for met := int64(0); ; {
				var asked int64
				if err := n.await(ctx, func() bool { asked = n.board.requests[uint64(id)]; return asked > met }); err != nil {
					return err
				}
				if err := n.Sync(ctx); err != nil {
					return err
				}
				skipped := n.host.FlushClients(ctx, id == clientsOfRejectsID)
				mu.Lock()
				met, said.Flushed[id], said.Skipped[id] = asked, asked, skipped
				mu.Unlock()
				news.send()
			}
		})
	}
	parts.Go(func() error {
		return n.postRegularly(ctx, nodeKey+n.name, news, func() ([]byte, error) {
			mu.Lock()
			latest := said
			mu.Unlock()
			latest.Clients = n.host.Clients()
			n.mu.Lock()
			latest.Warm = n.warmShards()
			n.mu.Unlock()
			return json.Marshal(latest)
		})
	})
	return parts.Wait()
}
