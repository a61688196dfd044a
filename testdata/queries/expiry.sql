\clock 2026-01-01 00:10:00
CREATE STREAM s (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE TABLE kept AS SELECT k, count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;
CREATE TABLE recent AS SELECT k, count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS, RETENTION 1 MINUTE) GROUP BY k EMIT FINAL;
CREATE TABLE active WITH (STATE_TTL='1 minute') AS SELECT k, count(*) AS n FROM s GROUP BY k;
CREATE STREAM brief (n INTEGER) WITH (RETENTION='1 minute');
INSERT INTO s VALUES ('a', '2026-01-01 00:00:01'), ('b', '2026-01-01 00:00:02');
INSERT INTO brief VALUES (1);
\clock +50s
INSERT INTO s VALUES ('b', '2026-01-01 00:00:51');
\clock +50s
INSERT INTO s VALUES ('b', '2026-01-01 00:01:41');
INSERT INTO brief VALUES (2);

-- Nothing expires unless it is asked to. The first window and the first row are over a minute old.
SELECT * FROM kept ORDER BY window_start, k;
SELECT * FROM recent;
SELECT * FROM brief;

-- A key is forgotten between one and two TTLs after its last row. So a counts from 1 again, and b goes on to 4.
-- Only the state expires: the last result stays in the table.
\clock +20s
INSERT INTO s VALUES ('b', '2026-01-01 00:02:01');
SELECT * FROM active ORDER BY k;
INSERT INTO s VALUES ('a', '2026-01-01 00:02:02');
SELECT * FROM active ORDER BY k;
