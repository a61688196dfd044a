// Scale measures what a cluster costs: CPU seconds and shuffled bytes for each event, at one,
// two and three nodes, and on a single server for comparison.
//
// Each workload reads a backlog from one Kafka topic, and then follows another while events
// arrive at a steady rate. The CPU is that of the Chronos processes, read from Linux's /proc,
// and leaves out the broker's. It does not depend on how many cores the nodes share.
//
//	export CHRONOS_TEST_KAFKA=$(tools/kafka start /tmp/kafka)
//	go run ./tools/scale
//
// It exits with status 1 if three nodes take more than 1.5 times the CPU of one.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

const (
	mostNodes = 3
	// mostGrowth is how many times one node's CPU the most nodes may take.
	mostGrowth = 1.5
)

type options struct {
	program, kafka        string
	backlog, rate, shards int
	live                  time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.program, "server", "", "the chronos-sqld `program` to measure (default: build it)")
	flag.StringVar(&o.kafka, "kafka", os.Getenv("CHRONOS_TEST_KAFKA"), "a Kafka broker's `host:port`")
	flag.IntVar(&o.backlog, "backlog", 3_000_000, "events that wait when a query starts")
	flag.IntVar(&o.rate, "rate", 20_000, "events each second for a query that has caught up")
	flag.DurationVar(&o.live, "live", 10*time.Second, "how long those go on")
	flag.IntVar(&o.shards, "shards", 6, "shards of each query, and partitions of the topics")
	flag.Parse()
	if o.kafka == "" || o.backlog < 1 || o.rate < 1 || o.live <= 0 || o.shards < 1 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "scale needs -kafka, positive amounts and no arguments")
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out io.Writer) (err error) {
	folder, err := os.MkdirTemp("", "chronos-scale-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if o.program == "" {
		if o.program, err = rig.Build(ctx, folder); err != nil {
			return err
		}
	}
	backlog, err := newLoad(ctx, o, o.backlog)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, backlog.erase()) }()
	live, err := newLoad(ctx, o, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, live.erase()) }()
	var costs [mostNodes + 1][]cost
	for nodes := range costs {
		if costs[nodes], err = measure(ctx, o, folder, backlog, live, nodes); err != nil {
			return fmt.Errorf("with %d nodes: %w", nodes, err)
		}
	}
	return report(out, costs)
}

// report prints the costs, of which the first are a single server's.
func report(out io.Writer, costs [mostNodes + 1][]cost) (err error) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "workload\tinput\tnodes\tevents\tCPU s\tCPU µs/event\tshuffled B/event\tcommits\tCPU against 1 node\t")
	for i, base := range costs[1] {
		for nodes := range costs {
			c, name := costs[nodes][i], fmt.Sprint(nodes)
			if nodes == 0 {
				name = "alone"
			}
			growth := c.cpuPerEvent() / base.cpuPerEvent()
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%.2f\t%.3f\t%.2f\t%d\t%.2f\t\n",
				c.workload, c.input, name, c.events, c.cpu.Seconds(), c.cpuPerEvent()*1e6, float64(c.shuffled)/float64(c.events), c.commits, growth)
			if nodes == mostNodes && growth > mostGrowth {
				err = errors.Join(err, fmt.Errorf("%s, %s: %d nodes took %.2f times the CPU of one", c.workload, c.input, nodes, growth))
			}
		}
	}
	return cmp.Or(table.Flush(), err)
}
