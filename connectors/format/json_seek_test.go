package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// checkSeekerValidity wants a seeker of no columns to take just the objects that encoding/json does.
// Spaces before the record put the edge of a block that many bytes into it.
func checkSeekerValidity(t *testing.T, k *seeker, record []byte, edge int) {
	t.Helper()
	valid := json.Valid(record) && bytes.TrimLeft(record, " \t\r\n")[0] == '{'
	moved := append(bytes.Repeat([]byte{' '}, blockBytes-edge%blockBytes), record...)
	if canClassify && k.decode(moved, nil, 0) != valid {
		t.Fatalf("%q: valid is %t", moved, valid)
	}
}

func TestSeekerJudgesDamagedRecordsAtEveryEdge(t *testing.T) {
	const whole = `{ "a\\\"" :[-0.5e+3, 10,true ,null,{"":false}, [ ] ] ,"\u00e9\n":{ },"b":-12.25E2 ,"c":"\\\\"} `
	const bytesThatMatter = "{}[]:,\"\\ \n\x00\x1f-+0159.eEutnf/aAgG\x7f\xc3"
	k := &seeker{scanner: &newObjectDecoder(nil).scanner}
	r := rand.New(rand.NewPCG(1, 2))
	for at := range len(whole) {
		for edge := range blockBytes {
			checkSeekerValidity(t, k, []byte(whole), edge)
			checkSeekerValidity(t, k, []byte(whole[:at]), edge)
			checkSeekerValidity(t, k, slices.Delete([]byte(whole), at, at+1), edge)
		}
		for _, c := range []byte(bytesThatMatter) {
			for _, edge := range []int{at, at + 1, at + 2, r.IntN(blockBytes)} {
				checkSeekerValidity(t, k, slices.Insert([]byte(whole), at, c), edge)
				checkSeekerValidity(t, k, slices.Replace([]byte(whole), at, at+1, c), edge)
			}
		}
	}
}

func TestSeekerAgreesWithJxOnEveryShape(t *testing.T) {
	for _, shape := range shapes(300) {
		d := newObjectDecoder(shape.columns)
		d.seeker = &seeker{scanner: &d.scanner}
		for i, record := range shape.records {
			// More names than the seeker keeps, some of which differ only in their middles.
			for n := range 8 {
				record = slices.Concat(fmt.Appendf(nil, `{"a name that is longer than 24, %d %d, and ends alike":1,"%d %[1]d":2,`, i, n, n), record[1:])
			}
			if canClassify && !d.seeker.decode(record, oneRow(shape.columns), 0) {
				t.Fatalf("%s: declined %s", shape.name, record)
			}
			if canClassify {
				d.unpredicted = 1
			}
			if got, want := outcome(d.Decode, shape.columns, record), outcome(d.parse, shape.columns, record); got != want {
				t.Fatalf("%s gives %s, not %s", record, got, want)
			}
		}
	}
}
