package format

import (
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

var (
	ints     = types.ArrayOf(types.Of(types.Int))
	point    = types.StructOf([]types.Column{column("x", types.Int), column("Label", types.String)})
	shipment = types.StructOf([]types.Column{
		{Name: "points", Type: types.ArrayOf(point)},
		{Name: "seen", Type: types.MapOf(types.Of(types.Date), types.Of(types.Timestamp))},
		{Name: "raw", Type: types.ArrayOf(types.Of(types.Bytes))},
	})
	// Each case wants the value as it is encoded again.
	nestedCases = []struct {
		t          types.Type
		json, want string
	}{
		{ints, `[ 1 , null, "2", 3.0 ]`, `[1,null,2,3]`},
		{ints, `[]`, `[]`},
		{ints, `null`, `null`},
		{ints, `"{1}"`, `error: field "v": cannot read "{1}" as ARRAY<INTEGER>: it has another JSON type`},
		{ints, `7`, `error: another JSON type`},
		{ints, `[1, [2]]`, `error: field "v": element 2: cannot read [2] as INTEGER`},
		{types.ArrayOf(types.Of(types.String)), `["a\n\u0000", {"b": 1}]`, `["a\n\u0000","{\"b\": 1}"]`},
		{types.MapOf(types.Of(types.String), ints), `{"b": [1], "\u0061": [], "b": null}`, `{"a":[],"b":null}`},
		{types.MapOf(types.Of(types.Int), ints), `{"10": [], "9": []}`, `{"9":[],"10":[]}`},
		{types.MapOf(types.Of(types.Int), ints), `{"x": []}`, `error: field "v": key "x": it is not a number`},
		{point, `{"label": "a", "other": [{}], "X": 1}`, `{"x":1,"Label":"a"}`},
		{point, `{"Label": "exact", "label": "not"}`, `{"x":null,"Label":"exact"}`},
		{point, `[]`, `error: another JSON type`},
		{
			shipment, `{"raw": ["AAE="], "seen": {"2026-01-01": "1970-01-01T00:00:01Z"}, "points": [{"x": 1}, null, {}]}`,
			`{"points":[{"x":1,"Label":null},null,{"x":null,"Label":null}],"seen":{"2026-01-01":1000},"raw":["AAE="]}`,
		},
		{shipment, `{"points": [{}, {"x": 1.5}]}`, `error: field "v": field "points": element 2: field "x": cannot read 1.5 as INTEGER`},
	}
)

func TestNestedJSON(t *testing.T) {
	for _, c := range nestedCases {
		columns := []types.Column{{Name: "v", Type: c.t}}
		d, e, row := newObjectDecoder(columns), newObjectEncoder(columns, types.EpochTimes), oneRow(columns)
		if err := d.Decode([]byte(`{"v":`+c.json+`}`), row, 0); err != nil {
			if !matches("error: "+err.Error(), c.want) {
				t.Errorf("%s: got %v, want %s", c.json, err, c.want)
			}
			continue
		}
		out := encoded(t, e, row)
		if string(out) != `{"v":`+c.want+`}` {
			t.Errorf("%s: got %s, want %s", c.json, out, c.want)
		}
		if key := outcome((&bareDecoder{}).Decode, columns, []byte(c.json)); key != show(row, 0) {
			t.Errorf("%s as a key: got %s", c.json, key)
		}
	}
}

const nestedRecord = `{"v": {"points": [{"x": 1, "Label": "a\"b"}, {"x": 2}], "seen": {"2026-01-02": 5, "2026-01-01": 6}, "raw": ["QUJD"]}}`

// nestedRoundTrip returns a function that decodes nestedRecord and encodes it again.
func nestedRoundTrip(t testing.TB) func() {
	columns := []types.Column{{Name: "v", Type: shipment}}
	d, e, row := newObjectDecoder(columns), newObjectEncoder(columns, types.EpochTimes), oneRow(columns)
	var out []byte
	return func() {
		row[0].Reset(1)
		if err := d.Decode(batch.BytesOf(nestedRecord), row, 0); err != nil {
			t.Fatal(err)
		}
		out, _ = e.Append(out[:0], row, 0)
	}
}

func TestNestedJSONDoesNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(20, nestedRoundTrip(t)); n > 0 {
		t.Errorf("%v allocations a row", n)
	}
}

func BenchmarkNestedJSON(b *testing.B) {
	for roundTrip := nestedRoundTrip(b); b.Loop(); {
		roundTrip()
	}
}

// Were every level to be read twice, this would not end.
func TestErrorInDeepestStruct(t *testing.T) {
	columns := []types.Column{column("a", types.Int)}
	for range types.MaxDepth {
		columns = []types.Column{{Name: "a", Type: types.StructOf(columns)}}
	}
	text := strings.Repeat(`{"a":`, types.MaxDepth+1) + "true" + strings.Repeat("}", types.MaxDepth+1)
	if got := outcome(newObjectDecoder(columns).Decode, columns, []byte(text)); !matches(got, "error: cannot read true as INTEGER") {
		t.Error(got)
	}
}

func FuzzNestedJSON(f *testing.F) {
	for i, c := range nestedCases {
		f.Add(uint8(i), `{"v":`+c.json+`}`)
	}
	f.Fuzz(func(t *testing.T, i uint8, text string) {
		columns := []types.Column{{Name: "v", Type: nestedCases[int(i)%len(nestedCases)].t}}
		d := newObjectDecoder(columns)
		want := outcome(d.parse, columns, []byte(text))
		if got := outcome(d.Decode, columns, []byte(text)); got != want {
			t.Fatalf("scanner: %s\njx: %s", got, want)
		}
		if row := oneRow(columns); d.Decode([]byte(text), row, 0) == nil {
			out := encoded(t, newObjectEncoder(columns, types.EpochTimes), row)
			if got := outcome(d.Decode, columns, out); got != want {
				t.Fatalf("%s came back from %s as %s", want, out, got)
			}
		}
	})
}
