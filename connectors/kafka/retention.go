package kafka

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/connectors"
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

// retentionOf returns the age in milliseconds at which a topic deletes a record by its own timestamp, or 0 if it never does.
func (c *Cluster) retentionOf(ctx context.Context, topic string) (int64, error) {
	settings, err := c.settings(ctx, topic)
	if err != nil || !strings.Contains(settings[cleanupPolicy], "delete") || settings[timestampType] == appendTime {
		return 0, err
	}
	millis, _ := strconv.ParseInt(settings[retentionMillis], 10, 64) // A broker that does not say has no such limit.
	return min(max(millis, 0), unlimited), nil
}

// keeper stops the brokers deleting a backfill as soon as it is written. Retention goes by a record's
// timestamp, which is its event time, so a topic of the usual retention has that lengthened by the age of what it is given.
type keeper struct {
	cluster *Cluster
	options *plan.KafkaOptions
	// retention is the topic's as of checked. Another shard of the query may have changed it since.
	retention int64
	checked   time.Time
}

const keeperMemory = 10 * time.Second

// keep sees to it that the topic will hold a record of some time for at least half its usual retention.
func (k *keeper) keep(ctx context.Context, millis int64) error {
	usual, now := k.options.UsualRetention, time.Now()
	if usual == 0 {
		return nil
	}
	age := max(now.UnixMilli(), millis) - millis
	if age <= usual/2 || now.Sub(k.checked) < keeperMemory && k.holds(age) {
		return nil
	}
	err := k.lengthen(ctx, age)
	if err == nil || connectors.IsOutage(err) {
		return err
	}
	return sqlerr.From(err).WithDetail("Its retention would soon delete rows that are %d hours old.", age/time.Hour.Milliseconds()).
		WithHint("Raise the topic's %s to %d, and RESUME the query.", retentionMillis, age+usual)
}

// holds reports whether the topic, as last seen, keeps a record of an age for long enough.
func (k *keeper) holds(age int64) bool {
	return k.retention == 0 || k.retention >= age+k.options.UsualRetention/2
}

// lengthen looks at the topic's retention, and raises it if it is too short for a record of an age.
func (k *keeper) lengthen(ctx context.Context, age int64) (err error) {
	k.checked = time.Time{}
	if k.retention, err = k.cluster.retentionOf(ctx, k.options.Topic); err != nil {
		return err
	}
	if !k.holds(age) {
		k.retention = age + k.options.UsualRetention
		err = k.cluster.ConfigureOwnTopic(ctx, k.options.Topic, map[string]string{retentionMillis: strconv.FormatInt(k.retention, 10)})
	}
	if err == nil {
		k.checked = time.Now()
	}
	return err
}

// Cleanup reports how a topic loses records: by compaction, by deleting the oldest, or both.
func (c *Cluster) Cleanup(ctx context.Context, topic string) (compacts, deletes bool, err error) {
	settings, err := c.settings(ctx, topic)
	policy := settings[cleanupPolicy]
	return strings.Contains(policy, "compact"), policy != "compact", err
}
