CREATE STREAM s (k VARCHAR, v INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts);
DECLARE panes CURSOR FOR SELECT window_start::TIME AS since, sum(v), emit_kind FROM s
  WINDOW TUMBLING (SIZE 10 SECONDS, GRACE PERIOD 10 SECONDS) WHERE k = 'a' EMIT CHANGES EVERY 30 SECONDS OR ON WATERMARK DISCARDING;
DECLARE sessions CURSOR FOR SELECT window_start::TIME AS since, window_end::TIME AS until, sum(v) FROM s
  WINDOW SESSION (3 SECONDS, GRACE PERIOD 1 MINUTE) WHERE k = 'a' GROUP BY k EMIT CHANGES RETRACTING;
DECLARE hops CURSOR FOR SELECT window_start::TIME AS since, sum(v), emit_kind FROM s
  WINDOW HOPPING (SIZE 10 SECONDS, ADVANCE BY 5 SECONDS, GRACE PERIOD 10 SECONDS) WHERE k = 'a' EMIT CHANGES ON WATERMARK;
INSERT INTO s VALUES ('a', 1, '2026-01-01 00:00:01');
\clock +30s
INSERT INTO s VALUES ('a', 2, '2026-01-01 00:00:07');
INSERT INTO s VALUES ('b', 0, '2026-01-01 00:00:10');
INSERT INTO s VALUES ('a', 4, '2026-01-01 00:00:04');

-- Each row is in one pane: 1 early, 2 on time and 4 late.
FETCH ALL FROM panes;

-- The last row bridges two sessions, which are both retracted.
FETCH ALL FROM sessions;

-- Two windows have ended, with 1 and 3, and the late row corrects them to 5 and 7.
FETCH ALL FROM hops;
