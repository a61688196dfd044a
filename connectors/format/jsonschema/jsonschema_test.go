package jsonschema

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/connectors/format"
	ft "github.com/chronos-sql/chronos/connectors/format/internal/formattest"
	"github.com/chronos-sql/chronos/sql/types"
)

func TestGeneratedSchemasHoldPlainJSON(t *testing.T) {
	r := ft.Random{Rand: rand.New(rand.NewPCG(1, 2)), Nulls: true}
	for range 200 {
		columns := r.Columns(3)
		s := ft.Must(Parse(ft.Must(Generate(columns, format.SchemaOptions{})), nil))
		ft.Expect(t, "type", ft.Must(s.Type()).String(), types.StructOf(columns).String())
		row, _ := r.Row(columns)
		record := ft.Must(ft.Must(s.NewEncoder(columns, false)).Append(nil, row, 0))
		ft.Expect(t, "record", string(record), string(ft.Must(format.NewJSONEncoder(columns, false).Append(nil, row, 0))))
		r.ExpectRead(t, s, columns, row, record)
	}
}

const entries = `{"type":"array","connect.type":"map","items":{"type":"object","properties":{"key":{"type":"string"},"value":{"type":"integer"}}}}`

var inferred = map[string]string{
	`{"type":["null","integer"]}`:                       "BIGINT",
	`{"anyOf":[{"type":"integer"},{"type":"number"}]}`:  "DOUBLE",
	`{"oneOf":[{"type":"integer"},{"type":"boolean"}]}`: "VARCHAR",
	`{"enum":[1,2,null]}`:                               "BIGINT",
	`{"type":"integer","connect.type":"int16"}`:         "INT",
	`{"type":"object"}`:                                 "VARCHAR",
	`true`:                                              "VARCHAR",
	`{"$ref":"#"}`:                                      "VARCHAR",
	`{"type":"array"}`:                                  "ARRAY<VARCHAR>",
	`{"type":"object","additionalProperties":{"type":"number"}}`: "MAP<VARCHAR,DOUBLE>",
	entries: "MAP<VARCHAR,BIGINT>",
	`{"properties":{"z":{},"a":{"$ref":"#"}}}`:                      "STRUCT<z VARCHAR, a VARCHAR>",
	`{"$ref":"#/$defs/a~1b","$defs":{"a/b":{"type":"boolean"}}}`:    "BOOLEAN",
	`{"$ref":"#n","$defs":{"a":{"$anchor":"n","type":"number"}}}`:   "DOUBLE",
	`{"allOf":[{"$ref":"./id.json"},{"properties":{"more":true}}]}`: "STRUCT<id BIGINT, more VARCHAR>",

	`{"properties":{"z":{"connect.index":1},"a":{"connect.index":0}}}`: "STRUCT<a VARCHAR, z VARCHAR>",
}

var references = []format.Reference{
	{Name: "id.json", Text: `{"properties":{"id":{"$ref":"#/definitions/id"}},"definitions":{"id":{"type":"integer"}}}`},
}

func TestInference(t *testing.T) {
	for text, want := range inferred {
		ft.Expect(t, text, ft.Must(ft.Must(Parse(text, references)).Type()).String(), ft.Columns("v " + want)[0].Type.String())
	}
	for text, want := range map[string]string{`{"type":`: "unexpected end", `{"$ref":"other.json"}`: `"other.json" points to nothing`} {
		_, err := Parse(text, references)
		ft.Expect(t, text, fmt.Sprint("error: ", err), "error: "+want)
	}
}

func TestWritingToARegisteredSchema(t *testing.T) {
	const required = `,"required":["V"]`
	for _, c := range []struct{ property, more, columns, row, want string }{
		{`{"type":"integer"}`, "", "v INT", `{"v":1}`, `{"V":1}`},
		{`{"type":"integer"}`, "", "v INT", `{}`, `{}`},
		{`{"type":["integer","null"]}`, "", "", `{}`, `{"V":null}`},
		{`{"type":"integer","default": 4}`, required, "v INT", `{}`, `{"V":4}`},
		{`{"type":"integer"}`, "", "v TIMESTAMP", `{"v":1.5}`, `{"V":1}`},
		{`{"type":"string"}`, "", "v DATE", `{"v":1}`, `{"V":"1970-01-02"}`},
		{`{"type":"string"}`, "", "v INT", `{"v":1}`, `{"V":"1"}`},
		{`{"type":"array","items":{"properties":{"X":{}}}}`, "", "v ARRAY<STRUCT<x INT>>", `{"v":[{"x":1}]}`, `{"V":[{"X":1}]}`},
		{entries, "", "v MAP<VARCHAR,INT>", `{"v":{"a":1,"b":2}}`, `{"V":[{"key":"a","value":1},{"key":"b","value":2}]}`},
		{`{"type":"integer"}`, required, "v INT", `{}`, `error: field "V": the schema does not allow NULL`},
		{`{"type":"integer"}`, required, "", `{}`, `error: field "V": it has no column`},
		{`{"type":"integer"}`, "", "w INT", `{}`, `error: no field for "w"`},
		{`{"type":"boolean"}`, "", "v INT", `{}`, `error: cannot write INTEGER as boolean`},
	} {
		s := ft.Must(Parse(`{"type":"object","properties":{"V":`+c.property+`}`+c.more+`}`, nil))
		record, err := ft.Encode(s, ft.Columns(c.columns), false, c.row)
		if err != nil {
			record = []byte("error: " + err.Error())
		}
		ft.Expect(t, c.property, string(record), c.want)
	}
}

func TestBareValues(t *testing.T) {
	columns := ft.Columns("k MAP<VARCHAR,INT>")
	s := ft.Must(Parse(ft.Must(Generate(columns, format.SchemaOptions{Unwrapped: true})), nil))
	ft.Expect(t, "written", string(ft.Must(ft.Encode(s, columns, true, `{"k":{"a":1}}`))), `{"a":1}`)
	ft.Expect(t, "entries", ft.Decode(s, columns, true, []byte(`[{"key":"b","value":1},{"key":"a"}]`)), `{"k":{"a":null,"b":1}}`)
	ft.Expect(t, "no key", ft.Decode(s, columns, true, []byte(`[{"value":1}]`)), "error: another JSON type")
}

// FuzzParse checks that the type of any schema is also that of the schema generated from it.
func FuzzParse(f *testing.F) {
	for text := range inferred {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text, references)
		if err != nil {
			return
		}
		// A map's keys are always generated as text.
		if want, err := s.Type(); err == nil && !strings.Contains(want.String(), "MAP<") {
			again := ft.Must(Generate([]types.Column{{Type: want}}, format.SchemaOptions{Unwrapped: true}))
			ft.Expect(t, again, ft.Must(ft.Must(Parse(again, nil)).Type()).String(), want.String())
		}
	})
}
