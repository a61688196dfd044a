CREATE STREAM orders (k VARCHAR, v INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE STREAM large AS SELECT k, v * 2 AS doubled FROM orders WHERE v >= 10;
CREATE TABLE totals AS SELECT k, sum(doubled) AS total FROM large WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;

-- Rows keep their time down the chain. One that is filtered out still closes the window, with 60.
INSERT INTO orders VALUES ('a', 10, '2026-01-01 00:00:01'), ('a', 1, '2026-01-01 00:00:02'), ('a', 20, '2026-01-01 00:00:03'), ('a', 1, '2026-01-01 00:00:10');
SELECT * FROM totals;

-- A FINAL table only gains rows, so a query can follow it: 60 and 80, each once across a restart.
CREATE STREAM alerts AS SELECT k, total FROM totals WHERE total > 50;
INSERT INTO orders VALUES ('b', 40, '2026-01-01 00:00:11'), ('c', 10, '2026-01-01 00:00:12');
\restart
INSERT INTO orders VALUES ('a', 1, '2026-01-01 00:00:20');
SELECT * FROM alerts;

-- So can one whose rows change. a has five orders, and b and c have one each.
CREATE TABLE counts AS SELECT k, count(*) AS n FROM orders GROUP BY k;
CREATE TABLE histogram AS SELECT n, count(*) AS keys FROM counts GROUP BY n;
SELECT * FROM histogram ORDER BY n;
