-- A window over PROCTIME() closes by the wall clock, with no further input.
\clock 2026-01-01 00:00:01
CREATE STREAM s (k VARCHAR, arrived AS PROCTIME());
CREATE TABLE counts AS SELECT k, window_start, window_end, count(*) AS n
  FROM TUMBLE(TABLE s, DESCRIPTOR(arrived), INTERVAL '10' SECOND) GROUP BY k, window_start, window_end EMIT FINAL;
INSERT INTO s VALUES ('a'), ('a');
\clock +8s
SELECT * FROM counts;
\clock +1s
SELECT * FROM counts;

-- With no time column, event time is arrival time.
CREATE STREAM plain (k VARCHAR);
INSERT INTO plain VALUES ('a');
\clock +15s
INSERT INTO plain VALUES ('a');
SELECT k, from_unixtime(ROWTIME) FROM plain;
