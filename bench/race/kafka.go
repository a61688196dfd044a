package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"log"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/bench/internal/broker"
	"github.com/chronos-sql/chronos/bench/internal/calls"
	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// commitInterval is how often the peers commit.
const commitInterval = time.Second

// A kafkaJob is the workload tumble from one topic to another, exactly once.
type kafkaJob struct {
	Source                       source
	Broker, Input, Output, Query string
}

// A streamer is a running engine that takes one kafkaJob at a time.
type streamer struct {
	pid     int
	prepare func(context.Context, kafkaJob) error // The part of starting a job that is not timed.
	begin   func(context.Context, kafkaJob) error // The part that is.
	cancel  func(context.Context) error
	kill    func()
}

func (t kafkaTrack) startStreamer(ctx context.Context, e engine) (streamer, error) {
	if e == chronos {
		s, err := t.serve(ctx)
		if err != nil {
			return streamer{}, err
		}
		return streamer{
			pid:     s.PID(),
			prepare: func(ctx context.Context, job kafkaJob) error { return s.Do(ctx, calls.InTopic(job.Input, "JSON")) },
			begin: func(ctx context.Context, job kafkaJob) error {
				return s.Do(ctx, fmt.Sprintf("CREATE TABLE answer WITH (KAFKA_TOPIC='%s') AS %s", job.Output, job.Query))
			},
			cancel: func(ctx context.Context) error { return s.Do(ctx, "DROP TABLE answer; DROP STREAM calls") },
			kill:   s.Kill,
		}, nil
	}
	j, err := t.startJVM(ctx, e)
	if err != nil {
		return streamer{}, err
	}
	return streamer{
		pid: j.cmd.Process.Pid,
		prepare: func(ctx context.Context, job kafkaJob) error {
			if e == flink {
				return j.order(ctx, "start "+render("flink kafka", job))
			}
			return j.order(ctx, fmt.Sprintln("start", job.Broker, job.Input, job.Output))
		},
		begin:  func(context.Context, kafkaJob) error { return nil },
		cancel: func(ctx context.Context) error { return j.order(ctx, "cancel") },
		kill:   j.kill,
	}, nil
}

// A cost is what an engine and the broker have used.
type cost struct{ wall, engineCPU, brokerCPU time.Duration }

// costOf measures some work.
func (t kafkaTrack) costOf(pid int, work func() error) (cost, error) {
	read := func() (engineCPU, brokerCPU time.Duration, err error) {
		if engineCPU, err = rig.CPU(pid); err == nil && t.brokerPID != 0 {
			brokerCPU, err = rig.CPU(t.brokerPID)
		}
		return engineCPU, brokerCPU, err
	}
	engineBefore, brokerBefore, err := read()
	if err != nil {
		return cost{}, err
	}
	start := time.Now()
	if err := work(); err != nil {
		return cost{}, err
	}
	wall := time.Since(start)
	engineAfter, brokerAfter, err := read()
	return cost{wall, engineAfter - engineBefore, brokerAfter - brokerBefore}, err
}

// raceKafka times each engine on one backlog, until a read-committed consumer has every window's result.
// The backlog is partitioned by the grouping key, which spares Kafka Streams a trip through a repartition topic.
func (t kafkaTrack) raceKafka(ctx context.Context) error {
	log.Printf("producing %d events", t.events)
	input, err := t.broker.Backlog(ctx, partitions, t.events, calls.AppendJSON)
	if err != nil {
		return err
	}
	want, last := tumblingAnswer(t.events)
	// A much later call in each partition closes every window but its own.
	var closers []*kgo.Record
	for p := range partitions {
		closers = append(closers, broker.Record(calls.Call{At: last.Add(time.Hour), Customer: p}, partitions, calls.AppendJSON))
	}
	if err := t.broker.Produce(ctx, input, 0, slices.Values(closers)); err != nil {
		return err
	}

	var results []kafkaResult
	for _, e := range t.entrants(flink, streams) {
		best, err := t.bestKafkaRun(ctx, e, input, want)
		if err != nil {
			return fmt.Errorf("%s: %w", titles[e], err)
		}
		results = append(results, kafkaResult{e, best})
	}
	fmt.Fprint(t.out, t.reportKafka(results, len(want)))
	if t.chart != "" {
		return os.WriteFile(t.chart, []byte(t.drawKafka(results)), 0o644)
	}
	return nil
}

func (t kafkaTrack) bestKafkaRun(ctx context.Context, e engine, input string, want answer) (best cost, err error) {
	s, err := t.startStreamer(ctx, e)
	if err != nil {
		return best, err
	}
	defer s.kill()
	for round := range t.rounds {
		used, err := t.kafkaRun(ctx, s, kafkaJob{Source: callSource, Broker: t.broker.Address, Input: input, Query: workloadsNamed("tumble")[0].queries[e]}, maps.Clone(want))
		if err != nil {
			return best, err
		}
		log.Printf("%s: %.2f s, with %.2f s of CPU", titles[e], used.wall.Seconds(), used.engineCPU.Seconds())
		if round == 0 || used.wall < best.wall {
			best = used
		}
	}
	return best, nil
}

func (t kafkaTrack) kafkaRun(ctx context.Context, s streamer, job kafkaJob, missing answer) (used cost, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if job.Output, err = t.broker.NewTopic(ctx, partitions); err != nil {
		return used, err
	}
	if err := s.prepare(ctx, job); err != nil {
		return used, err
	}
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	next, stop := iter.Pull2(t.broker.Committed(reading, job.Output))
	defer stop()
	used, err = t.costOf(s.pid, func() error {
		if err := s.begin(ctx, job); err != nil {
			return err
		}
		return missing.await(next)
	})
	if err != nil {
		return used, err
	}
	// A doubled row could come in a later commit.
	time.AfterFunc(2*commitInterval, stopReading)
	if record, err, _ := next(); err == nil {
		return used, fmt.Errorf("the row %s came after the whole answer", record.Value)
	} else if !errors.Is(err, context.Canceled) {
		return used, err
	}
	return used, s.cancel(ctx)
}

type group struct {
	customer    string
	windowStart int64
}

type totals struct {
	N, Bytes int64
	Slowest  float64
}

// An answer is the rows of the workload tumble.
type answer map[group]totals

// tumblingAnswer works out the answer with no engine. It also returns the time of the last call.
func tumblingAnswer(events int) (rows answer, last time.Time) {
	rows = answer{}
	for _, c := range calls.Series(events) {
		g := group{c.CustomerName(), c.At.Truncate(time.Minute).UnixMilli()}
		sofar := rows[g]
		rows[g], last = totals{sofar.N + 1, sofar.Bytes + int64(c.Bytes), max(sofar.Slowest, c.Millis)}, c.At
	}
	return rows, last
}

// await strikes off the rows that a topic's records hold, until none is left.
func (missing answer) await(next func() (*kgo.Record, error, bool)) error {
	for len(missing) > 0 {
		record, err, _ := next() // The records end only after an error.
		if err != nil {
			return fmt.Errorf("%d rows are missing: %w", len(missing), err)
		}
		if err := missing.strikeOff(record); err != nil {
			return err
		}
	}
	return nil
}

// strikeOff removes a record's row, and fails if it is wrong or has come before.
func (missing answer) strikeOff(record *kgo.Record) error {
	var row struct {
		WindowStart int64 `json:"window_start"`
		totals
	}
	if err := json.Unmarshal(record.Value, &row); err != nil {
		return fmt.Errorf("the record %q: %w", record.Value, err)
	}
	// A windowed key ends with its window's start, whose first byte is zero.
	customer, _, _ := bytes.Cut(record.Key, []byte{0})
	g := group{string(customer), row.WindowStart}
	switch want, ok := missing[g]; {
	case !ok:
		return fmt.Errorf("the row %s of %s is doubled, or is not in the answer", record.Value, customer)
	case row.totals != want:
		return fmt.Errorf("the row %s of %s should have %+v", record.Value, customer, want)
	}
	delete(missing, g)
	return nil
}
