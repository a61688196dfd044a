package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// outcomes returns the rows or errors that DecodeAll makes of records, which it puts after a row of its own.
func outcomes(d Decoder, columns []types.Column, records ...[]byte) []string {
	b := batch.New(batch.TypesOf(columns))
	b.Reset(1 + len(records))
	got := make([]string, len(records))
	DecodeAll(d, records, b.Cols, 1, func(row int32, err error) { got[row-1] = "error: " + err.Error() })
	for i := range got {
		if got[i] == "" {
			got[i] = show(b.Cols, int32(i+1))
		}
	}
	return got
}

// checkTogether wants records that are decoded together to come out as the reference has each alone.
func checkTogether(t testing.TB, d Decoder, reference func([]byte, []*batch.Vector, int32) error, columns []types.Column, records ...[]byte) {
	t.Helper()
	for i, got := range outcomes(d, columns, records...) {
		if want := outcome(reference, columns, records[i]); got != want {
			t.Fatalf("record %d, %.300q, gives %.300s, not %.300s", i, records[i], got, want)
		}
	}
}

// checkGroups holds the stencil, which learns from the first record, and then the index to jx.
func checkGroups(t testing.TB, d *objectDecoder, records ...[]byte) {
	t.Helper()
	// Enough records fit for the stencil not to give up on a few that do not.
	d.stencil = stencil{}
	checkTogether(t, d, d.parse, d.columns, append(slices.Repeat(records[:1], 2*misfitShare), records...)...)
	eachPacking(func() {
		d.stencil.idle = len(records)
		checkTogether(t, d, d.parse, d.columns, records...)
	})
}

// indexes reports whether the index takes all the records, and leaves none to the scanner.
func indexes(d *objectDecoder, records ...[]byte) bool {
	g, b := groups.Get().(*group), batch.New(batch.TypesOf(d.columns))
	defer groups.Put(g)
	g.declined = rowSet{}
	b.Reset(len(records))
	return d.indexGroup(g, records, b.Cols, 0) == len(records) && g.declined == rowSet{}
}

// checkIndexValidity wants an index of no columns to take just the objects with fields that encoding/json does.
// Spaces before the record put the edge of a block that far into its text, and another record that far into its tokens.
func checkIndexValidity(t *testing.T, d *objectDecoder, record []byte, edge int) {
	t.Helper()
	inner, isObject := bytes.CutPrefix(bytes.TrimSpace(record), []byte("{"))
	valid := json.Valid(record) && isObject && bytes.TrimSpace(inner)[0] != '}'
	shift := blockBytes - edge%blockBytes
	before := []byte(`{"":` + strings.Repeat("1", blockBytes-len(`{"":`)+shift) + "}")
	moved := append(bytes.Repeat([]byte{' '}, shift), record...)
	eachPacking(func() {
		if canIndex && (indexes(d, before, moved) != valid || indexes(d, moved, before) != valid) {
			t.Fatalf("%q: valid is %t", moved, valid)
		}
	})
}

const bytesThatMatter = "{}[]:,\"\\ \n\t\x00\x1f-+0159.eEutnf/aAgG\x7f\xc3\xac\xa2"

func TestIndexJudgesDamagedRecordsAtEveryEdge(t *testing.T) {
	const whole = `{ "a\\\"" :[-0.5e+3, 10,true ,null,{"":false}, [ ] ] ,"\u00e9\n":{ },"b":-12.25E2 ,"c":"\\\\é"} `
	d, r := newObjectDecoder(nil), rand.New(rand.NewPCG(1, 2))
	for at := range len(whole) {
		for edge := range blockBytes {
			checkIndexValidity(t, d, []byte(whole), edge)
			checkIndexValidity(t, d, []byte(whole[:at]), edge)
			checkIndexValidity(t, d, slices.Delete([]byte(whole), at, at+1), edge)
		}
		for _, c := range []byte(bytesThatMatter) {
			for _, edge := range []int{at, at + 1, at + 2, r.IntN(blockBytes), r.IntN(blockBytes)} {
				checkIndexValidity(t, d, slices.Insert([]byte(whole), at, c), edge)
				checkIndexValidity(t, d, slices.Replace([]byte(whole), at, at+1, c), edge)
			}
		}
	}
}

func TestRecordsDoNotCompleteEachOther(t *testing.T) {
	columns := []types.Column{column("a", types.String)}
	d := newObjectDecoder(columns)
	for _, pair := range [][2]string{
		{`{"a":{"b":1}`, `{"c":2}}`}, {`{"a":[1}`, `{2]}`}, {`{"a":"x}`, `{y"}`}, {`{"a":}`, `{1}`}, {`{"a":1}}`, `{{"a":1}`},
		{`{"a":1}` + "\n" + `{"a":2}`, `{"a":3}`}, {`{"a":1` + "\n" + `"a":2}`, `{"a":3}`}, {`{"a":1},"b":{"c":2}`, `{"a":3}`},
	} {
		checkGroups(t, d, []byte(pair[0]), []byte(pair[1]))
	}
}

func TestIndexOfLongAndDeepRecords(t *testing.T) {
	columns := []types.Column{column("a", types.String), column("b", types.Int)}
	d := newObjectDecoder(columns)
	var records [][]byte
	for size := groupRoom - 3*blockBytes; size < groupRoom+2*blockBytes; size += 7 {
		records = append(records, fmt.Appendf(nil, `{"a":"%s","b":%d}`, strings.Repeat("x", size), size),
			fmt.Appendf(nil, `{"a":[%s0],"b":%d}`, strings.Repeat("1,", size/2), size), []byte(`{"b":1}`)[:7*(size%2)])
	}
	for depth := 55; depth < 140; depth++ {
		deep := strings.Repeat("[", depth) + strings.Repeat("]", depth)
		checkGroups(t, d, fmt.Appendf(nil, `{"a":{"b":%s},"b":2}`, deep))
		checkGroups(t, d, fmt.Appendf(nil, `{"a":{"b":%s],"b":2}`, deep))
	}
	checkGroups(t, d, records...)
}

func TestIndexAgreesWithJxOnEveryShape(t *testing.T) {
	for _, shape := range shapes(300) {
		d := newObjectDecoder(shape.columns)
		checkGroups(t, d, shape.records...)
		for i, record := range shape.records {
			// More names than the index keeps, some of them too long for it.
			for n := range 4 {
				record = slices.Concat(fmt.Appendf(nil, `{"%s %d":1,"%d %[2]d":2,`, strings.Repeat("long", 13+n), i, n), record[1:])
			}
			if shape.records[i] = record; canIndex && !indexes(d, record) {
				t.Fatalf("%s: declined %s", shape.name, record)
			}
		}
		checkGroups(t, d, shape.records...)
	}
}

func TestStencilJudgesDamagedRecords(t *testing.T) {
	const whole = `{"a": -10.25,"b":"text that is longer than one vector","c":true,"d":0,"e":false,"f":null,"g":"" }`
	d := newObjectDecoder([]types.Column{column("a", types.Double), column("b", types.String), column("d", types.Int), column("z", types.Int)})
	for at := range len(whole) {
		checkGroups(t, d, []byte(whole), []byte(whole[:at]), slices.Delete([]byte(whole), at, at+1))
		for _, c := range []byte(bytesThatMatter) {
			checkGroups(t, d, []byte(whole), slices.Insert([]byte(whole), at+1, c), slices.Replace([]byte(whole), at, at+1, c))
		}
	}
}

// Damage to one record among many must neither pass nor spread.
func TestGroupsOfDamagedRecords(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, shape := range shapes(300) {
		for i, record := range shape.records {
			if r.IntN(20) == 0 {
				at, c := r.IntN(len(record)), bytesThatMatter[r.IntN(len(bytesThatMatter))]
				shape.records[i] = slices.Replace(record, at, at+r.IntN(2), []byte{c}[:r.IntN(2)]...)
			}
		}
		checkGroups(t, newObjectDecoder(shape.columns), shape.records...)
	}
}

func TestStencilKeepsToALayoutThatMostRecordsHave(t *testing.T) {
	s := shapes(500)[2]
	d := newObjectDecoder(s.columns)
	checkTogether(t, d, d.parse, s.columns, s.records...)
	if canStep && d.stencil.idle > 0 {
		t.Error("it gave up")
	}
}

// The readers of common forms must agree with the general ones on numbers of every length, bare or quoted.
func TestCommonNumbers(t *testing.T) {
	columns := []types.Column{column("i", types.Int), column("l", types.BigInt), column("f", types.Double), column("t", types.Timestamp)}
	r := rand.New(rand.NewPCG(1, 2))
	var records [][]byte
	for range 20_000 {
		text := make([]byte, 1+r.IntN(22))
		for i := range text {
			text[i] = "01234567890955"[r.IntN(14)]
		}
		for range r.IntN(3) {
			text[r.IntN(len(text))] = "....-e /:"[r.IntN(9)]
		}
		quote := `"`[:r.IntN(2)]
		records = append(records, fmt.Appendf(nil, `{"%c":%s%s%s%[2]s}`, "ilfft"[r.IntN(5)], quote, "-"[:r.IntN(2)], text))
	}
	for _, halfway := range []string{"9007199254740993", "9007199.254740993", "0.500000000000000055", "0.500000000000000056", "4503599.6273704965"} {
		records = append(records, []byte(`{"f":`+halfway+`}`))
	}
	for d := newObjectDecoder(columns); len(records) > 0; records = records[1:] {
		d.stencil = stencil{}
		checkTogether(t, d, d.parse, columns, records[0], records[0])
	}
}
