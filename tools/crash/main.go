// Crash checks that Chronos loses and doubles nothing, however it is killed.
//
// It sends a steady, seeded load to a Kafka topic, and runs each of several
// queries into Kafka, PostgreSQL, files and native storage, while a client
// inserts rows. It kills the server with SIGKILL at random moments, start-up and
// recovery included, and restarts it, sometimes with another parallelism or little
// memory. At the end it compares every sink with an answer that it computes itself.
//
//	export CHRONOS_TEST_KAFKA=$(tools/kafka start /tmp/kafka)
//	export CHRONOS_TEST_POSTGRES=$(tools/postgres start /tmp/postgres)
//	go run ./tools/crash -kills 100
//
// With -cluster it does the same to a cluster, which it takes from one node to three and
// then to two. It also wipes data directories, freezes a node past its session timeout,
// times a failover, and compares the sinks with what a single server answers.
//
//	go run ./tools/crash -cluster -kills 30 -rate 500
//
// It exits with status 1 on any difference, and then keeps its topics, tables and
// files. The seed fixes the rows and the delays before the kills, but not what
// the server has done by then.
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
)

// options are the command's flags.
type options struct {
	program, kafka, postgres string
	kills, rate              int
	seed                     uint64
	cluster                  bool
	failoverLimit            time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.program, "server", "", "the chronos-sqld `program` to test (default: build it)")
	flag.StringVar(&o.kafka, "kafka", "", "a Kafka broker's `host:port` (default: $CHRONOS_TEST_KAFKA)")
	flag.StringVar(&o.postgres, "postgres", "", "a PostgreSQL `URL` (default: $CHRONOS_TEST_POSTGRES)")
	flag.IntVar(&o.kills, "kills", 100, "how many times to kill the server")
	flag.IntVar(&o.rate, "rate", 2000, "records to produce each second")
	flag.Uint64Var(&o.seed, "seed", 1, "the seed of the rows and the kills")
	flag.BoolVar(&o.cluster, "cluster", false, "test a cluster instead of one server")
	flag.DurationVar(&o.failoverLimit, "failover", 15*time.Second, "how soon after a kill a cluster's output must go on; 0 for any time")
	flag.Parse()
	// A default would be printed by -help, and the URL holds a password.
	o.kafka, o.postgres = cmp.Or(o.kafka, os.Getenv("CHRONOS_TEST_KAFKA")), cmp.Or(o.postgres, os.Getenv("CHRONOS_TEST_POSTGRES"))
	if o.kafka == "" || o.postgres == "" || o.kills < 1 || o.rate < 1 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "crash needs -kafka and -postgres, a positive -kills and -rate, and no arguments")
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "crash:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out io.Writer) error {
	t, err := newTrial(ctx, o, out)
	if err != nil {
		return err
	}
	defer t.close()
	if err = t.run(ctx); err == nil {
		err = t.judge(ctx)
	}
	if err == nil && t.failover > o.failoverLimit && o.failoverLimit > 0 {
		err = fmt.Errorf("the failover took over %s", o.failoverLimit)
	}
	if err != nil {
		return fmt.Errorf("%w\nkept: %s, which has the server's log, and the topics and tables named %s*", err, t.folder, t.name)
	}
	return t.erase(ctx)
}

var errDiffers = errors.New("rows are missing or extra")

// judge prints how each sink compares with the right answer, and fails if any differs.
func (t *trial) judge(ctx context.Context) error {
	verdicts, err := t.check(ctx)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(t.out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "query\tsink\texpected\tmissing\textra\t")
	var total difference
	for _, v := range verdicts {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t  %s\n", v.query, v.sink, v.expected, v.missing, v.extra, v.example)
		total.expected, total.missing, total.extra = total.expected+v.expected, total.missing+v.missing, total.extra+v.extra
	}
	fmt.Fprintf(table, "all\t\t%d\t%d\t%d\t\n", total.expected, total.missing, total.extra)
	if err := table.Flush(); err != nil || total.missing+total.extra == 0 {
		return err
	}
	return errDiffers
}
