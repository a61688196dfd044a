package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/integration/rig"
	"github.com/chronos-sql/chronos/sql"
)

// kafkaCase is an engine with a virtual clock, and a stream "events" over a topic of two
// partitions. Each partition has a fake broker of its own, which a test can make slow or silent.
type kafkaCase struct {
	*testing.T
	ctx     context.Context
	fake    *kfake.Cluster
	client  *rig.Kafka
	engine  *engine.Engine
	session *engine.Session
	// clock is in microseconds. Listings counts the brokers' answers about offsets.
	clock, listings atomic.Int64
	// By partition: a broker holds its fetches until the channel is closed, or drops every connection.
	held [2]atomic.Pointer[chan struct{}]
	down [2]atomic.Bool
}

const (
	kafkaTopic = "events"
	// kafkaIdleTimeout is short, since the engine asks the brokers for offsets four times in each, by the real clock.
	kafkaIdleTimeout = 400 * time.Millisecond
)

func newKafkaCase(t *testing.T, parallelism int) *kafkaCase {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	c := &kafkaCase{T: t, ctx: ctx}
	c.clock.Store(time.Now().UnixMicro())

	var err error
	c.fake, err = kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(2, kafkaTopic))
	c.must(err)
	t.Cleanup(c.fake.Close)
	for partition := range int32(2) {
		c.must(c.fake.MoveTopicPartition(kafkaTopic, partition, partition))
	}
	c.fake.Control(c.intercept)
	c.client, err = rig.NewKafka(c.fake.ListenAddrs()[0])
	c.must(err)
	t.Cleanup(c.client.Close)

	e, err := engine.Open(engine.Config{
		DataDir: "data", FS: vfs.NewMem(), Kafka: c.fake.ListenAddrs(), MemoryLimit: 32 << 20, Parallelism: parallelism,
		Now: func() time.Time { return time.UnixMicro(c.clock.Load()) }, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	c.must(err)
	c.engine, c.session = e, e.NewSession(engine.SessionOptions{})
	t.Cleanup(func() {
		c.session.Close()
		c.must(e.Close())
	})
	c.run(fmt.Sprintf(`CREATE STREAM events (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND)
		WITH (KAFKA_TOPIC='events', VALUE_FORMAT='JSON', IDLE_TIMEOUT='%d milliseconds')`, kafkaIdleTimeout.Milliseconds()))
	return c
}

// intercept leaves a request for the fake to answer, unless its broker is down.
func (c *kafkaCase) intercept(request kmsg.Request) (kmsg.Response, error, bool) {
	c.fake.KeepControl()
	broker := c.fake.CurrentNode()
	if c.down[broker].Load() {
		return nil, errors.New("the broker is down"), true
	}
	switch request.(type) {
	case *kmsg.ListOffsetsRequest:
		c.listings.Add(1)
	case *kmsg.FetchRequest:
		if released := c.held[broker].Load(); released != nil {
			c.fake.SleepControl(func() {
				select {
				case <-*released:
				case <-c.ctx.Done():
				}
			})
		}
	}
	return nil, nil, false
}

// holdFetches keeps a partition's records from a query that starts later, until release is called.
func (c *kafkaCase) holdFetches(partition int32) (release func()) {
	released := make(chan struct{})
	c.held[partition].Store(&released)
	return func() {
		c.held[partition].Store(nil)
		close(released)
	}
}

func (c *kafkaCase) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func execute(ctx context.Context, session *engine.Session, text string) (*engine.Result, error) {
	source, _, err := sql.Next(text, 0)
	if err != nil {
		return nil, err
	}
	statement, err := session.Parse(source)
	if err != nil {
		return nil, err
	}
	return session.Execute(ctx, statement, nil)
}

// run executes a statement, and returns its rows, sorted, with | between the values.
func (c *kafkaCase) run(text string) (rows []string) {
	c.Helper()
	result, err := execute(c.ctx, c.session, text)
	c.must(err)
	defer result.Close()
	for result.Columns != nil {
		b, err := result.Next(c.ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		c.must(err)
		for _, row := range b.Sel {
			values := make([]string, len(b.Cols))
			for i, column := range b.Cols {
				values[i] = column.Get(row).String()
			}
			rows = append(rows, strings.Clone(strings.Join(values, "|")))
		}
	}
	slices.Sort(rows)
	return rows
}

func (c *kafkaCase) expect(query string, want ...string) {
	c.Helper()
	if got := c.run(query); !slices.Equal(got, want) {
		c.Fatalf("%s\ngot  %q\nwant %q", query, got, want)
	}
}

func (c *kafkaCase) await(query string, want ...string) {
	c.Helper()
	var got []string
	if rig.Until(c.ctx, func() bool { got = c.run(query); return slices.Equal(got, want) }) != nil {
		c.Fatalf("%s\nstill gives %q\nwant %q", query, got, want)
	}
}

// records turns "a@5" into a record with key a at five seconds past the epoch.
func (c *kafkaCase) records(partition int32, events ...string) (records []*kgo.Record) {
	for _, event := range events {
		key, seconds, _ := strings.Cut(event, "@")
		records = append(records, &kgo.Record{Topic: kafkaTopic, Partition: partition, Value: fmt.Appendf(nil, `{"k":%q,"ts":%s000}`, key, seconds)})
	}
	return records
}

func (c *kafkaCase) produce(partition int32, events ...string) {
	c.Helper()
	c.must(c.client.ProduceSync(c.ctx, c.records(partition, events...)...).FirstErr())
}

// count starts the query whose results windowCounts reads.
func (c *kafkaCase) count(window string) {
	c.Helper()
	c.run(`CREATE TABLE counts WITH (CONNECTOR='native') AS SELECT k, WINDOWSTART / 1000 AS start, count(*) AS n
		FROM events WINDOW ` + window + " GROUP BY k EMIT FINAL")
}

const (
	tenSecondWindows = "TUMBLING (SIZE 10 SECONDS)"
	windowCounts     = "SELECT k, start, n FROM counts"
	rejectedRecords  = "SELECT partition, position, reason FROM chronos.rejects"
	idlePartitions   = "SELECT partition FROM chronos.watermarks WHERE idle"
	recordsRead      = "SELECT rows_in FROM chronos.queries"
)

// elapse moves the clock on, and lets a running query act on the brokers' word about that time.
func (c *kafkaCase) elapse(d time.Duration) {
	c.Helper()
	c.clock.Add(d.Microseconds())
	// A listing takes up to three requests to each broker, and one may have been under way.
	const threeListings = 18
	before := c.listings.Load()
	c.must(rig.Until(c.ctx, func() bool { return c.listings.Load() >= before+threeListings }))
}
