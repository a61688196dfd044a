CREATE STREAM s (ts TIMESTAMP, WATERMARK FOR ts AS ts);
DECLARE days CURSOR FOR SELECT window_start, window_end - window_start AS length, count(*) FROM s
  WINDOW TUMBLING (SIZE 1 DAY, TIME ZONE 'Europe/Berlin') EMIT FINAL;

-- In Berlin, 29 March has 23 hours and two rows, and 30 March has one.
-- 25 October has 25 hours, with a row in its first and in its last.
INSERT INTO s VALUES ('2026-03-28 23:30Z'), ('2026-03-29 21:30Z'), ('2026-03-29 22:30Z'),
  ('2026-10-24 22:30Z'), ('2026-10-25 22:30Z'), ('2026-12-01 00:00Z');
FETCH ALL FROM days;

-- A business day from 06:00 follows the clock change too: 05:00 UTC before it, 04:00 after.
SELECT window_start, window_end, count(*) FROM s
  WINDOW TUMBLING (SIZE 1 DAY, OFFSET 6 HOURS, TIME ZONE 'Europe/Berlin') WHERE ts < '2026-04-01' ORDER BY 1;

-- Two-day windows that hold 29 March have 47 hours, and the counts are 2, 3 and 1.
SELECT window_start, window_end, count(*) FROM s
  WINDOW HOPPING (SIZE 2 DAYS, ADVANCE BY 1 DAY, TIME ZONE 'Europe/Berlin') WHERE ts < '2026-04-01' ORDER BY 1;

-- India's hours start at half past.
SELECT window_start, count(*) FROM s
  WINDOW TUMBLING (SIZE 1 HOUR, TIME ZONE 'Asia/Kolkata') WHERE ts >= '2026-12-01';
