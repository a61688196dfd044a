package cluster_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/chronos-sql/chronos/connectors/registry"
)

// TestShardsShareSchemas has shards on two nodes register, write and read Avro, and gain a column on the way.
func TestShardsShareSchemas(t *testing.T) {
	s := newSite(t)
	fake := srfake.New()
	t.Cleanup(fake.Close)
	join := func() *node {
		schemas, err := registry.New(registry.Options{URL: fake.URL()})
		s.must(err)
		config := s.config()
		config.Registry = schemas
		return s.start(config)
	}
	a, b := join(), join()
	a.run(counting[0], "CREATE STREAM framed WITH (KAFKA_TOPIC='framed', VALUE_FORMAT='AVRO') AS SELECT k FROM events",
		"CREATE TABLE counts WITH (KAFKA_TOPIC='counts', VALUE_FORMAT='AVRO') AS SELECT k, count(*) AS n FROM framed GROUP BY k")
	s.produceKeys(10, "")
	b.run("FLUSH", "CREATE OR REPLACE STREAM framed WITH (KAFKA_TOPIC='framed', VALUE_FORMAT='AVRO') AS SELECT k, length(k) AS size FROM events")
	s.produceKeys(10, "")
	b.run("FLUSH", "CREATE TABLE inferred (k VARCHAR PRIMARY KEY) WITH (KAFKA_TOPIC='counts', VALUE_FORMAT='AVRO')")
	a.expect("SELECT count(*), sum(size) FROM framed", "20|10")
	a.expect("SELECT count(*), sum(n) FROM inferred", "10|20")
}
