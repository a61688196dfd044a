package kafka

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// output gathers a relation's rows for its topic. It picks partitions as Kafka
// Streams does: by murmur2 of the key without its window, and a batch at a time for null keys.
type output struct {
	*destination
	encoder *rowEncoder
	limits  limits
	keeper  keeper

	hasher kgo.TopicPartitioner
	probe  kgo.Record
	// loose is the batch that the last record with no key went to.
	loose *outBatch
	// oldest and newest are of the rows since forget.
	oldest, newest stamp
}

// stamp is a record's time, and its row's place in the outbox if it came from one.
type stamp struct{ millis, position int64 }

func (c *Cluster) newOutput(ctx context.Context, encoder *rowEncoder) (*output, error) {
	options := encoder.layout.relation.Connector.Kafka
	t, err := c.describe(ctx, options.Topic)
	if err != nil {
		return nil, err
	}
	l, err := c.limitsOf(ctx, options.Topic)
	if err != nil {
		return nil, err
	}
	o := &output{
		destination: newDestination(t, int(l.batchBytes), compressorFor(options.Compression)), encoder: encoder, limits: l,
		keeper: keeper{cluster: c, options: options}, hasher: kgo.StickyKeyPartitioner(nil).ForTopic(t.name),
	}
	o.forget()
	return o, nil
}

// forget rules the rows so far out of any blame.
func (o *output) forget() { o.oldest.millis, o.newest.millis = math.MaxInt64, math.MinInt64 }

// write gathers the rows of b. One that the topic would refuse is a *connectors.RowError.
func (o *output) write(ctx context.Context, into *gathering, b *batch.Batch) error {
	layout, t, now := &o.encoder.layout, o.topic.Load(), time.Now().UnixMilli()
	o.encoder.start(b)
	for _, row := range b.Sel {
		s := stamp{millis: now}
		if len(b.Origin.Positions) > 0 {
			s.position = b.Origin.Positions[row]
		}
		if micros := layout.timeOf(b, row); micros != batch.NoTime {
			s.millis = types.FloorDiv(micros, types.Millisecond)
		}
		key, value, err := o.encoder.encode(b, row)
		if err == nil {
			err = o.limits.check(len(key)+len(value), s.millis, now)
		}
		if err != nil {
			return &connectors.RowError{Position: s.position, Err: err}
		}
		if s.millis < o.oldest.millis {
			o.oldest = s
		}
		if s.millis > o.newest.millis {
			o.newest = s
		}
		if key == nil {
			o.loose = into.add(o.destination, o.anyPartition(t, len(value)), nil, value, s.millis)
		} else {
			o.probe.Key = key[:len(key)-layout.windowBytes()]
			into.add(o.destination, int32(o.hasher.Partition(&o.probe, len(t.partitions))), key, value, s.millis)
		}
	}
	return o.keeper.keep(ctx, o.oldest.millis)
}

// anyPartition stays with one batch until it is full or sent, and then moves on to the next partition that has a leader.
func (o *output) anyPartition(t *topic, size int) int32 {
	if o.loose != nil && o.withRoom(o.loose.partition, size) == o.loose {
		return o.loose.partition
	}
	count := int32(len(t.partitions))
	next := rand.N(count)
	if o.loose != nil {
		next = (o.loose.partition + 1) % count
	}
	for tried := int32(0); tried < count && t.partitions[next].Leader == noLeader; tried++ {
		next = (next + 1) % count
	}
	return next
}

// blame finds the row behind a refused timestamp, which passed by our clock and not by the broker's.
func (o *output) blame(err error) error {
	if !errors.Is(err, kerr.InvalidTimestamp) || o.oldest.millis > o.newest.millis {
		return err
	}
	worst, now := o.oldest, time.Now().UnixMilli()
	if o.limits.excess(o.newest.millis, now) > o.limits.excess(worst.millis, now) {
		worst = o.newest
	}
	return &connectors.RowError{Position: worst.position, Err: o.limits.errTimestamp(worst.millis, now)}
}
