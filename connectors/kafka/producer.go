package kafka

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
)

// Records are sent in rounds, which bounds the memory of franz-go's record
// structs and gives a stalled broker a deadline whatever the total.
const (
	roundRecords = 1 << 14
	roundBytes   = 4 << 20
)

// leastBatchBytes is franz-go's.
const leastBatchBytes = 512

// cutField takes a key or a value from the front of some outgoing data.
func cutField(data *[]byte, size int32) (field []byte) {
	if size != nullSize {
		field, *data = (*data)[:size:size], (*data)[size:]
	}
	return field
}

// producer writes to one topic, idempotently and to all in-sync replicas.
// After an error it may still hold records, and is only good for closing.
type producer struct {
	client      *kgo.Client
	limits      limits
	windowBytes int
	codec       plan.Compression
	round       []kgo.Record
	// failure is the first error of any record.
	failure atomic.Pointer[error]
}

func (c *Cluster) newProducer(l limits, windowBytes int, codec plan.Compression, options ...kgo.Opt) (*producer, error) {
	client, err := c.NewClient(append(options,
		kgo.RecordPartitioner(partitioner{windowBytes}),
		kgo.ProducerBatchMaxBytes(int32(max(l.batchBytes, leastBatchBytes))),
		compressWith(codec),
		kgo.MaxBufferedRecords(2*roundRecords),
	)...)
	return &producer{client: client, limits: l, windowBytes: windowBytes, codec: codec}, err
}

// partitioner picks partitions as Kafka Streams does: by murmur2 of the key
// without its window, and a batch at a time for null keys.
type partitioner struct{ windowBytes int }

func (p partitioner) ForTopic(name string) kgo.TopicPartitioner {
	if name == markerTopic {
		return kgo.ManualPartitioner().ForTopic(name)
	}
	java := kgo.StickyKeyPartitioner(nil).ForTopic(name)
	var probe kgo.Record
	return kgo.StickyKeyPartitioner(func(key []byte, partitions int) int {
		probe.Key = key[:len(key)-p.windowBytes]
		return java.Partition(&probe, partitions)
	}).ForTopic(name)
}

// send writes out's records, then any extra ones, and waits for the broker to confirm them.
func (p *producer) send(ctx context.Context, out *outgoing, extra ...*kgo.Record) error {
	// An empty key or value must not turn into a nil one.
	data, records := slices.Grow(out.data, 1), out.records
	for {
		p.round = p.round[:0]
		for start := len(data); len(p.round) < min(len(records), roundRecords) && start-len(data) < roundBytes; {
			r := &records[len(p.round)]
			p.round = append(p.round, kgo.Record{Topic: p.limits.topic, Key: cutField(&data, r.keySize), Value: cutField(&data, r.valueSize), Timestamp: time.UnixMilli(r.millis)})
		}
		if records = records[len(p.round):]; len(records) == 0 {
			return p.sendRound(ctx, extra)
		}
		if err := p.sendRound(ctx, nil); err != nil {
			return err
		}
	}
}

func (p *producer) sendRound(ctx context.Context, extra []*kgo.Record) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	confirm := func(_ *kgo.Record, err error) {
		if err != nil {
			p.failure.CompareAndSwap(nil, new(err))
		}
	}
	for i := range p.round {
		p.client.Produce(ctx, &p.round[i], confirm)
	}
	for _, r := range extra {
		p.client.Produce(ctx, r, confirm)
	}
	err := p.client.Flush(ctx)
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return err
}

// blame finds the row behind a refused timestamp, which passed by our clock and not by the broker's.
func (p *producer) blame(err error, out *outgoing) error {
	if !errors.Is(err, kerr.InvalidTimestamp) || len(out.records) == 0 {
		return err
	}
	now := time.Now().UnixMilli()
	worst := slices.MaxFunc(out.records, func(a, b outgoingRecord) int {
		return cmp.Compare(p.limits.excess(a.millis, now), p.limits.excess(b.millis, now))
	})
	return &connectors.RowError{Position: worst.position, Err: p.limits.errTimestamp(worst.millis, now)}
}

// Produce appends rows, which have every column of r, to r's topic, and returns
// once all in-sync replicas have them. A bad row stores nothing, but a failure
// of the broker may leave some rows stored. A row with no time gets the present.
func (c *Cluster) Produce(ctx context.Context, r *plan.Relation, rows iter.Seq2[*batch.Batch, error]) error {
	encoder, err := newRowEncoder(ctx, r, c.Registry)
	if err != nil {
		return err
	}
	l, err := c.limitsOf(ctx, r.Connector.Kafka.Topic)
	if err != nil {
		return err
	}
	var out outgoing
	for b, err := range rows {
		if err == nil {
			err = encoder.encode(&out, b, &l)
		}
		if err != nil {
			return err
		}
	}
	p, err := c.borrowProducer(l, encoder.layout.windowBytes(), r.Connector.Kafka.Compression)
	if err != nil {
		return err
	}
	if err := p.send(ctx, &out); err != nil {
		p.client.Close()
		return c.explain(p.blame(err, &out), "write to", l.topic)
	}
	c.returnProducer(p)
	return nil
}

// borrowProducer spares a run of small inserts a connection and a producer id each.
func (c *Cluster) borrowProducer(l limits, windowBytes int, codec plan.Compression) (*producer, error) {
	c.mu.Lock()
	p := c.idle[l.topic]
	delete(c.idle, l.topic)
	c.mu.Unlock()
	if p != nil && p.limits == l && p.windowBytes == windowBytes && p.codec == codec {
		return p, nil
	}
	if p != nil {
		p.client.Close()
	}
	return c.newProducer(l, windowBytes, codec)
}

func (c *Cluster) returnProducer(p *producer) {
	p.round = nil
	c.mu.Lock()
	keep := !c.closed && c.idle[p.limits.topic] == nil
	if keep {
		c.idle[p.limits.topic] = p
		c.noteUse()
	}
	c.mu.Unlock()
	if !keep {
		p.client.Close()
	}
}
