-- A running count is 2; the query is replaced to add a sum; one more row.
CREATE STREAM s (k VARCHAR, v BIGINT);
CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n FROM s GROUP BY k;
INSERT INTO s VALUES ('a', 1), ('a', 10);
SELECT * FROM t;
EXPLAIN CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n, sum(v) AS total FROM s GROUP BY k;
SELECT * FROM t;
CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n, sum(v) AS total FROM s GROUP BY k;
INSERT INTO s VALUES ('a', 100);
SELECT * FROM t;
\restart
INSERT INTO s VALUES ('a', 1000);
SELECT * FROM t;

-- The same statement again changes nothing, and other names and spacing make the same plan.
CREATE OR REPLACE TABLE t AS SELECT k, count(*) AS n, sum(v) AS total FROM s GROUP BY k;
EXPLAIN CREATE OR REPLACE TABLE t AS SELECT x.k, COUNT(*) n, SUM(x.v) total FROM s x GROUP BY 1 EMIT CHANGES;

-- A column that follows from the stored ones needs no history, and may be listed anywhere.
EXPLAIN CREATE OR REPLACE TABLE t AS SELECT k, sum(v) / count(*) AS mean, count(*) AS n, sum(v) AS total FROM s GROUP BY k;
CREATE OR REPLACE TABLE t AS SELECT k, count(*) * 2 AS twice, count(*) AS n, sum(v) AS total FROM s GROUP BY k;
SELECT * FROM t;
DESCRIBE t;
CREATE OR REPLACE TABLE t AS SELECT k, count(*) * 2 AS twice, count(*) AS n, sum(v) AS total, 1 / (count(*) - 4) AS bad FROM s GROUP BY k;
INSERT INTO s VALUES ('a', 0);
SELECT * FROM t;
