package kafka

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	noLeader = -1
	noEpoch  = -1
	// brokerDefault leaves a new topic's replication to the broker.
	brokerDefault = -1

	readUncommitted = 0
	readCommitted   = 1

	// In place of a time, these ask for the offsets at the ends of a partition.
	latest   = -1
	earliest = -2

	// News of a topic takes a moment to reach every broker.
	newsInterval = 50 * time.Millisecond
	newsPatience = time.Second
)

// topic is what the cluster says of a topic at one moment.
type topic struct {
	name string
	id   [16]byte
	// partitions is indexed by partition number.
	partitions []kmsg.MetadataResponseTopicPartition
	described  time.Time
}

// identity returns the topic id as Kafka's tools print it.
func (t *topic) identity() string { return base64.RawURLEncoding.EncodeToString(t.id[:]) }

// find describes a topic, or returns nil if there is none of that name.
func (c *Cluster) find(ctx context.Context, name string) (*topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	response, err := lookup(ctx, c, request.RequestWith)
	if err != nil {
		return nil, c.explain(err, "look up", name)
	}
	if len(response.Topics) == 0 || response.Topics[0].ErrorCode == kerr.UnknownTopicOrPartition.Code {
		return nil, nil
	}
	found := response.Topics[0]
	err = kerr.ErrorForCode(found.ErrorCode)
	if err == nil && len(found.Partitions) == 0 {
		err = kerr.LeaderNotAvailable
	}
	if err != nil {
		return nil, c.explain(err, "look up", name)
	}
	slices.SortFunc(found.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
	return &topic{name: name, id: found.TopicID, partitions: found.Partitions, described: time.Now()}, nil
}

// describe is find for a topic that is known to have existed.
func (c *Cluster) describe(ctx context.Context, name string) (*topic, error) {
	for start := time.Now(); time.Since(start) < newsPatience; {
		if t, err := c.find(ctx, name); t != nil || err != nil {
			return t, err
		}
		if err := sleep(ctx, newsInterval); err != nil {
			return nil, c.explain(err, "look up", name)
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, "Kafka topic %q was deleted", name).
		WithHint("Create the topic again, or drop what uses it.")
}

// Model is a topic, on any cluster, that a new one should resemble.
type Model struct {
	Cluster *Cluster
	Topic   string
}

// EnsureTopic checks the topic of a new relation and notes its id there. It creates
// the topic if the relation is derived or gives its partitions. A derived relation
// that gives none has as many as like, which may be nil.
func (c *Cluster) EnsureTopic(ctx context.Context, r *plan.Relation, like *Model) error {
	options := r.Connector.Kafka
	t, err := c.find(ctx, options.Topic)
	if err == nil && t == nil {
		t, err = c.createFor(ctx, r, like)
	}
	if err != nil {
		return err
	}
	if n := len(t.partitions); options.Partitions != 0 && n != int(options.Partitions) {
		return sqlerr.New(sqlerr.DuplicateObject, "Kafka topic %q already exists with %d partitions, not %d", t.name, n, options.Partitions).
			WithHint("Leave PARTITIONS out to use the topic as it is.")
	}
	if n := len(t.partitions[0].Replicas); options.Replicas != 0 && n != int(options.Replicas) {
		return sqlerr.New(sqlerr.DuplicateObject, "Kafka topic %q already exists with %d replicas, not %d", t.name, n, options.Replicas).
			WithHint("Leave REPLICAS out to use the topic as it is.")
	}
	if t.id != [16]byte{} {
		options.TopicID = t.identity()
	}
	return c.checkRetention(ctx, options)
}

func (c *Cluster) createFor(ctx context.Context, r *plan.Relation, like *Model) (*topic, error) {
	options := r.Connector.Kafka
	partitions := options.Partitions
	if partitions == 0 && !r.Derived {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "Kafka topic %q does not exist", options.Topic).
			WithHint("Check the name, or add PARTITIONS=1 to the WITH clause to create the topic.")
	}
	if partitions == 0 && like != nil {
		model, err := like.Cluster.describe(ctx, like.Topic)
		if err != nil {
			return nil, err
		}
		partitions = int32(len(model.partitions))
	}
	settings := retentionAsked(options)
	if r.Kind == plan.Table && options.CleanupPolicy == "" {
		if settings[cleanupPolicy] = new("compact"); options.RetentionMillis > 0 {
			settings[cleanupPolicy] = new("compact,delete")
		}
	}
	t, err := c.create(ctx, options.Topic, max(partitions, 1), cmp.Or(options.Replicas, brokerDefault), settings)
	if err == nil && r.Derived && options.RetentionMillis == 0 {
		options.UsualRetention, err = c.retentionOf(ctx, options.Topic)
	}
	return t, err
}

// create makes a topic, unless somebody else just has, and waits until it is served.
func (c *Cluster) create(ctx context.Context, name string, partitions int32, replicas int16, settings map[string]*string) (*topic, error) {
	client, err := c.admin()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	for asked := (time.Time{}); ; {
		// Another node may delete the topic as unused before it has been seen.
		if time.Since(asked) > newsPatience {
			response, err := kadm.NewClient(client).CreateTopic(ctx, partitions, replicas, settings, name)
			if asked = time.Now(); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
				return nil, c.explain(fmt.Errorf("%w %s", err, response.ErrMessage), "create", name)
			}
		}
		t, err := c.find(ctx, name)
		if err != nil {
			return nil, err
		}
		if t != nil {
			if _, err := c.offsets(ctx, t, t.partitions, latest, readCommitted); err == nil {
				return t, nil
			}
		}
		if err := sleep(ctx, newsInterval); err != nil {
			return nil, c.explain(err, "create", name)
		}
	}
}

// DeleteOwnTopic deletes a topic, if it is still there.
func (c *Cluster) DeleteOwnTopic(ctx context.Context, name string) error {
	client, err := c.admin()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if _, err = kadm.NewClient(client).DeleteTopic(ctx, name); errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil
	}
	return c.explain(err, "delete", name)
}

// DeleteTopic deletes a relation's topic, if it is there, and the subjects of its schemas.
func (c *Cluster) DeleteTopic(ctx context.Context, r *plan.Relation) error {
	options := r.Connector.Kafka
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := c.DeleteOwnTopic(ctx, options.Topic); err != nil {
		return err
	}
	// The next statement may make the topic again, and must not find the old one.
	for {
		t, err := c.find(ctx, options.Topic)
		if err != nil {
			return err
		}
		if t == nil {
			break
		}
		if err := sleep(ctx, newsInterval); err != nil {
			return c.explain(err, "delete", options.Topic)
		}
	}
	for _, e := range []plan.Encoding{options.Key(), options.Value()} {
		if e.Format.Registered() && c.Registry != nil {
			if err := c.Registry.DeleteSubject(ctx, e.Subject); err != nil {
				return err
			}
		}
	}
	return nil
}

// offsets asks the leaders of some partitions for the first offset at or after
// a time in milliseconds. It is -1 where there is none.
func (c *Cluster) offsets(ctx context.Context, t *topic, partitions []kmsg.MetadataResponseTopicPartition, millis int64, isolation int8) (map[int32]int64, error) {
	const action = "list the offsets of"
	client, err := c.admin()
	if err != nil {
		return nil, err
	}
	byLeader := map[int32][]kmsg.ListOffsetsRequestTopicPartition{}
	for _, p := range partitions {
		if p.Leader == noLeader {
			return nil, c.explain(kerr.LeaderNotAvailable, action, t.name)
		}
		asked := kmsg.NewListOffsetsRequestTopicPartition()
		asked.Partition, asked.CurrentLeaderEpoch, asked.Timestamp = p.Partition, p.LeaderEpoch, millis
		byLeader[p.Leader] = append(byLeader[p.Leader], asked)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	offsets := make(map[int32]int64, len(partitions))
	for leader, asked := range byLeader {
		request := kmsg.NewPtrListOffsetsRequest()
		request.IsolationLevel = isolation
		request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: t.name, Partitions: asked}}
		response, err := client.Broker(int(leader)).RetriableRequest(ctx, request)
		if err != nil {
			return nil, c.explain(err, action, t.name)
		}
		for _, answers := range response.(*kmsg.ListOffsetsResponse).Topics {
			for _, answer := range answers.Partitions {
				if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
					return nil, c.explain(err, action, t.name)
				}
				offsets[answer.Partition] = answer.Offset
			}
		}
	}
	return offsets, nil
}

// offset is offsets for one partition.
func (c *Cluster) offset(ctx context.Context, t *topic, partition int32, millis int64, isolation int8) (int64, error) {
	if int(partition) >= len(t.partitions) {
		return 0, sqlerr.New(sqlerr.UndefinedObject, "Kafka topic %q has no partition %d", t.name, partition)
	}
	offsets, err := c.offsets(ctx, t, t.partitions[partition:partition+1], millis, isolation)
	return offsets[partition], err
}

const cleanupPolicy = "cleanup.policy"

// settings returns a topic's configuration, the broker's defaults included.
func (c *Cluster) settings(ctx context.Context, name string) (map[string]string, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name}}
	response, err := lookup(ctx, c, request.RequestWith)
	settings := map[string]string{}
	for i := 0; err == nil && i < len(response.Resources); i++ {
		err = kerr.ErrorForCode(response.Resources[i].ErrorCode)
		for _, setting := range response.Resources[i].Configs {
			if setting.Value != nil {
				settings[setting.Name] = *setting.Value
			}
		}
	}
	return settings, c.explain(err, "read the configuration of", name)
}
