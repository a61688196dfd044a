package format

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

func column(name string, kind types.Kind) types.Column {
	if kind == types.Decimal {
		return types.Column{Name: name, Type: types.DecimalOf(10, 2)}
	}
	return types.Column{Name: name, Type: types.Of(kind)}
}

func oneRow(columns []types.Column) []*batch.Vector {
	b := batch.New(batch.TypesOf(columns))
	b.Reset(1)
	return b.Cols
}

func show(vectors []*batch.Vector, row int32) string {
	cells := make([]string, len(vectors))
	for i, v := range vectors {
		cells[i] = v.Get(row).String()
	}
	return strings.Join(cells, "|")
}

// outcome returns the row that decode makes of a record, or its error.
func outcome(decode func([]byte, []*batch.Vector, int32) error, columns []types.Column, record []byte) string {
	into := oneRow(columns)
	if err := decode(record, into, 0); err != nil {
		return "error: " + err.Error()
	}
	return show(into, 0)
}

// matches reports whether got is want or, if it is an error, holds what follows "error: " in want.
func matches(got, want string) bool {
	part, wantError := strings.CutPrefix(want, "error: ")
	return got == want || wantError && strings.HasPrefix(got, "error: ") && strings.Contains(got, part)
}

var valueCases = []struct {
	kind       types.Kind
	json, want string
}{
	{types.Bool, `true`, "t"},
	{types.Bool, `"false"`, "f"},
	{types.Bool, `1`, `error: field "v": cannot read 1 as BOOLEAN: it has another JSON type`},
	{types.Int, `0`, "0"},
	{types.Int, `1234567`, "1234567"},
	{types.Int, `-2147483648`, "-2147483648"},
	{types.Int, `2147483648`, "error: out of range"},
	{types.Int, `1.0`, "1"},
	{types.Int, `1e3`, "1000"},
	{types.Int, `1200E-2`, "12"},
	{types.Int, `"42"`, "42"},
	{types.Int, `1.5`, "error: not a whole number"},
	{types.Int, `""`, "error: not a number"},
	{types.Int, `true`, "error: another JSON type"},
	{types.Int, `null`, "NULL"},
	{types.BigInt, `12345678`, "12345678"},
	{types.BigInt, `1767225600693`, "1767225600693"},
	{types.BigInt, `9223372036854775807`, "9223372036854775807"},
	{types.BigInt, `-9223372036854775808`, "-9223372036854775808"},
	{types.BigInt, `9223372036854775808`, "error: out of range"},
	{types.BigInt, `1e99999999999999999999`, "error: out of range"},
	{types.BigInt, `0e99999999999999999999`, "0"},
	{types.Double, `69.91`, "69.91"},
	{types.Double, `9999999.9999999`, "9999999.9999999"},
	{types.Double, `-0.0`, "-0"},
	{types.Double, `7`, "7"},
	{types.Double, `1.5e-3`, "0.0015"},
	{types.Double, `"NaN"`, "NaN"},
	{types.Double, `1e999`, "error: out of range"},
	{types.Decimal, `12.345`, "12.35"},
	{types.Decimal, `"7"`, "7.00"},
	{types.Decimal, `1e9`, "error: DECIMAL(10,2)"},
	{types.String, `""`, ""},
	{types.String, `"say \"hi\"\\\u00e9\ud83d\ude00"`, `say "hi"\é😀`},
	{types.String, `"\ud83d\ud83d\uDE00\ude00\u0041\ud83d\n\/\b\f\r\t\ud83d"`, "\ufffd😀\ufffdA\ufffd\n/\b\f\r\t\ufffd"},
	{types.String, `"Grüße aus 東京"`, "Grüße aus 東京"},
	{types.String, "\"\xff\"", "error: not valid UTF-8"},
	{types.String, "[\"\xff\"]", "error: not valid UTF-8"},
	{types.String, `1.50`, "1.50"},
	{types.String, `false`, "false"},
	{types.String, ` {"a": [1, {}]} `, `{"a": [1, {}]}`},
	{types.Bytes, `"AP8="`, `\x00ff`},
	{types.Bytes, `"!"`, "error: not base64"},
	{types.Date, `"2026-01-02"`, "2026-01-02"},
	{types.Date, `-1`, "1969-12-31"},
	{types.Date, `1767225600693`, "error: out of range"},
	{types.Time, `1500`, "00:00:01.5"},
	{types.Time, `"13:45:00"`, "13:45:00"},
	{types.Timestamp, `"2026-01-01T01:00:00.5+01:00"`, "2026-01-01 00:00:00.5+00"},
	{types.Timestamp, `1767225600693`, "2026-01-01 00:00:00.693+00"},
	{types.Timestamp, `"1767225600693"`, "2026-01-01 00:00:00.693+00"},
	{types.Timestamp, `1767225600693.001`, "2026-01-01 00:00:00.693001+00"},
	{types.Timestamp, `1767225600693000`, "error: out of range"},
	{types.Timestamp, `"yesterday"`, `error: cannot read "yesterday" as TIMESTAMP`},
}

func TestJSONValues(t *testing.T) {
	for _, c := range valueCases {
		columns := []types.Column{column("v", c.kind)}
		d, record := newObjectDecoder(columns), []byte(`{"v":`+c.json+`}`)
		for path, got := range map[string]string{
			"scanner": outcome(d.Decode, columns, record),
			"group":   outcomes(d, columns, record, record)[1],
			"jx":      outcome(d.parse, columns, record),
			"key":     outcome((&bareDecoder{name: "v"}).Decode, columns, []byte(c.json)),
		} {
			if !matches(got, c.want) {
				t.Errorf("%s: %s as %s = %s, want %s", path, c.json, columns[0].Type, got, c.want)
			}
		}
	}
}

var recordCases = []struct{ json, want string }{
	{`{"a":1,"b":"x"}`, "1|x"},
	{" {\t\"b\" : \"x\" ,\r\n\"a\":  1 } ", "1|x"},
	{`{"a":1}`, "1|NULL"},
	{`{ }`, "NULL|NULL"},
	{`{"A":1,"\u0062":"x"}`, "1|x"},
	{`{"a":1,"A":2}`, "1|NULL"},
	{`{"A":2,"a":null}`, "NULL|NULL"},
	{`{"a":null,"a":"bad","a":3}`, "3|NULL"},
	{`{"z":{"a":9,"y":[[],{},"]\"",-1.5e+3,true]},"a":1}`, "1|NULL"},
	{`{"a_name_that_is_longer_than_the_words_1":1,"a":2}`, "2|NULL"},
	{"{\"z\":\"\xff\",\"a\":1}", "1|NULL"},
	{`{"z":` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + `,"a":1}`, "1|NULL"},
	{``, "error: not a JSON object"},
	{`null`, "error: not a JSON object"},
	{`[{"a":1}]`, "error: not a JSON object"},
	{`{"a":1`, "error: ends too soon"},
	{`{"a":1}{"a":2}`, "error: more follows"},
	{`{"a":1} "`, "error: more follows"},
	{"{\"a\":1}\x00", "error: more follows"},
	{`{"a":1,}`, "error: invalid JSON"},
	{`{"z":01}`, "error: invalid JSON"},
	{`{"z":1.}`, "error: invalid JSON"},
	{`{"z":[1}}`, "error: invalid JSON"},
	{`{"z":"\x"}`, "error: invalid JSON"},
	{"{\"z\":\"\t\"}", "error: invalid JSON"},
}

func TestJSONRecords(t *testing.T) {
	columns := []types.Column{column("a", types.Int), column("b", types.String)}
	d := newObjectDecoder(columns)
	for _, before := range recordCases {
		for _, c := range recordCases {
			outcome(d.Decode, columns, []byte(before.json))
			if got := outcome(d.Decode, columns, []byte(c.json)); !matches(got, c.want) {
				t.Fatalf("after %s: %s = %s, want %s", before.json, c.json, got, c.want)
			}
			checkGroups(t, d, []byte(before.json), []byte(c.json), []byte(before.json))
		}
	}
}

func TestColumnsThatDifferInCase(t *testing.T) {
	columns := []types.Column{column("id", types.Int), column("ID", types.Int)}
	d := newObjectDecoder(columns)
	for record, want := range map[string]string{`{"ID":1,"id":2}`: "2|1", `{"id":3}`: "3|3"} {
		if got := outcome(d.Decode, columns, []byte(record)); got != want {
			t.Errorf("%s = %s, want %s", record, got, want)
		}
	}
}

func TestErrorsStayShort(t *testing.T) {
	columns := []types.Column{column("a", types.Timestamp)}
	for record, want := range map[string]string{
		`{"z":` + strings.Repeat("[", 1<<20):         "error: depth",
		`{"a":"` + strings.Repeat("é", 1<<19) + `"}`: `error: field "a"`,
		strings.Repeat("\xff", 1<<20):                "error: not a JSON object",
	} {
		got := outcome(newObjectDecoder(columns).Decode, columns, []byte(record))
		if !matches(got, want) || len(got) > 400 || !utf8.ValidString(got) {
			t.Errorf("got %.500s, want a short %s", got, want)
		}
	}
}

func TestEverChangingNamesTakeBoundedMemory(t *testing.T) {
	columns := []types.Column{column("a", types.Int)}
	d := newObjectDecoder(columns)
	for i := range 3 * maxSteps {
		if got := outcome(d.Decode, columns, fmt.Appendf(nil, `{"k%d":0,"a":%d}`, i, i)); got != fmt.Sprint(i) {
			t.Fatalf("record %d = %s", i, got)
		}
	}
	if len(d.scanner.steps) > maxSteps {
		t.Errorf("%d steps are kept", len(d.scanner.steps))
	}
}

func TestScannerTakesEveryShapeWithoutAllocating(t *testing.T) {
	for _, shape := range shapes(300) {
		if shape.name == "wide_untidy" {
			continue // It has more ways to lead to a field than the scanner keeps.
		}
		d, into := newObjectDecoder(shape.columns), oneRow(shape.columns)
		allocations := testing.AllocsPerRun(2, func() {
			for _, record := range shape.records {
				for _, v := range into {
					v.Reset(1)
				}
				if !d.scanner.scan(record, into, 0) {
					t.Fatalf("%s: declined %s", shape.name, record)
				}
			}
		})
		if allocations > 0 {
			t.Errorf("%s: %v allocations", shape.name, allocations)
		}
	}
}

// TestEveryShortText compares validity with encoding/json's for each short text, as a value, after a record and as a key.
func TestEveryShortText(t *testing.T) {
	pieces := []string{"{", "}", "[", "]", ",", ":", `"`, `"k"`, `\`, " ", "-", "0", "1", ".", "e", "n", "true"}
	object, key, into := newObjectDecoder(nil), &bareDecoder{}, oneRow([]types.Column{column("k", types.String)})
	var extend func(text string, more int)
	extend = func(text string, more int) {
		for _, record := range [][]byte{[]byte(`{"a":` + text + `}`), []byte(`{}` + text)} {
			if valid := json.Valid(record); object.scanner.scan(record, nil, 0) != valid || (object.parse(record, nil, 0) == nil) != valid {
				t.Fatalf("%s: valid is %t", record, valid)
			}
			checkIndexValidity(t, object, record, len(text)*7+more)
		}
		if valid := json.Valid([]byte(text)); (key.Decode([]byte(text), into, 0) == nil) != valid {
			t.Fatalf("key %s: valid is %t", text, valid)
		}
		for i := 0; more > 0 && i < len(pieces); i++ {
			extend(text+pieces[i], more-1)
		}
	}
	extend("", 4)
}

// FuzzJSON holds the scanner, the stencil and the index to jx, whatever they have learned, and all to encoding/json.
func FuzzJSON(f *testing.F) {
	for i, c := range recordCases {
		f.Add([]byte(recordCases[i/2].json), []byte(c.json), uint8(types.Int))
	}
	for _, c := range valueCases {
		f.Add([]byte(`{"a":1,"b":2}`), []byte(`{"a":`+c.json+`,"b":`+c.json+`}`), uint8(c.kind))
	}
	f.Fuzz(func(t *testing.T, before, record []byte, kind uint8) {
		columns := []types.Column{column("a", max(types.Bool, types.Kind(kind)%(types.Interval+1))), column("b", types.String)}
		d := newObjectDecoder(columns)
		outcome(d.Decode, columns, before)
		want := outcome(d.parse, columns, record)
		for range 2 {
			if got := outcome(d.Decode, columns, record); got != want {
				t.Fatalf("scanner: %s\njx: %s", got, want)
			}
		}
		checkGroups(t, d, before, record, before)
		checkGroups(t, d, record)

		var fields map[string]json.RawMessage
		valid := json.Unmarshal(record, &fields) == nil && fields != nil
		if err := newObjectDecoder(nil).Decode(record, nil, 0); (err == nil) != valid {
			t.Fatalf("error %v, but encoding/json says valid = %t", err, valid)
		}
		var text string
		if raw := fields["b"]; valid && utf8.Valid(raw) && json.Unmarshal(raw, &text) == nil && raw[0] == '"' {
			if got := outcome(newObjectDecoder(columns[1:]).Decode, columns[1:], record); got != text {
				t.Fatalf("string %q, but encoding/json says %q", got, text)
			}
		}
	})
}

func FuzzWholeNumbers(f *testing.F) {
	for _, c := range valueCases {
		f.Add(c.json)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseWhole(text, math.MinInt64, math.MaxInt64)
		_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
		if !json.Valid([]byte(text)) || len(exponent) > 3 {
			return
		}
		want, ok := new(big.Rat).SetString(text)
		if ok = ok && want.IsInt() && want.Num().IsInt64(); ok != (err == nil) || ok && got != want.Num().Int64() {
			t.Fatalf("%s = %d, %v; want %v", text, got, err, want)
		}
	})
}
