CREATE STREAM s (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);

-- A windowed subquery is FINAL, so each of its counts is seen once.
DECLARE nested CURSOR FOR SELECT window_start::TIME AS since, window_end::TIME AS until, max(n) AS peak, sum(n) AS total
  FROM (SELECT k, count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k) AS tens
  WINDOW TUMBLING (SIZE 30 SECONDS) EMIT FINAL;

-- Grouping on both bounds, under any alias, is itself windowed.
DECLARE regrouped CURSOR FOR SELECT opens::TIME, count(*) AS keys
  FROM (SELECT k, window_start AS opens, window_end AS closes, count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k) AS tens
  GROUP BY opens, closes EMIT FINAL;

-- The same through a stored stream, which carries the watermark.
CREATE STREAM tens AS SELECT k, window_start AS opens, count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;
CREATE TABLE thirties AS SELECT max(n) AS peak, sum(n) AS total FROM tens WINDOW TUMBLING (SIZE 30 SECONDS) EMIT FINAL;

-- The first half minute has a peak of 2 and a total of 4. The row at 30 closes it, though it yields no inner row.
INSERT INTO s VALUES ('a', '2026-01-01 00:00:01'), ('a', '2026-01-01 00:00:02'), ('b', '2026-01-01 00:00:03'), ('a', '2026-01-01 00:00:25');
FETCH ALL FROM nested;
INSERT INTO s VALUES ('a', '2026-01-01 00:00:30');
FETCH ALL FROM nested;
FETCH ALL FROM regrouped;
SELECT * FROM thirties;
