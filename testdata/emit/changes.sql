CREATE STREAM s (k VARCHAR, v INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts);
INSERT INTO s VALUES ('a', 5, '2026-01-01 00:00:01'), ('b', 1, '2026-01-01 00:00:02'), ('a', 3, '2026-01-01 00:00:06');

-- One result for each input row, even where the value stays the same, and none for other groups.
SELECT k, max(v) FROM s GROUP BY k EMIT CHANGES;

-- A row changes each window that it is in.
SELECT k, window_start::TIME AS since, sum(v) FROM s
  WINDOW HOPPING (SIZE 10 SECONDS, ADVANCE BY 5 SECONDS) WHERE k = 'a' GROUP BY k EMIT CHANGES;

-- DISCARDING gives only what is new, and RETRACTING takes the old row back first.
SELECT k, sum(v) FROM s GROUP BY k EMIT CHANGES DISCARDING;
SELECT k, sum(v) FROM s GROUP BY k EMIT CHANGES RETRACTING;

-- LIMIT ends a push query.
SELECT k, v FROM s EMIT CHANGES LIMIT 2;
