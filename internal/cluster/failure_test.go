package cluster_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

var counting = []string{
	"CREATE STREAM events (k VARCHAR) WITH (KAFKA_TOPIC='events', VALUE_FORMAT='JSON', PARTITIONS=2)",
	"CREATE TABLE counts AS SELECT k, count(*) AS n FROM events GROUP BY k",
}

func (s *site) produceKeys(count int, padding string) {
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = jsonRecord("events", i%2, `{"k":"%d%s"}`, i, padding)
	}
	s.produce(records...)
}

// TestCommitsSurviveAnOutage cuts every connection from the moment that a commit is asked for.
func TestCommitsSurviveAnOutage(t *testing.T) {
	s := newSite(t)
	a, b := s.join(), s.join()
	a.run(counting...)
	s.produceKeys(100, "")
	b.run("FLUSH", "SELECT * FROM counts")

	var armed, down atomic.Bool
	var refused atomic.Int64
	s.fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		s.fake.KeepControl()
		if _, ends := request.(*kmsg.EndTxnRequest); ends && armed.CompareAndSwap(true, false) {
			down.Store(true)
		}
		if down.Load() {
			refused.Add(1)
			return nil, errors.New("the broker is down"), true
		}
		return nil, nil, false
	})
	s.produceKeys(100, "")
	armed.Store(true)
	// The records are sent in the background, since the outage may overtake them.
	produced := make(chan error, 1)
	go func() { produced <- s.kafka.ProduceSync(s.ctx, jsonRecord("events", 0, `{"k":"more"}`)).FirstErr() }()
	s.must(rig.Until(s.ctx, down.Load))
	b.refuses("SELECT * FROM counts", "no answer")
	s.must(rig.Until(s.ctx, func() bool { return refused.Load() > 200 }))
	down.Store(false)
	s.must(<-produced)

	s.produceKeys(100, "")
	b.eventually("SELECT state FROM chronos.queries", "running")
	b.run("FLUSH")
	b.expect("SELECT n, count(*) FROM counts GROUP BY n", "3|100", "1|1")
}

// TestLargeStateMoves has state that spills go to a node with no copy, and checks that what was shuffled is then trimmed.
func TestLargeStateMoves(t *testing.T) {
	s := newSite(t)
	config := s.config()
	config.MemoryLimit = 32 << 20
	a := s.start(config)
	a.run(counting...)
	const keys = 30_000
	padding := strings.Repeat("x", 400)
	s.produceKeys(keys, padding)
	a.run("FLUSH")
	a.stop()
	b := s.join()
	s.produceKeys(keys, padding)
	b.run("FLUSH")
	b.expect("SELECT count(*), min(n), max(n) FROM counts", fmt.Sprintf("%d|2|2", keys))

	for _, topic := range s.ownTopics() {
		if !strings.HasPrefix(topic, "repartition") {
			continue
		}
		topic = "_chronos." + clusterName + "." + topic
		ends, err := s.kafka.Ends(s.ctx, topic)
		s.must(err)
		s.must(rig.Until(s.ctx, func() bool {
			starts, err := s.kafka.Admin.ListStartOffsets(s.ctx, topic)
			trimmed := err == nil
			starts.Each(func(start kadm.ListedOffset) { trimmed = trimmed && start.Offset >= ends[start.Partition] })
			return trimmed
		}))
		return
	}
	t.Error("there is no repartition topic")
}
