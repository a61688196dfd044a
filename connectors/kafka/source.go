package kafka

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/serde"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// source is the committed records of a topic.
type source struct {
	cluster  *Cluster
	relation *plan.Relation
	topic    string
}

// NewSource returns the rows in r's topic. Its partitions are named by their
// numbers. It is also a connectors.Seeker and a connectors.Acknowledger.
func (c *Cluster) NewSource(r *plan.Relation) (connectors.Source, error) {
	return &source{cluster: c, relation: r, topic: r.Connector.Kafka.Topic}, nil
}

// CheckFormats refuses a relation whose records need a Schema Registry, if there is none.
func (c *Cluster) CheckFormats(r *plan.Relation) error {
	if err := serde.CheckRegistry(r.Connector.Kafka.Value(), c.Registry != nil); err != nil || len(r.Key) == 0 {
		return err
	}
	return serde.CheckRegistry(r.Connector.Kafka.Key(), c.Registry != nil)
}

func (s *source) Bounded() bool { return false }

func (s *source) Close() {}

// Partitions ends each partition at its last stable offset, before any open transaction.
func (s *source) Partitions(ctx context.Context) ([]connectors.Partition, error) {
	t, err := s.cluster.describe(ctx, s.topic)
	if err != nil {
		return nil, err
	}
	// These come before the ends, or a record that arrived in between would look unsettled.
	written, err := s.cluster.offsets(ctx, t, t.partitions, latest, readUncommitted)
	if err != nil {
		return nil, err
	}
	partitions, err := s.partitionsOf(ctx, t, readCommitted)
	for i := range partitions {
		partitions[i].Unsettled = max(written[int32(i)]-partitions[i].End.Offset, 0)
	}
	return partitions, err
}

func (s *source) partitionsOf(ctx context.Context, t *topic, isolation int8) ([]connectors.Partition, error) {
	starts, err := s.cluster.offsets(ctx, t, t.partitions, earliest, isolation)
	if err != nil {
		return nil, err
	}
	ends, err := s.cluster.offsets(ctx, t, t.partitions, latest, isolation)
	if err != nil {
		return nil, err
	}
	identity := t.identity()
	partitions := make([]connectors.Partition, len(t.partitions))
	for i := range partitions {
		partitions[i] = connectors.Partition{
			Name:  strconv.Itoa(i),
			Start: connectors.Position{Offset: starts[int32(i)], Identity: identity},
			End:   connectors.Position{Offset: ends[int32(i)], Identity: identity},
		}
	}
	return partitions, nil
}

func (s *source) PositionAt(ctx context.Context, partition string, micros int64) (connectors.Position, error) {
	number, err := s.partitionNumber(partition)
	if err != nil {
		return connectors.Position{}, err
	}
	t, err := s.cluster.describe(ctx, s.topic)
	if err != nil {
		return connectors.Position{}, err
	}
	// The end comes first, or it could pass over a record that arrives in between.
	end, err := s.cluster.offset(ctx, t, number, latest, readCommitted)
	if err != nil {
		return connectors.Position{}, err
	}
	var millis int64
	if micros > 0 {
		millis = (micros-1)/1000 + 1
	}
	offset, err := s.cluster.offset(ctx, t, number, millis, readCommitted)
	if offset < 0 {
		offset = end
	}
	return connectors.Position{Offset: offset, Identity: t.identity()}, err
}

// Acknowledge commits to the consumer group chronos-<query>, which has no members.
func (s *source) Acknowledge(ctx context.Context, query string, positions map[string]connectors.Position) error {
	var offsets kadm.Offsets
	for partition, position := range positions {
		number, err := s.partitionNumber(partition)
		if err != nil {
			return err
		}
		offsets.AddOffset(s.topic, number, position.Offset, noEpoch)
	}
	client, err := s.cluster.admin()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err = kadm.NewClient(client).CommitAllOffsets(ctx, "chronos-"+query, offsets)
	return s.cluster.explain(err, "commit offsets for", s.topic)
}

func (s *source) partitionNumber(name string) (int32, error) {
	number, err := strconv.ParseUint(name, 10, 31)
	if err != nil {
		return 0, sqlerr.New(sqlerr.UndefinedObject, "Kafka topic %q has no partition %q", s.topic, name)
	}
	return int32(number), nil
}
