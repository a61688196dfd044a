package avro

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/twmb/avro"

	"github.com/chronos-sql/chronos/connectors/format"
	ft "github.com/chronos-sql/chronos/connectors/format/internal/formattest"
	"github.com/chronos-sql/chronos/sql/types"
)

// native returns a value as the library takes it.
func native(v types.Value) any {
	if v.Null {
		return nil
	}
	switch v.Type.Kind {
	case types.Bool:
		return v.Int != 0
	case types.Int:
		return int32(v.Int)
	case types.BigInt:
		return v.Int
	case types.Double:
		return v.Float
	case types.Decimal:
		return new(big.Rat).SetFrac(v.Decimal.Big(), types.PowerOfTen(int(v.Type.Scale)).Big())
	case types.String:
		return v.Str
	case types.Bytes:
		return []byte(v.Str)
	case types.Date:
		return time.UnixMicro(v.Int * types.Day).UTC()
	case types.Time:
		return time.Duration(v.Int) * time.Microsecond
	case types.Timestamp:
		return time.UnixMicro(v.Int).UTC()
	}
	items, fields := []any{}, map[string]any{}
	for _, m := range v.Members {
		switch v.Type.Kind {
		case types.Array:
			items = append(items, native(m.Value))
		case types.Map:
			items = append(items, map[string]any{"key": m.Key.Str, "value": native(m.Value)})
		default:
			fields[m.Key.Str] = native(m.Value)
		}
	}
	if v.Type.Kind == types.Struct {
		return fields
	}
	return items
}

func TestGeneratedSchemasAgreeWithTheLibrary(t *testing.T) {
	r := ft.Random{Rand: rand.New(rand.NewPCG(1, 2)), Nulls: true}
	for range 200 {
		columns := r.Columns(3)
		text := ft.Must(Generate(columns, format.SchemaOptions{}))
		s, library := ft.Must(Parse(text, nil)), avro.MustParse(text)
		ft.Expect(t, "type", ft.Must(s.Type()).String(), types.StructOf(columns).String())
		e := ft.Must(s.NewEncoder(columns, false))
		for range 5 {
			row, whole := r.Row(columns)
			want := ft.Must(library.Encode(native(whole)))
			if got := ft.Must(e.Append(nil, row, 0)); !bytes.Equal(got, want) {
				t.Fatalf("%s of %s:\n got %x\nwant %x", whole, whole.Type, got, want)
			}
			r.ExpectRead(t, s, columns, row, want)
		}
	}
}

func TestGenerateNamesRecordsForTheirPaths(t *testing.T) {
	got := ft.Must(Generate(ft.Columns("a-b STRUCT<n INT>"), format.SchemaOptions{FullName: "x.Y"}))
	ft.Expect(t, "schema", got, `{"type":"record","name":"Y","namespace":"x","fields":[{"name":"a_b","type":["null",`+
		`{"type":"record","name":"Y_a_b","namespace":"x","fields":[{"name":"n","type":["null","int"],"default":null}],`+
		`"connect.name":"x.Y_a_b"}],"default":null}],"connect.name":"x.Y"}`)
	ft.Must(Parse(ft.Must(Generate(ft.Columns("a STRUCT<b STRUCT<n INT>>, a_b STRUCT<n INT>"), format.SchemaOptions{})), nil))
	_, err := Generate(ft.Columns("a-b INT, a_b INT"), format.SchemaOptions{})
	ft.Expect(t, "clash", fmt.Sprint("error: ", err), "error: would both be field a_b")
}

const (
	suit     = `{"type":"enum","name":"Suit","symbols":["SPADES","HEARTS"]}`
	point    = `{"type":"record","name":"geo.Point","fields":[{"name":"X","type":"int"}]}`
	list     = `{"type":"record","name":"List","fields":[{"name":"n","type":"int"},{"name":"next","type":["null","List"]}]}`
	uuid     = `{"type":"fixed","name":"Id","size":16,"logicalType":"uuid"}`
	price    = `{"type":"fixed","name":"Price","size":20,"logicalType":"decimal","precision":45,"scale":2}`
	micros   = `{"type":"long","logicalType":"timestamp-micros"}`
	debezium = `{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}`
	anID     = "00112233-4455-6677-8899-aabbccddeeff"
)

// holding returns a record whose field v lies between two others.
func holding(fieldType string) string {
	return `{"type":"record","name":"R","fields":[{"name":"before","type":"string"},{"name":"v","type":` + fieldType +
		`},{"name":"after","type":"int"}]}`
}

var readCases = []struct {
	schema       string
	value        any
	column, want string
	// inferred is true if the column's type is the schema's own, and the value can be written back.
	inferred bool
}{
	{`"float"`, float32(1.5), "DOUBLE", `1.5`, true},
	{`["string","null"]`, "é", "VARCHAR", `"é"`, true},
	{`["string","null"]`, nil, "VARCHAR", `null`, true},
	{suit, "HEARTS", "VARCHAR", `"HEARTS"`, true},
	{`{"type":"fixed","name":"F","size":2}`, []byte("ab"), "BYTES", `"YWI="`, true},
	{uuid, anID, "VARCHAR", `"` + anID + `"`, true},
	{price, big.NewRat(-129, 100), "DECIMAL<38,2>", `-1.29`, true},
	{micros, int64(-1), "TIMESTAMP", `"1969-12-31T23:59:59.999999Z"`, true},
	{`{"type":"long","logicalType":"local-timestamp-nanos"}`, int64(2000), "TIMESTAMP", `"1970-01-01T00:00:00.000002Z"`, true},
	{`{"type":"long","logicalType":"time-micros"}`, int64(61e6), "TIME", `"00:01:01"`, true},
	{debezium, int64(5), "BIGINT", `5`, true},
	{`{"type":"map","values":"long"}`, map[string]any{"b": 1, "a": 2}, "MAP<VARCHAR,BIGINT>", `{"a":2,"b":1}`, true},
	{`["null","int",` + point + `]`, map[string]any{"X": 1}, "STRUCT<int INT, Point STRUCT<X INT>>", `{"int":null,"Point":{"X":1}}`, true},
	{`["null","int","string"]`, nil, "STRUCT<int INT, string VARCHAR>", `null`, true},

	{`["null","int","string"]`, int32(7), "VARCHAR", `"7"`, false},
	{`["int",` + point + `]`, map[string]any{"X": 1}, "STRUCT<x BIGINT, y INT>", `{"x":1,"y":null}`, false},
	{list, map[string]any{"n": 1, "next": map[string]any{"n": 2, "next": map[string]any{"n": 3, "next": nil}}},
		"STRUCT<next STRUCT<n INT>>", `{"next":{"n":2}}`, false},
	{point, map[string]any{"X": 1}, "VARCHAR", `"{\"X\":1}"`, false},
	{`"boolean"`, true, "VARCHAR", `"true"`, false},
	{`"int"`, 3, "DOUBLE", `3.0`, false},
	{`"long"`, 3, "DECIMAL<4,1>", `3.0`, false},
	{`"long"`, 1000, "TIMESTAMP", `"1970-01-01T00:00:01Z"`, false},
	{debezium, int64(1e6), "TIMESTAMP", `"1970-01-01T00:00:01Z"`, false},
	{micros, int64(5), "BIGINT", `5`, false},
	{`"string"`, "2026-01-02", "DATE", `"2026-01-02"`, false},
	{price, big.NewRat(125, 100), "DECIMAL<3,1>", `1.3`, false},
	{price, big.NewRat(125, 100), "DOUBLE", `1.25`, false},

	{price, big.NewRat(125, 100), "INT", `error: field "v": cannot read 1.25 as INTEGER`, false},
	{price, new(big.Rat).SetFloat64(1e40), "DECIMAL<38,2>", `error: field "v": it is out of range`, false},
	{`"long"`, 1 << 40, "INT", `error: field "v": it is out of range`, false},
	{micros, int64(1 << 62), "TIMESTAMP", `error: field "v": it is out of range`, false},
	{`"bytes"`, []byte{0xff}, "VARCHAR", `error: field "v": it is not valid UTF-8`, false},
	{`["null","boolean"]`, true, "INT", `error: field "v": cannot read BOOLEAN as INTEGER`, false},
	{`["null","boolean"]`, nil, "INT", `null`, false},
	{point, map[string]any{"X": 1}, "STRUCT<x ARRAY<INT>>", `error: field "v": field "X": cannot read INTEGER as ARRAY<INTEGER>`, false},
}

func recordOf(fieldType string, value any) []byte {
	return ft.Must(avro.MustParse(holding(fieldType)).Encode(map[string]any{"before": "b", "v": value, "after": 9}))
}

func TestTypes(t *testing.T) {
	for _, c := range readCases {
		s, record := ft.Must(Parse(holding(c.schema), nil)), recordOf(c.schema, c.value)
		columns, want := ft.Columns("before VARCHAR, v "+c.column+", after INT"), c.want
		if !strings.HasPrefix(want, "error: ") {
			want = `{"before":"b","v":` + want + `,"after":9}`
		}
		ft.Expect(t, c.schema, ft.Decode(s, columns, false, record), want)
		ft.Expect(t, "skipping "+c.schema, ft.Decode(s, ft.Columns("AFTER INT, other INT"), false, record), `{"AFTER":9,"other":null}`)
		if c.inferred {
			ft.Expect(t, "type of "+c.schema, ft.Must(s.Type()).String(), types.StructOf(columns).String())
			written := ft.Must(ft.Encode(s, columns, false, want))
			ft.Must(avro.MustParse(holding(c.schema)).Decode(written, new(any)))
			ft.Expect(t, "writing "+c.schema, ft.Decode(s, columns, false, written), want)
		}
	}
}

func TestWritingToARegisteredSchema(t *testing.T) {
	for _, c := range []struct{ field, columns, row, want string }{
		{`"int","default":4`, "", `{}`, `4`},
		{`"int","default":4`, "V INT", `{"V":null}`, `4`},
		{`["int","null"],"default":4`, "", `{}`, `4`},
		{`["int","null"],"default":4`, "v INT", `{}`, `<nil>`},
		{micros + `,"default":0`, "", `{}`, `1970-01-01 00:00:00 +0000 UTC`},
		{`{"type":"bytes","logicalType":"decimal","precision":4,"scale":2},"default":"\u0001"`, "", `{}`, `1/100`},
		{point + `,"default":{"X":3}`, "", `{}`, `map[X:3]`},
		{`["string","float","long"]`, "v INT", `{"v":16777217}`, `16777217`},
		{`"int"`, "", `{}`, `error: field "v": it has no column`},
		{`"int"`, "v INT", `{}`, `error: field "v": the schema does not allow NULL`},
		{`"int"`, "v INT, w INT", `{}`, `error: the schema has no field for "w"`},
		{`"int"`, "v BIGINT", `{"v":3000000000}`, `error: field "v": it is out of range`},
		{`"int"`, "v ARRAY<INT>", `{}`, `error: field "v": cannot write ARRAY<INTEGER> as int`},
		{suit, "v VARCHAR", `{"v":"CUPS"}`, `error: "CUPS" is not a symbol of enum Suit`},
		{uuid, "v VARCHAR", `{"v":"0011"}`, `error: "0011" is not a UUID`},
		{`["int","string"]`, "v STRUCT<int INT, string VARCHAR>", `{"v":{"int":1,"string":""}}`, `error: only one of its fields`},
	} {
		text := `{"type":"record","name":"R","fields":[{"name":"v","type":` + c.field + `}]}`
		record, err := ft.Encode(ft.Must(Parse(text, nil)), ft.Columns(c.columns), false, c.row)
		got := fmt.Sprint("error: ", err)
		if err == nil {
			var fields map[string]any
			ft.Must(avro.MustParse(text).Decode(record, &fields))
			got = fmt.Sprint(fields["v"])
		}
		ft.Expect(t, c.field, got, c.want)
	}
}

func TestReferencesAndBareValues(t *testing.T) {
	line := `{"type":"record","name":"geo.Line","fields":[{"name":"a","type":"Point"},{"name":"b","type":"geo.Point"}]}`
	s := ft.Must(Parse(`["null","geo.Line"]`, []format.Reference{{Name: "geo.Point", Text: point}, {Name: "geo.Line", Text: line}}))
	ft.Expect(t, "type", ft.Must(s.Type()).String(), types.StructOf(ft.Columns("a STRUCT<X INT>, b STRUCT<X INT>")).String())
	columns := ft.Columns("a STRUCT<x INT>, b STRUCT<x INT>")
	record := ft.Must(ft.Encode(s, columns, false, `{"a":{"x":1},"b":{"x":2}}`))
	ft.Expect(t, "bytes", fmt.Sprintf("%d", record), "[2 2 4]")
	ft.Expect(t, "wrapped", ft.Decode(s, columns[1:], false, record), `{"b":{"x":2}}`)
	ft.Expect(t, "null", ft.Decode(s, columns[1:], false, []byte{0}), `{"b":null}`)
	ft.Expect(t, "unwrapped", ft.Decode(s, ft.Columns("k STRUCT<a VARCHAR>"), true, record), `{"k":{"a":"{\"X\":1}"}}`)

	columns = ft.Columns("k BIGINT")
	s = ft.Must(Parse(ft.Must(Generate(columns, format.SchemaOptions{Unwrapped: true})), nil))
	ft.Expect(t, "bare", ft.Decode(s, columns, true, ft.Must(ft.Encode(s, columns, true, `{"k":-3}`))), `{"k":-3}`)
	ft.Expect(t, "no fields", ft.Decode(s, columns, false, nil), "error: the schema is of a bare long")
	_, err := ft.Must(Parse(list, nil)).Type()
	ft.Expect(t, "recursive", fmt.Sprint("error: ", err), "error: List contains itself")
}

func TestASchemaWithAnInvalidDefaultIsRead(t *testing.T) {
	s := ft.Must(Parse(holding(`"string","default":null`), nil))
	ft.Expect(t, "record", ft.Decode(s, ft.Columns("v VARCHAR"), false, recordOf(`"string"`, "x")), `{"v":"x"}`)
	_, err := Parse(holding(`"text","default":null`), nil)
	ft.Expect(t, "unknown type", fmt.Sprint("error: ", err), "error: invalid Avro schema")
}

func longs(numbers ...int64) (b []byte) {
	for _, n := range numbers {
		b = binary.AppendVarint(b, n)
	}
	return b
}

func TestMalformedAndHostileRecords(t *testing.T) {
	// Each record holds the last one twice, in no bytes at all.
	doubling := `{"type":"record","name":"E0","fields":[]}`
	for i := range 60 {
		doubling = fmt.Sprintf(`{"type":"record","name":"E%d","fields":[{"name":"a","type":%s},{"name":"b","type":"E%d"}]}`, i+1, doubling, i)
	}
	const ints, nulls = `{"type":"array","items":"int"}`, `{"type":"array","items":"null"}`
	for _, c := range []struct {
		schema, column string
		record         []byte
		want           string
	}{
		{ints, "v ARRAY<INT>", longs(-2, 2, 1, 2, 1, 3, 0), `{"v":[1,2,3]}`},
		{ints, "", longs(-2, 2, 1, 2, 1, 3, 0), `{}`},
		{ints, "v ARRAY<INT>", longs(5, 1), "error: ends too soon"},
		{nulls, "v ARRAY<INT>", longs(1e9, 0), "error: too many values"},
		{nulls, "", longs(1e9, 0), "error: too many values"},
		{nulls, "", longs(1<<63-1, 0), "error: too many values"},
		{doubling, "", nil, "error: too many values"},
		{list, "", bytes.Repeat(longs(0, 1), 5000), "error: nested more than"},
		{`"string"`, "v VARCHAR", longs(-1), "error: ends too soon"},
		{`"string"`, "", longs(1 << 62), "error: ends too soon"},
		{`"string"`, "v VARCHAR", []byte{2, 0xff}, "error: not valid UTF-8"},
		{`"int"`, "v INT", longs(1, 2), "error: more follows"},
		{`"long"`, "v BIGINT", append(bytes.Repeat([]byte{0xff}, 9), 0x7f), "error: invalid Avro"},
		{`["null","int"]`, "v INT", longs(2, 1), "error: no such branch"},
		{suit, "v VARCHAR", longs(2), "error: no such branch, symbol"},
	} {
		ft.Expect(t, fmt.Sprintf("%.60s", c.schema), ft.Decode(ft.Must(Parse(c.schema, nil)), ft.Columns(c.column), true, c.record), c.want)
	}
	_, err := ft.Must(Parse(doubling, nil)).Type()
	ft.Expect(t, "type", fmt.Sprint("error: ", err), "error: at most 10000 fields")
}

// FuzzDecode checks that whatever can be read is valid text, and can also be skipped.
func FuzzDecode(f *testing.F) {
	var schemas []format.Schema
	for i, c := range readCases {
		schemas = append(schemas, ft.Must(Parse(holding(c.schema), nil)))
		f.Add(uint8(i), recordOf(c.schema, c.value))
	}
	f.Fuzz(func(t *testing.T, pick uint8, record []byte) {
		i := int(pick) % len(schemas)
		got := ft.Decode(schemas[i], ft.Columns("before VARCHAR, v "+readCases[i].column), false, record)
		skipped := ft.Decode(schemas[i], nil, false, record)
		// Skipping trusts the size of a block, which reading has no use for.
		hasBlocks := strings.Contains(readCases[i].schema, "map")
		if !strings.HasPrefix(got, "error: ") && (!utf8.ValidString(got) || skipped != "{}" && !hasBlocks) {
			t.Fatalf("read %q, but skipping gave %s", got, skipped)
		}
	})
}
