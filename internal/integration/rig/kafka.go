package rig

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Kafka is a client of a cluster. It produces each record to the partition that the record names.
type Kafka struct {
	*kgo.Client
	Admin *kadm.Client

	broker string
}

// NewKafka returns a client of the cluster that a broker belongs to.
func NewKafka(broker string, options ...kgo.Opt) (*Kafka, error) {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(broker), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(20 * time.Millisecond), kgo.UnknownTopicRetries(-1), kgo.ProducerLinger(0),
	}, options...)...)
	if err != nil {
		return nil, err
	}
	return &Kafka{Client: client, Admin: kadm.NewClient(client), broker: broker}, nil
}

// Until polls a condition, and fails if ctx ends before it holds.
func Until(ctx context.Context, condition func() bool) error {
	for !condition() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// CreateTopic makes a topic, and waits until it is served.
func (k *Kafka) CreateTopic(ctx context.Context, topic string, partitions int32, settings map[string]*string) error {
	if _, err := k.Admin.CreateTopic(ctx, partitions, 1, settings, topic); err != nil {
		return fmt.Errorf("creating topic %s: %w", topic, err)
	}
	return Until(ctx, func() bool {
		ends, err := k.Ends(ctx, topic)
		return err == nil && len(ends) == int(partitions)
	})
}

// DeleteTopics removes the topics whose names start with a prefix.
func (k *Kafka) DeleteTopics(ctx context.Context, prefix string) error {
	topics, err := k.Admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	_, err = k.Admin.DeleteTopics(ctx, slices.DeleteFunc(topics.Names(), func(topic string) bool { return !strings.HasPrefix(topic, prefix) })...)
	return err
}

// DeleteCluster removes the topics that a Chronos cluster keeps for itself.
func (k *Kafka) DeleteCluster(ctx context.Context, name string) error {
	return k.DeleteTopics(ctx, "_chronos."+name+".")
}

// ProduceAll sends records as they come, and waits until Kafka has them all. It stops at the first failure.
func (k *Kafka) ProduceAll(ctx context.Context, records iter.Seq[*kgo.Record]) error {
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
		k.Produce(ctx, record, settled)
	}
	err := k.Flush(ctx)
	return cmp.Or(context.Cause(ctx), err)
}

// Ends returns, by partition, the offset after all that has been written to a topic, committed or not.
func (k *Kafka) Ends(ctx context.Context, topic string) (map[int32]int64, error) {
	listed, err := k.Admin.ListEndOffsets(ctx, topic)
	ends := map[int32]int64{}
	listed.Each(func(end kadm.ListedOffset) { ends[end.Partition] = end.Offset })
	return ends, cmp.Or(err, listed.Error())
}

// EachCommitted gives visit what a read-committed consumer sees of a topic, each partition
// in order, up to its present end. It waits for open transactions to commit or abort.
func (k *Kafka) EachCommitted(ctx context.Context, topic string, visit func(*kgo.Record) error) error {
	ends, err := k.Ends(ctx, topic)
	if err != nil {
		return fmt.Errorf("listing the offsets of %s: %w", topic, err)
	}
	unread := map[int32]kgo.Offset{}
	for partition, end := range ends {
		if end > 0 {
			unread[partition] = kgo.NewOffset().AtStart()
		}
	}
	// A partition's last offset may be the marker that ends a transaction.
	consumer, err := NewKafka(k.broker, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: unread}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))
	if err != nil {
		return err
	}
	defer consumer.Close()
	for reached := map[int32]bool{}; len(reached) < len(unread); {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("reading %s: %w", topic, err)
		}
		for record := range fetches.RecordsAll() {
			if record.Offset+1 >= ends[record.Partition] {
				reached[record.Partition] = true
			}
			if record.Attrs.IsControl() || record.Offset >= ends[record.Partition] {
				continue
			}
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return nil
}
