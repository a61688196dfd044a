package format

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// everyType has one column of each kind, named by one letter from a on.
func everyType() (columns []types.Column) {
	for kind := types.Bool; kind <= types.Interval; kind++ {
		columns = append(columns, column(string(rune('a'+kind-types.Bool)), kind))
	}
	return columns
}

// parseRow returns a row from the text of its values.
func parseRow(t *testing.T, columns []types.Column, texts ...string) []*batch.Vector {
	row := oneRow(columns)
	for i, text := range texts {
		value := types.NullOf(columns[i].Type)
		if text != "NULL" {
			var err error
			if value, err = types.Parse(columns[i].Type, text); err != nil {
				t.Fatal(err)
			}
		}
		row[i].Set(0, value)
	}
	return row
}

func drawRow(t *rapid.T, columns []types.Column) []*batch.Vector {
	ranges := map[types.Kind][2]int64{
		types.Bool: {0, 1}, types.Int: {math.MinInt32, math.MaxInt32}, types.BigInt: {math.MinInt64, math.MaxInt64},
		types.Decimal: {-1e10 + 1, 1e10 - 1}, types.Date: {types.MinDate, types.MaxDate}, types.Time: {0, types.Day},
		types.Timestamp: {types.MinTimestamp, types.MaxTimestamp}, types.Interval: {-1e15, 1e15},
	}
	awkward := rapid.StringOf(rapid.RuneFrom([]rune("\"\\,|\t\r\n\x00.N é😀")))
	row := oneRow(columns)
	for _, v := range row {
		n := rapid.Int64Range(ranges[v.Type.Kind][0], ranges[v.Type.Kind][1]).Draw(t, "integer")
		v.Set(0, types.Value{
			Null: rapid.IntRange(0, 9).Draw(t, "null") == 9, Int: n, Decimal: types.Int128From(n),
			Float: rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(-1)})).Draw(t, "double"),
			Str:   awkward.Draw(t, "text"),
		})
	}
	return row
}

func encoded(t rapid.TB, e Encoder, row []*batch.Vector) []byte {
	record, err := e.Append([]byte{}, row, 0)
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func TestJSONForms(t *testing.T) {
	columns := everyType()
	row := parseRow(t, columns, "t", "NULL", "-7", "5", "1.5", "<é\"\n", `\x00ff`, "1970-01-03", "00:00:01.5", "1969-12-31 23:59:59.9995", "01:00:00")
	const common = `{"a":true,"b":null,"c":-7,"d":5.0,"e":1.50,"f":"<é\"\n","g":"AP8=",`
	for want, e := range map[string]Encoder{
		common + `"h":2,"i":1500,"j":-0.5,"k":"01:00:00"}`:                                           newObjectEncoder(columns, types.EpochTimes),
		common + `"h":"1970-01-03","i":"00:00:01.5","j":"1969-12-31T23:59:59.9995Z","k":"01:00:00"}`: NewJSONLinesEncoder(columns),
	} {
		if got := encoded(t, e, row); string(got) != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		dst := make([]byte, 0, 1024)
		if n := testing.AllocsPerRun(10, func() { dst, _ = e.Append(dst[:0], row, 0) }); n > 0 {
			t.Errorf("%v allocations a row", n)
		}
	}
}

func TestJSONRoundTrip(t *testing.T) {
	columns := everyType()
	d := newObjectDecoder(columns)
	rapid.Check(t, func(t *rapid.T) {
		row := drawRow(t, columns)
		for _, style := range []types.TimeStyle{types.EpochTimes, types.ISOTimes} {
			record := encoded(t, newObjectEncoder(columns, style), row)
			if got := outcome(d.Decode, columns, record); got != show(row, 0) {
				t.Fatalf("%s reads as %s, want %s", record, got, show(row, 0))
			}
		}
	})
}

func TestKafkaForms(t *testing.T) {
	for _, c := range []struct {
		kind         types.Kind
		text, record string
	}{
		{types.Bool, "t", "\x01"},
		{types.Int, "-2", "\xff\xff\xff\xfe"},
		{types.BigInt, "258", "\x00\x00\x00\x00\x00\x00\x01\x02"},
		{types.Double, "1", "\x3f\xf0\x00\x00\x00\x00\x00\x00"},
		{types.String, "", ""},
		{types.Bytes, `\xff`, "\xff"},
		{types.Int, "error: it has 2 bytes, not 4", "12"},
		{types.String, "error: not valid UTF-8", "\xff"},
	} {
		columns := []types.Column{column("k", c.kind)}
		codec, err := NewKafkaCodec(columns[0])
		if err != nil {
			t.Fatal(err)
		}
		got := outcome(codec.Decode, columns, []byte(c.record))
		if !matches(got, c.text) || got == c.text && string(encoded(t, codec, parseRow(t, columns, c.text))) != c.record {
			t.Errorf("%+v: read %s, or wrote another record", c, got)
		}
	}
}

func TestBareJSON(t *testing.T) {
	columns := []types.Column{column("k", types.String)}
	if record := encoded(t, NewJSONEncoder(columns, true), parseRow(t, columns, "a")); string(record) != `"a"` {
		t.Errorf("wrote %s", record)
	}
	for record, want := range map[string]string{`"a"`: "a", `null`: "NULL", `plain`: "error: invalid JSON", `1 2`: "error: more follows"} {
		if got := outcome(NewJSONDecoder(columns, true).Decode, columns, []byte(record)); !matches(got, want) {
			t.Errorf("%s: got %s, want %s", record, got, want)
		}
	}
}
