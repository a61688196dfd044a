package exec

import (
	"slices"
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/sql/types"
)

func keyedRows(key string, stamp int64) *batch.Batch {
	b := batch.New([]types.Type{types.Of(types.Bytes), types.Of(types.BigInt), types.Of(types.String)})
	for _, value := range []types.Value{types.StringValue(key), types.NullOf(types.Of(types.String))} {
		b.AppendValues(types.Value{Type: types.Of(types.Bytes), Str: key}, types.IntValue(types.BigInt, keyindex.Hash(key)), value)
	}
	b.Watermarks, b.Ops = []int64{batch.NoTime, stamp}, []batch.Op{batch.Replaced, batch.Put}
	return b
}

// FuzzMessage checks that rows come back from a message as they went in, and that no bytes upset the decoder.
func FuzzMessage(f *testing.F) {
	seed, err := (&messageEncoder{hashed: true}).encode(keyedRows("key", 1), batch.All(2), 2)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed, int64(7), true)
	f.Add(seed[:messageHeader], batch.EndOfTime, false)
	f.Fuzz(func(t *testing.T, data []byte, watermark int64, hashed bool) {
		var d messageDecoder
		if _, m, err := d.decode(data); err == nil && m.rows != nil && len(m.rows.Time) != m.rows.Len {
			t.Fatalf("%d rows have %d times", m.rows.Len, len(m.rows.Time))
		}
		sent := keyedRows(string(data), watermark)
		sent.Partial = hashed
		encoded, err := (&messageEncoder{sender: 3, hashed: hashed}).encode(sent, sent.Sel, watermark)
		if err != nil {
			t.Fatal(err)
		}
		sender, m, err := d.decode(encoded)
		if err != nil || sender != 3 || m.watermark != watermark {
			t.Fatalf("got sender %d, watermark %d and error %v", sender, m.watermark, err)
		}
		got := m.rows
		if got.Partial != sent.Partial || !slices.Equal(got.Watermarks, sent.Watermarks) || !slices.Equal(got.Ops, sent.Ops) ||
			!slices.Equal(got.Cols[operator.HashColumn].Ints, sent.Cols[operator.HashColumn].Ints) ||
			string(batch.AppendBlock(nil, got, got.Sel)) != string(batch.AppendBlock(nil, sent, sent.Sel)) {
			t.Fatalf("sent %+v and got %+v", sent, got)
		}
	})
}
