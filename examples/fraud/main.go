// Command fraud finds stolen cards, which are often tried with a tiny payment just before a large one.
//
// With no flags it reads a few payments of its own. With -files it reads JSON lines such as
//
//	{"card": "4242", "cents": 50, "at": "2026-03-01T10:00:00Z"}
//
// With -data-dir, a run that is interrupted goes on from where it stopped.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/chronos-sql/chronos/stream"
)

const (
	tiny, large = 100, 50_000
	// within is how soon after a tiny payment a large one is suspect.
	within = time.Minute
	// disorder is how far out of order payments may arrive.
	disorder = 5 * time.Second
)

type payment struct {
	Card  string
	Cents int64
	At    time.Time
}

type alert struct{ Probe, Spend payment }

// detect gives an alert for each large payment whose card's previous one was tiny, and recent.
func detect(payments stream.Stream[payment]) stream.Stream[alert] {
	timed := payments.Timestamps(func(p payment) time.Time { return p.At }, disorder)
	byCard := stream.KeyBy(timed, func(p payment) string { return p.Card })
	waiting := stream.NewMapState[time.Time, []payment](byCard, "waiting")
	probe := stream.NewValueState[payment](byCard, "probe")

	// A payment waits until the watermark reaches it, so each card's are judged in the order that they were made.
	onPayment := func(c *stream.Context[string, alert], p payment) error {
		others, _ := waiting.Get(c, c.Time())
		waiting.Set(c, c.Time(), append(others, p))
		c.SetTimer(stream.EventTime, c.Time())
		return nil
	}
	onTimer := func(c *stream.Context[string, alert], timer stream.Timer) error {
		due, _ := waiting.Get(c, timer.Time)
		waiting.Delete(c, timer.Time)
		for _, p := range due {
			if previous, found := probe.Get(c); found && p.Cents >= large {
				c.Emit(alert{previous, p})
			}
			if probe.Clear(c); p.Cents <= tiny {
				probe.Set(c, p)
				c.SetTimer(stream.EventTime, timer.Time.Add(within))
			}
		}
		if previous, found := probe.Get(c); found && timer.Time.Sub(previous.At.Truncate(time.Microsecond)) >= within {
			probe.Clear(c)
		}
		return nil
	}
	return stream.Process(byCard, onPayment, onTimer).Named("detector")
}

func sample() []payment {
	at := func(seconds int) time.Time {
		return time.Date(2026, time.March, 1, 10, 0, seconds, 0, time.UTC)
	}
	return []payment{
		{"1111", 50, at(0)},
		{"2222", 99, at(5)},
		{"1111", 72_000, at(20)}, // soon after a tiny one
		{"3333", 90_000, at(33)},
		{"3333", 10, at(30)},     // made before the large one, though it came after
		{"2222", 80_000, at(90)}, // too long after
	}
}

func main() {
	files := flag.String("files", "", "read payments from the files that match this `pattern`")
	dataDir := flag.String("data-dir", "", "keep state in this `folder`")
	flag.Parse()
	if err := run(*files, *dataDir); err != nil {
		log.Fatal(err)
	}
}

func run(files, dataDir string) error {
	p := stream.NewPipeline("fraud")
	payments := stream.FromSlice(p, sample())
	if files != "" {
		payments = stream.FromFiles[payment](p, files)
	}
	detect(payments).ForEach(func(a alert) error {
		_, err := fmt.Printf("card %s: %d cents at %s, %s after %d cents\n",
			a.Spend.Card, a.Spend.Cents, a.Spend.At.Format(time.TimeOnly), a.Spend.At.Sub(a.Probe.At), a.Probe.Cents)
		return err
	})

	engine, err := stream.Open(stream.Config{DataDir: dataDir})
	if err != nil {
		return err
	}
	defer engine.Close()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return engine.Run(ctx, p)
}
