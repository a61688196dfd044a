package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// topicMemory is how long a producer goes without looking for new partitions.
const topicMemory = time.Minute

// deliver returns once the leaders have some sealed batches. A partition has one in flight at a time, which keeps
// their order, and its leader knows a repeat by the sequence. It gives up when none has arrived for writeTimeout.
func (p *producer) deliver(ctx context.Context, batches []*outBatch) error {
	var destinations []*destination
	for _, b := range batches {
		if !slices.Contains(destinations, b.to) {
			destinations = append(destinations, b.to)
		}
	}
	deadline, failures := time.Now().Add(writeTimeout), 0
	for len(batches) > 0 {
		err := p.sendWave(ctx, deadline, batches)
		waiting := len(batches)
		if batches = slices.DeleteFunc(batches, func(b *outBatch) bool { return b.data == nil }); len(batches) < waiting {
			deadline, failures = time.Now().Add(writeTimeout), 0
		}
		p.inDoubt = slices.ContainsFunc(batches, func(b *outBatch) bool { return b.inDoubt })
		stale := topicMemory
		if err != nil {
			if sleep(ctx, time.Millisecond<<min(failures, 8)) != nil || time.Now().After(deadline) {
				return err
			}
			if err := p.mend(ctx, err, batches); err != nil {
				return err
			}
			if failures++; !errors.Is(err, kerr.ConcurrentTransactions) {
				stale = 0
			}
		}
		for _, d := range destinations {
			if err := p.relearn(ctx, d, stale); err != nil {
				return err
			}
		}
	}
	return nil
}

// mend readies the batches that are left to be sent again, or returns why they cannot be.
func (p *producer) mend(ctx context.Context, err error, batches []*outBatch) error {
	switch {
	case errors.Is(err, kerr.UnknownProducerID) && p.transactionalID == nil && !p.inDoubt:
		// Some brokers forget a producer with the last of its records. Under a new id they would not know a repeat.
		if err := p.register(ctx, 0); err != nil {
			return err
		}
		p.seal(batches)
	case !p.mayPass(err):
		return err
	default:
		p.recountBrokers(ctx, err)
	}
	return nil
}

// recountBrokers follows a request that went unanswered. Until it asks, a
// client keeps to a coordinator that has died, and to a broker's old address.
func (p *producer) recountBrokers(ctx context.Context, err error) {
	if _, answered := errors.AsType[*kerr.Error](err); !answered {
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		_, _ = brokersRequest().RequestWith(ctx, p.client) // The request that is repeated meets any failure too.
	}
}

// relearn asks after a destination's partitions and leaders, if what is known of them is stale.
func (p *producer) relearn(ctx context.Context, d *destination, stale time.Duration) error {
	known := d.topic.Load()
	if time.Since(known.described) < stale {
		return nil
	}
	switch t, err := p.cluster.describe(ctx, known.name); {
	case connectors.IsOutage(err):
	case err != nil:
		return err
	case t.id != known.id:
		return &connectors.Outage{Err: sqlerr.New(sqlerr.ConnectionFailure, "Kafka topic %q was deleted and created again while it was being written", t.name)}
	case len(t.partitions) >= len(known.partitions):
		d.topic.Store(t)
	}
	return nil
}

// sendWave sends each leader the first batches of its partitions, and returns the gravest error.
func (p *producer) sendWave(ctx context.Context, deadline time.Time, batches []*outBatch) (gravest error) {
	byLeader, sizes, seen := map[int32][]*outBatch{}, map[int32]int{}, map[partitionID]bool{}
	for _, b := range batches {
		leader := b.to.topic.Load().partitions[b.partition].Leader
		id := b.partitionID()
		if !seen[id] && sizes[leader] < roundBytes {
			byLeader[leader], sizes[leader] = append(byLeader[leader], b), sizes[leader]+len(b.data)
		}
		seen[id] = true
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var mu sync.Mutex
	fail := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if gravest == nil || p.mayPass(gravest) {
			gravest = err
		}
	}
	var requests sync.WaitGroup
	for leader, batches := range byLeader {
		requests.Go(func() { p.produce(ctx, leader, batches, fail) })
	}
	requests.Wait()
	return gravest
}

// produce makes one request, and frees the batches that the broker confirms.
func (p *producer) produce(ctx context.Context, leader int32, batches []*outBatch, fail func(error)) {
	if leader == noLeader {
		fail(kerr.LeaderNotAvailable)
		return
	}
	const allInSync = -1
	request := kmsg.NewPtrProduceRequest()
	request.TransactionID, request.Acks, request.TimeoutMillis = p.transactionalID, allInSync, int32(writeTimeout.Milliseconds()/2)
	for _, b := range batches {
		t := b.to.topic.Load()
		at := slices.IndexFunc(request.Topics, func(asked kmsg.ProduceRequestTopic) bool { return asked.Topic == t.name })
		if at < 0 {
			at, request.Topics = len(request.Topics), append(request.Topics, kmsg.ProduceRequestTopic{Topic: t.name, TopicID: t.id})
		}
		request.Topics[at].Partitions = append(request.Topics[at].Partitions, kmsg.ProduceRequestTopicPartition{Partition: b.partition, Records: b.data})
	}
	response, err := request.RequestWith(ctx, p.client.Broker(int(leader)))
	if err != nil {
		for _, b := range batches {
			b.inDoubt = true
		}
		fail(err)
		return
	}
	// An answer names its topic or, from version 13, gives the id.
	answers := map[partitionID]*kmsg.ProduceResponseTopicPartition{}
	for _, t := range response.Topics {
		for i := range t.Partitions {
			answers[partitionID{t.Topic, t.TopicID, t.Partitions[i].Partition}] = &t.Partitions[i]
		}
	}
	for _, b := range batches {
		id := b.partitionID()
		switch answer := cmp.Or(answers[partitionID{topic: id.topic, number: id.number}], answers[partitionID{topicID: id.topicID, number: id.number}]); {
		case answer == nil:
			b.inDoubt = true
			fail(kerr.UnknownServerError)
		// This answer to a repeat has no offset, which a transaction's receipts need.
		case answer.ErrorCode == 0, answer.ErrorCode == kerr.DuplicateSequenceNumber.Code && p.transactionalID == nil:
			spareBytes.put(b.data)
			b.data, b.offset = nil, answer.BaseOffset
		default:
			// A leader may store a batch, and then time out or be deposed.
			err := kerr.ErrorForCode(answer.ErrorCode)
			b.inDoubt = b.inDoubt || kerr.IsRetriable(err) && !errors.Is(err, kerr.CorruptMessage)
			fail(err)
		}
	}
}
