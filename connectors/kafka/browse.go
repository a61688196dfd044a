package kafka

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// TopicSummary is a topic in a listing.
type TopicSummary struct {
	Name                 string
	Partitions, Replicas int
	// Internal topics belong to Kafka, Chronos or Confluent's tools.
	Internal bool
}

var internalTopic = regexp.MustCompile(`^(_chronos|__?confluent|_schemas$|connect-(configs|offsets|status(es)?)$)`)

// Topics lists the topics that the cluster lets this client see, by name.
func (c *Cluster) Topics(ctx context.Context) (topics []TopicSummary, err error) {
	response, err := lookup(ctx, c, kmsg.NewPtrMetadataRequest().RequestWith)
	if err != nil {
		return nil, c.explainAs(err, "cannot list Kafka's topics")
	}
	for _, t := range response.Topics {
		if t.Topic != nil && len(t.Partitions) > 0 {
			topics = append(topics, TopicSummary{
				Name: *t.Topic, Partitions: len(t.Partitions), Replicas: len(t.Partitions[0].Replicas),
				Internal: t.IsInternal || internalTopic.MatchString(*t.Topic),
			})
		}
	}
	slices.SortFunc(topics, func(a, b TopicSummary) int { return strings.Compare(a.Name, b.Name) })
	return topics, nil
}

// Audience counts the consumers that are assigned partitions of a topic, and their groups.
type Audience struct{ Consumers, Groups int }

// Audiences returns, by topic, who is consuming it.
func (c *Cluster) Audiences(ctx context.Context) (map[string]Audience, error) {
	client, err := c.admin()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	groups, err := kadm.NewClient(client).DescribeGroups(ctx)
	audiences := map[string]Audience{}
	for _, group := range groups {
		consumers := map[string]int{}
		for _, member := range group.Members {
			if assigned, is := member.Assigned.AsConsumer(); is {
				for _, t := range assigned.Topics {
					consumers[t.Topic]++
				}
			}
		}
		for name, n := range consumers {
			audiences[name] = Audience{Consumers: audiences[name].Consumers + n, Groups: audiences[name].Groups + 1}
		}
	}
	return audiences, c.explainAs(err, "cannot list Kafka's consumer groups")
}

// Tail reads a topic's committed records as they come, for one goroutine.
type Tail struct {
	cluster *Cluster
	topic   string
	client  *kgo.Client
}

// Tail starts at the beginning of the partitions that a topic has now, or at their end.
func (c *Cluster) Tail(ctx context.Context, name string, fromBeginning bool) (*Tail, error) {
	t, err := c.find(ctx, name)
	if err != nil {
		return nil, err
	}
	if t == nil {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "Kafka topic %q does not exist", name).WithHint("The name's case matters. SHOW TOPICS lists them.")
	}
	edge := int64(latest)
	if fromBeginning {
		edge = earliest
	}
	offsets, err := c.offsets(ctx, t, t.partitions, edge, readCommitted)
	if err != nil {
		return nil, err
	}
	starts := map[int32]kgo.Offset{}
	for partition, offset := range offsets {
		starts[partition] = kgo.NewOffset().At(offset)
	}
	client, err := c.NewClient(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{name: starts}), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxWait(longPoll), kgo.MaxConcurrentFetches(1))
	return &Tail{cluster: c, topic: name, client: client}, err
}

// Next waits for records, and returns at most so many. Some may come with an error.
func (t *Tail) Next(ctx context.Context, most int) ([]*kgo.Record, error) {
	fetches := t.client.PollRecords(ctx, most)
	return fetches.Records(), t.cluster.explain(fetches.Err(), "read", t.topic)
}

// Close frees the tail's connections.
func (t *Tail) Close() { t.client.Close() }
