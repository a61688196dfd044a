package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// inEveryFetchOrder runs a scenario with each partition read first, by one task and by two.
func inEveryFetchOrder(t *testing.T, scenario func(c *kafkaCase, last int32)) {
	t.Parallel()
	for last := range int32(2) {
		for parallelism := 1; parallelism <= 2; parallelism++ {
			t.Run(fmt.Sprintf("partition %d last, %d tasks", last, parallelism), func(t *testing.T) {
				scenario(newKafkaCase(t, parallelism), last)
			})
		}
	}
}

// countReadingLast starts the query, and gives it a partition only once it has read all of the other.
func (c *kafkaCase) countReadingLast(window string, last int32) {
	release := c.holdFetches(last)
	c.count(window)
	c.await("SELECT partition FROM chronos.watermarks WHERE lag = 0 AND position > 0", fmt.Sprint(1-last))
	release()
	c.run("FLUSH")
}

func TestEmptyKafkaPartitionBlocksUntilItIsIdle(t *testing.T) {
	c := newKafkaCase(t, 2)
	c.produce(0, "a@1", "a@25")
	c.count(tenSecondWindows)
	c.run("FLUSH")
	c.elapse(kafkaIdleTimeout - time.Millisecond)
	c.expect("SELECT partition FROM chronos.watermarks WHERE blocking", "1")
	c.expect(windowCounts)

	c.elapse(time.Millisecond)
	c.await(windowCounts, "a|0|1")
	c.expect(idlePartitions, "0", "1")
}

func TestUnreadKafkaRecordCountsAfterAStall(t *testing.T) {
	c := newKafkaCase(t, 2)
	c.produce(0, "a@100")
	c.produce(1, "a@2")
	release := c.holdFetches(1)
	c.count(tenSecondWindows)
	c.await(recordsRead, "1")
	c.elapse(time.Minute)
	c.elapse(time.Minute)
	c.expect("SELECT partition, lag, idle, blocking FROM chronos.watermarks WHERE partition = '1'", "1|1|f|t")

	release()
	c.run("FLUSH")
	c.elapse(time.Minute)
	c.await(windowCounts, "a|0|1")
	c.expect(rejectedRecords)
}

func TestKafkaPartitionFarAheadMakesNoRowLate(t *testing.T) {
	inEveryFetchOrder(t, func(c *kafkaCase, last int32) {
		c.produce(0, "a@1", "a@1000")
		c.produce(1, "a@2")
		c.countReadingLast(tenSecondWindows, last)
		c.expect(windowCounts)

		c.produce(1, "a@10")
		c.run("FLUSH")
		c.expect(windowCounts, "a|0|2")
		c.expect(rejectedRecords)
	})
}

func TestKafkaPartitionFarAheadWaitsInsteadOfFillingMemory(t *testing.T) {
	const history = 150_000
	c := newKafkaCase(t, 2)
	events := make([]string, history)
	for i := range events {
		events[i] = fmt.Sprintf("key%d@%d", i, 1+i/100)
	}
	c.produce(0, events...)
	c.produce(1, "a@2", "a@5000")
	release := c.holdFetches(1)
	c.count(tenSecondWindows)
	for before := "0"; ; {
		c.elapse(0)
		read := c.run(recordsRead)[0]
		if read == before && read != "0" {
			break
		}
		before = read
	}
	c.expect(fmt.Sprintf("SELECT rows_in < %d, state_bytes < 8000000 FROM chronos.queries", history), "t|t")

	release()
	c.produce(0, "a@5000")
	c.run("FLUSH")
	c.expect("SELECT sum(n) FROM counts", fmt.Sprint(history+1))
}

func TestKafkaHistoryAfterALongSilenceIsNotLate(t *testing.T) {
	c := newKafkaCase(t, 2)
	c.count(tenSecondWindows)
	c.run("FLUSH")
	c.elapse(time.Minute)
	c.await(idlePartitions, "0", "1")

	var hour []string
	for second := 1; second <= 3600; second++ {
		hour = append(hour, fmt.Sprint("a@", second))
	}
	c.produce(0, hour...)
	c.run("FLUSH")
	c.elapse(50 * time.Millisecond)
	c.produce(1, hour...)
	c.run("FLUSH")
	c.expect(rejectedRecords)
	c.expect("SELECT count(*), sum(n) FROM counts", "360|7198")
}

func TestKafkaRowIsLateByItsOwnPartitionAlone(t *testing.T) {
	inEveryFetchOrder(t, func(c *kafkaCase, last int32) {
		c.produce(0, "a@12", "a@7")
		c.produce(1, "b@3")
		c.countReadingLast("HOPPING (SIZE 10 SECONDS, ADVANCE BY 5 SECONDS)", last)
		c.produce(0, "b@100")
		c.produce(1, "b@100")
		c.run("FLUSH")
		c.expect(windowCounts+" WHERE k = 'a'", "a|10|1", "a|5|2")
	})
}

func TestOpenKafkaTransactionIsNotIdleness(t *testing.T) {
	c := newKafkaCase(t, 2)
	writer, err := rig.NewKafka(c.fake.ListenAddrs()[0], kgo.TransactionalID("slow"), kgo.TransactionTimeout(5*time.Minute))
	c.must(err)
	defer writer.Close()
	c.must(writer.BeginTransaction())
	c.must(writer.ProduceSync(c.ctx, c.records(1, "a@2")...).FirstErr())
	c.produce(0, "a@1", "a@100")
	c.count(tenSecondWindows)
	c.run("FLUSH")
	c.elapse(time.Minute)
	c.run("FLUSH")
	c.expect(idlePartitions, "0")
	c.expect(windowCounts)

	c.must(writer.EndTransaction(c.ctx, kgo.TryCommit))
	c.run("FLUSH")
	c.elapse(time.Minute)
	c.await(windowCounts, "a|0|2")
}

func TestUnreachableKafkaBrokerIsNotIdleness(t *testing.T) {
	const outage = "SELECT state FROM chronos.queries WHERE error LIKE '%no answer from%'"
	c := newKafkaCase(t, 2)
	c.produce(0, "a@1", "a@100")
	c.count(tenSecondWindows)
	c.run("FLUSH")
	c.down[1].Store(true)
	c.await(outage, "running")
	c.clock.Add(time.Minute.Microseconds())
	// The broker that is still up goes on being asked.
	before := c.listings.Load()
	c.must(rig.Until(c.ctx, func() bool { return c.listings.Load() >= before+2 }))
	c.expect(idlePartitions + " AND partition = '1'")
	c.expect(windowCounts)

	c.down[1].Store(false)
	c.await(outage)
	c.elapse(time.Minute)
	c.await(windowCounts, "a|0|1")
}
