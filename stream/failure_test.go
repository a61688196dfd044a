package stream_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/stream"
)

func TestAFailedCallChangesNothing(t *testing.T) {
	h, in, out := harnessed(t, func(k stream.Keyed[string, Sale]) stream.Stream[string] {
		last, all := stream.NewValueState[int64](k, "last", stream.TTL(time.Hour)), stream.NewListState[int64](k, "all")
		seen := stream.NewMapState[int64, bool](k, "seen")
		return stream.Process(k, func(c *stream.Context[string, string], s Sale) error {
			last.Set(c, s.Cents)
			all.Set(c, []int64{s.Cents, s.Cents})
			seen.Delete(c, 5)
			seen.Set(c, s.Cents, true)
			c.DeleteTimer(stream.EventTime, second(105))
			c.SetTimer(stream.EventTime, second(100+int(s.Cents)))
			c.SetTimer(stream.EventTime, second(200))
			if 100/s.Cents < 0 {
				return errors.New("a refund")
			}
			return nil
		}, func(c *stream.Context[string, string], timer stream.Timer) error {
			value, _ := last.Get(c)
			c.Emit(fmt.Sprint(timer.Time.Sub(second(0)), value, slices.Collect(all.All(c)), maps.Collect(seen.All(c))))
			return nil
		})
	})
	in.Send(Sale{"a", 5, second(0)})
	h.Restart()
	in.Send(Sale{"a", 0, second(1)}, Sale{"a", -1, second(2)}, Sale{"b", 0, second(3)})
	h.Restart()
	h.AdvanceWatermark(second(150))
	equal(t, out.Take(), "1m45s 5 [5 5] map[5:true]")
	h.Advance(time.Hour)
	h.End()
	equal(t, out.Take(), "3m20s 0 [5 5] map[5:true]")
}

func TestAFailedRecordLengthensNoSession(t *testing.T) {
	sessions := byShop(0, Sale{"a", 1, second(0)}, Sale{"a", 0, second(50)}, Sale{"a", 2, second(100)}).Window(stream.Session(time.Minute))
	got, err := spans(stream.Aggregate(sessions, func(n int64, s Sale) int64 { return n + 100/s.Cents }, sum)).Collect(t.Context())
	check(t, err)
	equal(t, got, "01 10:00 1m0s 100", "01 10:01 1m0s 50")
}

func TestAFunctionThatNeverReturnsEndsThePipeline(t *testing.T) {
	run := func(f func()) error {
		p := stream.NewPipeline("abrupt")
		p.OnError = stream.Fail
		stream.FromSlice(p, []int{1}).Filter(func(int) bool { f(); return true }).ForEach(ignore)
		return p.Run(t.Context())
	}
	failsWith(t, run(runtime.Goexit), "ended its goroutine")
	if err := run(func() { panic(errors.ErrUnsupported) }); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestClosingEndsAPushQuery(t *testing.T) {
	e := openEngine(t, stream.Config{})
	var last error
	for _, last = range stream.Query[int](t.Context(), e, "CREATE STREAM s (n INTEGER); INSERT INTO s VALUES (1); SELECT n FROM s EMIT CHANGES") {
		check(t, e.Close())
	}
	if !errors.Is(last, stream.ErrClosed) {
		t.Errorf("got %v", last)
	}
}

func TestAPanicInAnAggregatorNamesItsArguments(t *testing.T) {
	shares := stream.Aggregator("shares", func(total, n int64) int64 { return total + 100/n }, sum, func(total int64) int64 { return total })
	e := openEngine(t, stream.Config{Functions: []stream.Function{shares}})
	check(t, e.Exec(t.Context(), `CREATE STREAM s (k INTEGER, n INTEGER);
		CREATE TABLE totals AS SELECT k, shares(n) AS total FROM s GROUP BY k;
		INSERT INTO s VALUES (1, 2), (1, 0), (2, 4); FLUSH`))
	equal(t, rows[int](t, e, "SELECT total FROM totals WHERE k = 2"), 25)
	failsWith(t, errors.New(rows[string](t, e, "SELECT detail FROM chronos.rejects")[0]), "shares(0) failed", "panic at failure_test.go")
}

func TestASourceGoesOnAfterAnOutage(t *testing.T) {
	var calls atomic.Int64
	flaky := stream.SourceFunc[int64](func(_ context.Context, from int64, emit func(int64, int64) error) error {
		if calls.Add(1) > 2 {
			return nil
		}
		return errors.Join(emit(from, from+1), stream.Outage(errors.New("down")))
	})
	got, err := stream.From(stream.NewPipeline("flaky"), "flaky", flaky).Collect(t.Context())
	check(t, err)
	equal(t, got, 0, 1)
}

func TestLinesAreNotReadOnFromAUsedReader(t *testing.T) {
	lines := stream.FromLines(stream.NewPipeline("lines"), strings.NewReader("a\r\n\nb"))
	got, err := lines.Collect(t.Context())
	check(t, err)
	equal(t, got, "a", "", "b")
	_, err = lines.Collect(t.Context())
	failsWith(t, err, "has used its reader")
}

func TestOnlyWarningsAreLoggedByDefault(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	e, err := stream.Open(stream.Config{})
	check(t, err)
	p := stream.NewPipeline("noisy")
	stream.Map(stream.FromSlice(p, []int{0}), func(n int) int { return 1 / n }).ForEach(ignore)
	check(t, errors.Join(e.Exec(t.Context(), "CREATE STREAM s (n INTEGER)"), e.Run(t.Context(), p), e.Close()))
	if text := logged.String(); strings.Contains(text, "INFO") || !strings.Contains(text, "divide by zero") {
		t.Fatalf("it logged %q", text)
	}
}

func TestARunningPipelineHasNoPlanToAnalyze(t *testing.T) {
	e := openEngine(t, stream.Config{})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	check(t, e.Exec(ctx, "CREATE STREAM s (n INTEGER); INSERT INTO s VALUES (1)"))
	p, ended := stream.NewPipeline("reader"), make(chan error)
	stream.FromStream[struct{ N int }](p, "s").ToStream("copy")
	go func() { ended <- e.Run(ctx, p) }()
	for running := 0; running == 0; {
		for n, err := range stream.Query[int](ctx, e, "SELECT count(*) FROM chronos.queries") {
			check(t, err)
			running = n
		}
	}
	if err := e.Exec(ctx, "EXPLAIN ANALYZE reader"); err == nil || !strings.Contains(err.Error(), `query "reader" does not exist`) {
		t.Errorf("got %v", err)
	}
	stop()
	if err := <-ended; err != nil && !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
