//go:build integration

package integration

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

func (s *scene) recreateTopic() {
	s.Helper()
	_, err := s.kafka.Admin.DeleteTopic(s.ctx, s.unique)
	s.must(err)
	s.until("the topic is made again", func() bool { return s.kafka.CreateTopic(s.ctx, s.unique, 1, nil) == nil })
	s.kafka = s.newKafka()
}

func TestRecreatedTopicFailsTheQuery(t *testing.T) {
	t.Parallel()
	for name, records := range map[string]int{"fewer records": 2, "more records": 8} {
		t.Run(name+" while the server is down", func(t *testing.T) {
			s := newScene(t)
			s.declareEvents(1, neverIdle)
			s.produceIDs(0, 0, 5)
			s.run(keepIDs + "; FLUSH")
			s.must(s.server.Kill())
			s.recreateTopic()
			s.produceIDs(0, 5, 5+records)
			s.start()
			s.awaitTrouble("kept", "failed", `"#" was deleted and created again`, "RESET TO EARLIEST")
			s.expect("SELECT id FROM kept", numbers(0, 5)...)

			s.run("ALTER QUERY kept RESET TO EARLIEST")
			s.expectKept(numbers(0, 5+records)...)
		})
		t.Run(name+" while the query runs", func(t *testing.T) {
			s := newScene(t)
			s.declareEvents(1, neverIdle)
			s.produceIDs(0, 0, 5)
			s.run(keepIDs + "; FLUSH")
			s.recreateTopic()
			s.produceIDs(0, 5, 5+records)
			s.refused("FLUSH", `"#" was deleted`)
			s.awaitTrouble("kept", "failed", `"#" was deleted`)
			s.expect("SELECT id FROM kept", numbers(0, 5)...)
		})
	}
}

func TestRecordsRemovedBeforeTheyWereReadFailOnlyThatQuery(t *testing.T) {
	s := newScene(t)
	s.declareEvents(1, neverIdle)
	s.produceIDs(0, 0, 5)
	s.run(keepIDs + ";" + copyToKafka + "; FLUSH; PAUSE kept")
	s.produceIDs(0, 5, 10)
	s.run("FLUSH")
	var firstKept kadm.Offsets
	firstKept.AddOffset(s.unique, 0, 8, -1)
	deleted, err := s.kafka.Admin.DeleteRecords(s.ctx, firstKept)
	s.must(err)
	s.must(deleted.Error())

	// Neither asking again nor a restart passes over the gap.
	for _, retry := range []func(){func() { s.run("RESUME kept") }, func() { s.run("RESUME kept") }, s.killAndRestart} {
		retry()
		s.awaitTrouble("kept", "failed", "offsets 5 to 7", "RESET TO OFFSET 8 PARTITION 0")
	}
	s.produceIDs(0, 10, 12)
	s.refused("FLUSH", "query kept failed", "offsets 5 to 7")
	s.same("the other query's output", s.committedField("#_copy", "id"), numbers(0, 12)...)
	s.expect("SELECT id FROM kept", numbers(0, 5)...)

	s.run("ALTER QUERY kept RESET TO OFFSET 8 PARTITION 0")
	s.expectKept(append(numbers(0, 5), numbers(8, 12)...)...)
	s.awaitHealth()
}

func (s *scene) growTopic(partitions int) {
	s.Helper()
	grown, err := s.kafka.Admin.UpdatePartitions(s.ctx, partitions, s.unique)
	s.must(err)
	s.must(grown.Error())
	s.until("the new partition is served", func() bool {
		ends, err := s.kafka.Ends(s.ctx, s.unique)
		return err == nil && len(ends) == partitions
	})
	s.kafka = s.newKafka()
}

func TestAddedPartitionIsReadFromItsStart(t *testing.T) {
	s := newScene(t)
	s.declareEvents(1, neverIdle)
	// Even a query that began at the latest records must not begin a new partition there.
	s.run("SET 'auto.offset.reset'='latest';" + keepIDs)
	s.produceIDs(0, 0, 3)
	s.growTopic(2)
	s.produceIDs(1, 3, 6)
	s.await("SELECT id FROM kept", numbers(0, 6)...)

	s.must(s.server.Kill())
	s.growTopic(3)
	s.produceIDs(2, 6, 9)
	s.start()
	s.expectKept(numbers(0, 9)...)
}

func TestLatestStartsWhereTheTopicEndedAtCreation(t *testing.T) {
	s := newScene(t)
	s.declareEvents(2, neverIdle)
	s.produceIDs(0, 0, 3)
	s.produceIDs(1, 3, 5)
	s.run("SET 'auto.offset.reset'='latest';" + keepIDs)
	s.must(s.server.Kill())
	s.produceIDs(0, 5, 7)
	s.produceIDs(1, 7, 9)
	s.start()
	s.expectKept(numbers(5, 9)...)
}

func TestCommittedPositionsAppearInAConsumerGroup(t *testing.T) {
	s := newScene(t)
	s.declareEvents(2, neverIdle)
	s.produceIDs(0, 0, 3)
	s.produceIDs(1, 3, 8)
	s.run(copyToKafka)
	s.awaitList("the group's offsets and lag", func() (list []string) {
		// The group is an error until the first commit.
		lags, _ := s.kafka.Admin.Lag(s.ctx, s.name("chronos-#_copy"))
		for _, l := range lags[s.name("chronos-#_copy")].Lag.Sorted() {
			list = append(list, fmt.Sprintf("partition %d at %d, lag %d", l.Partition, l.Commit.At, l.Lag))
		}
		return list
	}, "partition 0 at 3, lag 0", "partition 1 at 5, lag 0")
}
