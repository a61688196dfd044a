// Command ksqlcases runs a folder of ksqlDB's query-validation cases against the engine, over Kafka.
//
//	go run ./tools/ksqlcases [--kafka HOST:PORT] [--file REGEXP] [--name REGEXP] DIR
//
// Each line of each *.jsonl file in the folder is a case: statements, the records to feed them, and the
// records that they must write. A case has an engine and a schema registry of its own, and a broker too
// unless --kafka is given. Records are written and read without the engine's codecs, so those are checked as well.
//
// It prints each failure with its cause, and then how many cases pass. It exits with 1 unless all do.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/sync/errgroup"
)

type options struct {
	Dir     string        `arg:"" type:"existingdir" help:"The folder of cases."`
	Kafka   []string      `placeholder:"HOST:PORT" help:"Real brokers, in place of one in this process. Cases then run one at a time, and each deletes the topics that it made."`
	File    regexp.Regexp `placeholder:"REGEXP" default:"" help:"Run only the cases of files whose names match."`
	Name    regexp.Regexp `placeholder:"REGEXP" default:"" help:"Run only the cases whose names match."`
	Timeout time.Duration `default:"1m" help:"How long one case may take."`
	Verbose bool          `short:"v" help:"Print the statements and inputs of each case that fails."`
}

const (
	// casesPerCPU overlaps the waits for Kafka, which are most of a case's time.
	casesPerCPU = 8
	// gcPercent is high because every case opens a store, whose buffers are soon garbage.
	gcPercent = 400
)

func main() {
	var o options
	command := kong.Parse(&o, kong.Description("Runs ksqlDB's query-validation cases against Chronos."))
	debug.SetGCPercent(gcPercent)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	failed, err := o.run(ctx, os.Stdout)
	stop()
	command.FatalIfErrorf(err)
	os.Exit(min(failed, 1))
}

// run reports on the chosen cases, in the folder's order, and returns how many failed.
func (o *options) run(ctx context.Context, out io.Writer) (failed int, err error) {
	cases, err := loadCases(o.Dir)
	if err != nil {
		return 0, err
	}
	total := len(cases)
	cases = slices.DeleteFunc(cases, func(c *testCase) bool { return !o.File.MatchString(c.file) || !o.Name.MatchString(c.Name) })
	failures := make([]error, len(cases))
	var running errgroup.Group
	if running.SetLimit(casesPerCPU * runtime.GOMAXPROCS(0)); len(o.Kafka) > 0 {
		running.SetLimit(1) // Cases use the same names for their topics.
	}
	for i, c := range cases {
		running.Go(func() error {
			limited, cancel := context.WithTimeout(ctx, o.Timeout)
			defer cancel()
			if ctx.Err() == nil {
				failures[i] = runCase(limited, c, o.Kafka)
			}
			return ctx.Err()
		})
	}
	if err := running.Wait(); err != nil {
		return 0, err
	}
	for i, failure := range failures {
		if failure != nil {
			failed++
			o.report(out, cases[i], failure)
		}
	}
	if len(cases) < total {
		fmt.Fprintf(out, "%d cases were not chosen, and count as not passing\n", total-len(cases))
	}
	fmt.Fprintf(out, "%d of %d cases pass\n", len(cases)-failed, total)
	return failed, nil
}

func (o *options) report(out io.Writer, c *testCase, failure error) {
	fmt.Fprintf(out, "FAIL %s:%d %s\n", c.file, c.line, c.Name)
	var lines []string
	if o.Verbose {
		lines = slices.Clone(c.Statements)
		for _, r := range c.Inputs {
			lines = append(lines, fmt.Sprintf("in %s: %s", r.Topic, r))
		}
	}
	for _, line := range append(lines, strings.Split(failure.Error(), "\n")...) {
		fmt.Fprintf(out, "    %s\n", line)
	}
}
