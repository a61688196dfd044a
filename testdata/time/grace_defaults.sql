-- With a WATERMARK there is no grace, and the delay alone holds the window open until 12.
CREATE STREAM declared (ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '2' SECOND);
DECLARE d CURSOR FOR SELECT window_start::TIME AS since, count(*) FROM declared WINDOW TUMBLING (SIZE 10 SECONDS) EMIT FINAL;
INSERT INTO declared VALUES ('2026-01-01 00:00:01'), ('2026-01-01 00:00:11'), ('2026-01-01 00:00:02');
FETCH ALL FROM d;
INSERT INTO declared VALUES ('2026-01-01 00:00:12');
FETCH ALL FROM d;

-- Without one, FINAL waits 5 seconds.
CREATE STREAM s (ts TIMESTAMP) WITH (TIMESTAMP='ts');
DECLARE f CURSOR FOR SELECT window_start::TIME AS since, count(*) FROM s WINDOW TUMBLING (SIZE 10 SECONDS) EMIT FINAL;
INSERT INTO s VALUES ('2026-01-01 00:00:01'), ('2026-01-01 00:00:14'), ('2026-01-01 00:00:02');
FETCH ALL FROM f;
INSERT INTO s VALUES ('2026-01-01 00:00:15');
FETCH ALL FROM f;
CLOSE f;

-- CHANGES takes rows for 24 hours from the window's start: the third counts, and the fourth is late.
CREATE TABLE counts AS SELECT count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS);
INSERT INTO s VALUES ('2026-01-01 23:59:59'), ('2026-01-01 00:00:03'), ('2026-01-02 00:00:00'), ('2026-01-01 00:00:04');
SELECT * FROM counts WHERE window_start = '2026-01-01 00:00:00';
