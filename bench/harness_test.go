//go:build linux

package bench

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chronos-sql/chronos/bench/internal/broker"
	"github.com/chronos-sql/chronos/bench/internal/calls"
	"github.com/chronos-sql/chronos/bench/internal/process"
	"github.com/chronos-sql/chronos/internal/integration/rig"
)

const (
	events     = 10_000_000
	partitions = 2
)

var scratch string

func TestMain(m *testing.M) {
	scratch = must(os.MkdirTemp("", "chronos-bench"))
	defer os.RemoveAll(scratch)
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var binary = sync.OnceValue(func() string { return must(rig.Build(context.Background(), scratch)) })

// callFiles returns a folder with the calls as JSON Lines, a file for each partition.
var callFiles = sync.OnceValue(func() string {
	dir := must(os.MkdirTemp(scratch, "calls"))
	must(0, calls.WriteFiles(dir, "jsonl", "", partitions, events, calls.AppendJSON))
	return dir
})

// kafka connects to the broker at $CHRONOS_TEST_KAFKA, which tools/kafka starts.
func kafka(b *testing.B) *broker.Broker {
	b.Helper()
	address := os.Getenv("CHRONOS_TEST_KAFKA")
	if address == "" {
		b.Fatal("set CHRONOS_TEST_KAFKA to a broker's address")
	}
	k := must(broker.Connect(address))
	b.Cleanup(func() { must(0, k.Close()) })
	return k
}

type outcome process.Outcome

// run runs a script in a new data directory.
func run(b *testing.B, script string, flags ...string) outcome {
	b.Helper()
	dir := must(os.MkdirTemp(scratch, "data"))
	defer os.RemoveAll(dir)
	return command(b, script, append([]string{"run", "-", "--format", "csv", "--data-dir", dir}, flags...)...)
}

// faster runs a script twice, and returns the faster run.
func faster(b *testing.B, script string, flags ...string) outcome {
	b.Helper()
	first, second := run(b, script, flags...), run(b, script, flags...)
	if second.Wall < first.Wall {
		return second
	}
	return first
}

func command(b *testing.B, stdin string, args ...string) outcome {
	b.Helper()
	cmd := exec.Command(binary(), args...)
	cmd.Stdin = strings.NewReader(stdin)
	o, err := process.Run(cmd)
	if err != nil {
		b.Fatal(err)
	}
	return outcome(o)
}

func (o outcome) millionsASecond(count int) float64 { return float64(count) / 1e6 / o.Wall.Seconds() }

func (o outcome) report(b *testing.B, rows int) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(o.millionsASecond(rows), "Mrows/s")
	b.ReportMetric(float64(o.CPU.Nanoseconds())/float64(rows), "cpu-ns/row")
	b.ReportMetric(o.PeakMiB, "peak-MiB")
}

// expect fails unless the script's last line of output is the one given.
func (o outcome) expect(b *testing.B, last string) outcome {
	b.Helper()
	if !strings.HasSuffix(o.Stdout, "\n"+last+"\n") {
		b.Fatalf("the output is %q, which does not end with %q", o.Stdout, last)
	}
	return o
}

type server struct {
	*process.Server
	b *testing.B
}

func serve(b *testing.B, dataDir string, flags ...string) *server {
	b.Helper()
	s := must(process.Serve(context.Background(), binary(), dataDir, flags...))
	b.Cleanup(s.Kill)
	return &server{s, b}
}

func (s *server) do(statements string) {
	s.b.Helper()
	if err := s.Do(context.Background(), statements); err != nil {
		s.b.Fatal(err)
	}
}

func (s *server) number(query string) (n int64) {
	s.b.Helper()
	if err := s.QueryRow(context.Background(), query).Scan(&n); err != nil {
		s.b.Fatal(err)
	}
	return n
}
