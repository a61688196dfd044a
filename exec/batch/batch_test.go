package batch

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/sql/types"
)

var everyLayout = []types.Type{types.Of(types.BigInt), types.Of(types.Double), types.DecimalOf(38, 2), types.Of(types.Bytes)}

// randomInt draws from a range of the given bits, with the extremes often.
func randomInt(r *rand.Rand, bits int) int64 {
	if r.IntN(8) == 0 {
		return []int64{math.MinInt64, math.MaxInt64}[r.IntN(2)] >> (64 - bits)
	}
	return int64(r.Uint64()) >> (64 - bits)
}

// randomBatch has rubbish under its nulls, and a random selection.
func randomBatch(r *rand.Rand, rows int) *Batch {
	b := New(everyLayout)
	b.Reset(rows)
	b.Sel = nil
	bits, nulls, changes := 1+r.IntN(64), r.IntN(3), r.IntN(2) == 0
	for row := range int32(rows) {
		b.Cols[0].Ints[row] = randomInt(r, bits)
		b.Cols[1].Floats[row] = []float64{r.NormFloat64(), 0, math.Copysign(0, -1), math.NaN(), math.Inf(-1), math.Inf(1)}[r.IntN(6)]
		b.Cols[2].Decimals[row] = types.Int128{Hi: randomInt(r, bits), Lo: uint64(randomInt(r, bits))}
		text := make([]byte, r.IntN(20))
		for i := range text {
			text[i] = "\x00\x01\x02aaaaaaaaaaaaaaaaa\xff"[r.IntN(21)]
		}
		b.Cols[3].Strings[row] = string(text)
		for _, set := range []*Bitmap{&b.Cols[0].Nulls, &b.Cols[1].Nulls, &b.Cols[2].Nulls, &b.Cols[3].Nulls, &b.Valueless} {
			if r.IntN(3) < nulls {
				set.Add(row)
			}
		}
		b.Time[row] = randomInt(r, bits)
		if changes {
			b.Ops = append(b.Ops, []Op{Put, Delete, Replaced}[r.IntN(3)])
		}
		if r.IntN(4) > 0 {
			b.Sel = append(b.Sel, row)
		}
	}
	return b
}

// describe prints everything about the live rows, in some columns.
func describe(b *Batch, columns ...int) (rows []string) {
	for _, row := range b.Sel {
		text := fmt.Sprint(b.Time[row], b.Op(row), b.Valueless.Has(row))
		for _, c := range columns {
			v := b.Cols[c].Get(row)
			text += fmt.Sprintf(" %v %d %x %d %d %q", v.Null, v.Int, math.Float64bits(v.Float), v.Decimal.Hi, v.Decimal.Lo, v.Str)
		}
		rows = append(rows, text)
	}
	return rows
}

func TestAppendCopiesSelectedRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	all := New(everyLayout)
	for range 50 {
		all.Reset(0)
		var want []string
		for range 4 {
			part := randomBatch(r, r.IntN(100))
			want = append(want, describe(part, 0, 1, 2, 3)...)
			clone := part.Clone()
			all.Append(clone, clone.Sel)
			// The copy must not depend on the memory of its source.
			clone.Cols[3].Arena.Reset()
			clone.Cols[3].Arena.Copy(strings.Repeat("x", minArenaChunk))
		}
		if got := describe(all, 0, 1, 2, 3); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestBitmapAgreesWithAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	var set Bitmap
	model := map[int32]bool{}
	var scratch []int32
	for range 1000 {
		switch row := r.Int32N(300); r.IntN(100) / 33 {
		case 0:
			set.Add(row)
			model[row] = true
		case 1:
			set.Remove(row)
			delete(model, row)
		case 2:
			var other Bitmap
			other.Add(row)
			set.Union(other)
			model[row] = true
		default:
			set.Reset()
			clear(model)
		}
		want := slices.DeleteFunc(slices.Clone(All(400)), func(row int32) bool { return model[row] })
		if got := set.Without(All(400), &scratch); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestArenaKeepsStringsAsItGrows(t *testing.T) {
	var a Arena
	var kept []string
	for i := range 500 {
		kept = append(kept, a.Copy(strings.Repeat(fmt.Sprint(i), i)))
	}
	for i, s := range kept {
		if s != strings.Repeat(fmt.Sprint(i), i) {
			t.Fatalf("string %d became %q", i, s)
		}
	}
}

func TestAppendMixesRowsWithAndWithoutWatermarks(t *testing.T) {
	var all, plain, stamped Batch
	plain.AppendValues()
	stamped.AppendValues()
	stamped.Watermarks = []int64{7}
	for _, b := range []*Batch{&plain, &stamped, &plain} {
		all.Append(b, b.Sel)
	}
	if want := []int64{NoTime, 7, NoTime}; !slices.Equal(all.Watermarks, want) {
		t.Errorf("got watermarks %v, want %v", all.Watermarks, want)
	}
}
