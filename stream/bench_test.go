package stream_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/stream"
)

const benchRecords = 4_000_000

func benchEngine(b *testing.B) *stream.Engine {
	return openEngine(b, stream.Config{Parallelism: 1})
}

// measure reports the records a second of a run, which must count them all.
func measure(b *testing.B, run func() (records int64)) {
	b.ReportAllocs()
	for b.Loop() {
		if got := run(); got != benchRecords {
			b.Fatalf("counted %d records", got)
		}
	}
	b.ReportMetric(benchRecords*float64(b.N)/b.Elapsed().Seconds()/1e6, "Mrecords/s")
}

func BenchmarkMapFilter(b *testing.B) {
	e, numbers := benchEngine(b), make([]int64, benchRecords)
	for i := range numbers {
		numbers[i] = int64(i)
	}
	measure(b, func() (records int64) {
		p := stream.NewPipeline("bench")
		tripled := stream.Map(stream.FromSlice(p, numbers), func(n int64) int64 { return 3 * n })
		tripled.Filter(func(n int64) bool { return n%2 == 0 }).ForEach(func(int64) error {
			records += 2
			return nil
		})
		check(b, errors.Join(e.Run(b.Context(), p), e.Reset(b.Context(), "bench")))
		return records
	})
}

// BenchmarkTumbling counts and sums by shop and minute, in SQL and in Go. Both read a native stream, whose rows cost the least to read.
func BenchmarkTumbling(b *testing.B) {
	for _, shops := range []int{1000, 20_000, 1_000_000} {
		b.Run(fmt.Sprint(shops), func(b *testing.B) {
			e := benchEngine(b)
			check(b, e.Exec(b.Context(), "CREATE STREAM sales (shop VARCHAR, cents BIGINT, at TIMESTAMP, WATERMARK FOR at AS at)"))
			compareTumbling(b, e, shops)
		})
	}
}

// BenchmarkOpenWindows is the same over a stream that carries its writer's watermark, which keeps dozens of windows open for each key.
func BenchmarkOpenWindows(b *testing.B) { compareTumbling(b, benchEngine(b), 1000) }

func compareTumbling(b *testing.B, e *stream.Engine, keys int) {
	random, sales := rand.New(rand.NewPCG(1, 2)), make([]Sale, benchRecords)
	shops := make([]string, keys)
	for i := range shops {
		shops[i] = fmt.Sprint("shop-", i)
	}
	for i := range sales {
		sales[i] = Sale{shops[random.IntN(len(shops))], random.Int64N(10_000), second(0).Add(time.Duration(i) * time.Millisecond)}
	}
	load := stream.NewPipeline("load")
	stream.FromSlice(load, sales).Timestamps(saleTime, 0).ToStream("sales")
	check(b, e.Run(b.Context(), load))
	check(b, e.Exec(b.Context(), "ALTER STREAM sales ADVANCE WATERMARK TO '2026-03-02'"))

	type totals struct{ Sales, Cents int64 }
	b.Run("sql", func(b *testing.B) {
		measure(b, func() (records int64) {
			for row, err := range stream.Query[totals](b.Context(), e,
				"SELECT shop, count(*) AS sales, sum(cents) AS cents FROM sales WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY shop EMIT FINAL") {
				if err != nil { // check would cost more than the row does.
					b.Fatal(err)
				}
				if records += row.Sales; records == benchRecords {
					break
				}
			}
			return records
		})
	})
	b.Run("go", func(b *testing.B) {
		type sale struct {
			Shop  string
			Cents int64
		}
		measure(b, func() (records int64) {
			ctx, stop := context.WithCancel(b.Context())
			defer stop()
			p := stream.NewPipeline("bench")
			minutes := stream.KeyBy(stream.FromStream[sale](p, "sales"), func(s sale) string { return s.Shop }).Window(stream.Tumbling(time.Minute))
			stream.Aggregate(minutes, func(t totals, s sale) totals { return totals{t.Sales + 1, t.Cents + s.Cents} }, nil).
				ForEach(func(r stream.Result[string, totals]) error {
					if records += r.Value.Sales; records == benchRecords {
						stop()
					}
					return nil
				})
			if err := e.Run(ctx, p); !errors.Is(err, context.Canceled) {
				b.Fatal(err)
			}
			check(b, e.Reset(b.Context(), "bench"))
			return records
		})
	})
}
