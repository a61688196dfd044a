-- A stream's rows stay as they are. The new version goes on from where the old one stopped.
CREATE STREAM s (k VARCHAR, v BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND);
CREATE STREAM big AS SELECT k, v FROM s WHERE v > 10;
INSERT INTO s VALUES ('a', 5, '2026-01-01 00:00:01'), ('a', 20, '2026-01-01 00:00:02');
EXPLAIN CREATE OR REPLACE STREAM big AS SELECT k, upper(k) AS name, v FROM s WHERE v > 1;
CREATE OR REPLACE STREAM big AS SELECT k, upper(k) AS name, v FROM s WHERE v > 1;
INSERT INTO s VALUES ('b', 6, '2026-01-01 00:00:03');
SELECT * FROM big;

-- A join to a table reads the table again, and none of the stream.
CREATE TABLE names (k VARCHAR PRIMARY KEY, short VARCHAR, long VARCHAR);
INSERT INTO names VALUES ('a', 'A', 'Ann'), ('b', 'B', 'Bob');
CREATE STREAM named AS SELECT s.k, v, short FROM s JOIN names ON s.k = names.k;
CREATE OR REPLACE STREAM named AS SELECT s.k, v, short, long FROM s JOIN names ON s.k = names.k;
INSERT INTO s VALUES ('b', 7, '2026-01-01 00:00:12');
SELECT * FROM named;

-- Each window comes once. One that is open at the switch has the new logic for all of its rows.
CREATE STREAM closed AS SELECT k, window_start, count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;
CREATE OR REPLACE STREAM closed AS SELECT k, window_start, count(*) AS n, sum(v) AS total FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;
INSERT INTO s VALUES ('b', 8, '2026-01-01 00:00:13'), ('c', 1, '2026-01-01 00:00:21');
SELECT * FROM closed;
-- A longer grace period emits no window again, and a shorter one skips none.
CREATE OR REPLACE STREAM closed AS SELECT k, window_start, count(*) AS n, sum(v) AS total
  FROM s WINDOW TUMBLING (SIZE 10 SECONDS, GRACE PERIOD 30 SECONDS) GROUP BY k EMIT FINAL;
\restart
INSERT INTO s VALUES ('d', 2, '2026-01-01 00:00:35'), ('e', 3, '2026-01-01 00:00:55');
SELECT * FROM closed;
CREATE OR REPLACE STREAM closed AS SELECT k, window_start, count(*) AS n, sum(v) AS total FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;
SELECT * FROM closed;

-- A join of streams is rebuilt, so that rows from before the switch meet those from after it.
CREATE STREAM r (k VARCHAR, w BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND);
CREATE STREAM pairs AS SELECT s.k, w FROM s LEFT JOIN r WITHIN 10 SECONDS ON s.k = r.k;
INSERT INTO r VALUES ('e', 1, '2026-01-01 00:00:56');
CREATE OR REPLACE STREAM pairs AS SELECT s.k, w, v FROM s LEFT JOIN r WITHIN 10 SECONDS ON s.k = r.k;
INSERT INTO r VALUES ('e', 2, '2026-01-01 00:00:57');
SELECT * FROM pairs ORDER BY 1, 2;
CREATE OR REPLACE STREAM pairs AS SELECT s.k, w, v FROM s LEFT JOIN r WITHIN 1 MINUTE ON s.k = r.k;

-- A source that is new to the query counts from now on.
CREATE OR REPLACE STREAM big AS SELECT k, upper(k) AS name, v FROM s WHERE v > 1 UNION ALL SELECT k, 'r', w FROM r;
INSERT INTO r VALUES ('f', 3, '2026-01-01 00:00:58');
SELECT * FROM big WHERE k >= 'e';
