-- A row that bridges two sessions deletes both by their own keys, and one of 3 rows remains.
CREATE STREAM s (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE TABLE visits AS SELECT k, count(*) AS n FROM s
  WINDOW SESSION (10 SECONDS, GRACE PERIOD 60 SECONDS) GROUP BY k EMIT CHANGES;
DECLARE c CURSOR FOR SELECT k, window_start::TIME AS since, window_end::TIME AS until, count(*) FROM s
  WINDOW SESSION (10 SECONDS, GRACE PERIOD 60 SECONDS) GROUP BY k EMIT CHANGES;
INSERT INTO s VALUES ('a', '2026-01-01 00:00:00'), ('a', '2026-01-01 00:00:18'), ('a', '2026-01-01 00:00:09');
FETCH ALL FROM c;
SELECT * FROM visits;

-- The merged session can still grow after a restart.
\restart
INSERT INTO s VALUES ('a', '2026-01-01 00:00:28');
SELECT * FROM visits;
