package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const patience = 3 * time.Minute

func newFake(t testing.TB, options ...kfake.Opt) *kfake.Cluster {
	fake, err := kfake.NewCluster(options...)
	check(t, err)
	t.Cleanup(fake.Close)
	return fake
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

// wantFinal checks that err is no outage, and that its message or hint has each part.
func wantFinal(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil || connectors.IsOutage(err) {
		t.Fatalf("got %v, want a final error", err)
	}
	worded := sqlerr.From(err)
	for _, part := range parts {
		if !strings.Contains(worded.Message+worded.Hint, part) {
			t.Fatalf("%q with hint %q lacks %q", worded.Message, worded.Hint, part)
		}
	}
}

func wantRowError(t testing.TB, err error, position int64, parts ...string) {
	t.Helper()
	wantFinal(t, err, parts...)
	if refused, ok := errors.AsType[*connectors.RowError](err); !ok || refused.Position != position {
		t.Fatalf("got %#v, want a RowError at %d", err, position)
	}
}

// fixture is a topic of its own, and a stream (k VARCHAR KEY, v VARCHAR) over it.
type fixture struct {
	testing.TB
	ctx      context.Context
	cluster  *Cluster
	admin    *kadm.Client
	topic    string
	relation *plan.Relation
}

func column(name string, kind types.Kind) plan.Column {
	return plan.Column{Column: types.Column{Name: name, Type: types.Of(kind)}}
}

func streamOn(topic string) *plan.Relation {
	return &plan.Relation{
		Name: "s", Kind: plan.Stream, Key: []int{0},
		Columns:   []plan.Column{column("k", types.String), column("v", types.String)},
		Connector: plan.Connector{Kind: plan.Kafka, Kafka: &plan.KafkaOptions{Topic: topic, KeyFormat: plan.KafkaFormat, ValueFormat: plan.JSON}},
	}
}

func newFixture(t testing.TB, seeds []string, partitions int32) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	f := &fixture{TB: t, ctx: ctx, cluster: NewCluster(seeds), topic: "test-" + rand.Text()}
	f.relation, f.admin = streamOn(f.topic), kadm.NewClient(f.client())
	f.create(partitions)
	t.Cleanup(func() {
		cancel()
		_, _ = f.admin.DeleteTopic(context.Background(), f.topic)
		f.cluster.Close()
	})
	return f
}

func (f *fixture) create(partitions int32) {
	_, err := f.cluster.create(f.ctx, f.topic, partitions, brokerDefault, nil)
	check(f, err)
}

func (f *fixture) until(what string, condition func() bool) {
	f.Helper()
	for !condition() {
		if sleep(f.ctx, 10*time.Millisecond) != nil {
			f.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (f *fixture) deleteTopic() {
	_, err := f.admin.DeleteTopic(f.ctx, f.topic)
	check(f, err)
	f.until("the topic is gone", func() bool {
		t, err := f.cluster.find(f.ctx, f.topic)
		return t == nil && err == nil
	})
}

func (f *fixture) configure(setting, value string) {
	_, err := f.admin.AlterTopicConfigs(f.ctx, []kadm.AlterConfig{{Name: setting, Value: &value}}, f.topic)
	check(f, err)
	f.until("the setting has changed", func() bool {
		settings, _ := f.cluster.settings(f.ctx, f.topic)
		return settings[setting] == value
	})
}

func (f *fixture) client(options ...kgo.Opt) *kgo.Client {
	client, err := f.cluster.NewClient(append([]kgo.Opt{kgo.DefaultProduceTopic(f.topic), kgo.RecordPartitioner(kgo.ManualPartitioner())}, options...)...)
	check(f, err)
	f.Cleanup(client.Close)
	return client
}

func valued(partition int32, values ...string) (records []*kgo.Record) {
	for _, v := range values {
		records = append(records, &kgo.Record{Partition: partition, Value: fmt.Appendf(nil, `{"v":%q}`, v)})
	}
	return records
}

func numbered(n int) (values []string) {
	for i := range n {
		values = append(values, fmt.Sprint(i))
	}
	return values
}

func (f *fixture) send(client *kgo.Client, records ...*kgo.Record) {
	f.Helper()
	check(f, client.ProduceSync(f.ctx, records...).FirstErr())
}

func (f *fixture) write(partition int32, values ...string) {
	f.Helper()
	f.send(f.client(), valued(partition, values...)...)
}

func (f *fixture) source() connectors.Source {
	s, err := f.cluster.NewSource(f.relation)
	check(f, err)
	return s
}

func (f *fixture) partitions() (partitions []connectors.Partition) {
	f.Helper()
	f.until("partitions are listed", func() bool {
		var err error
		if partitions, err = f.source().Partitions(f.ctx); !connectors.IsOutage(err) {
			check(f, err)
		}
		return err == nil
	})
	return partitions
}

// testReader reads v and then k. It waits only on Wake, so a lost wake-up fails a test.
type testReader struct {
	connectors.Reader
	f     *fixture
	woken signal
}

func (f *fixture) reader(maxRows int, from ...connectors.Position) *testReader {
	r := &testReader{f: f, woken: make(signal, 1)}
	var err error
	r.Reader, err = f.source().NewReader(connectors.ReadOptions{Columns: []int{1, 0}, MaxRows: maxRows, Wake: r.woken.send})
	check(f, err)
	f.Cleanup(r.Close)
	for i, position := range from {
		check(f, r.Assign(fmt.Sprint(i), position))
	}
	return r
}

// each shows visit every chunk until it returns false or reading fails.
func (r *testReader) each(partition string, visit func(connectors.Chunk) bool) error {
	r.f.Helper()
	for {
		chunk, err := r.Read(partition)
		if err != nil || !visit(chunk) {
			return err
		}
		if chunk.Batch == nil && len(chunk.Bad) == 0 {
			r.woken.wait(r.f.ctx, nil)
			check(r.f, r.f.ctx.Err())
		}
	}
}

// upTo returns the values of v up to an offset.
func (r *testReader) upTo(partition string, offset int64) (values []string) {
	r.f.Helper()
	check(r.f, r.each(partition, func(chunk connectors.Chunk) bool {
		if chunk.Batch != nil {
			for _, row := range chunk.Batch.Sel {
				values = append(values, strings.Clone(chunk.Batch.Cols[0].Get(row).String()))
			}
		}
		return chunk.Next.Offset < offset
	}))
	return values
}

// failure returns the error that comes next, and insists that no row comes first.
func (r *testReader) failure(partition string) error {
	r.f.Helper()
	return r.each(partition, func(chunk connectors.Chunk) bool { return chunk.Batch == nil })
}

// consume returns what franz-go's own read-committed consumer sees of the first n records.
func (f *fixture) consume(n int) (records []*kgo.Record) {
	client := f.client(kgo.ConsumeTopics(f.topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	for len(records) < n {
		fetches := client.PollFetches(f.ctx)
		check(f, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// rowsOf returns rows with a null key, the given values, and positions from a given one.
func (f *fixture) rowsOf(from int64, values ...string) iter.Seq2[*batch.Batch, error] {
	var batches []*batch.Batch
	for part := range slices.Chunk(values, batch.DefaultRows) {
		b := batch.New(f.relation.Types())
		for _, v := range part {
			b.AppendValues(types.NullOf(types.Of(types.String)), types.StringValue(v))
		}
		batches = append(batches, b)
	}
	return positioned(from, batches...)
}

func positioned(from int64, batches ...*batch.Batch) iter.Seq2[*batch.Batch, error] {
	return func(yield func(*batch.Batch, error) bool) {
		position := from
		for _, b := range batches {
			b.Origin.Positions = batch.Resize(b.Origin.Positions, b.Len)
			for row := range b.Len {
				b.Origin.Positions[row] = position
				position++
			}
			if !yield(b, nil) {
				return
			}
		}
	}
}

func (f *fixture) sink(writer string, position int64) connectors.Sink {
	f.Helper()
	s, err := f.cluster.NewSink(f.relation, f.topic+writer)
	check(f, err)
	f.Cleanup(s.Close)
	equal(f, []int64{f.recover(s)}, position)
	return s
}

func (f *fixture) recover(s connectors.Sink) (position int64) {
	f.Helper()
	f.until("the sink recovers", func() bool {
		var err error
		if position, err = s.Recover(f.ctx); !connectors.IsOutage(err) {
			check(f, err)
		}
		return err == nil
	})
	return position
}

// committed returns the values of v in partition 0, up to and including last.
func (f *fixture) committed(last string) (values []string) {
	r := f.reader(batch.DefaultRows, connectors.Position{})
	check(f, r.each("0", func(chunk connectors.Chunk) bool {
		if chunk.Batch != nil {
			values = append(values, chunk.Batch.Clone().Cols[0].Strings...)
		}
		return !slices.Contains(values, last)
	}))
	return values
}
