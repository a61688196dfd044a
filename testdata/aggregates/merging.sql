-- Hopping windows and sessions merge partial results, here across a restart.
CREATE STREAM s (v INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE TABLE hops AS SELECT count(DISTINCT v) AS different, approx_count_distinct(v) AS about, median(v) AS middle,
  round(var_pop(v), 2) AS spread, earliest(v) AS oldest, latest(v) AS newest, sum(v) FILTER (WHERE v > 1) AS large
  FROM s WINDOW HOPPING (SIZE 10 SECONDS, ADVANCE BY 5 SECONDS, GRACE PERIOD 20 SECONDS) EMIT FINAL;
CREATE TABLE sessions AS SELECT count(DISTINCT v) AS different, approx_count_distinct(v) AS about, median(v) AS middle,
  round(var_pop(v), 2) AS spread, earliest(v) AS oldest, latest(v) AS newest, sum(v) FILTER (WHERE v > 1) AS large
  FROM s WINDOW SESSION (5 SECONDS, GRACE PERIOD 20 SECONDS) EMIT FINAL;
INSERT INTO s VALUES (1, '2026-01-01 00:00:01'), (7, '2026-01-01 00:00:09');
\restart
INSERT INTO s VALUES (1, '2026-01-01 00:00:05'), (0, '2026-01-01 00:01:40');

-- Over 1, 1 and 7, both give 2, 2, 1, 8, 1, 7 and 7.
SELECT * FROM hops WHERE window_start = '2026-01-01 00:00:00';
SELECT * FROM sessions;
