package kafka

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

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
	cluster *Cluster
	id      string
	timeout time.Duration
	client  *kgo.Client
	outputs map[string]*output
}

// output is a relation's topic.
type output struct {
	encoder *rowEncoder
	limits  limits
	keeper  keeper
	// lastBytes is the size of the last batch, encoded.
	lastBytes int
}

// Fence takes a transactional id, and returns once the last transaction of its
// earlier holders has committed or aborted. They can commit no other.
func (c *Cluster) Fence(ctx context.Context, id string, timeout time.Duration, relations ...*plan.Relation) (_ *Transactor, err error) {
	t := &Transactor{cluster: c, id: id, timeout: timeout, outputs: map[string]*output{}}
	var codec plan.Compression
	for _, r := range relations {
		o := &output{}
		if o.encoder, err = newRowEncoder(ctx, r, c.Registry); err != nil {
			return nil, err
		}
		if o.limits, err = c.limitsOf(ctx, r.Connector.Kafka.Topic); err != nil {
			return nil, err
		}
		t.outputs[r.Name], codec = o, r.Connector.Kafka.Compression
	}
	if t.client, err = c.NewClient(
		kgo.TransactionalID(id), kgo.TransactionTimeout(timeout), kgo.ConcurrentTransactionsBackoff(2*time.Millisecond),
		kgo.RecordPartitioner(outputPartitioner{t}), kgo.ProducerBatchMaxBytesFn(t.batchBytes), compressWith(codec),
		kgo.MaxBufferedRecords(2*roundRecords),
	); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if _, _, err := t.client.ProducerID(ctx); err != nil {
		t.Close()
		return nil, t.explain(err)
	}
	return t, nil
}

// Close abandons any transaction under way.
func (t *Transactor) Close() { t.client.Close() }

func (t *Transactor) outputTo(topic string) *output {
	for _, o := range t.outputs {
		if o.limits.topic == topic {
			return o
		}
	}
	return nil
}

func (t *Transactor) batchBytes(topic string) int32 {
	if o := t.outputTo(topic); o != nil {
		return int32(max(o.limits.batchBytes, leastBatchBytes))
	}
	return MaxOwnRecordBytes
}

// outputPartitioner leaves records where they are addressed, except those of relations.
type outputPartitioner struct{ t *Transactor }

func (p outputPartitioner) ForTopic(name string) kgo.TopicPartitioner {
	if o := p.t.outputTo(name); o != nil {
		return partitioner{o.encoder.layout.windowBytes()}.ForTopic(name)
	}
	return kgo.ManualPartitioner().ForTopic(name)
}

func (t *Transactor) explain(err error) error {
	for _, refusal := range []error{kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidTxnState, kerr.InvalidProducerIDMapping} {
		if errors.Is(err, refusal) {
			return ErrFenced
		}
	}
	return t.cluster.explainAs(err, "cannot commit a Kafka transaction as "+t.id)
}

// Transaction is what one transaction writes.
type Transaction struct {
	t   *Transactor
	ctx context.Context
	// spare is memory for records, which franz-go takes one pointer at a time.
	spare   []kgo.Record
	confirm func(*kgo.Record, error)
	failure atomic.Pointer[error]
	sent    bool
}

// Sent reports whether the brokers confirmed every record, so that the commit was asked for.
func (tx *Transaction) Sent() bool { return tx.sent }

// Commit commits all that fill writes, or none of it. After an error it may be either.
func (t *Transactor) Commit(ctx context.Context, fill func(*Transaction) error) error {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	if err := t.client.BeginTransaction(); err != nil {
		return t.explain(err)
	}
	tx := &Transaction{t: t, ctx: ctx}
	tx.confirm = func(_ *kgo.Record, err error) {
		if err != nil {
			tx.failure.CompareAndSwap(nil, &err)
		}
	}
	err := fill(tx)
	if err == nil {
		if err = t.client.Flush(ctx); tx.failure.Load() != nil {
			err = *tx.failure.Load()
		}
		err = t.explain(err)
	}
	if tx.sent = err == nil; tx.sent {
		return t.explain(t.client.EndTransaction(ctx, kgo.TryCommit))
	}
	// Readers wait for an open transaction, so this spares them its timeout.
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	if !errors.Is(err, ErrFenced) && t.client.AbortBufferedRecords(ctx) == nil {
		_ = t.client.EndTransaction(ctx, kgo.TryAbort) // The next holder of the id, or the broker, aborts anyway.
	}
	return err
}

// Add writes a record, whose bytes must stay as they are. The record that it returns has its offset once the transaction has ended.
func (tx *Transaction) Add(topic string, partition int, key, value []byte, at time.Time) *kgo.Record {
	if len(tx.spare) == cap(tx.spare) {
		tx.spare = make([]kgo.Record, 0, min(2*cap(tx.spare)+4, batch.DefaultRows))
	}
	tx.spare = append(tx.spare, kgo.Record{Topic: topic, Partition: int32(partition), Key: key, Value: value, Timestamp: at})
	r := &tx.spare[len(tx.spare)-1]
	tx.t.client.Produce(tx.ctx, r, tx.confirm)
	return r
}

// AddRows writes rows to the topic of one of the transactor's relations.
func (tx *Transaction) AddRows(r *plan.Relation, b *batch.Batch) error {
	o := tx.t.outputs[r.Name]
	// An empty key or value must not turn into a nil one.
	out := outgoing{data: make([]byte, 0, o.lastBytes+1), records: make([]outgoingRecord, 0, len(b.Sel))}
	if err := o.encoder.encode(&out, b, &o.limits); err != nil {
		return err
	}
	if err := o.keeper.keep(tx.ctx, tx.t.cluster, r.Connector.Kafka, &out); err != nil {
		return err
	}
	o.lastBytes = len(out.data)
	data := out.data
	for _, record := range out.records {
		key, value := cutField(&data, record.keySize), cutField(&data, record.valueSize)
		tx.Add(o.limits.topic, 0, key, value, time.UnixMilli(record.millis))
	}
	return nil
}
