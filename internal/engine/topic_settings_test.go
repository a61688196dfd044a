package engine_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

func (c *formatCase) expectTopicSettings(topic string, want map[string]string) {
	c.Helper()
	described, err := kadm.NewClient(c.client.Client).DescribeTopicConfigs(c.ctx, topic)
	c.must(err)
	for _, setting := range described[0].Configs {
		if setting.MaybeValue() == want[setting.Key] {
			delete(want, setting.Key)
		}
	}
	if len(want) > 0 {
		c.Errorf("topic %s lacks the settings %v", topic, want)
	}
}

func TestRetentionOfTopics(t *testing.T) {
	c := newFormatCase(t)
	c.run("CREATE STREAM s (n INT) WITH (KAFKA_TOPIC='s', PARTITIONS=1, RETENTION_MS=5000000, CLEANUP_POLICY='delete')")
	c.expectTopicSettings("s", map[string]string{"retention.ms": "5000000", "cleanup.policy": "delete"})
	c.run("CREATE TABLE hourly WITH (RETENTION_MS=9000000) AS SELECT n, count(*) FROM s WINDOW TUMBLING (SIZE 1 HOUR) GROUP BY n")
	c.expectTopicSettings("hourly", map[string]string{"retention.ms": "9000000", "cleanup.policy": "compact,delete"})

	c.run("CREATE STREAM same (n INT) WITH (KAFKA_TOPIC='hourly', RETENTION_MS=9000000, CLEANUP_POLICY='delete,compact')")
	c.expectRefusal("CREATE STREAM other (n INT) WITH (KAFKA_TOPIC='s', RETENTION_MS=1)", "already exists with retention.ms=5000000, not 1")
	c.expectRefusal("CREATE STREAM other (n INT) WITH (KAFKA_TOPIC='s', CLEANUP_POLICY='compact')", "already exists with cleanup.policy=delete, not compact")
}

func TestDeleteTopicTakesItsRecordsAndSubjects(t *testing.T) {
	c := newFormatCase(t)
	c.run("CREATE STREAM s (n INT) WITH (KAFKA_TOPIC='t')")
	c.run("INSERT INTO s VALUES (1)")
	c.run("CREATE STREAM o WITH (VALUE_FORMAT='AVRO') AS SELECT n FROM s")
	c.run("FLUSH")
	if !c.registry.SubjectExists("o-value") {
		t.Fatal("the query registered no schema")
	}
	c.run("DROP STREAM o DELETE TOPIC")
	if c.registry.SubjectExists("o-value") {
		t.Error("the subject is still there")
	}
	c.expectRefusal("CREATE STREAM gone (n INT) WITH (KAFKA_TOPIC='o')", "does not exist")
	c.run("CREATE STREAM o AS SELECT n + 1 AS m FROM s")
	c.expectRecords("o", null, `{"m":2}`)
}
