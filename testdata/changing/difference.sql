-- A rebuilt table, its subscribers and the queries that follow it get only the difference.
CREATE STREAM s (k VARCHAR, v BIGINT);
CREATE TABLE t AS SELECT k, sum(v) AS total FROM s GROUP BY k HAVING sum(v) <> 0;
CREATE TABLE overall AS SELECT count(*) AS keys, sum(total) AS total FROM t;
INSERT INTO s VALUES ('same', 1), ('changed', 2), ('changed', -5), ('gone', -1), ('new', 3), ('new', -3);
DECLARE c CURSOR FOR SELECT * FROM t EMIT CHANGES;
FETCH ALL c;
CREATE OR REPLACE TABLE t AS SELECT k, sum(v) AS total FROM s WHERE v > 0 GROUP BY k HAVING sum(v) <> 0;
FETCH ALL c;
SELECT * FROM overall;
-- A subscriber keeps the columns that it began with.
CREATE OR REPLACE TABLE t AS SELECT k, max(v) AS most, sum(v) AS total FROM s WHERE v > 0 GROUP BY k HAVING sum(v) <> 0;
FETCH ALL c;
INSERT INTO s VALUES ('same', 7);
FETCH ALL c;
SELECT * FROM t;
SELECT * FROM overall;

-- Readers of a table that never deleted a row learn to. A client that cannot be shown a delete is told.
CREATE TABLE counts AS SELECT k, count(*) AS n FROM s GROUP BY k;
CREATE TABLE copied AS SELECT k, n FROM counts;
CREATE TABLE again AS SELECT k, n FROM copied;
DECLARE plain CURSOR FOR SELECT * FROM copied EMIT CHANGES;
FETCH ALL plain;
CREATE OR REPLACE TABLE counts AS SELECT k, count(*) AS n FROM s WHERE v > 0 GROUP BY k;
SELECT * FROM again;
FETCH ALL plain;
EXPLAIN CREATE OR REPLACE TABLE copied AS SELECT k, n FROM counts;

-- A query that follows a table is rebuilt from its present rows.
CREATE OR REPLACE TABLE overall AS SELECT count(*) AS keys, sum(total) AS total, max(most) AS most FROM t;
INSERT INTO s VALUES ('more', 9);
SELECT * FROM overall;

-- A join takes the rebuilt row for the table's latest, even if it comes from earlier input than the old one did.
CREATE STREAM ticks (k VARCHAR, v BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND);
CREATE TABLE highest AS SELECT k, max(v) AS v FROM ticks GROUP BY k;
CREATE STREAM asks (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND);
CREATE STREAM answers AS SELECT v FROM asks JOIN highest ON asks.k = highest.k;
INSERT INTO ticks VALUES ('a', 1, '2026-01-01 00:00:01'), ('a', 99, '2026-01-01 00:00:02');
CREATE OR REPLACE TABLE highest AS SELECT k, max(v) AS v FROM ticks WHERE v < 10 GROUP BY k;
INSERT INTO asks VALUES ('a', '2026-01-01 00:00:03');
SELECT * FROM answers;
