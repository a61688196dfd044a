package format

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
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

func TestKeys(t *testing.T) {
	for _, c := range []struct {
		format       plan.Format
		kind         types.Kind
		text, record string
	}{
		{plan.KafkaFormat, types.Bool, "t", "\x01"},
		{plan.KafkaFormat, types.Int, "-2", "\xff\xff\xff\xfe"},
		{plan.KafkaFormat, types.BigInt, "258", "\x00\x00\x00\x00\x00\x00\x01\x02"},
		{plan.KafkaFormat, types.Double, "1", "\x3f\xf0\x00\x00\x00\x00\x00\x00"},
		{plan.KafkaFormat, types.String, "", ""},
		{plan.KafkaFormat, types.Bytes, `\xff`, "\xff"},
		{plan.JSON, types.String, "a", `"a"`},
		{plan.JSON, types.Int, "1", `1`},
	} {
		columns := []types.Column{column("k", c.kind)}
		e, err := NewKeyEncoder(c.format, columns)
		if err != nil {
			t.Fatal(err)
		}
		d, err := NewKeyDecoder(c.format, columns, []int{0})
		if err != nil {
			t.Fatal(err)
		}
		record := encoded(t, e, parseRow(t, columns, c.text))
		if got := outcome(d.Decode, columns, record); string(record) != c.record || got != c.text {
			t.Errorf("%+v: wrote %q and read %s", c, record, got)
		}
		if len(encoded(t, e, parseRow(t, columns, "NULL"))) > 0 || outcome(d.Decode, columns, nil) != "NULL" {
			t.Errorf("%+v: NULL is not the null key", c)
		}
	}
}

func TestKeyDecoding(t *testing.T) {
	number, text := column("n", types.Int), column("s", types.String)
	for _, c := range []struct {
		format       plan.Format
		all          []types.Column
		record, want string
	}{
		{plan.JSON, []types.Column{number, text}, `{"N":1,"S":"x"}`, "x"},
		{plan.JSON, []types.Column{text}, `plain`, "error: invalid JSON"},
		{plan.JSON, []types.Column{number}, `1 2`, "error: more follows"},
		{plan.KafkaFormat, []types.Column{number}, "12", "error: it has 2 bytes, not 4"},
		{plan.KafkaFormat, []types.Column{text}, "\xff", "error: not valid UTF-8"},
		{plan.KafkaFormat, []types.Column{number, text}, "", "error: holds one column, not 2"},
		{plan.KafkaFormat, []types.Column{column("d", types.Date)}, "", `error: cannot hold column "d"`},
		{plan.NoFormat, []types.Column{text}, "", "error: KEY_FORMAT='NONE'"},
	} {
		last := len(c.all) - 1
		got := outcome(func(record []byte, into []*batch.Vector, row int32) error {
			d, err := NewKeyDecoder(c.format, c.all, []int{last})
			if err != nil {
				return err
			}
			return d.Decode(record, into, row)
		}, c.all[last:], []byte(c.record))
		if !matches(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
