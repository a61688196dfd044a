-- The rebuild of a paused query waits with it, and outlasts a restart.
CREATE STREAM s (k VARCHAR, v BIGINT) WITH (ON_ERROR='fail');
CREATE STREAM other (k VARCHAR, v BIGINT);
CREATE TABLE t AS SELECT k, count(*) AS n FROM s GROUP BY k;
INSERT INTO s VALUES ('a', 0), ('a', 10);
PAUSE t;
CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n, min(v) AS least FROM other GROUP BY k;
\restart
SHOW QUERIES;
SELECT * FROM t;
FLUSH;
DROP STREAM other;
ALTER QUERY t RESET TO EARLIEST;
ALTER QUERY t CANCEL REPLACE;
ALTER QUERY t CANCEL REPLACE;
DROP STREAM other;

-- The running version's own text cancels it too, and another version supersedes it.
CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n, min(v) AS least FROM s GROUP BY k;
EXPLAIN CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n, min(v) AS least FROM s GROUP BY k;
CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n FROM s GROUP BY k;
SELECT name, replacement FROM chronos.queries;
CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n, min(v) AS least FROM s GROUP BY k;
CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n, max(v) AS most FROM s GROUP BY k;
RESUME t;
SELECT * FROM t;

-- If it fails, the old version goes on.
CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n, max(10 / v) AS most FROM s GROUP BY k;
\restart
INSERT INTO s VALUES ('a', 20);
SELECT * FROM t;
SELECT state, replacement, error FROM chronos.queries;

-- A query that has failed is mended by its replacement.
CREATE TABLE shares AS SELECT k, sum(100 / v) AS share FROM s GROUP BY k;
CREATE OR REPLACE TABLE shares AS SELECT k, sum(100 / nullif(v, 0)) AS share FROM s GROUP BY k;
SELECT * FROM shares;

PAUSE shares;
CREATE OR REPLACE TABLE shares AS SELECT k, sum(v) AS share FROM s GROUP BY k;
DROP TABLE shares;
SELECT name FROM chronos.queries;
