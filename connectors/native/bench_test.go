package native

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

func onDisk(b *testing.B) fixture { return openDir(b, b.TempDir(), 128<<20) }

const epochRows = 256 * batch.DefaultRows

// benchmarkEpochs spools and commits epochs of rows drawn from some number of keys.
func benchmarkEpochs(b *testing.B, f fixture, d Delivery, keys, memory int64) {
	r := rand.New(rand.NewPCG(1, 1))
	batches := make([]*batch.Batch, epochRows/batch.DefaultRows)
	for i := range batches {
		rows := puts(0, batch.DefaultRows)
		for j := range rows {
			rows[j].key = r.Int64N(keys)
		}
		batches[i] = batchOf(rows...)
		batches[i].Ops = nil
	}
	d.Spools = []*Spool{f.NewSpool(memory)}
	b.ReportAllocs()
	for b.Loop() {
		for _, rows := range batches {
			check(b, d.Spools[0].Add(rows))
		}
		check(b, f.Commit(nil, d))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*epochRows), "ns/row")
}

func BenchmarkCommitToTable(b *testing.B) {
	for _, keys := range []int64{100, 10_000, 100_000, 10_000_000} {
		b.Run(fmt.Sprint("keys=", keys), func(b *testing.B) {
			f := onDisk(b)
			benchmarkEpochs(b, f, Delivery{Table: f.table(1)}, keys, 16<<20)
		})
	}
}

func BenchmarkCommitToLog(b *testing.B) {
	for _, memory := range []int64{16 << 20, 1 << 20} {
		b.Run(fmt.Sprint("spoolMiB=", memory>>20), func(b *testing.B) {
			f := onDisk(b)
			benchmarkEpochs(b, f, Delivery{Log: f.log(1)}, 1<<30, memory)
		})
	}
}

func BenchmarkConcurrentInserts(b *testing.B) {
	f := onDisk(b)
	b.SetParallelism(16)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			f.deliver(Delivery{Log: f.log(1)}, put(1, "text"))
		}
	})
}

func BenchmarkRead(b *testing.B) {
	f := onDisk(b)
	l, table := f.log(1), f.table(2)
	for from := int64(0); from < epochRows; from += batch.MaxRows {
		f.deliver(Delivery{Log: l, Table: table}, puts(from, from+batch.MaxRows)...)
	}
	check(b, f.db.Flush())
	run := func(name string, rows int, open func() connectors.Source) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				source := open()
				r := newReader(b, source, 0, connectors.ReadOptions{})
				for left := rows; left > 0; {
					left -= read(b, r).Batch.Len
				}
				r.Close()
				source.Close()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
	run("log", epochRows, l.Source)
	run("table", epochRows, func() connectors.Source { return table.Snapshot(nil) })
	run("key", 1, func() connectors.Source {
		return table.Snapshot([]plan.KeyRange{{Prefix: []types.Value{types.IntValue(types.BigInt, rand.Int64N(epochRows))}}})
	})
}
