-- However far time jumps, every closed window is emitted, in the order of their ends.
CREATE STREAM s (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
INSERT INTO s VALUES ('a', '2026-01-01 00:00:01'), ('a', '2026-01-01 00:00:15'), ('a', '2026-01-01 01:23:20');
SELECT k, window_start::TIME AS since, window_end::TIME AS until, count(*) FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;

-- The empty windows of half a century cost nothing.
INSERT INTO s VALUES ('a', '2076-01-01');
SELECT window_start, count(*) FROM s WINDOW HOPPING (SIZE 2 SECONDS, ADVANCE BY 1 SECOND) GROUP BY k EMIT FINAL;

-- A shutdown closes no window: 2076 is still missing.
CREATE TABLE counts AS SELECT k, count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;
\restart
SELECT * FROM counts;
