CREATE STREAM s (v INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts);
DECLARE c CURSOR FOR SELECT window_start::TIME AS since, window_end::TIME AS until, sum(v), max(v) FROM s
  WINDOW HOPPING (SIZE 10 SECONDS, ADVANCE BY 5 SECONDS) EMIT FINAL;

-- Each row is in two windows: the sums are 100, 110, 11 and 1.
INSERT INTO s VALUES (100, '2026-01-01 00:00:11'), (10, '2026-01-01 00:00:16'), (1, '2026-01-01 00:00:22'), (0, '2026-01-01 00:00:59');
FETCH ALL FROM c;

-- The size need not be a multiple of the advance: from 4, 8, 12, 16 and 20, the sums are 100, 110, 10, 11 and 1.
SELECT window_start::TIME AS since, window_end::TIME AS until, sum(v) FROM s
  WINDOW HOPPING (SIZE 10 SECONDS, ADVANCE BY 4 SECONDS) WHERE v > 0 ORDER BY 1;

-- With OFFSET, windows start at 2, 7, 12, 17 and 22: 100, 110, 10, 1 and 1.
SELECT window_start::TIME AS since, window_end::TIME AS until, sum(v) FROM s
  WINDOW HOPPING (SIZE 10 SECONDS, ADVANCE BY 5 SECONDS, OFFSET 2 SECONDS) WHERE v > 0 ORDER BY 1;

-- HOP takes the advance first, and gives the first answer again.
SELECT window_start::TIME AS since, window_end::TIME AS until, sum(v)
  FROM HOP(TABLE s, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '10' SECOND)
  WHERE v > 0 GROUP BY window_start, window_end ORDER BY 1;

-- Cumulating windows share a start: up to 15 and 20 the sums are 100 and 110, and then it starts again.
SELECT window_start::TIME AS since, window_end::TIME AS until, sum(v)
  FROM CUMULATE(TABLE s, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '10' SECOND)
  WHERE v > 0 GROUP BY window_start, window_end ORDER BY 2;
