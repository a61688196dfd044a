package batch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chronos-sql/chronos/sql/types"
)

func TestBlocksRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for _, wanted := range [][]int{{0, 1, 2, 3}, {3, 0}, {2, 2}, nil} {
		decoder := NewBlockDecoder(everyLayout, wanted)
		inOrder := []int{0, 1, 2, 3}[:len(wanted)]
		for i := range 150 {
			b := randomBatch(r, i)
			if i == 100 {
				b = randomBatch(r, MaxRows)
			}
			if i%2 == 0 {
				b.Sel = All(b.Len)
			}
			got, err := decoder.Decode(AppendBlock([]byte("kept"), b, b.Sel)[4:])
			if err != nil {
				t.Fatal(err)
			}
			if got, want := describe(got, inOrder...), describe(b, wanted...); !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	}
}

func TestBlockFormatIsFixed(t *testing.T) {
	b := sampleBatch()
	checkStoredBytes(t, AppendBlock(nil, b, b.Sel), `
		02000000 04000000  00 0000000000000080  00 0100000000000000  00000000
		12000000 00 00000000 02 feffffffffffffff 0000 2e01
		16000000 01 01000000 0200000000000000 00 000000000000f03f
		19000000 02 00000000 00 0000000000000000 01 0500000000000000 00 02
		13000000 03 00000000 01 0100000000000000 01 00 6100 62`)
}

func TestMalformedBlocksAreRefused(t *testing.T) {
	b := randomBatch(rand.New(rand.NewPCG(5, 5)), 70)
	block := AppendBlock(nil, b, b.Sel)
	decoder := NewBlockDecoder(everyLayout, []int{0, 1, 2, 3})
	for n := range block {
		if _, err := decoder.Decode(block[:n]); err == nil {
			t.Fatalf("decoded the first %d of %d bytes", n, len(block))
		}
	}
	if _, err := decoder.Decode(append(block, 0)); err == nil {
		t.Error("decoded a block with a byte after it")
	}
	if _, err := NewBlockDecoder(slices.Repeat(everyLayout[:1], 4), []int{1}).Decode(block); err == nil {
		t.Error("decoded doubles as integers")
	}
}

func FuzzDecodeBlock(f *testing.F) {
	r := rand.New(rand.NewPCG(6, 6))
	for _, rows := range []int{0, 1, 3, 9, 90} {
		b := randomBatch(r, rows)
		f.Add(AppendBlock(nil, b, b.Sel))
	}
	f.Fuzz(func(t *testing.T, block []byte) {
		all := []int{0, 1, 2, 3}
		b, err := NewBlockDecoder(everyLayout, all).Decode(block)
		if err != nil {
			return
		}
		again, err := NewBlockDecoder(everyLayout, all).Decode(AppendBlock(nil, b, b.Sel))
		if err != nil || !slices.Equal(describe(again, all...), describe(b, all...)) {
			t.Fatalf("the rows did not survive being encoded again: %v", err)
		}
	})
}

func BenchmarkBlock(b *testing.B) {
	columns := []types.Type{types.Of(types.BigInt), types.Of(types.Double), types.Of(types.String), types.Of(types.Timestamp)}
	rows := New(columns)
	for i := range int64(DefaultRows) {
		rows.AppendValues(types.Value{Int: i * 31}, types.Value{Float: float64(i) / 7}, types.Value{Str: fmt.Sprint("customer-", i)}, types.Value{Int: i * 1000})
	}
	block := AppendBlock(nil, rows, rows.Sel)
	run := func(name string, step func()) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(block)))
			for b.Loop() {
				step()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*DefaultRows), "ns/row")
		})
	}
	run("encode", func() { block = AppendBlock(block[:0], rows, rows.Sel) })
	for _, wanted := range [][]int{{0, 1, 2, 3}, {0}} {
		decoder := NewBlockDecoder(columns, wanted)
		run(fmt.Sprint("decode columns=", len(wanted)), func() {
			if _, err := decoder.Decode(block); err != nil {
				b.Fatal(err)
			}
		})
	}
}
