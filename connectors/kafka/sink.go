package kafka

import (
	"context"
	"errors"
	"iter"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// transactionTimeout is how long a killed sink holds back the topic's read-committed consumers.
const transactionTimeout = time.Minute

// sink publishes rows and a marker in one Kafka transaction.
type sink struct {
	cluster  *Cluster
	topic    string
	writer   string
	relation *plan.Relation
	// encoder is nil until its schemas are registered.
	encoder *rowEncoder
	out     *output
	markers *destination
	// producer is nil until Recover succeeds, and again after any error.
	producer *producer
	position int64
}

// NewSink returns a sink for r's topic. Sinks with the same writer are
// instances of one another: the last to recover shuts the others out.
func (c *Cluster) NewSink(r *plan.Relation, writer string) (connectors.Sink, error) {
	return &sink{cluster: c, topic: r.Connector.Kafka.Topic, writer: writer, relation: r}, nil
}

func (s *sink) transactionalID() string { return "chronos-" + s.writer }

func (s *sink) Close() {
	if s.producer != nil {
		s.producer.close()
		s.producer = nil
	}
}

func (s *sink) Recover(ctx context.Context) (_ int64, err error) {
	s.Close()
	if s.encoder == nil {
		encoder, err := newRowEncoder(ctx, s.relation, s.cluster.Registry)
		if err != nil {
			return 0, err
		}
		s.encoder = encoder
	}
	if s.out, err = s.cluster.newOutput(ctx, s.encoder); err != nil {
		return 0, err
	}
	markers, err := s.cluster.ensureMarkerTopic(ctx)
	if err != nil {
		return 0, err
	}
	s.markers = newDestination(markers, MaxOwnRecordBytes, nil)
	if s.producer, err = s.cluster.newProducer(ctx, new(s.transactionalID()), transactionTimeout); err == nil {
		s.position, err = s.cluster.lastMarker(ctx, s.producer.client, s.writer)
	}
	if err != nil {
		s.Close()
		return 0, s.cluster.explain(err, "start writing to", s.topic)
	}
	return s.position, nil
}

func (s *sink) Publish(ctx context.Context, from, to int64, rows iter.Seq2[*batch.Batch, error]) error {
	if s.producer == nil || from < s.position {
		return sqlerr.New(sqlerr.InternalError, "the sink of Kafka topic %q is not ready for position %d", s.topic, from)
	}
	// The wall clock, unlike the monotonic one, runs while the machine sleeps.
	began := time.Now().Round(0)
	rowsErr, err := s.write(ctx, to, rows)
	if rowsErr != nil || err != nil {
		s.producer.abort(ctx)
	} else if err = s.commit(ctx); err == nil {
		s.position = to
		s.awaitVisible(ctx)
		return nil
	}
	s.Close()
	if rowsErr != nil {
		return rowsErr
	}
	return s.explain(ctx, err, time.Since(began))
}

// write sends the rows and the marker in a new transaction. A fault of the rows
// is returned apart from one of the broker, which has yet to be explained.
func (s *sink) write(ctx context.Context, to int64, rows iter.Seq2[*batch.Batch, error]) (rowsErr, err error) {
	s.out.forget()
	for b, err := range rows {
		if err == nil {
			err = s.out.write(ctx, &s.producer.gathering, b)
		}
		if err != nil {
			return err, nil
		}
		if err := s.producer.sendIfFull(ctx); err != nil {
			return nil, err
		}
	}
	s.producer.add(s.markers, markerPartition, []byte(s.writer), strconv.AppendInt(nil, to, 10), time.Now().UnixMilli())
	return nil, s.producer.flush(ctx)
}

func (s *sink) commit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return s.producer.commit(ctx)
}

// awaitVisible waits for a commit to reach the partitions, which the broker sees to only
// after it has answered. Till then readers miss the rows. They are safe whatever happens here.
func (s *sink) awaitVisible(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	request := kmsg.NewPtrDescribeTransactionsRequest()
	request.TransactionalIDs = []string{s.transactionalID()}
	for pause := time.Millisecond; sleep(ctx, pause) == nil; pause = min(2*pause, newsInterval) {
		response, err := request.RequestWith(ctx, s.producer.client)
		if err != nil || len(response.TransactionStates) == 0 || response.TransactionStates[0].State != "PrepareCommit" {
			return
		}
	}
}

// explain words the failure of a transaction that began some time ago.
func (s *sink) explain(ctx context.Context, err error, age time.Duration) error {
	fenced := errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch)
	switch {
	case fenced && age >= transactionTimeout:
		// The broker says the same of a transaction that it gave up on.
		return &connectors.Outage{Err: sqlerr.New(sqlerr.ConnectionFailure, "a transaction on Kafka topic %q timed out: %v", s.topic, err)}
	case fenced:
		return sqlerr.New(sqlerr.ObjectInUse, "another instance of this query has taken over writing to Kafka topic %q", s.topic).
			WithDetail("Writer %s: %v", s.writer, err).
			WithHint("Check for a server running on a copy of this data directory.")
	case errors.Is(err, kerr.MessageTooLarge), errors.Is(err, kerr.RecordListTooLarge), errors.Is(err, kerr.InvalidTimestamp):
		// If the limits have changed, Recover learns them and the next attempt finds the row.
		if now, lookupErr := s.cluster.limitsOf(ctx, s.topic); lookupErr != nil || now != s.out.limits {
			return &connectors.Outage{Err: sqlerr.New(sqlerr.LimitExceeded, "the limits of Kafka topic %q have changed: %v", s.topic, err)}
		}
	}
	return s.cluster.explain(s.out.blame(err), "write to", s.topic)
}
