//go:build integration

package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// origin is the tests' time zero. It is recent, so that retention leaves records of that time alone.
var origin = time.Now().Add(-24 * time.Hour).Truncate(time.Hour)

// windowSecond is a window's start in seconds from the origin, in SQL.
var windowSecond = fmt.Sprintf("(WINDOWSTART - %d) / 1000", origin.UnixMilli())

func (s *scene) newKafka(options ...kgo.Opt) *rig.Kafka {
	s.Helper()
	client, err := rig.NewKafka(s.broker, options...)
	s.must(err)
	s.Cleanup(client.Close)
	return client
}

func (s *scene) deleteTopics() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	client, err := rig.NewKafka(s.broker)
	s.must(err)
	defer client.Close()
	topics, err := client.Admin.ListTopics(ctx)
	s.must(err)
	_, err = client.Admin.DeleteTopics(ctx, slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, s.unique) })...)
	s.must(err)
}

// declareEvents makes the topic #, and the stream events over it.
func (s *scene) declareEvents(partitions int32, idleTimeout string) {
	s.Helper()
	s.must(s.kafka.CreateTopic(s.ctx, s.unique, partitions, nil))
	s.run(`CREATE STREAM events (k VARCHAR KEY, id BIGINT, note VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND)
		WITH (KAFKA_TOPIC='#', VALUE_FORMAT='JSON', IDLE_TIMEOUT='` + idleTimeout + `')`)
}

const neverIdle = "1 hour"

// record returns a record of the stream events, at some seconds from the origin.
func (s *scene) record(partition int32, key string, id, second int, note string) *kgo.Record {
	at := origin.Add(time.Duration(second) * time.Second)
	return &kgo.Record{
		Topic: s.unique, Partition: partition, Key: []byte(key),
		Value: fmt.Appendf(nil, `{"id":%d,"note":%q,"ts":%d}`, id, note, at.UnixMilli()),
	}
}

// timed turns "a@5" into a record with key a at five seconds.
func (s *scene) timed(partition int32, events ...string) (records []*kgo.Record) {
	for _, event := range events {
		key, text, _ := strings.Cut(event, "@")
		second, err := strconv.Atoi(text)
		s.must(err)
		records = append(records, s.record(partition, key, 0, second, ""))
	}
	return records
}

func (s *scene) send(records ...*kgo.Record) {
	s.Helper()
	s.must(s.kafka.ProduceSync(s.ctx, records...).FirstErr())
}

func (s *scene) produce(partition int32, events ...string) {
	s.Helper()
	s.send(s.timed(partition, events...)...)
}

// produceIDs sends a record for each id from one up to but not including another.
func (s *scene) produceIDs(partition int32, from, to int) {
	s.Helper()
	var records []*kgo.Record
	for id := from; id < to; id++ {
		records = append(records, s.record(partition, fmt.Sprint("k", id%7), id, 0, ""))
	}
	s.send(records...)
}

func (s *scene) committed(topic string) (records []*kgo.Record) {
	s.Helper()
	s.must(s.kafka.EachCommitted(s.ctx, s.name(topic), func(record *kgo.Record) error {
		records = append(records, record)
		return nil
	}))
	return records
}

// committedField returns one field of the JSON value of each committed record.
func (s *scene) committedField(topic, field string) (values []string) {
	s.Helper()
	for _, record := range s.committed(topic) {
		var fields map[string]json.RawMessage
		s.must(json.Unmarshal(record.Value, &fields))
		values = append(values, string(fields[field]))
	}
	return values
}

// The query #_copy writes the ids of events to a topic of that name, and kept writes them to native storage.
const (
	copyToKafka = "CREATE STREAM #_copy AS SELECT k, id, note FROM events"
	keepIDs     = "CREATE STREAM kept WITH (CONNECTOR='native') AS SELECT id FROM events"
)

// expectCopied flushes, and wants these ids in the topic #_copy.
func (s *scene) expectCopied(ids ...string) {
	s.Helper()
	s.run("FLUSH")
	s.same("the ids in the sink's topic", s.committedField("#_copy", "id"), ids...)
}

// expectKept flushes, and wants these ids in the stream kept.
func (s *scene) expectKept(ids ...string) {
	s.Helper()
	s.run("FLUSH")
	s.expect("SELECT id FROM kept", ids...)
}
