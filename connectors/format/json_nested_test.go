package format

import (
	"fmt"
	"math/rand/v2"
	"slices"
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

// randomJSON returns a value for a type, with members in any order and some missing, extra or null.
func randomJSON(r *rand.Rand, t types.Type) string {
	var members []string
	switch {
	case r.IntN(8) == 0:
		return "null"
	case t.Kind == types.Array:
		for range r.IntN(4) {
			members = append(members, randomJSON(r, t.Elem()))
		}
		return "[" + strings.Join(members, ", ") + "]"
	case t.Kind == types.Map:
		for range r.IntN(4) {
			members = append(members, randomJSON(r, types.Of(types.String))+":"+randomJSON(r, t.Elem()))
		}
		members = slices.DeleteFunc(members, func(m string) bool { return m[0] != '"' })
	case t.Kind == types.Struct:
		for _, f := range append(t.Fields(), types.Column{Name: "extra", Type: types.ArrayOf(ints)}, column("more", types.Double)) {
			if r.IntN(5) > 0 {
				members = append(members, fmt.Sprintf("%q : %s", []string{f.Name, strings.ToUpper(f.Name)}[r.IntN(2)], randomJSON(r, f.Type)))
			}
		}
	default:
		choices := map[types.Kind][]string{
			types.Int: {"0", "-12", "1e2", `"7"`}, types.Double: {"-0.0", "1.5", "3", "2e-7"}, types.Bool: {"true", "false"},
			types.String: {`""`, `"a"`, `"b]"`, `"é\n\u0000"`, "1.50", `[ {} ]`},
		}[t.Kind]
		return choices[r.IntN(len(choices))]
	}
	return "{" + strings.Join(shuffled(r, members), ",") + " }"
}

func TestIndexReadsNestedValuesAsJxDoes(t *testing.T) {
	inner := types.StructOf([]types.Column{column("f", types.Double), {Name: "at", Type: point}, column("ok", types.Bool)})
	outer := types.StructOf([]types.Column{{Name: "list", Type: types.ArrayOf(inner)}, {Name: "by", Type: types.MapOf(types.Of(types.String), inner)}})
	d, r := newObjectDecoder([]types.Column{{Name: "v", Type: outer}}), rand.New(rand.NewPCG(1, 2))
	var records [][]byte
	for range 2000 {
		record := []byte(`{"v":` + randomJSON(r, outer) + "}")
		if records = append(records, record); canIndex && !indexes(d, record) {
			t.Fatalf("declined %s", record)
		}
	}
	checkGroups(t, d, records...)

	// A record with too many closing brackets must leave nothing behind that misleads a later group.
	for digits := range 20 {
		checkGroups(t, d, fmt.Appendf(nil, `{"v":%s],[}`, strings.Repeat("1", 1+digits)))
		checkGroups(t, d, []byte(`{"v":{"extra":[[]],"list":[]},"w":[]}`))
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
		checkGroups(t, d, []byte(text), []byte(text))
		if row := oneRow(columns); d.Decode([]byte(text), row, 0) == nil {
			out := encoded(t, newObjectEncoder(columns, types.EpochTimes), row)
			if got := outcome(d.Decode, columns, out); got != want {
				t.Fatalf("%s came back from %s as %s", want, out, got)
			}
		}
	})
}
