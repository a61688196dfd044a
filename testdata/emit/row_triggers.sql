-- Five rows in the first window, whose running sums are 1, 3, 7, 15 and 31, and one that closes it.
CREATE STREAM s (v INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts);
INSERT INTO s VALUES (1, '2026-01-01 00:00:01'), (2, '2026-01-01 00:00:02'), (4, '2026-01-01 00:00:03'), (8, '2026-01-01 00:00:04'), (16, '2026-01-01 00:00:05'), (0, '2026-01-01 00:00:10');

-- 3 and 15, and what is pending fires at the close.
SELECT sum(v), emit_kind FROM s WINDOW TUMBLING (SIZE 10 SECONDS) EMIT CHANGES EVERY 2 ROWS;

-- 3, 12 and 16.
SELECT sum(v) FROM s WINDOW TUMBLING (SIZE 10 SECONDS) EMIT CHANGES EVERY 2 ROWS DISCARDING;

-- Each result takes back the one before.
SELECT sum(v) FROM s WINDOW TUMBLING (SIZE 10 SECONDS) EMIT CHANGES EVERY 2 ROWS RETRACTING;

-- 7, 15 and 31, and the close has nothing to add.
SELECT sum(v) AS total, emit_kind FROM s WINDOW TUMBLING (SIZE 10 SECONDS) EMIT CHANGES WHEN (total > 5);

-- AND needs both: 7 at the third row, and 31 two rows later.
SELECT sum(v) FROM s WINDOW TUMBLING (SIZE 10 SECONDS) EMIT CHANGES EVERY 2 ROWS AND WHEN (sum(v) > 5);

-- OR needs either: 1 by the condition, 15 three rows later, and 31 at the close.
SELECT sum(v) FROM s WINDOW TUMBLING (SIZE 10 SECONDS) EMIT CHANGES EVERY 3 ROWS OR WHEN (sum(v) = 1);
