// Soak checks that a server which runs for long leaks nothing.
//
// Under a light, steady load it creates and drops queries of every kind, round after
// round. Between rounds it samples the server's memory, goroutines, file descriptors
// and disk, and prints them. It exits with status 1 unless the last third of the
// samples is level with the middle third; the first is left for caches to fill.
//
//	export CHRONOS_TEST_KAFKA=$(tools/kafka start /tmp/kafka)
//	go run ./tools/soak -duration 30m
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// options are the command's flags.
type options struct {
	program, kafka  string
	duration, pause time.Duration
}

const sampleCount = 30

func main() {
	var o options
	flag.StringVar(&o.program, "server", "", "the chronos-sqld `program` to test (default: build it)")
	flag.StringVar(&o.kafka, "kafka", os.Getenv("CHRONOS_TEST_KAFKA"), "a Kafka broker's `host:port`; without one, Kafka is left out")
	flag.DurationVar(&o.duration, "duration", 30*time.Minute, "how long to run")
	flag.DurationVar(&o.pause, "pause", 100*time.Millisecond, "the rest before each exercise, which sets the load")
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	samples, err := run(ctx, o, os.Stdout)
	if stop(); err == nil {
		err = judge(samples, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out io.Writer) (samples []sample, err error) {
	s := &soak{options: o}
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	printHeader(out)
	began, rounds := time.Now(), 0
	for len(samples) < sampleCount {
		for due := began.Add(o.duration * time.Duration(len(samples)+1) / sampleCount); time.Now().Before(due); rounds++ {
			if err := s.round(ctx); err != nil {
				return nil, err
			}
		}
		taken, err := s.sample(ctx)
		if err != nil {
			return nil, err
		}
		samples = append(samples, taken)
		taken.print(out, time.Since(began), rounds)
	}
	return samples, nil
}
