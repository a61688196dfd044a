CREATE STREAM readings (k VARCHAR, v INT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);
CREATE STREAM running AS
  SELECT k, v,
         lag(v) OVER (PARTITION BY k ORDER BY ts) AS before,
         lag(v, 2, 0) OVER (PARTITION BY k ORDER BY ts) AS two_before,
         sum(v) OVER (PARTITION BY k ORDER BY ts) AS total,
         sum(v) OVER (PARTITION BY k ORDER BY ts ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) AS last_two,
         min(v) OVER (PARTITION BY k ORDER BY ts RANGE BETWEEN INTERVAL '2' SECOND PRECEDING AND CURRENT ROW) AS recent_min
  FROM readings;

-- Rows wait for the watermark, and are then taken in order of time.
INSERT INTO readings VALUES ('a', 2, '2026-01-01 00:00:02'), ('a', 1, '2026-01-01 00:00:01'), ('b', 100, '2026-01-01 00:00:02');
SELECT k, v FROM running;

-- For a, total is 1, 3, 7 and 15; last_two is 1, 3, 6 and 12; recent_min is 1, 1, 1 and 4.
\restart
INSERT INTO readings VALUES ('a', 4, '2026-01-01 00:00:03'), ('a', 8, '2026-01-01 00:00:05'), ('z', 0, '2026-01-01 00:00:20');
SELECT * FROM running ORDER BY k, v;

-- A row behind those already given is late.
INSERT INTO readings VALUES ('a', 16, '2026-01-01 00:00:05');

-- A pull query has them all. Rows of one time share a total: 1, 3, 7, 31 and 31.
SELECT v, sum(v) OVER (ORDER BY ts) AS total, count(*) OVER () AS n FROM readings WHERE k = 'a' ORDER BY v;

-- A list in a bounded frame ascends: {-1}, {-2,-1} and {-4,-2}.
SELECT collect_list(-v) OVER (ORDER BY ts ROWS 1 PRECEDING) AS pair FROM readings WHERE k = 'a' AND v < 8 ORDER BY v;

SELECT sum(v) OVER (ORDER BY v) FROM readings EMIT CHANGES;
SELECT lead(v) OVER (ORDER BY ts) FROM readings EMIT CHANGES;
SELECT sum(v) OVER (ORDER BY ts ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM readings;
SELECT lag(v) FROM readings;
