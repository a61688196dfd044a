{{/* DuckDB computes the batch answer. It is told the columns, so that it need not sample the files, and may reorder rows,
     as its tuning guide advises. EXPLAIN ANALYZE computes every row and prints none. */}}
{{define "duckdb files" -}}
SET preserve_insertion_order = false;
CREATE VIEW calls AS SELECT * FROM read_ndjson('{{.Input}}/*.jsonl', columns = {ts: 'TIMESTAMP', trace: 'VARCHAR', customer: 'VARCHAR',
  route: 'VARCHAR', account: 'BIGINT', visit: 'VARCHAR', millis: 'DOUBLE', bytes: 'BIGINT', fault: 'VARCHAR'});
{{if .Output}}COPY ({{.Query}}) TO '{{.Output}}/rows.csv' (HEADER false){{else}}EXPLAIN ANALYZE {{.Query}}{{end}};
{{end}}

{{define "duckdb totals"}}count(*) AS n, sum(bytes) AS bytes, max(millis) AS slowest{{end}}

{{define "duckdb tumbling" -}}
SELECT customer, time_bucket(INTERVAL 1 MINUTE, ts) AS window_start, {{template "duckdb totals"}} FROM calls GROUP BY ALL
{{- end}}

{{/* Each minute is added up once, and then counted into the ten windows that hold it. */}}
{{define "duckdb hopping" -}}
WITH minutes AS ({{template "duckdb tumbling"}})
SELECT customer, window_start - back * INTERVAL 1 MINUTE, sum(n), sum(bytes), max(slowest)
FROM minutes CROSS JOIN generate_series(0, 9) AS steps(back) GROUP BY ALL
{{- end}}

{{/* A call that follows a gap starts a session, and each call belongs to the latest start. */}}
{{define "duckdb sessions" -}}
WITH spaced AS (
  SELECT visit, ts, bytes, millis, lag(ts, 1, '-infinity') OVER (PARTITION BY visit ORDER BY ts) AS previous FROM calls
), placed AS (
  SELECT *, max(ts) FILTER (previous < ts - INTERVAL 5 SECOND) OVER (PARTITION BY visit ORDER BY ts) AS window_start FROM spaced
)
SELECT visit, window_start, {{template "duckdb totals"}} FROM placed GROUP BY ALL
{{- end}}

{{define "duckdb million keys" -}}
SELECT account, time_bucket(INTERVAL 30 MINUTE, ts), {{template "duckdb totals"}} FROM calls GROUP BY ALL
{{- end}}

{{define "duckdb distinct" -}}
SELECT route, time_bucket(INTERVAL 5 MINUTE, ts), count(DISTINCT account) FROM calls GROUP BY ALL
{{- end}}
