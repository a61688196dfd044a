package format

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

func wholeDelimited(delimiter byte, columns []types.Column) Decoder {
	read := make([]int, len(columns))
	for i := range read {
		read[i] = i
	}
	return NewDelimitedDecoder(delimiter, columns, 0, read)
}

func TestDelimitedForms(t *testing.T) {
	columns := everyType()
	row := parseRow(t, columns, "t", "NULL", "-7", "1e7", "1.5", `a"b`, `\x00ff`, "1970-01-03", "00:00:01.5", "1969-12-31 23:59:59.9995", "01:00:00")
	e, dst := NewDelimitedEncoder(','), make([]byte, 0, 1024)
	if got, want := encoded(t, e, row), `true,,-7,1.0E7,1.50,"a""b",AP8=,2,1500,-0.5,01:00:00`; string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if n := testing.AllocsPerRun(10, func() { dst, _ = e.Append(dst[:0], row, 0) }); n > 0 {
		t.Errorf("%v allocations a row", n)
	}
	pair := []types.Column{column("a", types.String), column("b", types.String)}
	for text, want := range map[string]string{"x": `x,x`, "-1": `"-1",-1`, "": `"",`, "#": `"#","#"`, "a\t": "\"a\t\",\"a\t\"", "a,b": `"a,b","a,b"`} {
		if got := encoded(t, e, parseRow(t, pair, text, text)); string(got) != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestDelimitedDecoding(t *testing.T) {
	columns := []types.Column{column("n", types.Int), column("d", types.Date)}
	for record, want := range map[string]string{
		"\"1\",2026-01-02\r\n": "1|2026-01-02", `"",-1`: "NULL|1969-12-31", "1": "error: 1 delimited fields, not 2",
		`1,"2`: "error: not closed", "x,1": `error: field "n"`,
	} {
		if got := outcome(wholeDelimited(',', columns).Decode, columns, []byte(record)); !matches(got, want) {
			t.Errorf("%q: got %s, want %s", record, got, want)
		}
	}
}

func TestDelimitedRoundTrip(t *testing.T) {
	columns := everyType()
	rapid.Check(t, func(t *rapid.T) {
		delimiter, row := rapid.SampledFrom([]byte(",|\t .-")).Draw(t, "delimiter"), drawRow(t, columns)
		record := encoded(t, NewDelimitedEncoder(delimiter), row)
		for _, v := range row {
			if v.Type.Layout() == types.Strings && v.Strings[0] == "" {
				v.Nulls.Add(0)
			}
		}
		if got := outcome(wholeDelimited(delimiter, columns).Decode, columns, record); got != show(row, 0) {
			t.Fatalf("%q reads as %s, want %s", record, got, show(row, 0))
		}
	})
}

// FuzzDelimited checks that whatever is read is written as a record that reads the same.
func FuzzDelimited(f *testing.F) {
	f.Add([]byte(`"a""b",-7,1.0E7,1.50,2,-0.5`))
	columns := []types.Column{
		column("s", types.String), column("n", types.BigInt), column("f", types.Double),
		column("d", types.Decimal), column("day", types.Date), column("ts", types.Timestamp),
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		d, row := wholeDelimited(',', columns), oneRow(columns)
		if d.Decode(record, row, 0) != nil {
			return
		}
		if got := outcome(d.Decode, columns, encoded(t, NewDelimitedEncoder(','), row)); got != show(row, 0) {
			t.Fatalf("read %s, and then %s", show(row, 0), got)
		}
	})
}

// BenchmarkDelimited uses the records of BenchmarkDecodeJSON.
func BenchmarkDelimited(b *testing.B) {
	all := shapes(4 * batch.DefaultRows)[2]
	e, source := NewDelimitedEncoder(','), batch.New(batch.TypesOf(all.columns))
	source.Reset(batch.DefaultRows)
	var records [][]byte
	for row, d := int32(0), newObjectDecoder(all.columns); row < batch.DefaultRows; row++ {
		if err := d.Decode(all.records[row], source.Cols, row); err != nil {
			b.Fatal(err)
		}
		record, _ := e.Append(nil, source.Cols, row)
		records = append(records, record)
	}
	b.Run("decode/some", func(b *testing.B) {
		benchmarkDecoder(b, NewDelimitedDecoder(',', all.columns, 0, []int{0, 1, 2}), all.columns[:3], records)
	})
	b.Run("decode/all", func(b *testing.B) { benchmarkDecoder(b, wholeDelimited(',', all.columns), all.columns, records) })
	b.Run("encode", func(b *testing.B) {
		b.ReportAllocs()
		var dst []byte
		for i := uint(0); b.Loop(); i++ {
			dst, _ = e.Append(dst[:0], source.Cols, int32(i%batch.DefaultRows))
		}
	})
}
