//go:build linux

package bench

import (
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/chronos-sql/chronos/bench/internal/calls"
)

var megabytes = flag.Int("megabytes", 400, "how much input each irregular benchmark reads")

// rowsToFill returns about how many calls make up an input.
func rowsToFill(encode calls.Encoder) int {
	const sample = 1000
	var text []byte
	for _, c := range calls.Series(sample) {
		text = encode(text, c)
	}
	return *megabytes * 1e6 * sample / len(text)
}

// A field's value is nil, a number, a verbatim, or a string that Go and JSON quote alike.
type field struct {
	name  string
	value any
}

// A verbatim is JSON text.
type verbatim string

const customerField = 2

func fieldsOf(c calls.Call) []field {
	var fault any
	if c.Faulty {
		fault = `the peer said "later"`
	}
	return []field{
		{"ts", c.At.Format(calls.TimeLayout)}, {"trace", fmt.Sprintf("%016x%016x", c.Trace[0], c.Trace[1])}, {"customer", c.CustomerName()},
		{"route", fmt.Sprint("/v1/route/", c.Route)}, {"account", c.Account}, {"visit", fmt.Sprint("v", c.Visit)},
		{"millis", c.Millis}, {"bytes", c.Bytes}, {"fault", fault},
	}
}

// A twist changes a record, in a way that leaves its totals as they were.
type twist func([]field, *rand.Rand) []field

func shuffled(fields []field, r *rand.Rand) []field {
	r.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	return fields
}

// escaped and nonASCII change both a field that the query reads and one that it skips.
func escaped(fields []field, _ *rand.Rand) []field {
	fields[customerField].value = fmt.Sprintf("\"%s\"\t\\", fields[customerField].value)
	return append(fields, field{"note", verbatim(`"caf\u00e9 \ud83d\ude00\nC:\\logs\/\"today\""`)})
}

func nonASCII(fields []field, _ *rand.Rand) []field {
	fields[customerField].value = fmt.Sprint("Müller-東京-", fields[customerField].value)
	return append(fields, field{"città", "Αθήνα, Москва, 서울 🚀"})
}

func nested(fields []field, r *rand.Rand) []field {
	client := fmt.Sprintf(`{"agent":{"name":"curl","version":[8,%d]},"hops":[{"ms":%d},{"ms":1.5,"tags":["a","b"]}],"tls":true}`, r.IntN(20), r.IntN(500))
	return append(fields, field{"client", verbatim(client)})
}

func hundredFields(fields []field, r *rand.Rand) []field {
	for i := len(fields); i < 100; i++ {
		extra := field{"extra" + strconv.Itoa(i), r.IntN(100_000)}
		if i%2 == 0 {
			extra.value = strconv.FormatUint(r.Uint64()>>r.IntN(48), 36)
		}
		fields = append(fields, extra)
	}
	return fields
}

// twistedJSON writes objects with up to the given number of spaces around each key and value.
func twistedJSON(spaces int, twists ...twist) calls.Encoder {
	return func(dst []byte, c calls.Call) []byte {
		fields, r := fieldsOf(c), rand.New(rand.NewPCG(c.Trace[0], c.Trace[1]))
		for _, change := range twists {
			fields = change(fields, r)
		}
		mark := func(punctuation byte) {
			for range r.IntN(spaces + 1) {
				dst = append(dst, ' ')
			}
			dst = append(dst, punctuation)
			for range r.IntN(spaces + 1) {
				dst = append(dst, ' ')
			}
		}
		before := byte('{')
		for _, f := range fields {
			mark(before)
			dst, before = append(append(append(dst, '"'), f.name...), '"'), ','
			mark(':')
			switch value := f.value.(type) {
			case nil:
				dst = append(dst, "null"...)
			case string:
				dst = strconv.AppendQuote(dst, value)
			default:
				dst = fmt.Append(dst, value)
			}
		}
		mark('}')
		return dst
	}
}

const csvHeader = "ts,trace,customer,route,account,visit,millis,bytes,fault\n"

func appendCSV(dst []byte, c calls.Call) []byte {
	for _, f := range fieldsOf(c) {
		if f.name != "fault" {
			dst = fmt.Append(dst, f.value, ",")
		}
	}
	if c.Faulty {
		dst = append(dst, `"the peer said ""later"""`...)
	}
	return dst
}

func hotKey(dst []byte, c calls.Call) []byte {
	if c.Account%100 != 0 {
		c.Customer = 500
	}
	return calls.AppendJSON(dst, c)
}

// A layout says how calls are put into files.
type layout struct {
	name    string
	encode  calls.Encoder
	files   int
	csv     bool
	gzipped bool
}

// An input is a folder of calls. Its size is before compression.
type input struct {
	dir        string
	rows, size int
}

func (l layout) write(b *testing.B) input {
	in := input{dir: b.TempDir(), rows: rowsToFill(l.encode)}
	ext, header := "jsonl", ""
	if l.csv {
		ext, header = "csv", csvHeader
	}
	must(0, calls.WriteFiles(in.dir, ext, header, l.files, in.rows, l.encode))
	for _, name := range must(filepath.Glob(filepath.Join(in.dir, "*"))) {
		in.size += int(must(os.Stat(name)).Size())
		if l.gzipped {
			plain, packed := must(os.Open(name)), must(os.Create(name+".gz"))
			w := gzip.NewWriter(packed)
			must(io.Copy(w, plain))
			must(0, errors.Join(w.Close(), packed.Sync(), packed.Close(), plain.Close(), os.Remove(name)))
		}
	}
	return in
}

// tumble times the tumbling workload, and checks that its rows add up to the input's.
func (in input) tumble(b *testing.B) outcome {
	var bytes int
	for _, c := range calls.Series(in.rows) {
		bytes += c.Bytes
	}
	script := calls.InFiles(in.dir) + "CREATE TABLE result AS " + calls.Tumbling + "; FLUSH; SELECT sum(n), sum(bytes) FROM result;"
	return faster(b, script).expect(b, fmt.Sprint(in.rows, ",", bytes))
}

// BenchmarkIrregularFiles compares each input's bytes a second with those of compact JSON in two files, timed just after it.
func BenchmarkIrregularFiles(b *testing.B) {
	regular := layout{encode: calls.AppendJSON, files: partitions}.write(b)
	for _, l := range []layout{
		{name: "shuffled_keys", files: partitions, encode: twistedJSON(0, shuffled)},
		{name: "spaces", files: partitions, encode: twistedJSON(2)},
		{name: "escapes", files: partitions, encode: twistedJSON(0, escaped)},
		{name: "non_ascii", files: partitions, encode: twistedJSON(0, nonASCII)},
		{name: "nested", files: partitions, encode: twistedJSON(0, nested)},
		{name: "100_fields", files: partitions, encode: twistedJSON(0, hundredFields)},
		{name: "all_at_once", files: partitions, encode: twistedJSON(2, escaped, nonASCII, nested, hundredFields, shuffled)},
		{name: "csv", files: partitions, encode: appendCSV, csv: true},
		{name: "gzip", files: partitions, encode: calls.AppendJSON, gzipped: true},
		{name: "hot_key", files: partitions, encode: hotKey},
		{name: "one_file", files: 1, encode: calls.AppendJSON},
		{name: "64_files", files: 64, encode: calls.AppendJSON},
	} {
		b.Run(l.name, func(b *testing.B) {
			in := l.write(b)
			irregular := in.tumble(b)
			irregular.report(b, in.rows)
			compare(b, "MB/s", irregular.millionsASecond(in.size), regular.tumble(b).millionsASecond(regular.size))
		})
	}
}

func compare(b *testing.B, unit string, irregular, regular float64) {
	b.ReportMetric(irregular, unit)
	b.ReportMetric(regular, "regular-"+unit)
	b.ReportMetric(irregular/regular, "x-regular")
}
