-- Before it has any row, a partition has no watermark and holds the query back.
CREATE STREAM s (ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE STREAM copied AS SELECT ts FROM s;
CREATE TABLE counts AS SELECT count(*) AS n FROM copied WINDOW TUMBLING (SIZE 10 SECONDS) EMIT FINAL;
SELECT query, source, partition, watermark, lag, idle, blocking FROM chronos.watermarks ORDER BY query;

-- A paused writer is not an idle one, so the window waits for its rows.
INSERT INTO s VALUES ('2026-01-01 00:00:01');
PAUSE copied;
INSERT INTO s VALUES ('2026-01-01 00:00:02'), ('2026-01-01 00:00:10');
\clock +1h
SELECT query, watermark, lag, idle FROM chronos.watermarks ORDER BY query;
SELECT * FROM counts;
RESUME copied;
SELECT * FROM counts;

-- A watermark set by hand travels down the chain, never goes back, and survives a restart.
ALTER STREAM s ADVANCE WATERMARK TO '2026-01-01 00:00:20';
ALTER STREAM s ADVANCE WATERMARK TO '2026-01-01 00:00:05';
\restart
INSERT INTO s VALUES ('2026-01-01 00:00:19');
SELECT * FROM counts;
