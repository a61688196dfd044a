package batch

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/sql/types"
)

// compareValues is PostgreSQL's order: NaN above every number, and null above that.
func compareValues(a, b types.Value) int {
	rank := func(v types.Value) int {
		switch {
		case v.Null:
			return 2
		case math.IsNaN(v.Float):
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Int, b.Int), cmp.Compare(a.Float, b.Float),
		cmp.Compare(a.Decimal.Hi, b.Decimal.Hi), cmp.Compare(a.Decimal.Lo, b.Decimal.Lo), strings.Compare(a.Str, b.Str))
}

func TestKeysSortAsValuesDoAndDecode(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	decoded := New(everyLayout)
	for range 400 {
		b := randomBatch(r, 12)
		first := r.IntN(len(b.Cols))
		cols := b.Cols[first:]
		for _, i := range All(b.Len) {
			key := AppendKey(nil, cols, i)
			decoded.Reset(1)
			if rest := DecodeKey(string(key)+"rest", decoded.Cols[first:], 0); rest != "rest" {
				t.Fatalf("decoding %x left %q", key, rest)
			}
			for c, v := range cols {
				if got := decoded.Cols[first+c].Get(0); compareValues(got, v.Get(i)) != 0 {
					t.Fatalf("%x decoded to %#v, want %#v", key, got, v.Get(i))
				}
			}
			for _, j := range All(b.Len) {
				want := 0
				for _, v := range cols {
					want = cmp.Or(want, compareValues(v.Get(i), v.Get(j)))
				}
				if other := AppendKey(nil, cols, j); bytes.Compare(key, other) != want {
					t.Fatalf("%x and %x should compare as %d", key, other, want)
				}
			}
		}
	}
}

func TestKeysEncodedTogetherAreThoseEncodedAlone(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	var encoder KeyEncoder
	for round := range 2000 {
		b := randomBatch(r, 1+r.IntN(12))
		text := b.Cols[len(b.Cols)-1]
		for row := range text.Strings {
			letters := []byte(strings.Repeat("abcdefg", 6)[:r.IntN(42)])
			if round%2 == 0 && len(letters) > 0 && r.IntN(4) == 0 {
				letters[r.IntN(len(letters))] = byte(r.IntN(3))
			}
			text.Strings[row] = string(letters)
		}
		var cols []*Vector
		for range r.IntN(4) {
			cols = append(cols, b.Cols[r.IntN(len(b.Cols))])
		}
		keys := make([]string, b.Len)
		encoder.Encode(keys, cols, b.Sel)
		for _, row := range b.Sel {
			if want := AppendKey(nil, cols, row); keys[row] != string(want) {
				t.Fatalf("got %x, want %x", keys[row], want)
			}
			decoded := New((&Batch{Cols: cols}).Types())
			decoded.Reset(1)
			DecodeKey(keys[row], decoded.Cols, 0)
			for c, v := range cols {
				if got := decoded.Cols[c].Get(0); compareValues(got, v.Get(row)) != 0 {
					t.Fatalf("%x decoded to %#v, want %#v", keys[row], got, v.Get(row))
				}
			}
		}
	}
}

func sampleBatch() *Batch {
	b := New(everyLayout)
	b.AppendValues(types.Value{Int: -2}, types.Value{Float: 1}, types.Value{Decimal: types.Int128{Lo: 5}}, types.Value{Str: "a\x00"})
	b.AppendValues(types.Value{Int: 300}, types.Value{Null: true}, types.Value{Decimal: types.Int128{Lo: 7}}, types.Value{Str: "b"})
	return b
}

func checkStoredBytes(t *testing.T, got []byte, want string) {
	t.Helper()
	if want = strings.Join(strings.Fields(want), ""); hex.EncodeToString(got) != want {
		t.Fatalf("the stored format changed:\n got %x\nwant %s", got, want)
	}
}

func TestKeyFormatIsFixed(t *testing.T) {
	checkStoredBytes(t, AppendKey(nil, sampleBatch().Cols, 0),
		"01 7ffffffffffffffe  01 bff0000000000000  01 8000000000000000 0000000000000005  01 61 0101 00")
}
