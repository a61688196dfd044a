CREATE STREAM s (ts TIMESTAMP, WATERMARK FOR ts AS ts);
DECLARE c CURSOR FOR SELECT window_start::TIME AS since, count(*), emit_kind FROM s
  WINDOW TUMBLING (SIZE 10 SECONDS, GRACE PERIOD 5 SECONDS) EMIT CHANGES ON WATERMARK;

-- Nothing before the window's end, and then 2 on time.
INSERT INTO s VALUES ('2026-01-01 00:00:01'), ('2026-01-01 00:00:02');
FETCH ALL FROM c;
INSERT INTO s VALUES ('2026-01-01 00:00:10');
FETCH ALL FROM c;

-- Each row within grace is a correction.
INSERT INTO s VALUES ('2026-01-01 00:00:03'), ('2026-01-01 00:00:04');
FETCH ALL FROM c;

-- The close repeats nothing, and a row after it is set aside.
INSERT INTO s VALUES ('2026-01-01 00:00:15'), ('2026-01-01 00:00:05');
FETCH ALL FROM c;

-- Plain CHANGES labels its rows by the watermark too, and FINAL is on time.
SELECT window_start::TIME AS since, count(*), emit_kind FROM s WINDOW TUMBLING (SIZE 10 SECONDS, GRACE PERIOD 1 MINUTE) EMIT CHANGES;
SELECT window_start::TIME AS since, count(*), emit_kind FROM s WINDOW TUMBLING (SIZE 10 SECONDS, GRACE PERIOD 5 SECONDS) EMIT FINAL;
