{{/* What each engine is given to run a fileJob or a kafkaJob. */}}

{{define "chronos files" -}}
{{range .Inputs -}}
CREATE STREAM {{.Name}} ({{.Columns}}, WATERMARK FOR ts AS ts - INTERVAL '4' SECOND) WITH (CONNECTOR='file', PATH={{quote .Dir}});
{{end -}}
CREATE {{.Kind}} answer {{if not .Output}}WITH (CONNECTOR='blackhole') {{end}}AS {{.Query}};
{{if .Output}}FLUSH; SELECT * FROM answer;{{end}}
{{end}}

{{/* DuckDB is told the columns, so that it need not sample the files, and may reorder rows, as its tuning guide advises.
     EXPLAIN ANALYZE computes every row and prints none. */}}
{{define "duckdb files" -}}
SET preserve_insertion_order = false;
{{range .Inputs -}}
CREATE VIEW {{.Name}} AS FROM read_ndjson({{quote (print .Dir "/*.jsonl")}}, columns = { {{- range .Fields}}{{.Name}}: '{{.Type}}', {{end}}});
{{end -}}
{{if .Output}}COPY ({{.Query}}) TO {{quote .Output}} (FORMAT csv){{else}}EXPLAIN ANALYZE {{.Query}}{{end}};
{{end}}

{{define "flink columns" -}}
{{range .Fields}}`{{.Name}}` {{if eq .Type "TIMESTAMP"}}TIMESTAMP_LTZ(3){{else if eq .Type "VARCHAR"}}STRING{{else}}{{.Type}}{{end}}, {{end}}
{{- end}}

{{define "flink json"}}'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601'{{end}}

{{/* Flink's tuning guide advises mini-batches. One of its readers may finish a small file and take a second, whose rows
     would then be late, so the run that is checked holds the watermark back. */}}
{{define "flink files" -}}
SET table.exec.mini-batch.enabled = true;
SET table.exec.mini-batch.allow-latency = 2s;
SET table.exec.mini-batch.size = 50000;
{{.Settings}}
{{range .Inputs -}}
CREATE TABLE {{.Name}} ({{template "flink columns" .}} WATERMARK FOR ts AS ts - INTERVAL {{if $.Output}}'1' DAY{{else}}'4' SECOND{{end}})
WITH ('connector' = 'filesystem', 'path' = {{quote .Dir}}, {{template "flink json"}});
{{end -}}
{{if not .Output}}CREATE TABLE answer WITH ('connector' = 'blackhole') AS {{end}}{{.Query}}
{{- end}}

{{/* The consumer and producer have the large batches and the compression that Kafka advises for throughput.
     An exactly-once sink commits at each checkpoint, and its transactions must time out within the broker's limit. */}}
{{define "flink kafka" -}}
SET execution.checkpointing.interval = 1s;
CREATE TABLE calls ({{template "flink columns" .Source}} WATERMARK FOR ts AS ts - INTERVAL '4' SECOND)
WITH ('connector' = 'kafka', 'topic' = '{{.Input}}', 'properties.bootstrap.servers' = '{{.Broker}}', {{template "flink json"}},
  'properties.group.id' = '{{.Output}}', 'scan.startup.mode' = 'earliest-offset',
  'properties.isolation.level' = 'read_committed', 'properties.max.poll.records' = '5000',
  'properties.max.partition.fetch.bytes' = '4194304', 'properties.receive.buffer.bytes' = '-1');
CREATE TABLE answer WITH ('connector' = 'kafka', 'topic' = '{{.Output}}', 'properties.bootstrap.servers' = '{{.Broker}}',
  'key.format' = 'raw', 'key.fields' = 'customer', 'value.format' = 'json', 'value.fields-include' = 'EXCEPT_KEY',
  'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '{{.Output}}',
  'properties.transaction.timeout.ms' = '600000',
  'properties.compression.type' = 'lz4', 'properties.batch.size' = '262144', 'properties.linger.ms' = '50')
AS SELECT customer, 1000 * CAST(TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', window_start) AS BIGINT) AS window_start, n, `bytes`, slowest
FROM ({{.Query}})
{{- end}}
