package stream_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/stream"
	"github.com/chronos-sql/chronos/stream/streamtest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got []T, want ...T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func failsWith(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func openEngine(t testing.TB, config stream.Config) *stream.Engine {
	t.Helper()
	config.Log = slog.New(slog.DiscardHandler)
	e, err := stream.Open(config)
	check(t, err)
	t.Cleanup(func() { check(t, e.Close()) })
	return e
}

func rows[T any](t testing.TB, e *stream.Engine, query string, args ...any) (list []T) {
	t.Helper()
	for row, err := range stream.Query[T](t.Context(), e, query, args...) {
		check(t, err)
		list = append(list, row)
	}
	return list
}

func ignore[T any](T) error { return nil }

// harnessed starts a pipeline of sales by shop.
func harnessed[U any](t *testing.T, build func(stream.Keyed[string, Sale]) stream.Stream[U]) (*streamtest.Harness, *streamtest.Input[Sale], *streamtest.Output[U]) {
	h, p, out := streamtest.New(t), stream.NewPipeline("sales"), new(streamtest.Output[U])
	in := streamtest.NewInput[Sale](h)
	build(stream.KeyBy(stream.From(p, "in", in).Timestamps(saleTime, 0), saleShop)).To("out", out)
	h.Start(p)
	return h, in, out
}

func TestProcessingTimersAndTTL(t *testing.T) {
	h, in, out := harnessed(t, func(k stream.Keyed[string, Sale]) stream.Stream[string] {
		last := stream.NewValueState[int64](k, "last", stream.TTL(time.Minute))
		all := stream.NewListState[int64](k, "all", stream.TTL(time.Minute))
		return stream.Process(k, func(c *stream.Context[string, string], s Sale) error {
			last.Set(c, s.Cents)
			all.Append(c, s.Cents)
			c.SetTimer(stream.ProcessingTime, c.Now().Add(time.Minute))
			return nil
		}, func(c *stream.Context[string, string], _ stream.Timer) error {
			value, found := last.Get(c)
			c.Emit(fmt.Sprint(value, found, slices.Collect(all.All(c))))
			return nil
		})
	})
	in.Send(Sale{"a", 1, second(0)})
	h.Advance(30 * time.Second)
	in.Send(Sale{"a", 2, second(1)})
	h.Restart()
	h.Advance(29 * time.Second)
	equal(t, out.Take())
	h.Advance(time.Hour)
	equal(t, out.Take(), "2 true [2]", "0 false []")
	in.Send(Sale{"a", 3, second(2)})
	h.End()
	equal(t, out.Take(), "0 false []")
}

func TestTimersThatTimersSetTakeTheirTurn(t *testing.T) {
	h, in, out := harnessed(t, func(k stream.Keyed[string, Sale]) stream.Stream[string] {
		return stream.Process(k, func(c *stream.Context[string, string], s Sale) error {
			c.SetTimer(stream.EventTime, s.At.Add(time.Duration(s.Cents)*time.Second))
			return nil
		}, func(c *stream.Context[string, string], timer stream.Timer) error {
			c.Emit(fmt.Sprint(c.Key(), timer.Time.Sub(second(0)).Seconds()))
			if timer.Time.Before(second(30)) {
				c.SetTimer(stream.EventTime, timer.Time.Add(10*time.Second))
			}
			return nil
		})
	})
	in.Send(Sale{"a", 10, second(0)}, Sale{"a", 35, second(0)}, Sale{"b", 25, second(0)}, Sale{"b", 50, second(0)})
	h.AdvanceWatermark(second(59))
	equal(t, out.Take(), "a10", "a20", "b25", "a30", "a35", "b35", "b50")
}

func TestProcessingTimeWindowsAndTriggerTimers(t *testing.T) {
	h, in, out := harnessed(t, func(k stream.Keyed[string, Sale]) stream.Stream[string] {
		soon := stream.Trigger[Sale]{OnRecord: func(c *stream.TriggerContext, _ Sale) stream.Action {
			if c.Pending == 1 {
				c.SetTimer(stream.ProcessingTime, c.Now().Add(time.Second))
			}
			return stream.Continue
		}}
		totals := stream.Aggregate(k.Window(stream.Session(time.Minute).InProcessingTime()).Trigger(soon), addCents, sum)
		return stream.Map(totals, func(r stream.Result[string, int64]) string { return fmt.Sprint(r.End.Sub(r.Start), r.Firing, r.Value) })
	})
	in.Send(Sale{"a", 1, second(99)})
	h.Advance(500 * time.Millisecond)
	in.Send(Sale{"a", 2, second(0)})
	h.Restart()
	h.Advance(500 * time.Millisecond)
	equal(t, out.Take(), "1m0.5s early 3")
	h.Advance(time.Minute)
	equal(t, out.Take(), "1m0.5s on time 3")
}

func TestPanicsAndLateRecordsAreSetAside(t *testing.T) {
	h, in, out := harnessed(t, func(k stream.Keyed[string, Sale]) stream.Stream[int64] {
		shares := stream.Process(k, func(c *stream.Context[string, Sale], s Sale) error {
			c.Emit(s)
			c.Emit(Sale{s.Shop, 100 / s.Cents, s.At})
			return nil
		}, nil).Named("divide")
		totals := stream.Aggregate(stream.KeyBy(shares, saleShop).Window(stream.Tumbling(time.Minute)), func(n int64, s Sale) int64 { return n + 1000 + s.Cents }, nil)
		return stream.Map(totals, func(r stream.Result[string, int64]) int64 { return r.Value })
	})
	in.Send(Sale{"a", 0, second(1)}, Sale{"a", 50, second(2)}, Sale{"b", 0, second(70)}, Sale{"c", 1, second(3)})
	equal(t, out.Take(), 2052)
	rejects := h.Rejects()
	if len(rejects) != 4 || rejects[0].Reason != "eval" || !strings.HasPrefix(rejects[0].Record, "{Shop:a Cents:0") || rejects[3].Reason != "late" {
		t.Fatalf("got %+v", rejects)
	}
	failsWith(t, errors.New(rejects[0].Detail), `step "divide"`, "position 0", "panic at stream_test.go:", "divide by zero")
	equal(t, rows[string](t, h.Engine(), "SELECT name || ' ' || rows_rejected FROM chronos.queries"), "sales 4")
}

func TestFailPolicyKeepsTheCause(t *testing.T) {
	p := stream.NewPipeline("strict")
	p.OnError = stream.Fail
	stream.Map(stream.FromSlice(p, []int{1, 0}), func(n int) int { return 1 / n }).ForEach(ignore)
	err := p.Run(t.Context())
	failure, _ := errors.AsType[*stream.RecordError](err)
	if _, panicked := errors.AsType[*stream.PanicError](err); !panicked || failure.Record != "0" || failure.Position != 1 {
		t.Fatalf("got %v", err)
	}
}

func counter[N int | string](step string) *stream.Pipeline {
	p := stream.NewPipeline("counter")
	k := stream.KeyBy(stream.FromSlice(p, []Sale{{}}), saleShop)
	stream.NewValueState[struct{ N N }](k, "seen")
	stream.Process(k, func(*stream.Context[string, int], Sale) error { return nil }, nil).Named(step).ForEach(ignore)
	return p
}

func TestChangedStateIsRefusedByName(t *testing.T) {
	e, ctx := openEngine(t, stream.Config{}), t.Context()
	check(t, e.Run(ctx, counter[int]("count")))
	failsWith(t, e.Run(ctx, counter[string]("count")), `state "seen" of step "count"`, "struct{N int}", "struct{N string}")
	renamed := counter[string]("tally")
	failsWith(t, e.Run(ctx, renamed), `state of "count"`, "Retire")
	renamed.Retire("count")
	check(t, e.Run(ctx, renamed))
	check(t, e.Reset(ctx, "counter"))
	check(t, e.Run(ctx, counter[int]("tally")))
}

func TestMistakesAreErrors(t *testing.T) {
	for want, build := range map[string]func(*stream.Pipeline, stream.Stream[Sale]){
		"no sink": func(*stream.Pipeline, stream.Stream[Sale]) {},
		"cannot be in a key": func(_ *stream.Pipeline, s stream.Stream[Sale]) {
			stream.KeyBy(s, func(s Sale) *Sale { return &s })
		},
		"cannot be stored": func(_ *stream.Pipeline, s stream.Stream[Sale]) {
			stream.Aggregate(stream.KeyBy(s, saleShop).Window(stream.Global()), func(any, Sale) any { return nil }, nil)
		},
		"must be positive": func(_ *stream.Pipeline, s stream.Stream[Sale]) {
			stream.Aggregate(stream.KeyBy(s, saleShop).Window(stream.Count(0)), addCents, nil)
		},
		"needs a merge": func(_ *stream.Pipeline, s stream.Stream[Sale]) {
			stream.Aggregate(stream.KeyBy(s, saleShop).Window(stream.Session(time.Second)), addCents, nil)
		},
		"timestamps are given once": func(_ *stream.Pipeline, s stream.Stream[Sale]) { s.Union(s).Timestamps(saleTime, 0).ForEach(ignore) },
		`no stream named "nope"`:    func(p *stream.Pipeline, _ stream.Stream[Sale]) { stream.FromStream[Sale](p, "nope").ForEach(ignore) },
		"no Kafka":                  func(_ *stream.Pipeline, s stream.Stream[Sale]) { s.ToKafka("sales") },
	} {
		p := stream.NewPipeline("wrong")
		build(p, stream.FromSlice(p, []Sale{{}}))
		failsWith(t, p.Run(t.Context()), want)
	}
}

func TestLeavingTheLoopStopsAnEndlessPipeline(t *testing.T) {
	p := stream.NewPipeline("endless")
	for n, err := range stream.FromSeq(p, func(yield func(int) bool) {
		for n := 0; yield(n); {
			n++
		}
	}).All(t.Context()) {
		if check(t, err); n == 5000 {
			return
		}
	}
	t.Fatal("it ended")
}

type everything struct {
	UserID int32 `chronos:"id,key"`
	Ratio  float64
	Note   *string
	At     time.Time
	Tags   []string `json:"labels"`
	Counts map[string]uint16
	Inner  struct{ OK bool }
	Hidden int `chronos:"-"`
}

func TestRowsPassThroughEveryConnector(t *testing.T) {
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1))
	check(t, err)
	t.Cleanup(kafka.Close)
	e, folder := openEngine(t, stream.Config{Kafka: kafka.ListenAddrs()}), t.TempDir()
	want := []everything{{UserID: 1, Ratio: 0.5, Note: new("é"), At: second(1), Tags: []string{"x"}, Counts: map[string]uint16{"b": 2, "a": 1}}, {UserID: 2, At: second(2)}}
	want[0].Inner.OK = true

	p := stream.NewPipeline("export")
	stream.FromSlice(p, want).ToFiles(folder)
	check(t, e.Run(t.Context(), p))
	p = stream.NewPipeline("import")
	stream.FromFiles[everything](p, filepath.Join(folder, "*.jsonl")).ToKafka("things", stream.With("partitions", "1"))
	check(t, e.Run(t.Context(), p))
	p = stream.NewPipeline("relay")
	stream.FromKafka[everything](p, "things").ToStream("relayed")
	_, err = e.Start(t.Context(), p)
	check(t, err)
	equal(t, rows[everything](t, e, "FLUSH; SELECT * FROM relayed"), want...)
	failsWith(t, e.Exec(t.Context(), "DROP STREAM relayed"), "pipeline relay uses it")
	_, err = e.Start(t.Context(), p)
	failsWith(t, err, "running already")
}

func TestDeclaredStreamsConvertValuesAndGiveTimes(t *testing.T) {
	e, sent := openEngine(t, stream.Config{}), make(chan Sale)
	check(t, e.Exec(t.Context(), `CREATE STREAM sales (extra INTEGER, cents DECIMAL(4,1), shop VARCHAR, at TIMESTAMP, WATERMARK FOR at AS at)`))
	writer, reader, out := stream.NewPipeline("writer"), stream.NewPipeline("reader"), new(streamtest.Output[int])
	stream.FromChannel(writer, sent).ToStream("sales")
	minutes := stream.KeyBy(stream.FromStream[struct{ Cents int }](reader, "sales"), func(struct{ Cents int }) bool { return true }).Window(stream.Tumbling(time.Minute))
	totals := stream.Aggregate(minutes, func(n int, s struct{ Cents int }) int { return n + s.Cents }, nil)
	stream.Map(totals, func(r stream.Result[bool, int]) int { return r.Value }).To("out", out)
	for _, p := range []*stream.Pipeline{reader, writer} {
		_, err := e.Start(t.Context(), p)
		check(t, err)
	}
	for _, s := range []Sale{{"a", 1, second(1)}, {"a", 5000, second(2)}, {"a", 2, second(3)}, {"a", 4, second(60)}} {
		sent <- s
	}
	equal(t, rows[string](t, e, "FLUSH; SELECT query || ' ' || reason FROM chronos.rejects"), "writer eval")
	equal(t, out.Take(), 3)
}

func TestRawConnectorAndBadRows(t *testing.T) {
	source := &fixed.Rows{Columns: []types.Column{{Name: "value", Type: types.Of(types.Int)}}}
	source.Add(types.IntValue(types.Int, 7))
	source.Add(types.IntValue(types.Int, 700))
	p := stream.NewPipeline("raw")
	p.OnError = stream.Fail
	_, err := stream.FromConnector[int8](p, "fixed", source.Source()).Collect(t.Context())
	failsWith(t, err, "700 does not fit in int8")

	file := filepath.Join(t.TempDir(), "sales.csv")
	check(t, os.WriteFile(file, []byte("cents,shop,at\n5,a,2026-03-01T10:00:01Z\n"), 0o600))
	for _, pattern := range []string{file, filepath.Dir(file)} {
		got, err := stream.FromFiles[Sale](stream.NewPipeline("csv"), pattern).Collect(t.Context())
		check(t, err)
		equal(t, got, Sale{"a", 5, second(1)})
	}
}

func TestStoredQueriesNeedTheirFunctions(t *testing.T) {
	invert := stream.Scalar("invert", func(n int64) (int64, error) { return 100 / n, nil })
	joined := stream.Aggregator("joined", func(list []int64, n int64) []int64 { return append(list, n) },
		func(a, b []int64) []int64 { return append(a, b...) }, func(list []int64) []int64 { return slices.Sorted(slices.Values(list)) })
	dir := t.TempDir()
	with := func(functions ...stream.Function) *stream.Engine {
		return openEngine(t, stream.Config{DataDir: dir, Functions: functions})
	}
	e := with(invert, joined)
	check(t, e.Exec(t.Context(), `CREATE STREAM s (k INTEGER, n INTEGER);
		CREATE TABLE lists AS SELECT k, joined(invert(n)) AS list FROM s GROUP BY k;
		INSERT INTO s VALUES (1, 2), (1, 0), (1, NULL); FLUSH`))
	failsWith(t, errors.New(rows[string](t, e, "SELECT detail FROM chronos.rejects")[0]), "invert(0) failed", "divide by zero")
	failsWith(t, e.Exec(t.Context(), "SELECT invert(1, 2)"), "takes 1 arguments")
	check(t, e.Close())
	failsWith(t, e.Exec(context.Background(), "SELECT 1"), "closed")

	e = with(joined)
	failsWith(t, e.Exec(t.Context(), "FLUSH"), "Go function invert, which is not registered")
	check(t, e.Close())
	e = with(joined, stream.Scalar("invert", func(s string) (int64, error) { return 0, nil }))
	failsWith(t, e.Exec(t.Context(), "FLUSH"), "other types")
	check(t, e.Close())
	equal(t, rows[[]int](t, with(invert, joined), "INSERT INTO s VALUES (1, $1); FLUSH; SELECT list FROM lists", 4), []int{25, 50})

	_, err := stream.Open(stream.Config{Functions: []stream.Function{stream.Scalar("ABS", func(n int) (int, error) { return n, nil })}})
	failsWith(t, err, "of that name already")
}
