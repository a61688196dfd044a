package kafka

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
)

var beginning connectors.Position

func TestTopicThatVanishesIsCreatedAgain(t *testing.T) {
	t.Parallel()
	fake := newFake(t)
	fake.ControlKey(kmsg.CreateTopics.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		response := r.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: r.(*kmsg.CreateTopicsRequest).Topics[0].Topic}}
		return response, nil, true
	})
	equal(t, []int{len(newFixture(t, fake.ListenAddrs(), 2).partitions())}, 2)
}

func TestEnsureTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 3)
	check(t, f.cluster.EnsureTopic(f.ctx, f.relation, nil))
	f.relation.Connector.Kafka.Partitions = 2
	wantFinal(t, f.cluster.EnsureTopic(f.ctx, f.relation, nil), "3 partitions, not 2")
	wantFinal(t, f.cluster.EnsureTopic(f.ctx, streamOn(f.topic+"-typo"), nil), "does not exist", "PARTITIONS")

	for i, c := range []struct {
		kind        plan.RelationKind
		derived     bool
		like        *Model
		given, want int32
		policy      string
	}{
		{plan.Stream, false, nil, 2, 2, "delete"},
		{plan.Stream, true, nil, 0, 1, "delete"},
		{plan.Stream, true, &Model{f.cluster, f.topic}, 4, 4, "delete"},
		{plan.Table, true, &Model{f.cluster, f.topic}, 0, 3, "compact"},
	} {
		r := streamOn(fmt.Sprint(f.topic, "-", i))
		r.Kind, r.Derived, r.Connector.Kafka.Partitions = c.kind, c.derived, c.given
		check(t, f.cluster.EnsureTopic(f.ctx, r, c.like))
		made, err := f.cluster.describe(f.ctx, r.Connector.Kafka.Topic)
		check(t, err)
		settings, err := f.cluster.settings(f.ctx, made.name)
		check(t, err)
		equal(t, []string{fmt.Sprint(len(made.partitions)), settings[cleanupPolicy]}, fmt.Sprint(c.want), c.policy)
	}
}

func TestUnreachableCluster(t *testing.T) {
	t.Parallel()
	fake := newFake(t)
	fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		return nil, io.EOF, true
	})
	cluster := NewCluster(fake.ListenAddrs())
	defer cluster.Close()
	err := cluster.EnsureTopic(t.Context(), streamOn("t"), nil)
	if !connectors.IsOutage(err) || !strings.Contains(err.Error(), fake.ListenAddrs()[0]) {
		t.Fatalf("got %v, want an outage that names the broker", err)
	}
	wantFinal(t, NewCluster(nil).EnsureTopic(t.Context(), streamOn("t"), nil), "--kafka")
}

func TestNullsBadRecordsAndTimes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	at := time.UnixMilli(1234)
	f.send(f.client(),
		&kgo.Record{Key: []byte("a"), Value: []byte(`{"v":"x"}`), Timestamp: at, Headers: []kgo.RecordHeader{{Key: "h"}}},
		&kgo.Record{Value: []byte(`{"v":"y"}`), Timestamp: time.UnixMilli(-1)},
		&kgo.Record{Key: []byte("a"), Value: []byte("garbage"), Timestamp: at},
		&kgo.Record{Key: []byte{}, Timestamp: at},
		&kgo.Record{Key: []byte("\xffNULL"), Value: []byte(`{}`), Timestamp: at},
	)
	var rows, bad []string
	check(t, f.reader(2, beginning).each("0", func(chunk connectors.Chunk) bool {
		for _, record := range chunk.Bad {
			bad = append(bad, fmt.Sprintf("%d %s", record.Position, record.Record))
		}
		if b := chunk.Batch; b != nil {
			for _, row := range b.Sel {
				rows = append(rows, fmt.Sprintf("%d %s=%s %d %t", b.Origin.Positions[row], b.Cols[1].Get(row), b.Cols[0].Get(row), b.Time[row], b.Valueless.Has(row)))
			}
		}
		return chunk.Next.Offset < 5
	}))
	equal(t, rows, "0 a=x 1234000 false", fmt.Sprint("1 NULL=y ", batch.NoTime, " false"), "3 =NULL 1234000 true", "4 NULL=NULL 1234000 false")
	equal(t, bad, "2 garbage")
}

func TestEveryCodecFromMidBatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	var want []string
	for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.NoCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		client := f.client(kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(2000))
		f.send(client, valued(0, numbered(500)...)...)
		want = append(want, numbered(500)...)
	}
	for _, maxRows := range []int{1, 7, batch.DefaultRows} {
		equal(t, f.reader(maxRows, connectors.Position{Offset: 3}).upTo("0", int64(len(want))), want[3:]...)
	}
}

func TestReadsCommittedDataUpToEnd(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	a, b := f.client(kgo.TransactionalID(f.topic+"a")), f.client(kgo.TransactionalID(f.topic+"b"))
	begin := func(client *kgo.Client, value string) {
		check(t, client.BeginTransaction())
		f.send(client, valued(0, value)...)
	}
	endsAt := func(offset int64) {
		f.until("the end has moved", func() bool { return f.partitions()[0].End.Offset == offset })
	}
	begin(a, "aborted")
	begin(b, "first")
	check(t, a.EndTransaction(f.ctx, kgo.TryAbort))
	check(t, b.EndTransaction(f.ctx, kgo.TryCommit))
	endsAt(4)
	begin(a, "second")
	f.write(0, "plain")
	equal(t, []int64{f.partitions()[0].End.Offset}, 4)
	r := f.reader(10, beginning)
	equal(t, r.upTo("0", 4), "first")

	check(t, a.EndTransaction(f.ctx, kgo.TryCommit))
	begin(a, "aborted")
	check(t, a.EndTransaction(f.ctx, kgo.TryAbort))
	endsAt(9)
	equal(t, r.upTo("0", 9), "second", "plain")
}

func TestReplacedTopic(t *testing.T) {
	t.Parallel()
	for _, records := range []int{1, 9} {
		f := newFixture(t, brokers(t), 1)
		f.write(0, numbered(5)...)
		stopped := f.partitions()[0].End
		running := f.reader(10, beginning)
		running.upTo("0", 5)
		f.deleteTopic()
		f.create(1)
		f.write(0, numbered(records)...)
		wantFinal(t, running.failure("0"), f.topic, "was deleted")
		wantFinal(t, f.reader(10, stopped).failure("0"), "deleted and created again", "RESET TO EARLIEST")
	}
}

func TestDeletedTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	f.write(0, "a")
	r := f.reader(10, beginning)
	r.upTo("0", 1)
	f.deleteTopic()
	wantFinal(t, r.failure("0"), f.topic, "was deleted")
}

func TestLostOffsets(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	f.write(0, numbered(10)...)
	var before kadm.Offsets
	before.AddOffset(f.topic, 0, 8, noEpoch)
	_, err := f.admin.DeleteRecords(f.ctx, before)
	check(t, err)
	wantFinal(t, f.reader(10, connectors.Position{Offset: 5}).failure("0"), "offsets 5 to 7", "RESET TO OFFSET 8 PARTITION 0")
	equal(t, f.reader(10, f.partitions()[0].Start).upTo("0", 10), "8", "9")
	wantFinal(t, f.reader(10, connectors.Position{Offset: 12}).failure("0"), "truncated to offset 10", "RESET TO OFFSET 10 PARTITION 0")
}

func TestAddedPartition(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	f.write(0, "old")
	r := f.reader(10, beginning)
	r.upTo("0", 1)
	_, err := f.admin.UpdatePartitions(f.ctx, 2, f.topic)
	check(t, err)
	f.until("the partition is listed", func() bool { return len(f.partitions()) == 2 })
	f.write(1, "new")
	added := f.partitions()[1]
	check(t, r.Assign(added.Name, added.Start))
	equal(t, r.upTo("1", added.End.Offset), "new")
}

func TestSeekAndAcknowledge(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	records := valued(0, "a", "b")
	records[0].Timestamp, records[1].Timestamp = time.UnixMilli(10), time.UnixMilli(20)
	f.send(f.client(), records...)
	for micros, want := range map[int64]int64{batch.NoTime: 0, -1000: 0, 10_000: 0, 10_001: 1, 20_001: 2} {
		got, err := f.source().(connectors.Seeker).PositionAt(f.ctx, "0", micros)
		check(t, err)
		equal(t, []connectors.Position{got}, connectors.Position{Offset: want, Identity: f.partitions()[0].End.Identity})
	}
	f.until("offsets are committed", func() bool {
		return f.source().(connectors.Acknowledger).Acknowledge(f.ctx, f.topic, map[string]connectors.Position{"0": {Offset: 2}}) == nil
	})
	offsets, err := f.admin.FetchOffsets(f.ctx, "chronos-"+f.topic)
	check(t, err)
	equal(t, []int64{offsets[f.topic][0].At}, 2)
}

// Every partition has a batch far above its share, and together they are twice the budget.
func TestUnreadPartitionsTakeBoundedMemoryAndStarveNone(t *testing.T) {
	t.Parallel()
	const partitions, size = 80, 900 << 10
	f := newFixture(t, brokers(t), partitions)
	client := f.client(kgo.ProducerBatchCompression(kgo.NoCompression()))
	value := valued(0, strings.Repeat("x", size))[0].Value
	for p := range int32(partitions) {
		f.send(client, &kgo.Record{Partition: p, Value: value})
	}
	r := f.reader(10, make([]connectors.Position, partitions)...)
	fetcher := r.Reader.(*reader).fetcher
	held := func() int {
		fetcher.mu.Lock()
		defer fetcher.mu.Unlock()
		if most := readerBytes + len(fetcher.lanes)*2*fetchBytes; fetcher.held > most {
			t.Fatalf("the reader holds %d bytes, more than %d", fetcher.held, most)
		}
		return fetcher.held
	}
	f.until("the reader is full", func() bool { return held() >= readerBytes })
	for p := partitions - 1; p >= 0; p-- {
		equal(t, []int{len(strings.Join(r.upTo(fmt.Sprint(p), 1), ""))}, size)
		held()
	}
	equal(t, []int{held()}, 0)
}

// refuseFetches has the fake answer every fetch for partition 0 as told, until the result is called.
func refuseFetches(f *fixture, fake *kfake.Cluster, alter func(*kmsg.FetchResponseTopicPartition)) (stop func()) {
	stopped := make(chan struct{})
	fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		select {
		case <-stopped:
			return nil, nil, false
		default:
		}
		answer := kmsg.NewFetchResponseTopicPartition()
		alter(&answer)
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: f.topic, Partitions: []kmsg.FetchResponseTopicPartition{answer}}}
		return response, nil, true
	})
	return func() { close(stopped) }
}

func TestOutagePassesAndLeaderMoves(t *testing.T) {
	t.Parallel()
	fake := newFake(t)
	f := newFixture(t, fake.ListenAddrs(), 1)
	stop := refuseFetches(f, fake, func(a *kmsg.FetchResponseTopicPartition) { a.ErrorCode = kerr.KafkaStorageError.Code })
	r := f.reader(10, beginning)
	check(t, r.each("0", func(chunk connectors.Chunk) bool { return chunk.Outage == nil }))
	stop()
	check(t, r.each("0", func(chunk connectors.Chunk) bool { return chunk.Outage != nil }))
	for i, value := range numbered(3) {
		check(t, fake.MoveTopicPartition(f.topic, 0, (fake.LeaderFor(f.topic, 0)+1)%3))
		f.write(0, value)
		equal(t, r.upTo("0", int64(i+1)), value)
	}
}

func TestFinalRefusals(t *testing.T) {
	t.Parallel()
	for want, alter := range map[string]func(*kmsg.FetchResponseTopicPartition){
		"TOPIC_AUTHORIZATION_FAILED": func(a *kmsg.FetchResponseTopicPartition) { a.ErrorCode = kerr.TopicAuthorizationFailed.Code },
		"truncated to offset 3":      func(a *kmsg.FetchResponseTopicPartition) { a.DivergingEpoch.EndOffset = 3 },
		"format version 0":           func(a *kmsg.FetchResponseTopicPartition) { a.RecordBatches = make([]byte, 30) },
	} {
		fake := newFake(t)
		f := newFixture(t, fake.ListenAddrs(), 1)
		refuseFetches(f, fake, alter)
		wantFinal(t, f.reader(10, connectors.Position{Offset: 5}).failure("0"), want)
	}
}

func BenchmarkBackfill(b *testing.B) {
	const records = 500_000
	for name, codec := range map[string]kgo.CompressionCodec{"plain": kgo.NoCompression(), "lz4": kgo.Lz4Compression()} {
		b.Run(name, func(b *testing.B) {
			f := newFixture(b, brokers(b), 1)
			client := f.client(kgo.ProducerBatchCompression(codec))
			for i := range records {
				client.Produce(f.ctx, &kgo.Record{Key: fmt.Append(nil, i%1000), Value: fmt.Appendf(nil, `{"id":%d,"v":"pending","amount":%d.25,"ts":"2026-01-01T00:00:00Z"}`, i, i%97)}, nil)
			}
			check(b, client.Flush(f.ctx))
			b.ReportAllocs()
			for b.Loop() {
				r := f.reader(batch.DefaultRows, beginning)
				check(b, r.each("0", func(chunk connectors.Chunk) bool { return chunk.Next.Offset < records }))
				r.Close()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/records, "ns/record")
		})
	}
}

// BenchmarkLatency times a record from its producer to a reader that has caught up.
func BenchmarkLatency(b *testing.B) {
	f := newFixture(b, brokers(b), 1)
	client, r := f.client(kgo.ProducerLinger(0)), f.reader(batch.DefaultRows, beginning)
	for offset := int64(1); b.Loop(); offset++ {
		f.send(client, valued(0, "v")...)
		r.upTo("0", offset)
	}
}
