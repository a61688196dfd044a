-- A late row changes nothing, and is kept with its position and the watermark that refused it.
CREATE STREAM s (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE TABLE counts AS SELECT k, count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;
INSERT INTO s VALUES ('a', '2026-01-01 00:00:01'), ('a', '2026-01-01 00:00:25'), ('a', '2026-01-01 00:00:02');
SELECT * FROM counts;
SELECT query, source, partition, position, reason, detail, record FROM chronos.rejects;
SELECT name, state, error, rows_in, rows_out, rows_rejected FROM chronos.queries;

-- No row is late for a SELECT without EMIT.
SELECT window_start::TIME AS since, count(*) FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k ORDER BY 1;

-- A row that a filter drops still moves the watermark.
CREATE TABLE filtered AS SELECT k, count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS) WHERE ts < '2026-01-01 00:00:20' GROUP BY k EMIT FINAL;
SELECT * FROM filtered;

-- The watermark survives a restart.
DROP TABLE filtered;
\restart
INSERT INTO s VALUES ('a', '2026-01-01 00:00:03');
SELECT name, rows_in, rows_rejected FROM chronos.queries;

-- A row with no time has no window.
INSERT INTO s VALUES ('a', NULL);
