package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/integration/rig"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// formatCase is an engine with a fake Schema Registry and a topic "t" of one partition.
type formatCase struct {
	*kafkaCase
	registry *srfake.Registry
}

// null stands for a null key or value.
const null = "<null>"

func newFormatCase(t *testing.T) *formatCase {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	c := &formatCase{&kafkaCase{T: t, ctx: ctx}, srfake.New()}
	t.Cleanup(c.registry.Close)
	schemas, err := registry.New(registry.Options{URL: c.registry.URL()})
	c.must(err)
	c.fake, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	c.must(err)
	t.Cleanup(c.fake.Close)
	c.client, err = rig.NewKafka(c.fake.ListenAddrs()[0])
	c.must(err)
	t.Cleanup(c.client.Close)
	c.engine, err = engine.Open(engine.Config{
		DataDir: "data", FS: vfs.NewMem(), Kafka: c.fake.ListenAddrs(), Registry: schemas, MemoryLimit: 32 << 20,
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	c.must(err)
	c.session = c.engine.NewSession(engine.SessionOptions{})
	t.Cleanup(func() {
		c.session.Close()
		c.must(c.engine.Close())
	})
	return c
}

// register returns the bytes that start a record of the schema.
func (c *formatCase) register(subject string, schema sr.Schema) (frame string) {
	c.Helper()
	id, _, err := c.registry.RegisterSchema(subject, schema)
	c.must(err)
	return "\x00\x00\x00\x00" + string(rune(id))
}

// answer has the registry give a schema that it would not register.
func (c *formatCase) answer(path string, schema sr.Schema) {
	c.registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return r.URL.Path == path && json.NewEncoder(w).Encode(schema) == nil
	})
}

// send writes records, given as a key and then a value, to a topic.
func (c *formatCase) send(topic string, parts ...string) {
	c.Helper()
	field := func(text string) []byte {
		if text == null {
			return nil
		}
		return append([]byte{}, text...)
	}
	var records []*kgo.Record
	for pair := range slices.Chunk(parts, 2) {
		records = append(records, &kgo.Record{Topic: topic, Key: field(pair[0]), Value: field(pair[1])})
	}
	c.must(c.client.ProduceSync(c.ctx, records...).FirstErr())
}

// expectRecords compares a topic with keys and values in turn, once the queries have caught up.
func (c *formatCase) expectRecords(topic string, want ...string) {
	c.Helper()
	c.run("FLUSH")
	var got []string
	c.must(c.client.EachCommitted(c.ctx, topic, func(r *kgo.Record) error {
		for _, field := range [][]byte{r.Key, r.Value} {
			if got = append(got, string(field)); field == nil {
				got[len(got)-1] = null
			}
		}
		return nil
	}))
	if !slices.Equal(got, want) {
		c.Fatalf("topic %s\ngot  %q\nwant %q", topic, got, want)
	}
}

// expectRejects checks that the rejected records' details, in order of position, each hold a part.
func (c *formatCase) expectRejects(parts ...string) {
	c.Helper()
	c.run("FLUSH")
	got := c.run("SELECT position + 100, detail FROM chronos.rejects")
	if !slices.EqualFunc(got, parts, strings.Contains) {
		c.Fatalf("got rejects %q\nwant %q", got, parts)
	}
}

func (c *formatCase) refuses(statement, part string) {
	c.Helper()
	_, err := execute(c.ctx, c.session, statement)
	if err == nil || !strings.Contains(fmt.Sprint(err, sqlerr.From(err).Hint), part) {
		c.Fatalf("%s\ngot %v, want an error with %q", statement, err, part)
	}
}
