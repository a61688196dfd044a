// Package broker makes, fills and removes the Kafka topics of a measurement. A Broker is safe for concurrent use.
package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/bench/internal/calls"
)

// A Broker is a connection to Kafka, and a family of topics that no other run shares.
type Broker struct {
	Address string
	admin   *kadm.Client
	prefix  string
}

// Connect returns the broker at an address.
func Connect(address string) (*Broker, error) {
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(address))
	if err != nil {
		return nil, err
	}
	return &Broker{address, admin, "bench-" + rand.Text()[:8] + "-"}, nil
}

// NewName returns an unused name. Close deletes the topics that start with it.
func (b *Broker) NewName() string { return b.prefix + rand.Text()[:8] }

// NewTopic creates a topic and returns its name.
func (b *Broker) NewTopic(ctx context.Context, partitions int) (string, error) {
	// Engines stamp their output with event time, which is past any default retention.
	created, err := b.admin.CreateTopic(ctx, int32(partitions), -1, map[string]*string{"retention.ms": new("-1")}, b.NewName())
	return created.Topic, err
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
	return topic, b.Produce(ctx, topic, func(yield func(*kgo.Record) bool) {
		for _, c := range calls.Series(events) {
			if !yield(Record(c, partitions, encode)) {
				return
			}
		}
	})
}

// Produce writes records to the partitions that they name, compressed with lz4, and waits until Kafka has them all.
func (b *Broker) Produce(ctx context.Context, topic string, records iter.Seq[*kgo.Record], options ...kgo.Opt) error {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.Address), kgo.DefaultProduceTopic(topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.Lz4Compression()))...)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	settled := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(err)
		}
	}
	for record := range records {
		if ctx.Err() != nil {
			break
		}
		client.Produce(ctx, record, settled)
	}
	return errors.Join(client.Flush(ctx), context.Cause(ctx))
}

// Committed yields a topic's committed records from its start, and ends with an error once ctx is done.
func (b *Broker) Committed(ctx context.Context, topic string) iter.Seq2[*kgo.Record, error] {
	return func(yield func(*kgo.Record, error) bool) {
		client, err := kgo.NewClient(kgo.SeedBrokers(b.Address), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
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
	ctx := context.Background()
	topics, err := b.admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	ours := slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, b.prefix) })
	deleted, err := b.admin.DeleteTopics(ctx, ours...)
	return errors.Join(err, deleted.Error())
}
