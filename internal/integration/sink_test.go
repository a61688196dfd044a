//go:build integration

package integration

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// sinkTransaction returns the state of the last transaction that wrote to the topic #_copy, or nothing if none has.
func (s *scene) sinkTransaction() string {
	s.Helper()
	described, err := s.kafka.Admin.DescribeProducers(s.ctx, kadm.TopicsSet{s.name("#_copy"): {0: {}}})
	s.must(err)
	producers := described.SortedProducers()
	if len(producers) == 0 {
		return ""
	}
	listed, err := s.kafka.Admin.ListTransactions(s.ctx, []int64{producers[0].ProducerID}, nil)
	s.must(err)
	return listed.Sorted()[0].State
}

// killInsideATransaction feeds #_copy until a kill catches its sink with a transaction open, and returns the next id.
func (s *scene) killInsideATransaction(next int) int {
	s.Helper()
	for {
		s.produceIDs(0, next, next+2000)
		next += 2000
		for began := time.Now(); time.Since(began) < 300*time.Millisecond; {
			if s.sinkTransaction() != "Ongoing" {
				continue
			}
			s.must(s.server.Kill())
			// A request to commit may have been on its way.
			time.Sleep(300 * time.Millisecond)
			if s.sinkTransaction() == "Ongoing" {
				return next
			}
			s.start()
		}
	}
}

func TestKillBetweenCheckpointAndKafkaCommit(t *testing.T) {
	t.Parallel()
	for name, awaitsTimeout := range map[string]bool{"restart after the timeout": true, "restart at once": false} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.declareEvents(1, neverIdle)
			s.produceIDs(0, 0, 10)
			s.run(copyToKafka + "; FLUSH")
			next := s.killInsideATransaction(10)
			if awaitsTimeout {
				s.until("the broker aborts the transaction", func() bool {
					time.Sleep(time.Second)
					return s.sinkTransaction() == "CompleteAbort"
				})
			}
			s.start()
			s.produceIDs(0, next, next+10)
			s.expectCopied(numbers(0, next+10)...)
		})
	}
}

func TestRecordTooLargeForTheSinkHasTwoWaysOn(t *testing.T) {
	const limit = "max.message.bytes"
	s := newScene(t)
	s.declareEvents(1, neverIdle)
	s.must(s.kafka.CreateTopic(s.ctx, s.name("#_copy"), 1, map[string]*string{limit: new("2000")}))
	large := strings.Repeat("x", 3000)
	s.send(s.record(0, "a", 0, 0, ""), s.record(0, "a", 1, 0, large), s.record(0, "a", 2, 0, ""))
	s.run(copyToKafka + ";" + keepIDs)
	s.awaitTrouble("#_copy", "failed", "larger than the 2000", limit, "RESUME #_copy", "ALTER QUERY #_copy SKIP RECORD")
	s.refused("FLUSH", "larger than the 2000")
	s.expect("SELECT id FROM kept", "0", "1", "2")

	s.run("ALTER QUERY #_copy SKIP RECORD")
	s.expectCopied("0", "2")

	s.send(s.record(0, "a", 3, 0, large), s.record(0, "a", 4, 0, ""))
	s.awaitTrouble("#_copy", "failed", "larger than the 2000")
	_, err := s.kafka.Admin.AlterTopicConfigs(s.ctx, []kadm.AlterConfig{{Name: limit, Value: new("5000")}}, s.name("#_copy"))
	s.must(err)
	s.until("the broker has the new limit", func() bool {
		settings, err := s.kafka.Admin.DescribeTopicConfigs(s.ctx, s.name("#_copy"))
		s.must(err)
		for _, setting := range settings[0].Configs {
			if setting.Key == limit {
				return setting.MaybeValue() == "5000"
			}
		}
		return false
	})
	s.run("RESUME #_copy")
	s.expectCopied("0", "2", "3", "4")
	s.awaitHealth()
}

func describe(records []*kgo.Record) (list []string) {
	for _, r := range records {
		value := string(r.Value)
		if r.Value == nil {
			value = "tombstone"
		}
		list = append(list, fmt.Sprintf("%d %q %s", r.Partition, r.Key, value))
	}
	return list
}

// javaPartition is where the Java client's default partitioner puts a key.
func javaPartition(key string, partitions int) int {
	return kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: []byte(key)}, partitions)
}

func TestTableSinkWritesKeysAndTombstones(t *testing.T) {
	const partitions = 5
	s := newScene(t)
	s.declareEvents(1, neverIdle)
	s.run(`CREATE TABLE #_few WITH (PARTITIONS=5) AS SELECT k, count(*) AS n FROM events GROUP BY k HAVING count(*) < 3;
		CREATE TABLE #_windows WITH (PARTITIONS=5) AS SELECT k, count(*) AS n FROM events WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k`)
	s.produce(0, "ant@1", "bee@1", "ant@2", "cat@11", "ant@12")
	s.run("FLUSH")

	keyed := func(key, suffix, value string) string {
		return fmt.Sprintf("%d %q %s", javaPartition(key, partitions), key+suffix, value)
	}
	few := s.committed("#_few")
	s.same("the table's topic", describe(few),
		keyed("ant", "", `{"n":1}`), keyed("ant", "", `{"n":2}`), keyed("ant", "", "tombstone"), keyed("bee", "", `{"n":1}`), keyed("cat", "", `{"n":1}`))
	s.expect("SELECT k, n FROM #_few", "bee|1", "cat|1")

	window := func(second int64) string {
		return string(binary.BigEndian.AppendUint64(nil, uint64(origin.UnixMilli()+1000*second)))
	}
	var keys []string
	for _, r := range s.committed("#_windows") {
		keys = append(keys, fmt.Sprintf("%d %q ", r.Partition, r.Key))
	}
	s.same("the windowed table's keys", keys,
		keyed("ant", window(0), ""), keyed("ant", window(0), ""), keyed("ant", window(10), ""), keyed("bee", window(0), ""), keyed("cat", window(10), ""))
}

func TestQueryOverKafkaWritesItsOwnTopicAndCanBePulled(t *testing.T) {
	s := newScene(t)
	s.declareEvents(3, neverIdle)
	s.run(copyToKafka + "; CREATE TABLE #_total AS SELECT k, sum(id) AS total FROM events GROUP BY k")
	for _, topic := range []string{"#_copy", "#_total"} {
		ends, err := s.kafka.Ends(s.ctx, s.name(topic))
		if s.must(err); len(ends) != 3 {
			t.Fatalf("%s has %d partitions, and its source 3", topic, len(ends))
		}
	}
	// Each pull must see all that the FLUSH before it covered, however soon it follows.
	const rounds = 30
	for id := range rounds {
		s.send(s.record(int32(id%3), "a", id, 0, ""))
		s.expect("FLUSH; SELECT count(*) FROM #_copy; SELECT k, total FROM #_total", fmt.Sprint(id+1), fmt.Sprint("a|", id*(id+1)/2))
	}
	s.expectCopied(numbers(0, rounds)...)
	if totals := s.committedField("#_total", "total"); len(totals) != rounds || totals[rounds-1] != "435" {
		t.Fatalf("the table's topic has %q", totals)
	}
}
