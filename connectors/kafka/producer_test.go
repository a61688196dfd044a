package kafka

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"pgregory.net/rapid"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/planner/plan"
)

// eachKindOfTransaction runs a test on brokers that have version 2 of transactions, and on those that do not.
func eachKindOfTransaction(t *testing.T, test func(t *testing.T, versions kfake.Opt, implicit bool)) {
	t.Parallel()
	for name, versions := range map[string]*kversion.Versions{"2.4": kversion.V2_4_0(), "3.7": kversion.V3_7_0(), "newest": kversion.Stable()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, kfake.MaxVersions(versions), name == "newest")
		})
	}
}

// forgetfulListener loses what a broker answers next, and the connection with it, whenever lose is set.
type forgetfulListener struct {
	net.Listener
	lose *atomic.Bool
}

func (l forgetfulListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return forgetfulConn{conn, l.lose}, err
}

type forgetfulConn struct {
	net.Conn
	lose *atomic.Bool
}

func (c forgetfulConn) Write(data []byte) (int, error) {
	if c.lose.CompareAndSwap(true, false) {
		return 0, errors.Join(io.ErrClosedPipe, c.Close())
	}
	return c.Conn.Write(data)
}

func TestLostAnswersAndMovingLeadersDoubleNothing(t *testing.T) {
	eachKindOfTransaction(t, func(t *testing.T, versions kfake.Opt, implicit bool) {
		var lose atomic.Bool
		fake := newFake(t, versions, kfake.ListenFn(func(network, address string) (net.Listener, error) {
			listener, err := net.Listen(network, address)
			return forgetfulListener{listener, &lose}, err
		}))
		f := newFixture(t, fake.ListenAddrs(), 1)
		f.configure(maxMessageSetting, "1000")
		s := f.sink("w", 0)
		equal(t, []bool{s.(*sink).producer.implicit}, implicit)
		var requests atomic.Int64
		for _, key := range []kmsg.Key{kmsg.Produce, kmsg.EndTxn} {
			fake.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				lose.Store(requests.Add(1)%3 == 0)
				return nil, nil, false
			})
		}
		values := numbered(1000)
		for from := 0; from < len(values); from += 100 {
			fake.ShufflePartitionLeaders()
			check(t, s.Publish(f.ctx, int64(from), int64(from+100), f.rowsOf(int64(from), values[from:from+100]...)))
		}
		fake.ShufflePartitionLeaders()
		check(t, f.cluster.Produce(f.ctx, f.relation, f.rowsOf(0, values...)))
		check(t, f.cluster.Produce(f.ctx, f.relation, f.rowsOf(0, "last")))
		equal(t, f.committed("last"), slices.Concat(values, values, []string{"last"})...)
		f.sink("w", 1000)
	})
}

func TestTransactionsCommitAbortAndFence(t *testing.T) {
	eachKindOfTransaction(t, func(t *testing.T, versions kfake.Opt, _ bool) {
		f := newFixture(t, newFake(t, versions).ListenAddrs(), 1)
		fence := func() *Transactor {
			transactor, err := f.cluster.Fence(f.ctx, "id", patience)
			check(t, err)
			t.Cleanup(transactor.Close)
			return transactor
		}
		var last Receipt
		commit := func(transactor *Transactor, failure error, values ...string) error {
			return transactor.Commit(f.ctx, func(tx *Transaction) error {
				for _, r := range valued(0, values...) {
					last = tx.Add(f.topic, 0, nil, r.Value, time.Time{})
				}
				return failure
			})
		}
		first := fence()
		check(t, commit(first, nil))
		check(t, commit(first, nil, "a", "b"))
		_, _, offset := last.Place()
		equal(t, []int64{offset}, 1)
		second := fence()
		equal(t, []error{commit(first, nil, "twin")}, ErrFenced)
		equal(t, []error{commit(second, io.EOF, strings.Repeat("x", roundBytes/8), strings.Repeat("x", roundBytes))}, io.EOF)
		check(t, f.cluster.Produce(f.ctx, f.relation, f.rowsOf(0, "c")))
		equal(t, f.committed("c"), "a", "b", "c")
	})
}

func TestSinkFindsNewPartitionsAndANewTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	s := f.sink("w", 0)
	_, err := kadm.NewClient(f.client()).UpdatePartitions(f.ctx, 2, f.topic)
	check(t, err)
	position := int64(0)
	f.until("the new partition has a record", func() bool {
		s.(*sink).out.topic.Load().described = time.Time{}
		check(t, s.Publish(f.ctx, position, position+1, f.rowsOf(position, "a")))
		position++
		partitions := f.partitions()
		return len(partitions) == 2 && partitions[1].End.Offset > 0
	})
	f.deleteTopic()
	f.create(1)
	if err := s.Publish(f.ctx, position, position+1, f.rowsOf(position, "b")); !connectors.IsOutage(err) {
		t.Fatalf("got %v, want an outage", err)
	}
	check(t, f.sink("w", position).Publish(f.ctx, position, position+1, f.rowsOf(position, "b")))
	equal(t, f.committed("b"), "b")
}

func TestRefusedBatchCommitsNothing(t *testing.T) {
	t.Parallel()
	fake := newFake(t)
	f := newFixture(t, fake.ListenAddrs(), 1)
	s := f.sink("w", 0)
	fake.ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		response := r.ResponseKind().(*kmsg.ProduceResponse)
		for _, asked := range r.(*kmsg.ProduceRequest).Topics {
			response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{
				Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}},
			})
		}
		return response, nil, true
	})
	wantFinal(t, s.Publish(f.ctx, 0, 1, f.rowsOf(0, "a")), "TOPIC_AUTHORIZATION_FAILED")
	check(t, f.sink("w", 0).Publish(f.ctx, 0, 1, f.rowsOf(0, "b")))
	equal(t, f.committed("b"), "b")
}

func TestFranzGoReadsOurBatches(t *testing.T) {
	nullable := rapid.OneOf(rapid.Just[[]byte](nil), rapid.Just([]byte{}), rapid.SliceOfN(rapid.ByteMax(2), 0, 300))
	rapid.Check(t, func(t *rapid.T) {
		codec := rapid.SampledFrom([]plan.Compression{plan.Uncompressed, plan.Gzip, plan.Snappy, plan.LZ4, plan.Zstd}).Draw(t, "codec")
		to := newDestination(&topic{}, 1000, compressorFor(codec))
		var g gathering
		var want, got []string
		describe := func(key, value []byte, millis int64) string {
			return fmt.Sprintf("%#v %#v %d", key, value, millis)
		}
		for range rapid.IntRange(1, 100).Draw(t, "records") {
			key, value, millis := nullable.Draw(t, "key"), nullable.Draw(t, "value"), rapid.Int64Range(0, math.MaxInt64/int64(time.Second)).Draw(t, "millis")
			g.add(to, 0, key, value, millis)
			want = append(want, describe(key, value, millis))
		}
		for _, b := range g.take() {
			b.compress()
			if b.seal(kmsg.RecordBatch{}); len(b.data) > to.batchBytes {
				t.Fatalf("a batch has %d bytes", len(b.data))
			}
			read, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, &kmsg.FetchResponseTopicPartition{RecordBatches: b.data}, kgo.DefaultDecompressor(), nil)
			for _, r := range read.Records {
				got = append(got, describe(r.Key, r.Value, r.Timestamp.UnixMilli()))
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got  %q\nwant %q", got, want)
		}
	})
}
