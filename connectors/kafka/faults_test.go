package kafka

import (
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/chronos-sql/chronos/connectors"
)

// refuse answers the next requests of a kind with one error each. The broker acts on those that time out.
func refuse(fake *kfake.Cluster, key kmsg.Key, refusals ...*kerr.Error) *kfake.FaultHandle {
	var faults []kfake.Fault
	for _, refusal := range refusals {
		faults = append(faults, kfake.Fault{Keys: []kmsg.Key{key}, Err: refusal})
	}
	return fake.Fault(faults...)
}

func TestPassingRefusalsLoseAndDoubleNothing(t *testing.T) {
	eachKindOfTransaction(t, func(t *testing.T, versions kfake.Opt, _ bool) {
		fake := newFake(t, versions)
		f := newFixture(t, fake.ListenAddrs(), 1)
		for _, key := range []kmsg.Key{kmsg.InitProducerID, kmsg.AddPartitionsToTxn, kmsg.EndTxn} {
			refuse(fake, key, kerr.ConcurrentTransactions, kerr.NotCoordinator, kerr.CoordinatorLoadInProgress, kerr.CoordinatorNotAvailable)
		}
		passing := []*kerr.Error{kerr.NotEnoughReplicas, kerr.NotEnoughReplicasAfterAppend, kerr.RequestTimedOut, kerr.NotLeaderForPartition, kerr.KafkaStorageError}
		refuse(fake, kmsg.Produce, passing...)
		check(t, f.sink("w", 0).Publish(f.ctx, 0, 1, f.rowsOf(0, "a")))
		faults := refuse(fake, kmsg.Produce, passing...)
		check(t, f.cluster.Produce(f.ctx, f.relation, f.rowsOf(0, "b")))
		equal(t, []int{faults.Hits()}, len(passing))
		f.write(0, "last")
		equal(t, f.committed("last"), "a", "b", "last")
	})
}

func TestSinkStartsAfreshAfterItsSequencesAreRefused(t *testing.T) {
	eachKindOfTransaction(t, func(t *testing.T, versions kfake.Opt, _ bool) {
		fake := newFake(t, versions)
		f := newFixture(t, fake.ListenAddrs(), 1)
		for _, refusal := range []*kerr.Error{kerr.DuplicateSequenceNumber, kerr.OutOfOrderSequenceNumber, kerr.UnknownProducerID, kerr.InvalidTxnState} {
			s := f.sink("w", 0)
			refuse(fake, kmsg.Produce, refusal)
			if err := s.Publish(f.ctx, 0, 1, f.rowsOf(0, "a")); !connectors.IsOutage(err) {
				t.Fatalf("%s: got %v, want an outage", refusal.Message, err)
			}
		}
		check(t, f.sink("w", 0).Publish(f.ctx, 0, 1, f.rowsOf(0, "b")))
		equal(t, f.committed("b"), "b")
	})
}

func TestInsertIsRenumberedOnlyIfItCannotBeStoredAlready(t *testing.T) {
	t.Parallel()
	fake := newFake(t)
	f := newFixture(t, fake.ListenAddrs(), 1)
	insert := func(value string, refusals ...*kerr.Error) error {
		refuse(fake, kmsg.Produce, refusals...)
		return f.cluster.Produce(f.ctx, f.relation, f.rowsOf(0, slices.Repeat([]string{value}, 20)...))
	}
	check(t, insert("a"))
	check(t, insert("b", kerr.UnknownProducerID))
	check(t, insert("c", kerr.RequestTimedOut, kerr.DuplicateSequenceNumber))
	if err := insert("d", kerr.RequestTimedOut, kerr.UnknownProducerID); !connectors.IsOutage(err) {
		t.Fatalf("got %v, want an outage", err)
	}
	f.write(0, "last")
	values := f.committed("last")
	equal(t, []int{len(values)}, 4*20+1)
	equal(t, slices.Compact(values), "a", "b", "c", "d", "last")
}

func TestNoAbortRacesAnUnansweredBatch(t *testing.T) {
	t.Parallel()
	fake := newFake(t, kfake.MaxVersions(kversion.V3_5_0()))
	f := newFixture(t, fake.ListenAddrs(), 1)
	aborts := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Count: -1, Observe: true})
	for _, unanswered := range []bool{true, false} {
		s := f.sink("w", 0)
		check(t, fake.MoveTopicPartition(f.topic, 0, 0))
		check(t, fake.MoveTopicPartition(markerTopic, markerPartition, 1))
		f.recover(s)
		fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: f.topic, Err: kerr.InvalidRecord})
		if unanswered {
			fake.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				return nil, io.EOF, fake.CurrentNode() == 1
			})
		}
		wantFinal(t, s.Publish(f.ctx, 0, 1, f.rowsOf(0, "a")), "INVALID_RECORD")
		equal(t, []bool{aborts.Hits() == 0}, unanswered)
	}
}

// severedListener closes its connections with itself, as a broker that stops does.
type severedListener struct {
	net.Listener
	closed *atomic.Bool
}

func listenSeverably(network, address string) (net.Listener, error) {
	listener, err := net.Listen(network, address)
	return severedListener{listener, new(atomic.Bool)}, err
}

func (l severedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return severedConn{conn, l.closed}, err
}

func (l severedListener) Close() error {
	l.closed.Store(true)
	return l.Listener.Close()
}

type severedConn struct {
	net.Conn
	closed *atomic.Bool
}

func (c severedConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	if c.closed.Load() {
		return 0, io.EOF
	}
	return n, err
}

func TestInsertFollowsABrokerToItsNewAddress(t *testing.T) {
	t.Parallel()
	const moving = 2
	fake := newFake(t, kfake.ListenFn(listenSeverably))
	f := newFixture(t, fake.ListenAddrs()[:1], 1)
	for _, value := range []string{"a", "b"} {
		check(t, fake.RemoveNode(moving))
		_, _, err := fake.AddNode(moving, 0)
		check(t, err)
		check(t, fake.MoveTopicPartition(f.topic, 0, moving))
		check(t, f.cluster.Produce(f.ctx, f.relation, f.rowsOf(0, value)))
	}
	equal(t, f.committed("b"), "a", "b")
}

func TestSinkOutlivesItsCoordinator(t *testing.T) {
	eachKindOfTransaction(t, func(t *testing.T, versions kfake.Opt, _ bool) {
		fake := newFake(t, versions, kfake.ListenFn(listenSeverably))
		f := newFixture(t, fake.ListenAddrs(), 1)
		s := f.sink("w", 0)
		check(t, s.Publish(f.ctx, 0, 1, f.rowsOf(0, "a")))
		check(t, fake.RemoveNode(fake.CoordinatorFor(s.(*sink).transactionalID())))
		check(t, s.Publish(f.ctx, 1, 2, f.rowsOf(1, "b")))
		equal(t, f.committed("b"), "a", "b")
	})
}

func TestVersion2OfTransactionsNeedsItsRequests(t *testing.T) {
	t.Parallel()
	fake := newFake(t)
	f := newFixture(t, fake.ListenAddrs(), 1)
	offer, err := kmsg.NewPtrApiVersionsRequest().RequestWith(f.ctx, f.client())
	check(t, err)
	offer.ApiKeys[slices.IndexFunc(offer.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool { return k.ApiKey == kmsg.Produce.Int16() })].MaxVersion = 11
	fake.ControlKey(kmsg.ApiVersions.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		answer := *offer
		answer.Version = r.GetVersion()
		return &answer, nil, true
	})
	check(t, f.sink("w", 0).Publish(f.ctx, 0, 1, f.rowsOf(0, "a")))
	equal(t, f.committed("a"), "a")
}

func TestQuietPartitionsDoNotHoldLargeBuffers(t *testing.T) {
	const partitions, large = 200, 1 << 20
	for range partitions {
		spareBytes.put(make([]byte, large))
	}
	var g gathering
	to, held := newDestination(&topic{}, large, nil), 0
	for partition := range int32(partitions) {
		held += cap(g.add(to, partition, nil, nil, 0).data)
	}
	if held > 8*roundBytes {
		t.Fatalf("%d empty records hold %d bytes", partitions, held)
	}
}

func TestSequencesWrap(t *testing.T) {
	var g gathering
	to := newDestination(&topic{}, 1000, nil)
	for range 3 {
		g.add(to, 0, nil, nil, 0)
	}
	p := &producer{sequences: map[partitionID]int32{{}: 1<<31 - 2}}
	p.seal(g.take())
	equal(t, []int32{p.sequences[partitionID{}]}, 1)
}
