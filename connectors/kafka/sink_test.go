package kafka

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// overARound is more records than one round holds.
const overARound = roundBytes / recordFraming

func newMarker(writer string, position int64) *kgo.Record {
	return &kgo.Record{Topic: markerTopic, Partition: markerPartition, Key: []byte(writer), Value: fmt.Append(nil, position)}
}

// abandon leaves a transaction open with its rows and marker written, as a kill before the commit does.
func (f *fixture) abandon(writer string, from int64, values ...string) *sink {
	s := f.sink(writer, from).(*sink)
	rowsErr, err := s.write(f.ctx, from+int64(len(values)), f.rowsOf(from, values...))
	check(f, errors.Join(rowsErr, err))
	return s
}

func TestRecoverSettlesWhatAKillLeft(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	f.abandon("w", 0, "a")
	check(t, f.sink("w", 0).Publish(f.ctx, 0, 2, f.rowsOf(0, "a", "b")))
	f.abandon("w", 2, "c")
	// This time the commit lands, but the sink does not hear of it.
	check(t, f.abandon("w", 2, "c").commit(f.ctx))
	s := f.sink("w", 3)
	check(t, s.Publish(f.ctx, 3, 4, f.rowsOf(3)))
	check(t, s.Publish(f.ctx, 4, 5, f.rowsOf(4, "d")))
	wantFinal(t, s.Publish(f.ctx, 4, 5, f.rowsOf(4, "d")), "position 4")
	equal(t, f.committed("d"), "a", "b", "c", "d")
}

func TestOtherWritersDoNotHideAMarker(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	open := f.abandon("other", 0, "x")
	check(t, f.sink("w", 0).Publish(f.ctx, 0, 1, f.rowsOf(0, "a")))
	var noise []*kgo.Record
	for i := range int64(3 * firstSearch) {
		noise = append(noise, newMarker(f.topic+"noise", i))
	}
	f.send(f.client(), noise...)
	f.sink("w", 1)
	// The other transaction was open all along, so Recover did not wait it out.
	check(t, open.commit(f.ctx))
	f.sink("other", 1)
}

func TestLiveTwinIsFinal(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	first := f.sink("w", 0)
	check(t, first.Publish(f.ctx, 0, 1, f.rowsOf(0, "a")))
	second := f.sink("w", 1)
	wantFinal(t, first.Publish(f.ctx, 1, 2, f.rowsOf(1, "twin")), "another instance")
	check(t, second.Publish(f.ctx, 1, 2, f.rowsOf(1, "b")))
	equal(t, f.committed("b"), "a", "b")
}

func TestRefusedRowsPublishNothing(t *testing.T) {
	t.Parallel()
	const limit = 2000
	f := newFixture(t, brokers(t), 1)
	f.configure(maxMessageSetting, fmt.Sprint(limit))
	f.configure(maxAheadSetting, "3600000")
	largest := strings.Repeat("x", limit-framingBytes-len(`{"v":""}`))
	s := f.sink("w", 0)
	values := append(numbered(overARound), largest+"x")
	wantRowError(t, s.Publish(f.ctx, 0, int64(len(values)), f.rowsOf(0, values...)), overARound, "2001 bytes", "the 2000", f.topic)
	wantFinal(t, f.cluster.Produce(f.ctx, f.relation, f.rowsOf(0, values...)), "2001 bytes")

	equal(t, []int64{f.recover(s)}, 0)
	wantRowError(t, s.Publish(f.ctx, 0, 2, f.tomorrow()), 1, "too far ahead", maxAheadSetting)

	equal(t, []int64{f.recover(s)}, 0)
	if err := s.Publish(f.ctx, 0, 1, func(yield func(*batch.Batch, error) bool) { yield(nil, io.ErrUnexpectedEOF) }); err != io.ErrUnexpectedEOF { //nolint:errorlint // It must not be wrapped as an outage.
		t.Fatalf("got %v, want the rows' own error", err)
	}

	equal(t, []int64{f.recover(s)}, 0)
	check(t, s.Publish(f.ctx, 0, 1, f.rowsOf(0, largest)))
	equal(t, f.committed(largest), largest)
}

// tomorrow returns two rows, of which the second is stamped a day ahead.
func (f *fixture) tomorrow() func(func(*batch.Batch, error) bool) {
	b := batch.New(f.relation.Types())
	b.AppendValues(types.StringValue("k"), types.StringValue("now"))
	b.AppendValues(types.StringValue("k"), types.StringValue("tomorrow"))
	b.Time[1] = time.Now().Add(24 * time.Hour).UnixMicro()
	return positioned(0, b)
}

func TestProduceKeepsOrderAcrossRoundsAndTopics(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	for range 2 {
		values := numbered(overARound + 1)
		check(t, f.cluster.Produce(f.ctx, f.relation, f.rowsOf(0, values...)))
		check(t, f.cluster.Produce(f.ctx, f.relation, f.rowsOf(0, "last")))
		equal(t, f.committed("last"), append(values, "last")...)
		f.deleteTopic()
		f.create(1)
	}
}

func TestRecordLayout(t *testing.T) {
	t.Parallel()
	const start, last = "\x00\x00\x00\x00\x00\x00\x00\x01", "\x00\x00\x00\x00\x00\x00\x00\x03"
	tumbling, session := &window.Spec{Kind: window.Tumbling}, &window.Spec{Kind: window.Session, Gap: 2000}
	for name, c := range map[string]struct {
		kind      plan.RelationKind
		key       []int
		window    *window.Spec
		keyFormat plan.Format
		want      []string
	}{
		"stream":     {plan.Stream, []int{0}, nil, plan.KafkaFormat, []string{`a {"start":1}`, `<nil> <nil>`, ` <nil>`}},
		"keyless":    {plan.Stream, nil, nil, plan.KafkaFormat, []string{`<nil> {"k":"a","start":1}`, `<nil> <nil>`, `<nil> <nil>`}},
		"JSON table": {plan.Table, []int{0}, nil, plan.JSON, []string{`"a" {"start":1}`, `null <nil>`, `"" <nil>`}},
		"no group":   {plan.Table, []int{1, 2}, tumbling, plan.JSON, []string{"null" + start + ` {"k":"a","start":1}`, "null" + start + " <nil>", "null" + start + " <nil>"}},
		"tumbling":   {plan.Table, []int{0, 1, 2}, tumbling, plan.KafkaFormat, []string{"a" + start + ` {"start":1}`, "\xffNULL" + start + " <nil>", start + " <nil>"}},
		"session":    {plan.Table, []int{0, 1, 2}, session, plan.KafkaFormat, []string{"a" + last + start + ` {"start":1}`, "\xffNULL" + last + start + " <nil>", last + start + " <nil>"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, brokers(t), 1)
			r := f.relation
			r.Kind, r.Key, r.Window, r.Connector.Kafka.KeyFormat = c.kind, c.key, c.window, c.keyFormat
			r.Columns = []plan.Column{column("k", types.String), column("start", types.Timestamp), column("end", types.Timestamp)}
			r.Columns[2].Hidden = true
			b := batch.New(r.Types())
			for _, k := range []types.Value{types.StringValue("a"), types.NullOf(types.Of(types.String)), types.StringValue("")} {
				b.AppendValues(k, types.IntValue(types.Timestamp, 1000), types.IntValue(types.Timestamp, 5000))
			}
			b.Time[0], b.Time[1], b.Ops = 7999, -5000, []batch.Op{batch.Put, batch.Delete, batch.Put}
			b.Valueless.Add(2)
			before := time.Now().Truncate(time.Millisecond)
			check(t, f.sink("w", 0).Publish(f.ctx, 0, 3, positioned(0, b)))

			text := func(field []byte) string {
				if field == nil {
					return "<nil>"
				}
				return string(field)
			}
			var got []string
			records := f.consume(3)
			for _, record := range records {
				got = append(got, text(record.Key)+" "+text(record.Value))
			}
			equal(t, got, c.want...)
			equal(t, []bool{records[0].Timestamp.UnixMilli() == 7, records[1].Timestamp.UnixMilli() == -5, !records[2].Timestamp.Before(before)}, true, true, true)
		})
	}
}

func TestPartitionIgnoresTheWindow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 7)
	r := f.relation
	r.Kind, r.Key, r.Window = plan.Table, []int{0, 1, 2}, &window.Spec{Kind: window.Tumbling}
	r.Columns = []plan.Column{column("k", types.String), column("start", types.Timestamp), column("end", types.Timestamp)}
	b := batch.New(r.Types())
	for i, key := range numbered(100) {
		b.AppendValues(types.StringValue(key), types.IntValue(types.Timestamp, int64(i)*1000), types.IntValue(types.Timestamp, int64(i+1)*1000))
	}
	check(t, f.cluster.Produce(f.ctx, r, positioned(0, b)))
	java := kgo.StickyKeyPartitioner(nil).ForTopic(f.topic)
	for _, record := range f.consume(100) {
		record.Key = record.Key[:len(record.Key)-8]
		equal(t, []int{int(record.Partition)}, java.Partition(record, 7))
	}
}

func TestMarkerTopicMustBeCompacted(t *testing.T) {
	t.Parallel()
	fake := newFake(t)
	f := newFixture(t, fake.ListenAddrs(), 1)
	check(t, fake.CreateTopic(markerTopic, 1, nil))
	s, err := f.cluster.NewSink(f.relation, "w")
	check(t, err)
	_, err = s.Recover(f.ctx)
	wantFinal(t, err, markerTopic, "compact")
}

func BenchmarkPublish(b *testing.B) {
	const rows = 200_000
	f := newFixture(b, brokers(b), 4)
	s, batches := f.sink("w", 0), f.rowsOf(0, numbered(rows)...)
	b.ReportAllocs()
	for from := int64(0); b.Loop(); from += rows {
		check(b, s.Publish(f.ctx, from, from+rows, batches))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/record")
}

func TestBackfillLengthensOnlyTheRetentionThatWasLeftToTheBrokers(t *testing.T) {
	t.Parallel()
	const day = 24 * 60 * 60 * 1000
	daysKept := func(f *fixture, position, ageInDays int64) int64 {
		b := batch.New(f.relation.Types())
		b.AppendValues(types.NullOf(types.Of(types.String)), types.StringValue("a"))
		b.Time[0] = (time.Now().UnixMilli() - ageInDays*day) * types.Millisecond
		check(t, f.sink("w", position).Publish(f.ctx, position, position+1, positioned(position, b)))
		millis, err := f.cluster.retentionOf(f.ctx, f.topic)
		check(t, err)
		return millis / day
	}
	made := func(retention int64) *fixture {
		f := newFixture(t, brokers(t), 1)
		f.deleteTopic()
		f.relation.Derived, f.relation.Connector.Kafka.RetentionMillis = true, retention
		check(t, f.cluster.EnsureTopic(f.ctx, f.relation, nil))
		return f
	}
	f := made(0)
	equal(t, []int64{daysKept(f, 0, 1)}, 7)
	daysKept(f, 1, 100)
	// Brokers learn of a change a moment after it is made.
	f.until("the topic keeps the backfill", func() bool {
		millis, err := f.cluster.retentionOf(f.ctx, f.topic)
		check(t, err)
		return millis/day == 107
	})
	equal(t, []int64{daysKept(f, 2, 50), daysKept(made(3*day), 0, 100), daysKept(newFixture(t, brokers(t), 1), 0, 100)}, 107, 3, 7)
}
