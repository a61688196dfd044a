// Race measures Chronos beside its peers on this machine, checks every engine's answers, and prints Markdown tables.
//
//	go run ./bench/race [kafka] [latency] [files] [flags]
//
// With no race named, it runs all three. It needs Linux, Java 17 and Maven, and for DuckDB, pip.
// The peers are installed into the user's cache folder on first use, and everything else is removed afterwards.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/chronos-sql/chronos/bench/internal/process"
)

// partitions is how many files or partitions the input has, and so how many tasks each peer is given.
const partitions = 2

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

// A track is what the races share.
type track struct {
	engines        []engine
	events, rounds int
	binary         string
	kafka          string
	kafkaPort      int
	kafkaPID       int // Zero unless the broker is ours.
	chart          string
	scratch        string
}

type race struct {
	name      string
	run       func(track, context.Context) error
	events    int
	usesKafka bool
}

var races = []race{
	{"kafka", track.raceKafka, 10_000_000, true},
	{"latency", track.raceLatency, 10 * eventsPerSecond, true},
	{"files", track.raceFiles, 10_000_000, false},
}

func main() {
	log.SetFlags(log.Ltime)
	t, chosen, err := parse(os.Args[1:])
	if err == nil {
		err = t.run(chosen)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func parse(args []string) (t track, chosen []race, err error) {
	flags := flag.NewFlagSet("race [kafka] [latency] [files]", flag.ExitOnError)
	engines := flags.String("engines", "chronos,flink,streams,duckdb", "the engines to run, in the races that they can enter")
	flags.IntVar(&t.events, "events", 0, "how many events to use (default 10 million, and 1 million for latency)")
	flags.IntVar(&t.rounds, "rounds", 2, "how many timed runs each engine gets; it keeps the fastest")
	flags.StringVar(&t.binary, "server", "", "the chronos-sqld to measure (default: build this tree's)")
	flags.StringVar(&t.kafka, "kafka", "", "a broker's `address`; its CPU is then not reported (default: start a private one)")
	flags.IntVar(&t.kafkaPort, "port", 24092, "the private broker takes this port and the next")
	flags.StringVar(&t.chart, "chart", "", "draw the Kafka race in this SVG `file`")
	for {
		if err := flags.Parse(args); err != nil {
			return t, nil, err
		}
		if flags.NArg() == 0 {
			break
		}
		i := slices.IndexFunc(races, func(r race) bool { return r.name == flags.Arg(0) })
		if i < 0 {
			return t, nil, fmt.Errorf("there is no race %q: choose from kafka, latency and files", flags.Arg(0))
		}
		chosen, args = append(chosen, races[i]), flags.Args()[1:]
	}
	for name := range strings.SplitSeq(*engines, ",") {
		if titles[engine(name)] == "" {
			return t, nil, fmt.Errorf("there is no engine %q: choose from %s", name, flags.Lookup("engines").DefValue)
		}
		t.engines = append(t.engines, engine(name))
	}
	if t.events < 0 || t.rounds < 1 {
		return t, nil, errors.New("-events and -rounds must be positive")
	}
	if chosen == nil {
		chosen = races
	}
	return t, chosen, nil
}

func (t track) run(chosen []race) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if t.scratch, err = os.MkdirTemp("", "chronos-race"); err != nil {
		return err
	}
	defer os.RemoveAll(t.scratch)
	if t.binary == "" {
		log.Print("building chronos-sqld")
		if t.binary, err = process.Build(ctx, t.scratch); err != nil {
			return err
		}
	}
	if t.kafka == "" && slices.ContainsFunc(chosen, func(r race) bool { return r.usesKafka }) {
		private, err := newPrivateKafka(ctx, t.scratch)
		if err != nil {
			return err
		}
		defer private.stop()
		if t.kafka, t.kafkaPID, err = private.start(ctx, t.kafkaPort); err != nil {
			return err
		}
	}
	for _, r := range chosen {
		sized := t
		sized.events = cmp.Or(t.events, r.events)
		if err := r.run(sized, ctx); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	return nil
}

// entrants returns those of the engines that the user asked for.
func (t track) entrants(able ...engine) []engine {
	return slices.DeleteFunc(able, func(e engine) bool { return !slices.Contains(t.engines, e) })
}

// serve starts Chronos with default settings and an empty data directory.
func (t track) serve(ctx context.Context) (*process.Server, error) {
	dir, err := os.MkdirTemp(t.scratch, "chronos")
	if err != nil {
		return nil, err
	}
	return process.Serve(ctx, t.binary, dir, "--kafka", t.kafka)
}
