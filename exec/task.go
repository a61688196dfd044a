package exec

import (
	"context"
	"sync/atomic"

	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/state"
)

// share is one task's part of an epoch.
type share struct {
	changes []*state.Changes
	// output has a spool for each target, once the task has had a row.
	output     []*native.Spool
	rejects    *native.Spool
	counts     state.Counts
	partitions []state.Partition
	// These are for exchanges between shards.
	inboxes      []state.Inbox
	messages     []Message
	messageBytes int64
	// watermark is that of the task's output, or batch.EndOfTime if it has none.
	watermark int64
	// evicts is true if the task will send an empty share once it has freed its memory.
	evicts, busy bool
}

func (s share) hasWrites() bool {
	return len(s.changes) > 0 || len(s.output) > 0 || s.rejects != nil || len(s.messages) > 0
}

func (s share) discard() {
	for _, spool := range s.output {
		spool.Discard()
	}
	if s.rejects != nil {
		s.rejects.Discard()
	}
}

// task is what source tasks and receivers have in common. It is the operators' operator.Task.
type task struct {
	q *Query
	// scan is nil unless the task reads one.
	scan     *scan
	env      *operator.Env
	chain    operator.Operator
	stateful []operator.Stateful
	wake     chan struct{}
	// index is its number in its stage. Holders has the meter of each of stateful.
	index   int
	watch   stopwatch
	holders []*meter
	// open is the task's part of the open epoch, so far.
	open      share
	rejectRow *batch.Batch
	busy      bool
	// What the task has added to the query's gauges.
	memory, unsaved, output int64
	// unchecked is how much has passed the task's pacers since checkMemory.
	unchecked int64
	// awaits is the watermark that will next release results from this task.
	awaits atomic.Int64
}

func (q *Query) newTask(s *scan, keyGroups state.Share) *task {
	t := &task{q: q, scan: s, wake: make(chan struct{}, 1), open: share{watermark: batch.EndOfTime}}
	t.env = &operator.Env{Task: t, DB: q.rt.DB, Budget: q.rt.Budget, Query: q.id, Share: keyGroups, BatchRows: q.rt.batchRows()}
	t.env.SendsAtBarriers = q.spread()
	t.env.Hold, t.env.ForClient = q.hold, !q.persistent()
	t.awaits.Store(batch.EndOfTime)
	return t
}

func (t *task) Now() int64 { return t.q.now() }

func (t *task) Full() bool { return t.q.full() }

// newSpool returns a spool that moves to disk only if one call emits far more than an epoch should hold.
func (t *task) newSpool() *native.Spool {
	return t.q.rt.Store.NewSpool(t.q.rt.maxOutputBytes() * 5 / 4)
}

// report brings the query's gauges up to date.
func (t *task) report() {
	var memory, unsaved, output int64
	awaits := batch.EndOfTime
	t.busy = false
	for i, op := range t.stateful {
		usage := op.Usage()
		t.holders[i].hold(usage.Memory)
		memory, unsaved, awaits = memory+usage.Memory+op.Scope().FilterBytes(), unsaved+usage.Unsaved, min(awaits, usage.Awaits)
		t.busy = t.busy || usage.Busy
	}
	output += t.open.messageBytes
	for _, spool := range t.open.output {
		output += spool.Bytes()
	}
	if t.open.rejects != nil {
		output += t.open.rejects.Bytes()
	}
	t.awaits.Store(awaits)
	if memory == t.memory && unsaved == t.unsaved && output == t.output {
		return
	}
	t.q.account.Add(memory - t.memory)
	t.q.unsaved.Add(unsaved - t.unsaved)
	t.q.output.Add(output - t.output)
	t.memory, t.unsaved, t.output = memory, unsaved, output
	if t.q.mustCommit() {
		signal(t.q.attention)
	}
}

// endEpoch passes a barrier down the chain, and hands the task's share to the coordinator.
func (t *task) endEpoch(b operator.Barrier) error {
	committed := t.q.committed
	if err := t.chain.Barrier(b); err != nil {
		return err
	}
	ended := t.open
	t.open = share{watermark: ended.watermark}
	for _, op := range t.stateful {
		if !b.Save {
			break
		}
		if changes := op.Scope().TakeChanges(); changes != nil {
			ended.changes = append(ended.changes, changes)
		}
	}
	t.report()
	ended.evicts, ended.busy = b.Evict && len(t.stateful) > 0, t.busy
	t.q.shares <- ended
	if !ended.evicts {
		return nil
	}
	select {
	case <-committed:
	case <-t.q.ctx.Done():
		return context.Cause(t.q.ctx)
	}
	for _, op := range t.stateful {
		memory := op.Usage().Memory
		op.Evict()
		if err := op.Scope().Evicted(memory); err != nil {
			return err
		}
	}
	t.report()
	t.q.shares <- share{}
	return nil
}

// flush tells the chain that no input is waiting, and reports whether it has work of its own to go on with.
func (t *task) flush() (more bool, err error) {
	err = t.chain.Flush()
	t.report()
	return t.busy && !t.Full(), err
}

func (t *task) sleep() error {
	select {
	case <-t.wake:
		return nil
	case <-t.q.ctx.Done():
		return context.Cause(t.q.ctx)
	}
}

// discard frees what a task that has stopped still holds, except the spools of its open share.
func (t *task) discard() {
	for _, op := range t.stateful {
		_ = op.Scope().Release() // The query has its error already.
	}
	for _, m := range t.holders {
		m.hold(0)
	}
	t.q.account.Add(-t.memory)
	t.stateful, t.chain, t.open, t.memory = nil, nil, share{}, 0
}

// outlet ends the last stage's chain.
type outlet struct{ t *task }

func newOutlet(t *task) *outlet {
	t.open.watermark = batch.NoTime
	return &outlet{t}
}

func (o *outlet) Push(b *batch.Batch) error {
	t, output := o.t, &o.t.q.config.Output
	t.open.counts.Out += int64(len(b.Sel))
	t.q.rowsOut.Add(int64(len(b.Sel)))
	if output.Results != nil {
		return output.Results.push(t, b)
	}
	for i := range output.Targets {
		if i == len(t.open.output) {
			t.open.output = append(t.open.output, t.newSpool())
		}
		if err := t.open.output[i].Add(b); err != nil {
			return err
		}
	}
	return context.Cause(t.q.ctx)
}

func (o *outlet) Advance(watermark int64) error {
	o.t.open.watermark = watermark
	return nil
}

func (o *outlet) Flush() error { return nil }

func (o *outlet) Barrier(operator.Barrier) error { return nil }
