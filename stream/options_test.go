package stream_test

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/stream"
	"github.com/chronos-sql/chronos/stream/streamtest"
)

func spans(totals stream.Stream[stream.Result[string, int64]]) stream.Stream[string] {
	return stream.Map(totals, func(r stream.Result[string, int64]) string {
		return fmt.Sprint(r.Start.Format("02 15:04 "), r.End.Sub(r.Start), r.Value)
	})
}

func TestZonesAndOffsetsMoveTheGrid(t *testing.T) {
	// Berlin's clocks go forward on this day.
	noon := time.Date(2026, time.March, 29, 12, 0, 0, 0, time.UTC)
	for want, windows := range map[string]stream.Windows{
		"28 23:00 23h0m0s 1": stream.Tumbling(24 * time.Hour).InZone("Europe/Berlin"),
		"29 11:15 1h0m0s 1":  stream.Tumbling(time.Hour).Offset(15 * time.Minute),
		"29 11:45 1h0m0s 1":  stream.Tumbling(time.Hour).Offset(-15 * time.Minute),
		"29 11:30 1h0m0s 1":  stream.Tumbling(time.Hour).Offset(150 * time.Minute),
	} {
		got, err := spans(stream.Aggregate(byShop(0, Sale{"a", 1, noon}).Window(windows), addCents, nil)).Collect(t.Context())
		check(t, err)
		equal(t, got, want)
	}
}

func TestAnIdleSourceStopsHoldingWindowsOpen(t *testing.T) {
	h, p, out := streamtest.New(t), stream.NewPipeline("idle"), new(streamtest.Output[string])
	in := streamtest.NewInput[Sale](h)
	sales := stream.From(p, "in", in).Timestamps(saleTime, 0, stream.IdleTimeout(30*time.Second), stream.AdvanceWhenIdle())
	spans(stream.Aggregate(stream.KeyBy(sales, saleShop).Window(stream.Tumbling(time.Minute)), addCents, nil)).To("out", out)
	h.Start(p)
	in.Send(Sale{"a", 1, second(59)})
	h.Advance(20 * time.Second)
	equal(t, out.Take())
	h.Advance(time.Minute)
	equal(t, out.Take(), "01 10:00 1m0s 1")
}

func TestReduceMayChangeItsFirstArgument(t *testing.T) {
	sales := []*Sale{{"a", 1, second(30)}, {"a", 10, second(40)}, {"a", 100, second(70)}}
	timed := stream.FromSlice(stream.NewPipeline("reduce"), sales).Timestamps(func(s *Sale) time.Time { return s.At }, 0)
	windows := stream.KeyBy(timed, func(s *Sale) string { return s.Shop }).Window(stream.Sliding(time.Minute, 30*time.Second))
	totals := stream.Reduce(windows, func(a, b *Sale) *Sale {
		a.Cents += b.Cents
		return a
	})
	got, err := stream.Map(totals, func(r stream.Result[string, *Sale]) int64 { return r.Value.Cents }).Collect(t.Context())
	check(t, err)
	equal(t, append(got, sales[0].Cents), 11, 111, 100, 1)
}

// firstColumn is a connectors.Sink that keeps the text of each row's first value.
type firstColumn struct {
	values []string
	closed bool
}

func (*firstColumn) Linger() (int64, time.Duration) { return 1 << 20, 0 }

func (s *firstColumn) Recover(context.Context) (int64, error) { return int64(len(s.values)), nil }

func (s *firstColumn) Publish(_ context.Context, _, _ int64, rows iter.Seq2[*batch.Batch, error]) error {
	for b, err := range rows {
		if err != nil {
			return err
		}
		for _, row := range b.Sel {
			s.values = append(s.values, string([]byte(b.Cols[0].Strings[row])))
		}
	}
	return nil
}

func (s *firstColumn) Close() { s.closed = true }

func TestToConnector(t *testing.T) {
	p, sink := stream.NewPipeline("raw"), new(firstColumn)
	stream.FromSlice(p, []Sale{{"a", 1, second(0)}, {"b", 2, second(1)}}).ToConnector("raw", sink)
	check(t, p.Run(t.Context()))
	if equal(t, sink.values, "a", "b"); !sink.closed {
		t.Error("the sink was left open")
	}
}
