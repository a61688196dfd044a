package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
)

// MaxOwnRecordBytes is the most that Chronos writes at once to a topic of its own. Hosted brokers allow as much.
const MaxOwnRecordBytes = 8 << 20

// ErrFenced is the failure of a transaction whose id another has taken, or that the broker gave up on or has forgotten.
var ErrFenced = errors.New("another writer has taken over")

// Transactor writes records to any topics, and rows to some relations' topics, in transactions.
// It is for one goroutine. After an error it is only good for closing.
type Transactor struct {
	producer *producer
	timeout  time.Duration
	// outputs is by relation, and own by topic.
	outputs map[string]*output
	own     map[string]*destination
}

// Fence takes a transactional id, and returns once the last transaction of its
// earlier holders has committed or aborted. They can commit no other.
func (c *Cluster) Fence(ctx context.Context, id string, timeout time.Duration, relations ...*plan.Relation) (_ *Transactor, err error) {
	t := &Transactor{timeout: timeout, outputs: map[string]*output{}, own: map[string]*destination{}}
	for _, r := range relations {
		encoder, err := newRowEncoder(ctx, r, c.Registry)
		if err != nil {
			return nil, err
		}
		if t.outputs[r.Name], err = c.newOutput(ctx, encoder); err != nil {
			return nil, err
		}
	}
	if t.producer, err = c.newProducer(ctx, &id, timeout); err != nil {
		return nil, c.explainTransaction(err, id)
	}
	return t, nil
}

// Close abandons any transaction under way.
func (t *Transactor) Close() { t.producer.close() }

func (c *Cluster) explainTransaction(err error, id string) error {
	for _, refusal := range []error{kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidTxnState, kerr.InvalidProducerIDMapping} {
		if errors.Is(err, refusal) {
			return ErrFenced
		}
	}
	return c.explainAs(err, "cannot commit a Kafka transaction as "+id)
}

// Transaction is what one transaction writes.
type Transaction struct {
	t   *Transactor
	ctx context.Context
	// err is the first failure to send, which Commit reports.
	err  error
	sent bool
}

// Sent reports whether the brokers confirmed every record, so that the commit was asked for.
func (tx *Transaction) Sent() bool { return tx.sent }

// Commit commits all that fill writes, or none of it. After an error it may be either.
func (t *Transactor) Commit(ctx context.Context, fill func(*Transaction) error) error {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	for _, o := range t.outputs {
		o.forget()
	}
	p, tx := t.producer, &Transaction{t: t, ctx: ctx}
	err := fill(tx)
	if err == nil {
		if tx.err == nil {
			tx.err = p.flush(ctx)
		}
		err = p.cluster.explainTransaction(tx.err, *p.transactionalID)
	}
	if tx.sent = err == nil; tx.sent {
		return p.cluster.explainTransaction(p.commit(ctx), *p.transactionalID)
	}
	if !errors.Is(err, ErrFenced) {
		p.abort(ctx)
	}
	return err
}

// Receipt stands for a record that was added to a transaction.
type Receipt struct {
	batch *outBatch
	index int32
}

// Place says where the record is, once the transaction has been sent.
func (r Receipt) Place() (topic string, partition int, offset int64) {
	return r.batch.to.topic.Load().name, int(r.batch.partition), r.batch.offset + int64(r.index)
}

// Add copies a record for a topic of Chronos's own. A zero time is the present.
func (tx *Transaction) Add(topic string, partition int, key, value []byte, at time.Time) Receipt {
	p, to := tx.t.producer, tx.destination(topic, partition)
	if tx.err != nil {
		return Receipt{}
	}
	if at.IsZero() {
		at = time.Now()
	}
	b := p.add(to, int32(partition), key, value, at.UnixMilli())
	tx.err = p.sendIfFull(tx.ctx)
	return Receipt{b, b.records - 1}
}

// destination returns a topic of Chronos's own, or fails the transaction.
func (tx *Transaction) destination(name string, partition int) *destination {
	d := tx.t.own[name]
	if d == nil && tx.err == nil {
		var t *topic
		if t, tx.err = tx.t.producer.cluster.describe(tx.ctx, name); tx.err == nil {
			d = newDestination(t, MaxOwnRecordBytes, compressorFor(plan.Snappy))
			tx.t.own[name] = d
		}
	}
	if tx.err == nil && partition >= len(d.topic.Load().partitions) {
		tx.err = kerr.UnknownTopicOrPartition
	}
	return d
}

// AddRows writes rows to the topic of one of the transactor's relations.
func (tx *Transaction) AddRows(r *plan.Relation, b *batch.Batch) error {
	if tx.err == nil {
		if err := tx.t.outputs[r.Name].write(tx.ctx, &tx.t.producer.gathering, b); err != nil {
			return err
		}
		tx.err = tx.t.producer.sendIfFull(tx.ctx)
	}
	return nil
}
