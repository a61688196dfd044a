-- A window holds its start and not its end, and closes when the watermark reaches the end.
CREATE STREAM s (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
DECLARE c CURSOR FOR SELECT k, window_start::TIME AS since, window_end::TIME AS until, count(*) FROM s
  WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;
INSERT INTO s VALUES ('a', '2026-01-01 00:00:00'), ('a', '2026-01-01 00:00:09.999999');
FETCH ALL FROM c;
INSERT INTO s VALUES ('a', '2026-01-01 00:00:10');
FETCH ALL FROM c;

-- The bounds as timestamps, and as epoch milliseconds.
SELECT window_start, window_end, window_time, WINDOWSTART, WINDOWEND, count(*) FROM s
  WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k ORDER BY 1;

-- OFFSET shifts the grid, so that [3, 13) holds the last two rows.
SELECT window_start::TIME AS since, window_end::TIME AS until, count(*) FROM s
  WINDOW TUMBLING (SIZE 10 SECONDS, OFFSET 3 SECONDS) ORDER BY window_start;

-- The table function gives the same, with or without TABLE(…).
SELECT window_start::TIME AS since, count(*) FROM TUMBLE(TABLE s, DESCRIPTOR(ts), INTERVAL '10' SECOND)
  GROUP BY window_start, window_end ORDER BY 1;
SELECT window_start::TIME AS since, count(*) FROM TABLE(TUMBLE(TABLE s, DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '3' SECOND))
  GROUP BY window_start, window_end ORDER BY window_start;

-- With no grouping, it labels each row.
SELECT ts, window_start::TIME AS since, window_end::TIME AS until FROM TUMBLE(TABLE s, DESCRIPTOR(ts), INTERVAL '10' SECOND);

-- The grid goes on before 1970.
CREATE STREAM old (ts TIMESTAMP, WATERMARK FOR ts AS ts);
INSERT INTO old VALUES ('1969-12-31 23:59:55');
SELECT window_start, window_end, count(*) FROM old WINDOW TUMBLING (SIZE 10 SECONDS);
