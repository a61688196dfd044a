package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/chronos-sql/chronos/connectors"
)

const (
	// roundBytes is how much is gathered before it is sent, and about the most in a request.
	roundBytes = 4 << 20
	// abortTimeout bounds a courtesy: the id's next holder, or the broker, aborts anyway.
	abortTimeout = 2 * time.Second
)

// producer writes batches idempotently, to all in-sync replicas and, if it has an id, in transactions.
// One round of them is sent in the background while the next is gathered.
// It is for one goroutine. After an error it is only good for aborting and closing.
type producer struct {
	gathering
	cluster *Cluster
	client  *kgo.Client
	// transactionalID is nil if there are no transactions.
	transactionalID *string
	// implicit is true where brokers have version 2 of transactions: a partition joins
	// one by being written to, and each has an epoch of its own.
	implicit bool
	// sending is closed once the last round has ended.
	sending chan struct{}

	// The rest belongs to the round, while one is under way.
	err   error
	id    int64
	epoch int16
	// sequences numbers each partition's next record. joined holds the partitions in the open transaction.
	sequences map[partitionID]int32
	joined    map[partitionID]bool
	// inDoubt is true if a batch that is not confirmed may have been stored, or may yet be.
	inDoubt bool
}

type partitionID struct {
	topic   string
	topicID [16]byte
	number  int32
}

func (b *outBatch) partitionID() partitionID {
	t := b.to.topic.Load()
	return partitionID{t.name, t.id, b.partition}
}

// newProducer returns once the last transaction of the id's earlier holders has committed or aborted. They can commit no other.
func (c *Cluster) newProducer(ctx context.Context, transactionalID *string, timeout time.Duration) (*producer, error) {
	p := &producer{cluster: c, transactionalID: transactionalID, sequences: map[partitionID]int32{}, joined: map[partitionID]bool{}}
	versions, err := p.chooseVersions(ctx)
	if err != nil {
		return nil, err
	}
	if p.client, err = c.NewClient(kgo.MaxVersions(versions)); err != nil {
		return nil, err
	}
	if err := p.register(ctx, timeout); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// register gets an id and epoch that no batch has had.
func (p *producer) register(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	clear(p.sequences)
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = p.transactionalID, int32(timeout.Milliseconds())
	return p.persist(ctx, func() error {
		response, err := request.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		p.id, p.epoch = response.ProducerID, response.ProducerEpoch
		return kerr.ErrorForCode(response.ErrorCode)
	})
}

// lastExplicit is the last version of each request that belongs to version 1 of transactions.
var lastExplicit = map[kmsg.Key]int16{kmsg.Produce: 11, kmsg.EndTxn: 4}

// chooseVersions returns the requests to use, since a broker tells the version of transactions by them.
func (p *producer) chooseVersions(ctx context.Context) (*kversion.Versions, error) {
	versions := kversion.Stable()
	if p.transactionalID == nil {
		return versions, nil
	}
	response, err := lookup(ctx, p.cluster, kmsg.NewPtrApiVersionsRequest().RequestWith)
	if err != nil {
		return nil, err
	}
	p.implicit = slices.ContainsFunc(response.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
	})
	// A proxy may pass the feature on, and not the requests that it needs.
	for _, offered := range response.ApiKeys {
		if last, ok := lastExplicit[kmsg.Key(offered.ApiKey)]; ok && offered.MaxVersion <= last {
			p.implicit = false
		}
	}
	if !p.implicit {
		for key, last := range lastExplicit {
			versions.SetMaxKeyVersion(key.Int16(), last)
		}
	}
	return versions, nil
}

// close abandons any round and transaction under way.
func (p *producer) close() { p.client.Close() }

// await returns once the last round has ended, with the first error of any.
func (p *producer) await(ctx context.Context) error {
	if p.sending != nil {
		select {
		case <-p.sending:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return p.err
}

// sendIfFull starts a round if enough is gathered.
func (p *producer) sendIfFull(ctx context.Context) error {
	if p.bytes < roundBytes {
		return nil
	}
	return p.send(ctx)
}

// send starts a round once the last has ended. It outlives ctx, so that an abort can follow its requests and not race them.
func (p *producer) send(ctx context.Context) error {
	if err := p.await(ctx); err != nil {
		return err
	}
	batches, done := p.take(), make(chan struct{})
	p.sending = done
	go func() {
		defer close(done)
		if p.err = p.join(p.client.Context(), batches); p.err == nil {
			for _, b := range batches {
				b.compress()
			}
			p.seal(batches)
			p.err = p.deliver(p.client.Context(), batches)
		}
	}()
	return nil
}

// flush returns once the brokers have confirmed every record.
func (p *producer) flush(ctx context.Context) error {
	if err := p.send(ctx); err != nil {
		return err
	}
	return p.await(ctx)
}

func (p *producer) seal(batches []*outBatch) {
	header := kmsg.RecordBatch{ProducerID: p.id, ProducerEpoch: p.epoch}
	if p.transactionalID != nil {
		header.Attributes = transactionalBit
	}
	for _, b := range batches {
		header.FirstSequence = p.sequences[b.partitionID()]
		p.sequences[b.partitionID()] = (header.FirstSequence + b.records) & math.MaxInt32
		b.seal(header)
	}
}

// join brings the partitions of some batches into the transaction.
func (p *producer) join(ctx context.Context, batches []*outBatch) error {
	if p.transactionalID == nil {
		return nil
	}
	joining := map[string][]int32{}
	for _, b := range batches {
		if id := b.partitionID(); !p.joined[id] {
			p.joined[id], joining[id.topic] = true, append(joining[id.topic], id.number)
		}
	}
	if p.implicit || len(joining) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return p.persist(ctx, func() error {
		request := kmsg.NewPtrAddPartitionsToTxnRequest()
		request.TransactionalID, request.ProducerID, request.ProducerEpoch = *p.transactionalID, p.id, p.epoch
		for name, partitions := range joining {
			request.Topics = append(request.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: name, Partitions: partitions})
		}
		response, err := request.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		for _, answers := range response.Topics {
			for _, answer := range answers.Partitions {
				// The partitions that are not at fault say only that they were not attempted.
				if answer.ErrorCode != 0 && (err == nil || errors.Is(err, kerr.OperationNotAttempted)) {
					err = kerr.ErrorForCode(answer.ErrorCode)
				}
			}
		}
		return err
	})
}

// commit ends a transaction that has been flushed. After an error it may have committed or not.
func (p *producer) commit(ctx context.Context) error { return p.end(ctx, true) }

// abort spares readers the wait for an open transaction to time out.
func (p *producer) abort(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	// A batch that went unanswered could arrive after the abort, and open a transaction that an older broker never ends.
	if _ = p.await(ctx); ctx.Err() == nil && !p.inDoubt {
		_ = p.end(ctx, false)
	}
}

func (p *producer) end(ctx context.Context, commit bool) error {
	if len(p.joined) == 0 {
		return nil
	}
	clear(p.joined)
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Commit = *p.transactionalID, p.id, p.epoch, commit
	return p.persist(ctx, func() error {
		response, err := request.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		if response.ErrorCode == 0 && p.implicit {
			p.id, p.epoch = response.ProducerID, response.ProducerEpoch
			clear(p.sequences)
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
}

// mayPass reports whether the same request may get through a little later.
func (p *producer) mayPass(err error) bool {
	if _, answered := errors.AsType[*kerr.Error](err); answered {
		return errors.Is(err, kerr.ConcurrentTransactions) || kerr.IsRetriable(err) && !errors.Is(err, kerr.CorruptMessage)
	}
	return connectors.IsOutage(p.cluster.explainAs(err, ""))
}

// persist repeats a request while the transactions' coordinator is busy, or is being replaced.
func (p *producer) persist(ctx context.Context, attempt func() error) error {
	for pause := time.Millisecond; ; pause = min(2*pause, newsInterval) {
		err := attempt()
		if !p.mayPass(err) {
			return err
		}
		if ended := sleep(ctx, pause); ended != nil {
			return fmt.Errorf("%w: %w", ended, err)
		}
		p.recountBrokers(ctx, err)
	}
}
