CREATE STREAM sales (shop VARCHAR, amount INT);
CREATE TABLE leaders AS
  WITH totals AS (SELECT shop, sum(amount) AS total FROM sales GROUP BY shop)
  SELECT t.shop, t.total FROM totals t JOIN (SELECT max(total) AS best FROM totals) m ON t.total = m.best;

-- a leads with 7, then shares the lead with b, then loses it to b's 8.
INSERT INTO sales VALUES ('a', 3), ('b', 5), ('a', 4);
SELECT * FROM leaders;
\restart
INSERT INTO sales VALUES ('b', 2);
SELECT * FROM leaders ORDER BY shop;
INSERT INTO sales VALUES ('b', 1);
SELECT * FROM leaders;

-- The filter reaches the scan, constants are folded, and shop is not decoded.
EXPLAIN SELECT doubled FROM (SELECT shop, amount, amount * 2 AS doubled FROM sales) WHERE amount > 1 + 2 EMIT CHANGES;
