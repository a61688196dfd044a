package pgwire

import (
	"bytes"
	"math/big"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"pgregory.net/rapid"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

func TestBinaryNumericMatchesItsText(t *testing.T) {
	codecs := pgtype.NewMap()
	rapid.Check(t, func(t *rapid.T) {
		digits, _ := new(big.Int).SetString(rapid.StringMatching(`-?[0-9]{1,19}0{0,19}`).Draw(t, "head"), 10)
		digits.Add(digits, big.NewInt(rapid.Int64Range(0, 99999).Draw(t, "tail")))
		d, _ := types.Int128FromBig(digits)
		scale := rapid.IntRange(0, types.MaxPrecision).Draw(t, "scale")
		encoded := appendNumeric(nil, d, scale)

		var text string
		if err := codecs.Scan(pgtype.NumericOID, pgtype.BinaryFormatCode, encoded, &text); err != nil {
			t.Fatal(err)
		}
		got, ok := new(big.Rat).SetString(text)
		if want := new(big.Rat).SetFrac(digits, types.PowerOfTen(scale).Big()); !ok || got.Cmp(want) != 0 {
			t.Fatalf("got %s, want %s", text, want.FloatString(scale))
		}
		if groups, zero := encoded[8:], []byte{0, 0}; bytes.HasPrefix(groups, zero) || bytes.HasSuffix(groups, zero) {
			t.Fatalf("% x has a zero digit at one end", groups)
		}
	})
}

func TestDataRowsDoNotAllocate(t *testing.T) {
	var columns []types.Type
	var values []types.Value
	for kind := range types.Array {
		v := types.Value{Type: types.Of(kind), Int: 1, Float: 1.5, Decimal: types.PowerOfTen(30), Str: string(make([]byte, 100))}
		columns, values = append(columns, v.Type), append(values, v)
	}
	b := batch.New(columns)
	b.AppendValues(values...)
	for _, f := range []formats{{pgtype.TextFormatCode}, {pgtype.BinaryFormatCode}} {
		out, _ := appendDataRows(nil, b.Cols, b.Sel, f)
		if n := testing.AllocsPerRun(10, func() { out, _ = appendDataRows(out[:0], b.Cols, b.Sel, f) }); n > 0 {
			t.Errorf("format %v: %v allocations", f, n)
		}
	}
}
