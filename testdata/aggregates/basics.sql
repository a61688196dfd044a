CREATE STREAM s (k VARCHAR, v INTEGER, price DECIMAL(4, 2));

-- Of nothing, a count is 0 and the rest are NULL.
SELECT count(*), sum(v), avg(v), min(v), max(v) FROM s;

INSERT INTO s VALUES (NULL, 1, 99.99), (NULL, 1, 99.99), ('a', 4, 0.02), ('a', NULL, NULL);

-- NULL is a group, and aggregates skip NULL values: 4, 3, 2, 6, 5, 2, 200.00.
SELECT k, count(*) FROM s GROUP BY k ORDER BY k;
SELECT count(*), count(v) AS present, count(DISTINCT v) AS different, sum(v), sum(DISTINCT v) AS once, avg(v), sum(price) AS total FROM s;

-- Each aggregate has its own FILTER: 2, 4, NULL, 1.
SELECT count(*) FILTER (WHERE k = 'a') AS a, sum(v) FILTER (WHERE k = 'a') AS b,
  max(v) FILTER (WHERE v > 9) AS c, count(DISTINCT v) FILTER (WHERE k IS NULL) AS d FROM s;
SELECT bool_and(v > 1), bool_or(v > 1), min(k), max(price) FROM s;

-- Groups may be expressions, named by position or alias.
SELECT v % 2 AS parity, count(*) FROM s GROUP BY 1 HAVING count(*) > 1;
SELECT v % 2 AS parity, count(*) FROM s GROUP BY parity ORDER BY parity;

-- Sums widen.
CREATE STREAM big (i INTEGER, l BIGINT);
INSERT INTO big VALUES (2147483647, 9223372036854775807), (1, 1);
SELECT sum(i), sum(l) FROM big;
