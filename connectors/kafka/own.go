package kafka

import (
	"cmp"
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// The columns of Records.
const (
	ValueColumn = iota
	KeyColumn
)

// Records returns a topic's committed records as they are. It is a connectors.Seeker. Unlike
// a relation's source, it ends each partition after the transactions that are open, so whoever
// reads to that end has seen every commit that was acknowledged before.
func (c *Cluster) Records(topic string) connectors.Source {
	bytes := types.Of(types.Bytes)
	return settledSource{&source{cluster: c, topic: topic, relation: &plan.Relation{
		Kind: plan.Stream, Key: []int{KeyColumn},
		Columns:   []plan.Column{{Column: types.Column{Name: "value", Type: bytes}}, {Column: types.Column{Name: "key", Type: bytes}}},
		Connector: plan.Connector{Kind: plan.Kafka, Kafka: &plan.KafkaOptions{Topic: topic, KeyFormat: plan.KafkaFormat, ValueFormat: plan.KafkaFormat}},
	}}}
}

type settledSource struct{ *source }

func (s settledSource) Partitions(ctx context.Context) ([]connectors.Partition, error) {
	t, err := s.cluster.describe(ctx, s.topic)
	if err != nil {
		return nil, err
	}
	return s.partitionsOf(ctx, t, readUncommitted)
}

// Ends returns, by partition, the offset after all that has been written to a topic, committed or not.
func (c *Cluster) Ends(ctx context.Context, name string) ([]int64, error) {
	return c.ends(ctx, name, readUncommitted)
}

// StableEnds is Ends for what comes before any open transaction.
func (c *Cluster) StableEnds(ctx context.Context, name string) ([]int64, error) {
	return c.ends(ctx, name, readCommitted)
}

func (c *Cluster) ends(ctx context.Context, name string, isolation int8) ([]int64, error) {
	t, err := c.describe(ctx, name)
	if err != nil {
		return nil, err
	}
	offsets, err := c.offsets(ctx, t, t.partitions, latest, isolation)
	ends := make([]int64, len(offsets))
	for i := range ends {
		ends[i] = offsets[int32(i)]
	}
	return ends, err
}

// safeReplicas is how many copies a topic that holds state gets, if there are as many brokers.
const safeReplicas = 3

// CreateOwnTopic makes a topic of Chronos's own, unless it exists. Whatever the brokers'
// defaults, it takes records of any time, and keeps them until they are trimmed or, if compacted, replaced.
func (c *Cluster) CreateOwnTopic(ctx context.Context, name string, partitions int, settings map[string]string) error {
	if t, err := c.find(ctx, name); t != nil || err != nil {
		return err
	}
	metadata, err := c.brokers(ctx)
	if err != nil {
		return c.explain(err, "create", name)
	}
	all := map[string]*string{
		cleanupPolicy: new("delete"), "retention.ms": new("-1"), "retention.bytes": new("-1"), "segment.bytes": new(strconv.Itoa(64 << 20)),
		timestampType: new("CreateTime"), maxMessageSetting: new(strconv.Itoa(MaxOwnRecordBytes)),
	}
	// Older brokers have no such settings, and newer ones refuse the future by default.
	defaults, err := c.brokerSettings(ctx, metadata.Brokers[0].NodeID)
	for _, setting := range []string{maxAheadSetting, maxBehindSetting} {
		if _, known := defaults["log."+setting]; known {
			all[setting] = new(strconv.FormatInt(unlimited, 10))
		}
	}
	for setting, value := range settings {
		all[setting] = &value
	}
	if err == nil {
		_, err = c.create(ctx, name, int32(partitions), int16(min(len(metadata.Brokers), safeReplicas)), all)
	}
	return err
}

// ConfigureOwnTopic changes some of a topic's settings.
func (c *Cluster) ConfigureOwnTopic(ctx context.Context, name string, settings map[string]string) error {
	client, err := c.admin()
	if err != nil {
		return err
	}
	var changes []kadm.AlterConfig
	for setting, value := range settings {
		changes = append(changes, kadm.AlterConfig{Op: kadm.SetConfig, Name: setting, Value: &value})
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	answers, err := kadm.NewClient(client).AlterTopicConfigs(ctx, changes, name)
	for _, answer := range answers {
		err = cmp.Or(err, answer.Err)
	}
	return c.explain(err, "configure", name)
}

// brokerSettings returns the names of the settings that a broker shows, which are none if it may not be asked.
func (c *Cluster) brokerSettings(ctx context.Context, broker int32) (map[string]struct{}, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(broker))}}
	response, err := lookup(ctx, c, request.RequestWith)
	names := map[string]struct{}{}
	for i := 0; err == nil && i < len(response.Resources); i++ {
		for _, setting := range response.Resources[i].Configs {
			names[setting.Name] = struct{}{}
		}
	}
	return names, c.explainAs(err, "cannot read a Kafka broker's configuration")
}

// Trim removes a topic's records before an offset in some of its partitions.
func (c *Cluster) Trim(ctx context.Context, name string, before map[int]int64) error {
	client, err := c.admin()
	if err != nil || len(before) == 0 {
		return err
	}
	var offsets kadm.Offsets
	for partition, offset := range before {
		offsets.AddOffset(name, int32(partition), offset, noEpoch)
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	trimmed, err := kadm.NewClient(client).DeleteRecords(ctx, offsets)
	if err == nil {
		err = trimmed.Error()
	}
	return c.explain(err, "trim", name)
}

// Explain words the failure of a client of the cluster to act on a topic, as a connectors.Outage if it may pass.
func (c *Cluster) Explain(err error, action, topic string) error {
	return c.explain(err, action, topic)
}
