-- Each file is a partition, and a row is late only by its own partition's watermark.
-- One file has rows at 1 and 1000, the other at 2: the first window has 2.
CREATE STREAM ahead (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (CONNECTOR='file', PATH='data/ahead_*.csv');
SELECT window_start::TIME AS since, count(*) FROM ahead WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;

-- One file has 12 and then 7, the other 3. So 7 counts in [5, 15), and not in [0, 10).
CREATE STREAM overlap (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (CONNECTOR='file', PATH='data/overlap_*.csv');
SELECT window_start::TIME AS since, window_end::TIME AS until, count(*) FROM overlap
  WINDOW HOPPING (SIZE 10 SECONDS, ADVANCE BY 5 SECONDS) GROUP BY k EMIT FINAL;

-- The end of the input fires a pending trigger too.
SELECT k, count(*) FROM ahead GROUP BY k EMIT CHANGES EVERY 100 ROWS;
