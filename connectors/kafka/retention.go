package kafka

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const retentionMillis = "retention.ms"

// retentionAsked returns the settings that a definition gives for how long its topic keeps records.
func retentionAsked(options *plan.KafkaOptions) map[string]*string {
	settings := map[string]*string{}
	if options.RetentionMillis != 0 {
		settings[retentionMillis] = new(strconv.FormatInt(options.RetentionMillis, 10))
	}
	if options.CleanupPolicy != "" {
		settings[cleanupPolicy] = &options.CleanupPolicy
	}
	return settings
}

// checkRetention refuses a topic that keeps its records otherwise than a definition says.
// Changing the topic instead could delete them.
func (c *Cluster) checkRetention(ctx context.Context, options *plan.KafkaOptions) error {
	asked := retentionAsked(options)
	if len(asked) == 0 {
		return nil
	}
	settings, err := c.settings(ctx, options.Topic)
	if err != nil {
		return err
	}
	for _, name := range []string{cleanupPolicy, retentionMillis} {
		parts := strings.Split(strings.ReplaceAll(settings[name], " ", ""), ",")
		if slices.Sort(parts); asked[name] != nil && strings.Join(parts, ",") != *asked[name] {
			return sqlerr.New(sqlerr.DuplicateObject, "Kafka topic %q already exists with %s=%s, not %s", options.Topic, name, settings[name], *asked[name]).
				WithHint("Leave %s out to use the topic as it is.", strings.ToUpper(strings.ReplaceAll(name, ".", "_")))
		}
	}
	return nil
}

// DeleteTopic deletes a relation's topic, if it is there, and the subjects of its schemas.
func (c *Cluster) DeleteTopic(ctx context.Context, r *plan.Relation) error {
	options := r.Connector.Kafka
	client, err := c.admin()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if _, err = kadm.NewClient(client).DeleteTopic(ctx, options.Topic); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return c.explain(err, "delete", options.Topic)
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
