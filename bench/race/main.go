// Race measures Chronos beside its peers on this machine, checks every engine's answers, and prints Markdown tables.
//
//	go run ./bench/race [NAME…] [flags]
//
// A name is a race (kafka, latency or files), or a suite or workload of the race over files, which workloads.sql
// defines. With no name it runs all three races. Progress goes to standard error.
//
// It needs Linux, Java 17 and Maven, and for DuckDB, pip. The peers, and 5 GB of events in race-data, are put in the
// folder chronos of the user's cache on first use. All else is written under $TMPDIR, which should be on a disk, and
// is removed afterwards. Every engine is given all the cores; taskset gives them fewer.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// partitions is how many files or partitions an input has, and how many tasks each peer is given.
var partitions = runtime.NumCPU()

// patience is how long an engine may take over one run.
const patience = 10 * time.Minute

type engine string

const (
	chronos engine = "chronos"
	flink   engine = "flink"
	streams engine = "streams"
	duckDB  engine = "duckdb"
)

var titles = map[engine]string{
	chronos: "Chronos",
	flink:   "Flink " + flinkVersion,
	streams: "Kafka Streams " + streamsVersion,
	duckDB:  "DuckDB " + duckDBVersion,
}

// A track is what the user has asked for, and what the races share.
type track struct {
	races                   []race
	workloads               []workload
	chosen                  []engine
	events, checked, rounds int
	binary                  string
	kafka                   string
	kafkaPort               int
	chart                   string

	out     io.Writer
	scratch string
}

type race struct {
	name   string
	run    func(track, context.Context) error
	events int
}

var races = []race{
	{"kafka", onKafka(kafkaTrack.raceKafka), 10_000_000},
	{"latency", onKafka(kafkaTrack.raceLatency), 10 * eventsPerSecond},
	{"files", track.raceFiles, 10_000_000},
}

func main() {
	log.SetFlags(log.Ltime)
	t, err := parse(os.Args[1:])
	if err != nil {
		log.Print(err)
		os.Exit(2)
	}
	// A closed terminal or pipe must not leave a broker running either.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err = t.run(ctx, os.Stdout)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func parse(args []string) (t track, err error) {
	flags := flag.NewFlagSet("race", flag.ExitOnError)
	flags.Usage = func() {
		fmt.Fprintf(flags.Output(), "Usage: go run ./bench/race [NAME…] [flags]\n%s\n", choices())
		flags.PrintDefaults()
	}
	engines := flags.String("engines", "chronos,flink,streams,duckdb", "the engines to run, in the races that they can enter; Chronos always runs")
	flags.IntVar(&t.events, "events", 0, "how many events to time (default 10 million, and 1 million for latency)")
	flags.IntVar(&t.checked, "check", 300_000, "how many events the answers over files are compared on")
	flags.IntVar(&t.rounds, "rounds", 2, "how many timed runs each engine gets; it keeps the fastest")
	flags.StringVar(&t.binary, "server", "", "the chronos-sqld to measure (default: build this tree's)")
	flags.StringVar(&t.kafka, "kafka", "", "a broker's `address`; its CPU is then not reported (default: start a private one)")
	flags.IntVar(&t.kafkaPort, "port", 24092, "the private broker takes this port and the next")
	flags.StringVar(&t.chart, "chart", "", "draw the Kafka race in this SVG `file`")
	var names []string
	for {
		if err := flags.Parse(args); err != nil {
			return t, err
		}
		if flags.NArg() == 0 {
			break
		}
		names, args = append(names, flags.Arg(0)), flags.Args()[1:]
	}
	for name := range strings.SplitSeq(*engines, ",") {
		if titles[engine(name)] == "" {
			return t, fmt.Errorf("there is no engine %q: choose from %s", name, flags.Lookup("engines").DefValue)
		}
		t.chosen = append(t.chosen, engine(name))
	}
	if t.events < 0 || t.checked < 1 || t.rounds < 1 {
		return t, errors.New("-events, -check and -rounds must be positive")
	}
	t.races, t.workloads, err = choose(names)
	return t, err
}

// choose returns what some names stand for. To name a suite or a workload is to name the race over files, and to narrow it.
func choose(names []string) ([]race, []workload, error) {
	for _, name := range names {
		if !slices.ContainsFunc(races, func(r race) bool { return r.name == name }) && len(workloadsNamed(name)) == 0 {
			return nil, nil, fmt.Errorf("there is no race, suite or workload %q\n%s", name, choices())
		}
	}
	some := workloadsNamed(names...)
	if len(some) > 0 {
		names = append(names, "files")
	} else {
		some = workloads
	}
	return slices.DeleteFunc(slices.Clone(races), func(r race) bool { return len(names) > 0 && !slices.Contains(names, r.name) }), some, nil
}

func choices() string {
	var text strings.Builder
	text.WriteString("The races are:")
	for _, r := range races {
		text.WriteString(" " + r.name)
	}
	for i, w := range workloads {
		if i == 0 || w.suite != workloads[i-1].suite {
			fmt.Fprintf(&text, "\nIn files, the suite %s has:", w.suite.name)
		}
		text.WriteString(" " + w.name)
	}
	return text.String()
}

// run holds each race, even if one before it has failed.
func (t track) run(ctx context.Context, out io.Writer) (err error) {
	t.out = out
	if t.scratch, err = os.MkdirTemp("", "chronos-race"); err != nil {
		return err
	}
	defer os.RemoveAll(t.scratch)
	if t.binary == "" {
		log.Print("building chronos-sqld")
		if t.binary, err = rig.Build(ctx, t.scratch); err != nil {
			return err
		}
	}
	var failures error
	for _, r := range t.races {
		sized := t
		sized.events = cmp.Or(t.events, r.events)
		err := r.run(sized, ctx)
		if ctx.Err() != nil {
			return errors.Join(failures, context.Cause(ctx))
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", r.name, err))
		}
	}
	return failures
}

// entrants returns Chronos, and those of its peers that the user asked for.
func (t track) entrants(peers ...engine) []engine {
	return append([]engine{chronos}, slices.DeleteFunc(peers, func(e engine) bool { return !slices.Contains(t.chosen, e) })...)
}
