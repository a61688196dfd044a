package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster/seal"
	"github.com/chronos-sql/chronos/planner/plan"
)

// committer commits a shard's epochs during one term, each in one Kafka transaction.
type committer struct {
	s          *shard
	transactor *kafka.Transactor
	target     *catalog.Relation
	// published has the target if the user has given it a topic.
	published []*plan.Relation
	// rows is nil unless the target has a topic of the cluster's own.
	rows, rejects     *rowWriter
	exchanges, outbox *seal.Box
	block             []byte
}

// newCommitter fences the shard's earlier owners.
func (s *shard) newCommitter(ctx context.Context) (*committer, error) {
	n, q := s.n, s.query
	c := &committer{
		s: s, target: s.target, rejects: n.newRowWriter(n.rejectsRelation()),
		exchanges: n.key.Box(q.Spread.Exchanges), outbox: n.key.Box(q.Spread.Outbox),
	}
	if c.target.Topic != nil {
		c.rows = n.newRowWriter(c.target)
	}
	// These are the cluster's own brokers, perhaps with another Schema Registry.
	brokers, err := n.host.Brokers(c.target)
	if err != nil {
		return nil, err
	}
	if brokers != nil && !q.Paused && !q.Spread.Failed() {
		c.published = []*plan.Relation{&c.target.Relation}
	}
	c.transactor, err = cmp.Or(brokers, n.kafka).Fence(ctx, transactionalID(q, s.index), transactionTimeout, c.published...)
	return c, err
}

func transactionalID(q *catalog.Query, index int) string {
	return fmt.Sprintf("%s-%d", q.Spread.Changelog, index)
}

// Retire fences the shards of a definition that the catalog no longer has, and deletes their topics.
func (n *Node) Retire(ctx context.Context, q *catalog.Query) error {
	var fencing errgroup.Group
	for index := range q.Spread.Shards {
		fencing.Go(func() error {
			t, err := n.kafka.Fence(ctx, transactionalID(q, index), transactionTimeout)
			if err == nil {
				t.Close()
			}
			return err
		})
	}
	return errors.Join(fencing.Wait(), n.DeleteUnusedTopics(ctx))
}

// takeOver commits an empty epoch, whose offset numbers the term.
func (c *committer) takeOver(ctx context.Context) error {
	changes := c.s.replica.db.NewBatch()
	defer changes.Close()
	if err := c.commitAs(ctx, c.s.begin(), &exec.Epoch{State: changes}); err != nil {
		return err
	}
	c.s.tell(func(r *report) { r.Term, r.Flushed, r.Trouble = c.s.replica.Offset, 0, nil })
	return nil
}

func (c *committer) commit(ctx context.Context, epoch *exec.Epoch) error {
	next := c.s.replica.head
	next.Checkpoint, next.Watermark = epoch.Checkpoint, max(next.Watermark, epoch.Watermark)
	return c.commitAs(ctx, next, epoch)
}

// commitAs commits an epoch to Kafka, and then to the data directory. Should the node stop in between, it catches up later.
func (c *committer) commitAs(ctx context.Context, next head, epoch *exec.Epoch) error {
	r := c.s.replica
	var last kafka.Receipt
	if err := c.transactor.Commit(ctx, func(tx *kafka.Transaction) (err error) {
		for _, m := range epoch.Messages {
			packed := c.exchanges.Pack(m.Data)
			next.Shuffled += int64(len(packed))
			tx.Add(c.s.query.Spread.Exchanges, m.Partition, nil, packed, time.Time{})
		}
		for _, spool := range epoch.Output {
			if err := spool.Each(c.target.Types(), func(b *batch.Batch) error { return c.output(tx, b) }); err != nil {
				return err
			}
		}
		if err := c.rejects.writeAll(tx, epoch.Rejects); err != nil {
			return err
		}
		last, err = r.log(tx, epoch.State, &next)
		return err
	}); err != nil {
		return err
	}
	_, _, offset := last.Place()
	if err := r.advance(epoch.State, place{next, offset + 1}); err != nil {
		return err
	}
	c.s.noteCommit(next)
	return nil
}

func (c *committer) output(tx *kafka.Transaction, b *batch.Batch) error {
	if outbox := c.s.query.Spread.Outbox; outbox != "" {
		c.block = batch.AppendBlock(c.block[:0], b, b.Sel)
		tx.Add(outbox, c.s.index, nil, c.outbox.Pack(c.block), time.Time{})
	}
	for _, r := range c.published {
		if err := tx.AddRows(r, b); err != nil {
			return err
		}
	}
	if c.rows == nil {
		return nil
	}
	return c.rows.write(tx, c.s.index%c.target.Topic.Partitions, b)
}
