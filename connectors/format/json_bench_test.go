package format

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// shape is one way that producers lay out their records.
type shape struct {
	name    string
	columns []types.Column
	records [][]byte
}

// requestFields returns the fields of a log record of about 230 bytes.
func requestFields(r *rand.Rand) []string {
	failure := "null"
	if r.IntN(50) == 0 {
		failure = `"upstream said \"busy\""`
	}
	return []string{
		`"ts":"` + time.UnixMilli(1767225600000+r.Int64N(1e7)).UTC().Format("2006-01-02 15:04:05.000") + `"`,
		fmt.Sprintf(`"request_id":"%016x%016x"`, r.Uint64(), r.Uint64()),
		fmt.Sprintf(`"tenant":"tenant-%d"`, r.IntN(1000)),
		fmt.Sprintf(`"model":"model-%s"`, []string{"s", "mini", "large"}[r.IntN(3)]),
		fmt.Sprintf(`"user_id":%d`, r.IntN(1e6)),
		fmt.Sprintf(`"session_id":"s-%d"`, r.IntN(2000)),
		fmt.Sprintf(`"latency_ms":%g`, float64(r.IntN(1e5))/100),
		fmt.Sprintf(`"input_tokens":%d`, r.IntN(4000)),
		fmt.Sprintf(`"output_tokens":%d`, r.IntN(1000)),
		`"error":` + failure,
	}
}

func shapes(records int) []shape {
	r := rand.New(rand.NewPCG(1, 2))
	some := []types.Column{column("ts", types.Timestamp), column("tenant", types.String), column("latency_ms", types.Double)}
	all := slices.Concat(some, []types.Column{
		column("request_id", types.String), column("model", types.String), column("user_id", types.BigInt),
		column("session_id", types.String), column("input_tokens", types.Int), column("output_tokens", types.Int),
		column("error", types.String),
	})
	build := func(name string, columns []types.Column, change func([]string) []string) shape {
		s := shape{name: name, columns: columns}
		for range records {
			s.records = append(s.records, []byte("{"+strings.Join(change(requestFields(r)), ",")+"}"))
		}
		return s
	}
	same := func(fields []string) []string { return fields }
	replace := func(at int, field string) func([]string) []string {
		return func(fields []string) []string { return slices.Replace(fields, at, at+1, field) }
	}
	return []shape{
		build("none", nil, same),
		build("some", some, same),
		build("all", all, same),
		build("spaced", some, func(fields []string) []string {
			for i := range fields {
				fields[i] = " " + strings.Replace(fields[i], ":", ": ", 1)
			}
			return fields
		}),
		build("shuffled", some, func(fields []string) []string { return shuffled(r, fields) }),
		build("missing", some, func(fields []string) []string {
			at := r.IntN(len(fields))
			return slices.Delete(fields, at, at+1)
		}),
		build("epoch", some, replace(0, `"ts":1767225600693`)),
		build("precise", some, replace(6, `"latency_ms":-73.98765432101234`)),
		build("escapes", some, replace(2, `"tenant":"caf\u00e9 \"north\""`)),
		build("unicode", some, replace(2, `"tenant":"Grüße aus 東京"`)),
		build("nested", some, replace(1, `"trace":{"spans":[1,2,{"ok":true}],"by":"edge"}`)),
		build("wide", some, func(fields []string) []string {
			for i := range 90 {
				fields = append(fields, fmt.Sprintf(`"extra_%d":%d`, i, r.IntN(1000)))
			}
			return fields
		}),
		build("wide_shuffled", some, func(fields []string) []string { return shuffled(r, withExtras(r, fields, 90)) }),
		build("untidy", some, func(fields []string) []string { return untidy(r, withExtras(r, fields, 4)) }),
		build("wide_untidy", some, func(fields []string) []string { return untidy(r, withExtras(r, fields, 90)) }),
	}
}

func shuffled(r *rand.Rand, fields []string) []string {
	r.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	return fields
}

// withExtras adds fields of every kind, which no column takes.
func withExtras(r *rand.Rand, fields []string, n int) []string {
	for i := range n {
		value := [...]string{
			fmt.Sprint(r.IntN(100_000)),
			fmt.Sprintf(`"caf\u00e9 \"%d\"\n"`, r.IntN(1000)),
			fmt.Sprintf(`"Grüße aus 東京 %d"`, r.IntN(1000)),
			fmt.Sprintf(`{"id": %d, "tags": ["a", "b"], "ok": %t}`, r.IntN(1000), r.IntN(2) == 0),
			fmt.Sprint(r.Float64()),
			fmt.Sprintf(`"value-%x"`, r.Uint32()),
			fmt.Sprint(r.IntN(2) == 0),
		}[i%7]
		fields = append(fields, fmt.Sprintf(`"extra_field_%d":%s`, i, value))
	}
	return fields
}

// untidy gives each record its own order and spacing.
func untidy(r *rand.Rand, fields []string) []string {
	space := func() string { return "  "[:r.IntN(3)] }
	for i := range fields {
		fields[i] = space() + strings.Replace(fields[i], ":", space()+":"+space(), 1)
	}
	return shuffled(r, fields)
}

// benchmarkDecoder times each record of some whole batches.
func benchmarkDecoder(b *testing.B, d Decoder, columns []types.Column, records [][]byte) {
	rows := batch.New(batch.TypesOf(columns))
	b.SetBytes(int64(len(slices.Concat(records...)) / len(records)))
	b.ReportAllocs()
	b.ResetTimer()
	for done := 0; done < b.N; done += batch.DefaultRows {
		rows.Reset(min(batch.DefaultRows, b.N-done))
		DecodeAll(d, records[done%len(records):][:rows.Len], rows.Cols, 0, func(_ int32, err error) { b.Fatal(err) })
	}
}

// singly hides that a decoder takes groups.
type singly struct{ Decoder }

func BenchmarkDecodeJSON(b *testing.B) {
	for _, s := range shapes(8 * batch.DefaultRows) {
		b.Run(s.name, func(b *testing.B) { benchmarkDecoder(b, newObjectDecoder(s.columns), s.columns, s.records) })
		b.Run("singly_"+s.name, func(b *testing.B) { benchmarkDecoder(b, singly{newObjectDecoder(s.columns)}, s.columns, s.records) })
	}
}
