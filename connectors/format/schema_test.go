package format_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/avro"
	ft "github.com/chronos-sql/chronos/connectors/format/internal/formattest"
	"github.com/chronos-sql/chronos/connectors/format/jsonschema"
	"github.com/chronos-sql/chronos/connectors/format/protobuf"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// codec is one format of some columns.
type codec struct {
	name    string
	encoder format.Encoder
	decoder func(read []types.Column) format.Decoder
}

func codecsOf(columns []types.Column) []codec {
	var o format.SchemaOptions
	of := func(name string, s format.Schema) codec {
		return codec{name, ft.Must(s.NewEncoder(columns, false)), func(read []types.Column) format.Decoder {
			return ft.Must(s.NewDecoder(read, false))
		}}
	}
	return []codec{
		{"json", format.NewJSONEncoder(columns, false), func(read []types.Column) format.Decoder { return format.NewJSONDecoder(read, false) }},
		of("avro", ft.Must(avro.Parse(ft.Must(avro.Generate(columns, o)), nil))),
		of("protobuf", ft.Must(protobuf.Parse(ft.Must(protobuf.Generate(columns, o)), nil, ""))),
		of("json_sr", ft.Must(jsonschema.Parse(ft.Must(jsonschema.Generate(columns, o)), nil))),
	}
}

// workload is the same rows for every format. A query reads the first three columns.
type workload struct {
	name    string
	columns []types.Column
	rows    *batch.Batch
}

func workloads() []workload {
	r := rand.New(rand.NewPCG(1, 2))
	build := func(name, moreColumns string, moreFields func() string) workload {
		columns := ft.Columns("ts TIMESTAMP, tenant VARCHAR, latency_ms DOUBLE, request_id VARCHAR, model VARCHAR, " +
			"user_id BIGINT, session_id VARCHAR, input_tokens INT, output_tokens INT, error VARCHAR" + moreColumns)
		rows, d := batch.New(batch.TypesOf(columns)), format.NewJSONDecoder(columns, false)
		rows.Reset(batch.DefaultRows)
		for row := range int32(batch.DefaultRows) {
			record := fmt.Appendf(nil, `{"ts":%d,"tenant":"tenant-%d","latency_ms":%g,"request_id":"%016x%016x","model":"model-%d",`+
				`"user_id":%d,"session_id":"s-%d","input_tokens":%d,"output_tokens":%d%s}`,
				1767225600000+r.Int64N(1e7), r.IntN(1000), float64(r.IntN(1e5))/100, r.Uint64(), r.Uint64(), r.IntN(3),
				r.IntN(1e6), r.IntN(2000), r.IntN(4000), r.IntN(1000), moreFields())
			ft.Must(row, d.Decode(record, rows.Cols, row))
		}
		return workload{name, columns, rows}
	}
	var extras string
	for i := range 90 {
		extras += fmt.Sprintf(", extra_%d INT", i)
	}
	return []workload{
		build("flat", "", func() string { return "" }),
		build("wide", extras, func() (fields string) {
			for i := range 90 {
				fields += fmt.Sprintf(`,"extra_%d":%d`, i, r.IntN(1000))
			}
			return fields
		}),
		build("nested", ", spans ARRAY<INT>, tags MAP<VARCHAR,VARCHAR>, bill STRUCT<cost DECIMAL<10,2>, due DATE>", func() string {
			return fmt.Sprintf(`,"spans":[%d,2,3],"tags":{"zone":"a","tier":"free"},"bill":{"cost":%d.25,"due":20000}`, r.IntN(1000), r.IntN(1000))
		}),
	}
}

func (w workload) records(c codec) (records [][]byte) {
	for row := range int32(w.rows.Len) {
		records = append(records, ft.Must(c.encoder.Append(nil, w.rows.Cols, row)))
	}
	return records
}

func TestFormatsDoNotAllocateForEachRow(t *testing.T) {
	for _, w := range workloads() {
		for _, c := range codecsOf(w.columns) {
			d, into := c.decoder(w.columns), batch.New(batch.TypesOf(w.columns))
			var record []byte
			allocations := testing.AllocsPerRun(2, func() {
				into.Reset(w.rows.Len)
				for row := range int32(w.rows.Len) {
					record = ft.Must(c.encoder.Append(record[:0], w.rows.Cols, row))
					ft.Must(row, d.Decode(record, into.Cols, row))
				}
			})
			if allocations > 10 {
				t.Errorf("%s, %s: %v allocations in a batch", w.name, c.name, allocations)
			}
		}
	}
}

func BenchmarkFormats(b *testing.B) {
	for _, w := range workloads() {
		for _, c := range codecsOf(w.columns) {
			records := w.records(c)
			decode := func(read []types.Column) func(*testing.B) {
				return func(b *testing.B) {
					d, into := c.decoder(read), batch.New(batch.TypesOf(read))
					for done := 0; done < b.N; done += into.Len {
						into.Reset(min(len(records), b.N-done))
						format.DecodeAll(d, records[:into.Len], into.Cols, 0, func(_ int32, err error) { b.Fatal(err) })
					}
				}
			}
			b.Run(w.name+"/decode_all/"+c.name, decode(w.columns))
			b.Run(w.name+"/decode_three/"+c.name, decode(w.columns[:3]))
			b.Run(w.name+"/encode/"+c.name, func(b *testing.B) {
				var record []byte
				for i := uint(0); b.Loop(); i++ {
					record = ft.Must(c.encoder.Append(record[:0], w.rows.Cols, int32(i%batch.DefaultRows)))
				}
			})
		}
	}
}
