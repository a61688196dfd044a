package exec

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/state"
)

// committer makes a query's epochs durable.
type committer struct {
	q          *Query
	checkpoint state.Checkpoint
	// spilled is true once a transient query has stored state.
	spilled bool
	// unacknowledged holds, for each scan that has been given any, the positions that its source has yet to be told of.
	unacknowledged map[*scan]*atomic.Pointer[map[string]connectors.Position]
}

func newCommitter(q *Query) committer {
	return committer{q: q, checkpoint: q.config.From, unacknowledged: map[*scan]*atomic.Pointer[map[string]connectors.Position]{}}
}

// commit stores an epoch: all of it or, on an error, none.
func (c *committer) commit(shares []share, barrier operator.Barrier) error {
	q := c.q
	b := q.rt.DB.NewBatch()
	defer b.Close()

	next := state.Checkpoint{Counts: c.checkpoint.Counts.Plus(state.Counts{Epochs: 1}), Finished: barrier.Last}
	emitted, busy := batch.EndOfTime, false
	for _, s := range shares {
		emitted, busy = min(emitted, s.watermark), busy || s.busy
		next.Counts, next.Partitions = next.Counts.Plus(s.counts), append(next.Partitions, s.partitions...)
		next.Inboxes = append(next.Inboxes, s.inboxes...)
	}
	if !busy {
		next.Emitted = &emitted
	}
	if !q.persistent() {
		return c.withChanges(shares, b, func() error { return c.commitTransient(b, c.rejectsOf(shares)) })
	}

	slices.SortFunc(next.Partitions, func(a, b state.Partition) int { return cmp.Or(a.Scan-b.Scan, strings.Compare(a.Name, b.Name)) })
	slices.SortFunc(next.Inboxes, func(a, b state.Inbox) int { return a.Partition - b.Partition })
	// A FLUSH of a query that has nothing new should not cost a sync.
	if !barrier.Last && next.StandsAt(&c.checkpoint) && !slices.ContainsFunc(shares, share.hasWrites) && q.commits.Load() > 0 {
		return nil
	}
	if barrier.Last {
		if err := state.DropOperators(b, q.id); err != nil {
			return err
		}
	}
	store := c.commitLocally
	if q.config.Shard != nil {
		store = c.commitShard
	}
	bytes := sizeOf(shares)
	if err := store(next, b, shares); err != nil {
		return err
	}
	c.checkpoint = next
	q.commits.Add(1)
	q.instruments.noteCheckpoint(time.Duration(max(q.now()-barrier.Now, 0))*time.Microsecond, bytes)
	for _, s := range q.scans {
		c.acknowledge(s)
	}
	return nil
}

// commitLocally stores an epoch in the data directory, together with b.
func (c *committer) commitLocally(next state.Checkpoint, b *pebble.Batch, shares []share) error {
	q, deliveries := c.q, c.rejectsOf(shares)
	if err := next.Save(b, q.id); err != nil {
		return err
	}
	for target := range q.config.Output.Targets {
		delivery, err := c.deliver(b, target, shares, next.Finished)
		if err != nil {
			return err
		}
		deliveries = append(deliveries, delivery)
	}
	return c.withChanges(shares, b, func() error { return q.rt.Store.Commit(b, deliveries...) })
}

// deliver returns an epoch's rows and watermark for one target.
func (c *committer) deliver(b *pebble.Batch, index int, shares []share, last bool) (native.Delivery, error) {
	output := &c.q.config.Output
	target := output.Targets[index]
	delivery := native.Delivery{Log: target.Log, Table: target.Table, Watermark: batch.EndOfTime}
	for _, s := range shares {
		if index < len(s.output) {
			delivery.Spools = append(delivery.Spools, s.output[index])
		}
		delivery.Watermark = min(delivery.Watermark, s.watermark)
	}
	switch {
	case !target.Writes:
	case output.Leaves && last:
		return delivery, target.Log.RemoveWriter(b, c.q.id)
	case !output.Leaves || delivery.Watermark != batch.EndOfTime:
		delivery.Writer = c.q.id
	}
	return delivery, nil
}

// withChanges stores the tasks' changes of state together with b, which commit applies.
func (c *committer) withChanges(shares []share, b *pebble.Batch, commit func() error) error {
	var changes []*state.Changes
	for i := range shares {
		changes, shares[i].changes = append(changes, shares[i].changes...), nil
	}
	c.spilled = c.spilled || len(changes) > 0
	return state.Commit(c.q.rt.DB, c.q.rt.Budget, changes, b, commit)
}

func (c *committer) rejectsOf(shares []share) []native.Delivery {
	rejects := native.Delivery{Log: c.q.config.RejectLog}
	for _, s := range shares {
		if s.rejects != nil {
			rejects.Spools = append(rejects.Spools, s.rejects)
		}
	}
	if len(rejects.Spools) == 0 {
		return nil
	}
	return []native.Delivery{rejects}
}

// commitTransient stores state that need not survive a crash.
func (c *committer) commitTransient(b *pebble.Batch, deliveries []native.Delivery) error {
	if divert := c.q.config.DivertRejects; divert != nil && len(deliveries) > 0 {
		if err := divert(deliveries[0].Spools); err != nil {
			return err
		}
		deliveries = nil
	}
	switch {
	case len(deliveries) > 0:
		return c.q.rt.Store.Commit(b, deliveries...)
	case b.Empty():
		return nil
	}
	if err := c.q.rt.DB.CheckSpace(int64(b.Len())); err != nil {
		return err
	}
	return b.Commit(pebble.NoSync)
}

// close deletes a transient query's state, and stores its last rejects, since it will not be run again.
func (c *committer) close(last []share) error {
	if c.q.persistent() {
		return nil
	}
	if c.spilled {
		// This state may be what has filled the disk, so its deletion goes alone.
		b := c.q.rt.DB.NewBatch()
		defer b.Close()
		if err := state.DropOperators(b, c.q.id); err != nil {
			return err
		}
		if err := c.q.rt.Store.CommitDeletion(b); err != nil {
			return err
		}
	}
	b := c.q.rt.DB.NewBatch()
	defer b.Close()
	return c.commitTransient(b, c.rejectsOf(last))
}

const (
	acknowledgeEvery   = 500 * time.Millisecond
	acknowledgeTimeout = 2 * time.Second
)

// acknowledge shows the committed positions to outside tools, in the background and on a best effort.
func (c *committer) acknowledge(s *scan) {
	q := c.q
	source, ok := s.Source.(connectors.Acknowledger)
	if !ok {
		return
	}
	positions := make(map[string]connectors.Position, len(c.checkpoint.Partitions))
	for _, p := range c.checkpoint.Partitions {
		if p.Scan == s.node {
			positions[p.Name] = p.Position
		}
	}
	if started := c.unacknowledged[s]; started != nil {
		started.Store(&positions)
		return
	}
	unacknowledged := new(atomic.Pointer[map[string]connectors.Position])
	unacknowledged.Store(&positions)
	c.unacknowledged[s] = unacknowledged
	q.spawn(func() error {
		for last := false; ; {
			if positions := unacknowledged.Swap(nil); positions != nil {
				ctx, cancel := context.WithTimeout(context.Background(), acknowledgeTimeout)
				if source.Acknowledge(ctx, q.config.Name, *positions) != nil {
					unacknowledged.CompareAndSwap(nil, positions)
					last = q.ctx.Err() != nil
				}
				cancel()
			}
			if last {
				return nil
			}
			select {
			case <-time.After(acknowledgeEvery):
			case <-q.ctx.Done():
				last = true
			}
		}
	})
}
