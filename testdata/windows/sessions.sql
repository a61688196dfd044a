CREATE STREAM s (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
DECLARE c CURSOR FOR SELECT k, window_start::TIME AS since, window_end::TIME AS until, WINDOWEND % 60000 AS last_ms, count(*) FROM s
  WINDOW SESSION (10 SECONDS) GROUP BY k EMIT FINAL;

-- Rows exactly one gap apart share a session, so it stays open until the watermark passes its end.
INSERT INTO s VALUES ('a', '2026-01-01 00:00:00'), ('a', '2026-01-01 00:00:10'), ('b', '2026-01-01 00:00:20');
FETCH ALL FROM c;

-- WINDOWEND is the last row's time, and window_end is one gap later.
INSERT INTO s VALUES ('b', '2026-01-01 00:00:21');
FETCH ALL FROM c;

-- This row would have extended the emitted session. Its own is still open, so it starts another.
-- The next one's own session would have closed at 15, so it is late.
INSERT INTO s VALUES ('a', '2026-01-01 00:00:15'), ('a', '2026-01-01 00:00:05'), ('c', '2026-01-01 00:00:59');
FETCH ALL FROM c;

-- The batch answer has all four rows of a in one session.
SELECT k, window_start::TIME AS since, window_end::TIME AS until, count(*)
  FROM SESSION(TABLE s PARTITION BY k, DESCRIPTOR(ts), INTERVAL '10' SECOND)
  GROUP BY k, window_start, window_end ORDER BY k;

-- A row more than MAX DURATION after the first starts the next session: 0 to 10, and 15.
SELECT window_start::TIME AS since, window_end::TIME AS until, count(*) FROM s
  WINDOW SESSION (10 SECONDS, MAX DURATION 10 SECONDS) WHERE k = 'a' GROUP BY k ORDER BY 1;
