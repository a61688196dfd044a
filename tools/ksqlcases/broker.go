package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// newsInterval is how often a real broker is asked whether a topic has come or gone.
const newsInterval = 20 * time.Millisecond

// broker is the Kafka of one case.
type broker struct {
	seeds  []string
	client *kgo.Client
	admin  *kadm.Client
	// fake is nil for a real cluster, from which the reserved topics are deleted at the end.
	fake     *kfake.Cluster
	reserved []string
}

// openBroker starts a broker in this process, unless it is given some.
func openBroker(seeds []string) (b *broker, err error) {
	if b = (&broker{seeds: seeds}); len(seeds) == 0 {
		if b.fake, err = kfake.NewCluster(kfake.NumBrokers(1)); err != nil {
			return nil, err
		}
		b.seeds = b.fake.ListenAddrs()
	}
	if b.client, err = b.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0)); err != nil {
		return nil, err
	}
	b.admin = kadm.NewClient(b.client)
	return b, nil
}

func (b *broker) connect(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(b.seeds...), kgo.MetadataMinAge(10*time.Millisecond), kgo.DisableClientMetrics())...)
}

func (b *broker) close(ctx context.Context) error {
	if b.fake != nil {
		b.client.Close()
		b.fake.Close()
		return nil
	}
	defer b.client.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		left, err := b.existing(ctx, b.reserved)
		if len(left) == 0 {
			return err
		}
		if _, err := b.admin.DeleteTopics(ctx, left...); err != nil {
			return err
		}
		time.Sleep(newsInterval)
	}
}

func (b *broker) existing(ctx context.Context, names []string) ([]string, error) {
	topics, err := b.admin.ListTopics(ctx)
	return slices.DeleteFunc(topics.Names(), func(name string) bool { return !slices.Contains(names, name) }), err
}

// reserve checks that the case's topics are nobody else's.
func (b *broker) reserve(ctx context.Context, names []string) error {
	taken, err := b.existing(ctx, names)
	if len(taken) > 0 {
		return fmt.Errorf("the broker already has the topics %q, which this case would write and delete", taken)
	}
	if err == nil {
		b.reserved = names
	}
	return err
}

// create makes a topic, and waits until it is served. It keeps its records, whose timestamps are mostly of 1970.
func (b *broker) create(ctx context.Context, name string, partitions int32) error {
	if _, err := b.admin.CreateTopic(ctx, partitions, -1, map[string]*string{"retention.ms": new("-1")}, name); err != nil {
		return fmt.Errorf("cannot create topic %q: %w", name, err)
	}
	for ; ; time.Sleep(newsInterval) {
		if found, err := b.ends(ctx, []string{name}); len(found[name]) == int(partitions) || ctx.Err() != nil {
			return err
		}
	}
}

// ends holds, by topic and partition, the offset after the last committed record.
type ends map[string]map[int32]int64

func (b *broker) ends(ctx context.Context, topics []string) (ends, error) {
	found := ends{}
	if len(topics) == 0 {
		return found, nil
	}
	listed, err := b.admin.ListCommittedOffsets(ctx, topics...)
	listed.Each(func(o kadm.ListedOffset) {
		switch {
		case o.Err == nil && found[o.Topic] == nil:
			found[o.Topic] = map[int32]int64{o.Partition: o.Offset}
		case o.Err == nil:
			found[o.Topic][o.Partition] = o.Offset
		case !errors.Is(o.Err, kerr.UnknownTopicOrPartition):
			err = o.Err
		}
	})
	return found, err
}

// read returns the committed records of a topic, up to the ends of its partitions.
func (b *broker) read(ctx context.Context, topic string, end map[int32]int64) (records []*kgo.Record, err error) {
	unread := map[int32]kgo.Offset{}
	for partition, offset := range end {
		if offset > 0 {
			unread[partition] = kgo.NewOffset().At(0)
		}
	}
	// A transaction ends with a control record, so only those show that the end has been reached.
	consumer, err := b.connect(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: maps.Clone(unread)}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	for len(unread) > 0 {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		for r := range fetches.RecordsAll() {
			if r.Offset+1 >= end[r.Partition] {
				delete(unread, r.Partition)
			}
			if r.Offset < end[r.Partition] && !r.Attrs.IsControl() {
				records = append(records, r)
			}
		}
	}
	return records, nil
}
