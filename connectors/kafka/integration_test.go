//go:build integration

package kafka

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/connectors"
)

// brokers returns the cluster that most tests run on: with the integration tag, a real one.
func brokers(t testing.TB) []string {
	address := os.Getenv("CHRONOS_TEST_KAFKA")
	if address == "" {
		t.Fatal("CHRONOS_TEST_KAFKA is not set: use the address that tools/kafka start prints")
	}
	return []string{address}
}

func TestRestartAfterTheTransactionTimedOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	stalled := f.sink("w", 0).(*sink)
	check(t, stalled.Publish(f.ctx, 0, 1, f.rowsOf(0, "a")))
	client := f.client(kgo.TransactionalID("chronos-"+stalled.writer), kgo.TransactionTimeout(3*time.Second))
	check(t, client.BeginTransaction())
	f.send(client, append(valued(0, "b"), newMarker(stalled.writer, 2))...)
	f.until("the broker aborts", func() bool { return f.partitions()[0].End.Offset == 4 })
	err := stalled.explain(f.ctx, client.EndTransaction(f.ctx, kgo.TryCommit), transactionTimeout)
	if !connectors.IsOutage(err) {
		t.Fatalf("got %v, want an outage", err)
	}
	check(t, f.sink("w", 1).Publish(f.ctx, 1, 3, f.rowsOf(1, "b", "c")))
	equal(t, f.committed("c"), "a", "b", "c")
}

func TestBrokerRefusesWhatPassedOurChecks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokers(t), 1)
	s := f.sink("w", 0)
	f.configure(maxMessageSetting, "1000")
	large := f.rowsOf(0, strings.Join(numbered(1000), ""))
	if err := s.Publish(f.ctx, 0, 1, large); !connectors.IsOutage(err) {
		t.Fatalf("got %v, want an outage", err)
	}
	equal(t, []int64{f.recover(s)}, 0)
	wantRowError(t, s.Publish(f.ctx, 0, 1, large), 0, "the 1000")

	// A broker whose clock is behind ours refuses what we let through.
	equal(t, []int64{f.recover(s)}, 0)
	s.(*sink).out.limits.ahead = 48 * time.Hour.Milliseconds()
	_, err := s.(*sink).write(f.ctx, 2, f.tomorrow())
	wantRowError(t, s.(*sink).out.blame(err), 1, "too far ahead")
}

// freePorts returns the first of two consecutive free ports.
func freePorts(t *testing.T) string {
	for {
		first, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		port := first.Addr().(*net.TCPAddr).Port
		second, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port+1))
		first.Close()
		if err == nil {
			second.Close()
			return fmt.Sprint(port)
		}
	}
}

func TestBrokerRestart(t *testing.T) {
	t.Parallel()
	dir, port := t.TempDir(), freePorts(t)
	broker := func(command string) string {
		run := exec.Command(filepath.Join("..", "..", "tools", "kafka"), command, dir, port)
		run.Stderr = os.Stderr
		out, err := run.Output()
		check(t, err)
		return strings.TrimSpace(string(out))
	}
	t.Cleanup(func() { broker("stop") })
	f := newFixture(t, []string{broker("start")}, 1)
	s, r := f.sink("w", 0), f.reader(10, beginning)
	check(t, s.Publish(f.ctx, 0, 1, f.rowsOf(0, "before")))
	equal(t, r.upTo("0", 2), "before")

	broker("stop")
	check(t, r.each("0", func(chunk connectors.Chunk) bool { return chunk.Outage == nil }))
	if err := s.Publish(f.ctx, 1, 2, f.rowsOf(1, "after")); !connectors.IsOutage(err) {
		t.Fatalf("got %v, want an outage", err)
	}

	broker("start")
	check(t, r.each("0", func(chunk connectors.Chunk) bool { return chunk.Outage != nil }))
	equal(t, []int64{f.recover(s)}, 1)
	check(t, s.Publish(f.ctx, 1, 2, f.rowsOf(1, "after")))
	equal(t, r.upTo("0", 4), "after")
}
