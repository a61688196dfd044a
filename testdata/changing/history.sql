CREATE STREAM s (k VARCHAR, v BIGINT) WITH (RETENTION='1 hour');
CREATE TABLE t AS SELECT k, count(*) AS n FROM s GROUP BY k;
INSERT INTO s VALUES ('a', 1), ('a', 10);
\clock +2h
INSERT INTO s VALUES ('a', 100);
CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n, sum(v) AS total FROM s GROUP BY k;
EXPLAIN CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n, sum(v) AS total FROM s GROUP BY k;
-- What needs no history is not refused.
CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n, count(*) > 2 AS many FROM s GROUP BY k;
SELECT * FROM t;
CREATE OR REPLACE TABLE t WITH (MISSING_HISTORY='perhaps') AS SELECT k, count(*) AS n, count(*) > 2 AS many, sum(v) AS total FROM s GROUP BY k;
CREATE OR REPLACE TABLE t WITH (MISSING_HISTORY='ignore') AS SELECT k, count(*) AS n, count(*) > 2 AS many, sum(v) AS total FROM s GROUP BY k;
SELECT * FROM t;
-- Its history now starts there.
CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n, count(*) > 2 AS many, sum(v + 1) AS total FROM s GROUP BY k;
SELECT * FROM t;

-- A query that began at the end of its stream is rebuilt from that point, whatever the setting is now.
SET 'auto.offset.reset' = 'latest';
CREATE TABLE late AS SELECT k, count(*) AS n FROM s GROUP BY k;
INSERT INTO s VALUES ('a', 1000);
\restart
CREATE OR REPLACE TABLE late AS SELECT k, count(*) AS n, sum(v) AS total FROM s GROUP BY k;
SELECT * FROM late;

CREATE STREAM clocked (k VARCHAR) WITH (TIMESTAMP='proctime()');
CREATE TABLE recent AS SELECT k, count(*) AS n FROM clocked WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY k;
INSERT INTO clocked VALUES ('a');
CREATE OR REPLACE TABLE recent AS SELECT k, count(*) AS n FROM clocked WINDOW TUMBLING (SIZE 1 HOUR) GROUP BY k;
