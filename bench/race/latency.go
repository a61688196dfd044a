package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/chronos-sql/chronos/bench/internal/broker"
	"github.com/chronos-sql/chronos/bench/internal/calls"
	"github.com/chronos-sql/chronos/bench/internal/process"
)

const eventsPerSecond = 100_000

// passOn gives a row for every event. Here an event's account is its number.
const passOn = "SELECT account, customer, millis FROM calls EMIT CHANGES"

// A path is a way for events to get from a topic to a reader.
type path struct {
	broker *broker.Broker
	server *process.Server
	input  string
	// arrived takes each event's number, and says whether more are to come.
	arrived func(number int) bool
}

// raceLatency produces at a steady rate, and times each event from when it was due to be sent until a reader has it.
// So a producer that is held up adds to the figures, instead of hiding the delay.
func (t kafkaTrack) raceLatency(ctx context.Context) error {
	// Otherwise the first reader would pay for compiling the broker's code.
	log.Print("warming the broker up")
	if _, err := t.delays(ctx, path.readSink); err != nil {
		return err
	}
	rows := [][]string{{"From produce to", "p50 ms", "p99 ms", "Worst ms"}}
	for _, reader := range []struct {
		name string
		read func(path, context.Context) error
	}{
		{"A consumer of the same topic, with no engine", path.readInput},
		{"A push client", path.readPush},
		{"A read-committed consumer of a sink", path.readSink},
	} {
		log.Print(reader.name)
		delays, err := t.delays(ctx, reader.read)
		if err != nil {
			return fmt.Errorf("%s: %w", reader.name, err)
		}
		delays = delays[len(delays)/5:]
		slices.Sort(delays)
		row := []string{reader.name}
		for _, percent := range []int{50, 99, 100} {
			row = append(row, figure(1000*delays[(len(delays)-1)*percent/100].Seconds()))
		}
		rows = append(rows, row)
	}
	fmt.Fprint(t.out, paragraph(fmt.Sprintf("Latency of %d events at %d a second, each of which arrived once. The first fifth warm the path up and are left out.",
		t.events, eventsPerSecond)), table(rows))
	return nil
}

// delays returns how long each event took to reach a reader.
func (t kafkaTrack) delays(ctx context.Context, read func(path, context.Context) error) (_ []time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	p := path{broker: t.broker}
	if p.input, err = t.broker.NewTopic(ctx, partitions); err != nil {
		return nil, err
	}
	if p.server, err = t.serve(ctx); err != nil {
		return nil, err
	}
	defer p.server.Kill()
	if err := p.server.Do(ctx, calls.InTopic(p.input, "JSON")); err != nil {
		return nil, err
	}
	// Encoding is done first, to leave the cores to the engine and the broker.
	var records []*kgo.Record
	for i, c := range calls.Series(t.events) {
		c.Account = i
		records = append(records, broker.Record(c, partitions, calls.AppendJSON))
	}

	start, delays, count := time.Now(), make([]time.Duration, t.events), 0
	overdue := func(number int) time.Duration {
		return time.Since(start) - time.Duration(number)*(time.Second/eventsPerSecond)
	}
	p.arrived = func(number int) bool {
		delays[number] = overdue(number)
		count++
		return count < t.events
	}
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return read(p, ctx) })
	both.Go(func() error {
		return t.broker.Produce(ctx, p.input, 0, func(yield func(*kgo.Record) bool) {
			for i, record := range records {
				for overdue(i) < 0 {
					time.Sleep(time.Millisecond)
				}
				if !yield(record) {
					return
				}
			}
		})
	})
	if err := both.Wait(); err != nil {
		return nil, err
	}
	if missing := slices.Index(delays, 0); missing >= 0 {
		return nil, fmt.Errorf("%d rows of %d arrived, and event %d was not among them", count, t.events, missing)
	}
	return delays, nil
}

func (p path) readInput(ctx context.Context) error { return p.consume(ctx, p.input) }

func (p path) readSink(ctx context.Context) error {
	output, err := p.broker.NewTopic(ctx, partitions)
	if err != nil {
		return err
	}
	if err := p.server.Do(ctx, fmt.Sprintf("CREATE STREAM answer WITH (KAFKA_TOPIC='%s') AS %s", output, passOn)); err != nil {
		return err
	}
	return p.consume(ctx, output)
}

func (p path) consume(ctx context.Context, topic string) error {
	for record, err := range p.broker.Committed(ctx, topic) {
		if err != nil {
			return err
		}
		// Decoding the whole record would take a good part of a core from what is being measured.
		_, rest, _ := bytes.Cut(record.Value, []byte(`"account":`))
		digits, _, _ := bytes.Cut(rest, []byte(","))
		if number, err := strconv.Atoi(string(digits)); err != nil || !p.arrived(number) {
			return err
		}
	}
	return nil
}

func (p path) readPush(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	rows, _ := p.server.Query(ctx, passOn) // The rows report its error.
	defer rows.Close()
	defer cancel() // The query is endless, and Close would wait for its end.
	var number int
	for rows.Next() {
		if err := rows.Scan(&number, nil, nil); err != nil || !p.arrived(number) {
			return err
		}
	}
	return rows.Err()
}
