package stream_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/stream"
)

type Sale struct {
	Shop  string
	Cents int64
	At    time.Time
}

// second returns a time so long after ten o'clock.
func second(n int) time.Time { return time.Date(2026, time.March, 1, 10, 0, n, 0, time.UTC) }

func saleTime(s Sale) time.Time { return s.At }

func saleShop(s Sale) string { return s.Shop }

func addCents(total int64, s Sale) int64 { return total + s.Cents }

func sum(a, b int64) int64 { return a + b }

func byShop(disorder time.Duration, sales ...Sale) stream.Keyed[string, Sale] {
	return stream.KeyBy(stream.FromSlice(stream.NewPipeline("sales"), sales).Timestamps(saleTime, disorder), saleShop)
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func show[T any](s stream.Stream[T]) {
	for record, err := range s.All(context.Background()) {
		must(err)
		fmt.Println(record)
	}
}

func showWindows[V any](s stream.Stream[stream.Result[string, V]]) {
	show(stream.Map(s, func(r stream.Result[string, V]) string {
		return fmt.Sprintf("%s %s-%s %s: %v", r.Key, r.Start.Format("04:05"), r.End.Format("04:05"), r.Firing, r.Value)
	}))
}

func Example() {
	p := stream.NewPipeline("squares")
	numbers := stream.FromSlice(p, []int{1, 2, 3, 4, 5})
	odd := numbers.Filter(func(n int) bool { return n%2 == 1 })
	for square, err := range stream.Map(odd, func(n int) int { return n * n }).All(context.Background()) {
		must(err)
		fmt.Println(square)
	}
	// Output:
	// 1
	// 9
	// 25
}

func ExampleFlatMap() {
	lines := stream.FromLines(stream.NewPipeline("words"), strings.NewReader("to be\nor not"))
	show(stream.FlatMap(lines, func(line string, emit func(string)) error {
		for word := range strings.FieldsSeq(line) {
			emit(word)
		}
		return nil
	}))
	// Output:
	// to
	// be
	// or
	// not
}

func ExampleStream_Union() {
	p, sent := stream.NewPipeline("both"), make(chan string, 1)
	sent <- "from a channel"
	close(sent)
	show(stream.FromChannel(p, sent).Union(stream.FromSeq(p, slices.Values([]string{"from an iterator"}))))
	// Unordered output:
	// from a channel
	// from an iterator
}

func ExampleErrorPolicy() {
	p := stream.NewPipeline("numbers")
	p.OnError = stream.Fail
	_, err := stream.TryMap(stream.FromSlice(p, []string{"1", "two"}), strconv.Atoi).Named("parse").Collect(context.Background())
	fmt.Println(err)
	// Output: step "parse" failed on two (position 1 of partition 0): strconv.Atoi: parsing "two": invalid syntax
}

func ExampleAggregate() {
	sales := byShop(5*time.Second, Sale{"a", 100, second(1)}, Sale{"a", 20, second(61)}, Sale{"a", 3, second(59)})
	showWindows(stream.Aggregate(sales.Window(stream.Tumbling(time.Minute)), addCents, nil))
	// Output:
	// a 00:00-01:00 on time: 103
	// a 01:00-02:00 on time: 20
}

func ExampleReduce() {
	sales := byShop(0, Sale{"a", 5, second(10)}, Sale{"a", 9, second(40)}, Sale{"a", 7, second(70)})
	largest := stream.Reduce(sales.Window(stream.Sliding(time.Minute, 30*time.Second)), func(a, b Sale) Sale {
		if b.Cents > a.Cents {
			return b
		}
		return a
	})
	show(stream.Map(largest, func(r stream.Result[string, Sale]) int64 { return r.Value.Cents }))
	// Output:
	// 5
	// 9
	// 9
	// 7
}

func ExampleSession() {
	sales := byShop(time.Minute, Sale{"a", 1, second(0)}, Sale{"a", 2, second(20)}, Sale{"a", 4, second(10)}, Sale{"a", 8, second(45)})
	showWindows(stream.Aggregate(sales.Window(stream.Session(10*time.Second)), addCents, sum))
	// Output:
	// a 00:00-00:30 on time: 7
	// a 00:45-00:55 on time: 8
}

func ExampleApply() {
	sales := byShop(0, Sale{"a", 30, second(0)}, Sale{"a", 10, second(1)}, Sale{"a", 20, second(2)}, Sale{"a", 99, second(3)})
	show(stream.Apply(sales.Window(stream.Count(3)), func(w stream.Result[string, []Sale], emit func(string)) error {
		slices.SortFunc(w.Value, func(a, b Sale) int { return int(a.Cents - b.Cents) })
		emit(fmt.Sprintf("the median of %d is %d", len(w.Value), w.Value[len(w.Value)/2].Cents))
		return nil
	}))
	// Output:
	// the median of 3 is 20
	// the median of 1 is 99
}

func ExampleWindowed_LateTo() {
	sales := byShop(0, Sale{"a", 1, second(5)}, Sale{"a", 2, second(65)}, Sale{"a", 4, second(6)}, Sale{"a", 8, second(95)}, Sale{"a", 16, second(7)})
	late := stream.NewSide[Sale]()
	totals := stream.Aggregate(sales.Window(stream.Tumbling(time.Minute).AllowLateness(30*time.Second)).LateTo(late), addCents, nil)
	var missed int64
	stream.SideOutput(totals, late).ForEach(func(s Sale) error {
		missed += s.Cents
		return nil
	})
	showWindows(totals)
	fmt.Println("too late:", missed)
	// Output:
	// a 00:00-01:00 on time: 1
	// a 00:00-01:00 late: 5
	// a 01:00-02:00 on time: 10
	// too late: 16
}

func ExampleTrigger() {
	sales := byShop(0, Sale{"a", 1, second(1)}, Sale{"a", 2, second(2)}, Sale{"a", 4, second(3)})
	everyTwo := stream.Trigger[Sale]{OnRecord: func(c *stream.TriggerContext, _ Sale) stream.Action {
		if c.Pending == 2 {
			return stream.FireAndPurge
		}
		return stream.Continue
	}}
	showWindows(stream.Aggregate(sales.Window(stream.Tumbling(time.Minute)).Trigger(everyTwo), addCents, nil))
	// Output:
	// a 00:00-01:00 early: 3
	// a 00:00-01:00 on time: 4
}

func ExampleStream_Punctuated() {
	// A sale of nothing says that the till has been emptied up to its time.
	sales := stream.FromSlice(stream.NewPipeline("sales"), []Sale{{"a", 1, second(70)}, {"a", 2, second(5)}, {"a", 0, second(60)}, {"a", 4, second(6)}}).
		Punctuated(saleTime, func(s Sale) (time.Time, bool) { return s.At, s.Cents == 0 })
	showWindows(stream.Aggregate(stream.KeyBy(sales, saleShop).Window(stream.Tumbling(time.Minute).AllowLateness(time.Second)), addCents, nil))
	// Output:
	// a 00:00-01:00 on time: 2
	// a 00:00-01:00 late: 6
	// a 01:00-02:00 on time: 1
}

func ExampleProcess() {
	sales := byShop(0, Sale{"a", 1, second(0)}, Sale{"b", 1, second(10)}, Sale{"a", 1, second(20)})
	deadline := stream.NewValueState[time.Time](sales, "deadline")
	show(stream.Process(sales, func(c *stream.Context[string, string], s Sale) error {
		if old, found := deadline.Get(c); found {
			c.DeleteTimer(stream.EventTime, old)
		}
		deadline.Set(c, s.At.Add(30*time.Second))
		c.SetTimer(stream.EventTime, s.At.Add(30*time.Second))
		return nil
	}, func(c *stream.Context[string, string], timer stream.Timer) error {
		deadline.Clear(c)
		c.Emit(c.Key() + " is quiet at " + timer.Time.Format(time.TimeOnly))
		return nil
	}))
	// Output:
	// b is quiet at 10:00:40
	// a is quiet at 10:00:50
}

func ExampleBroadcast() {
	type Limit struct {
		Shop  string
		Cents int64
	}
	p := stream.NewPipeline("limits")
	sales := stream.KeyBy(stream.FromSlice(p, []Sale{{Shop: "a", Cents: 70}, {Shop: "b", Cents: 70}}), saleShop)
	limits := stream.Broadcast(sales, "limits", stream.FromSlice(p, []Limit{{"a", 100}, {"b", 50}}), func(l Limit) (string, bool) { return l.Shop, true })
	show(stream.Process(sales, func(c *stream.Context[string, string], s Sale) error {
		if limit, found := limits.Get(c, s.Shop); found && s.Cents > limit.Cents {
			c.Emit(s.Shop + " is over its limit")
		}
		return nil
	}, nil))
	// Output: b is over its limit
}

// ledger is a sink. A real one would keep both fields in a database, and change them in one transaction.
type ledger struct {
	lines    []string
	position int64
}

func (l *ledger) Recover(context.Context) (int64, error) { return l.position, nil }

func (l *ledger) Publish(_ context.Context, _, to int64, records []string) error {
	l.lines, l.position = append(l.lines, records...), to
	return nil
}

func ExampleSink() {
	// A source can be replayed from any position that it has given.
	tickets := stream.SourceFunc[string](func(_ context.Context, from int64, emit func(string, int64) error) error {
		for n := from; n < 3; n++ {
			if err := emit(fmt.Sprint("ticket", n), n+1); err != nil {
				return err
			}
		}
		return nil
	})
	p, book := stream.NewPipeline("tickets"), new(ledger)
	stream.From(p, "tickets", tickets).To("ledger", book)
	must(p.Run(context.Background()))
	fmt.Println(book.lines, book.position)
	// Output: [ticket0 ticket1 ticket2] 3
}
