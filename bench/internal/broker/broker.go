// Package broker makes, fills and removes the Kafka topics of a measurement. A Broker is safe for concurrent use.
package broker

import (
	"context"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/bench/internal/calls"
	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// A Broker is a connection to Kafka, and a family of topics that no other run shares.
type Broker struct {
	Address string
	admin   *rig.Kafka
	prefix  string
}

// Connect returns the broker at an address.
func Connect(address string) (*Broker, error) {
	admin, err := rig.NewKafka(address)
	if err != nil {
		return nil, err
	}
	return &Broker{address, admin, rig.UniqueName("bench")}, nil
}

// NewName returns an unused name. Close deletes the topics that start with it.
func (b *Broker) NewName() string { return rig.UniqueName(b.prefix) }

// NewTopic creates a topic and returns its name.
func (b *Broker) NewTopic(ctx context.Context, partitions int) (string, error) {
	topic := b.NewName()
	// Engines stamp their output with event time, which is past any default retention.
	return topic, b.admin.CreateTopic(ctx, topic, int32(partitions), map[string]*string{"retention.ms": new("-1")})
}

// Record returns a call keyed by its customer, whose calls all go to one partition.
func Record(c calls.Call, partitions int, encode calls.Encoder) *kgo.Record {
	return &kgo.Record{Partition: int32(c.Customer % partitions), Key: []byte(c.CustomerName()), Value: encode(make([]byte, 0, 256), c)}
}

// Backlog creates a topic that holds the first calls of the series, and returns its name.
func (b *Broker) Backlog(ctx context.Context, partitions, events int, encode calls.Encoder) (string, error) {
	topic, err := b.NewTopic(ctx, partitions)
	if err != nil {
		return "", err
	}
	return topic, b.Produce(ctx, topic, 10*time.Millisecond, func(yield func(*kgo.Record) bool) {
		for _, c := range calls.Series(events) {
			if !yield(Record(c, partitions, encode)) {
				return
			}
		}
	})
}

// Produce writes records to the partitions that they name, compressed with lz4, and waits until Kafka has them all.
// A batch waits for up to linger to fill.
func (b *Broker) Produce(ctx context.Context, topic string, linger time.Duration, records iter.Seq[*kgo.Record]) error {
	client, err := rig.NewKafka(b.Address, kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(linger), kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	if err != nil {
		return err
	}
	defer client.Close()
	return client.ProduceAll(ctx, records)
}

// Committed yields a topic's committed records from its start, and ends with an error once ctx is done.
func (b *Broker) Committed(ctx context.Context, topic string) iter.Seq2[*kgo.Record, error] {
	return func(yield func(*kgo.Record, error) bool) {
		client, err := rig.NewKafka(b.Address, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
		if err != nil {
			yield(nil, err)
			return
		}
		defer client.Close()
		for {
			fetches := client.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				yield(nil, err)
				return
			}
			for record := range fetches.RecordsAll() {
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}

// Close deletes the family's topics.
func (b *Broker) Close() error {
	defer b.admin.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	return b.admin.DeleteTopics(ctx, b.prefix)
}
