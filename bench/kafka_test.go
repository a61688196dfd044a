//go:build linux

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/chronos-sql/chronos/bench/internal/calls"
)

// BenchmarkKafka reads a backlog and writes back exactly once.
func BenchmarkKafka(b *testing.B) {
	k := kafka(b)
	topic := must(k.Backlog(b.Context(), partitions, events, calls.AppendJSON))
	for _, c := range []struct{ name, kind, query string }{
		{"final", "TABLE", calls.Tumbling},
		{"changes", "TABLE", calls.Windowed("customer", "TUMBLING (SIZE 1 MINUTE)", "CHANGES")},
		{"copy", "STREAM", "SELECT ts, customer, account, millis FROM calls"},
	} {
		b.Run(c.name, func(b *testing.B) {
			script := calls.InTopic(topic, "JSON") + fmt.Sprintf("CREATE %s result WITH (KAFKA_TOPIC='%s') AS %s; FLUSH; SELECT rows_in FROM chronos.queries;", c.kind, k.NewName(), c.query)
			run(b, script, "--kafka", k.Address).expect(b, fmt.Sprint(events)).report(b, events)
		})
	}
}

const (
	callSchemaID = 1
	callSchema   = `{"type": "record", "name": "Call", "fields": [
		{"name": "ts", "type": {"type": "long", "logicalType": "timestamp-millis"}},
		{"name": "trace", "type": "string"}, {"name": "customer", "type": "string"}, {"name": "route", "type": "string"},
		{"name": "account", "type": "long"}, {"name": "visit", "type": "string"}, {"name": "millis", "type": "double"},
		{"name": "bytes", "type": "long"}, {"name": "fault", "type": ["null", "string"]}]}`
)

func avroEncoder() calls.Encoder {
	schema := avro.MustParse(callSchema)
	return func(dst []byte, c calls.Call) []byte {
		record := map[string]any{}
		for _, f := range fieldsOf(c) {
			record[f.name] = f.value
		}
		record["ts"] = c.At
		return must(schema.AppendEncode(must(new(sr.ConfluentHeader).AppendEncode(dst, callSchemaID, nil)), record))
	}
}

// BenchmarkIrregularTopics compares other topics, and many readers of one, with one query over two partitions of JSON.
func BenchmarkIrregularTopics(b *testing.B) {
	k, registry := kafka(b), srfake.New()
	defer registry.Close()
	registry.SeedSchema("calls-value", 1, callSchemaID, sr.Schema{Schema: callSchema})
	flags := []string{"--kafka", k.Address, "--schema-registry", registry.URL()}

	measure := func(b *testing.B, topic, format string, queries, rows int) outcome {
		var script strings.Builder
		script.WriteString(calls.InTopic(topic, format))
		for i := range queries {
			fmt.Fprintf(&script, "CREATE TABLE result%d WITH (CONNECTOR='blackhole') AS %s;\n", i, calls.Tumbling)
		}
		script.WriteString("FLUSH; SELECT sum(rows_in), sum(rows_rejected) FROM chronos.queries;")
		return faster(b, script.String(), flags...).expect(b, fmt.Sprint(queries*rows, ",0"))
	}
	rows := rowsToFill(calls.AppendJSON)
	regular := must(k.Backlog(b.Context(), partitions, rows, calls.AppendJSON))
	for _, c := range []struct {
		name, format              string
		encode                    calls.Encoder
		partitions, queries, rows int
	}{
		{"avro", "AVRO", avroEncoder(), partitions, 1, rows},
		{"64_partitions", "JSON", calls.AppendJSON, 64, 1, rows},
		{"100_queries", "JSON", calls.AppendJSON, partitions, 100, rows / 20},
	} {
		b.Run(c.name, func(b *testing.B) {
			topic := must(k.Backlog(b.Context(), c.partitions, c.rows, c.encode))
			// A row counts once for each query that reads it.
			irregular, read := measure(b, topic, c.format, c.queries, c.rows), c.queries*c.rows
			irregular.report(b, read)
			compare(b, "Mrows/s", irregular.millionsASecond(read), measure(b, regular, "JSON", 1, rows).millionsASecond(rows))
		})
	}
}
