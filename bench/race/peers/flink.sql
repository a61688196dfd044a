{{define "flink calls" -}}
CREATE TABLE calls (ts TIMESTAMP_LTZ(3), trace STRING, customer STRING, route STRING, account BIGINT, visit STRING,
  millis DOUBLE, `bytes` BIGINT, fault STRING, WATERMARK FOR ts AS ts - INTERVAL '4' SECOND)
WITH ('format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601',
{{- end}}

{{define "flink totals"}}count(*) AS n, sum(`bytes`) AS `bytes`, max(millis) AS slowest{{end}}

{{/* The consumer and producer have the large batches and the compression that Kafka advises for throughput.
     An exactly-once sink commits at each checkpoint, and its transactions must time out within the broker's limit. */}}
{{define "flink kafka" -}}
SET execution.checkpointing.interval = 1s;
{{template "flink calls"}} 'connector' = 'kafka', 'topic' = '{{.Input}}', 'properties.bootstrap.servers' = '{{.Broker}}',
  'properties.group.id' = '{{.Output}}', 'scan.startup.mode' = 'earliest-offset',
  'properties.isolation.level' = 'read_committed', 'properties.max.poll.records' = '5000',
  'properties.max.partition.fetch.bytes' = '4194304', 'properties.receive.buffer.bytes' = '-1');
CREATE TABLE answer WITH ('connector' = 'kafka', 'topic' = '{{.Output}}', 'properties.bootstrap.servers' = '{{.Broker}}',
  'key.format' = 'raw', 'key.fields' = 'customer', 'value.format' = 'json', 'value.fields-include' = 'EXCEPT_KEY',
  'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '{{.Output}}',
  'properties.transaction.timeout.ms' = '600000',
  'properties.compression.type' = 'lz4', 'properties.batch.size' = '262144', 'properties.linger.ms' = '50')
AS SELECT customer, 1000 * CAST(TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', window_start) AS BIGINT) AS window_start, n, `bytes`, slowest
FROM ({{template "flink tumbling"}})
{{- end}}

{{define "flink files" -}}
{{template "flink calls"}} 'connector' = 'filesystem', 'path' = '{{.Input}}');
CREATE TABLE answer
WITH ({{if .Output}}'connector' = 'filesystem', 'path' = '{{.Output}}', 'format' = 'csv'{{else}}'connector' = 'blackhole'{{end}})
AS {{.Query}}
{{- end}}

{{/* Window functions in FROM are the form that Flink optimizes best: it slices them and aggregates in two phases. */}}
{{define "flink tumbling" -}}
SELECT customer, window_start, {{template "flink totals"}}
FROM TUMBLE(TABLE calls, DESCRIPTOR(ts), INTERVAL '1' MINUTE) GROUP BY customer, window_start, window_end
{{- end}}

{{define "flink hopping" -}}
SELECT customer, window_start, {{template "flink totals"}}
FROM HOP(TABLE calls, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '10' MINUTE) GROUP BY customer, window_start, window_end
{{- end}}

{{define "flink sessions" -}}
SELECT visit, window_start, {{template "flink totals"}}
FROM SESSION(TABLE calls PARTITION BY visit, DESCRIPTOR(ts), INTERVAL '5' SECOND) GROUP BY visit, window_start, window_end
{{- end}}

{{define "flink million keys" -}}
SELECT account, window_start, {{template "flink totals"}}
FROM TUMBLE(TABLE calls, DESCRIPTOR(ts), INTERVAL '30' MINUTE) GROUP BY account, window_start, window_end
{{- end}}

{{define "flink distinct" -}}
SELECT route, window_start, count(DISTINCT account) AS accounts
FROM TUMBLE(TABLE calls, DESCRIPTOR(ts), INTERVAL '5' MINUTE) GROUP BY route, window_start, window_end
{{- end}}
