\clock 2026-01-01 00:00:01
CREATE STREAM s (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE TABLE counts AS SELECT k, count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;

-- Tomorrow's row leaves the watermark alone, so both rows of a count.
INSERT INTO s VALUES ('a', '2026-01-01 00:00:01'), ('b', '2026-01-02 00:00:00'), ('a', '2026-01-01 00:00:02');
SELECT watermark FROM chronos.watermarks;

-- One that is under a minute ahead moves it as far as now, which is 5.
\clock +4s
INSERT INTO s VALUES ('c', '2026-01-01 00:00:40');
SELECT watermark FROM chronos.watermarks;

-- Each counts in its own window when that time comes.
\clock 2026-01-02 00:00:10
INSERT INTO s VALUES ('d', '2026-01-02 00:00:10');
SELECT * FROM counts ORDER BY k;
