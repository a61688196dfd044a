CREATE STREAM sales (shop VARCHAR, amount INT);
CREATE TABLE totals AS SELECT shop, sum(amount) AS total FROM sales GROUP BY shop;
INSERT INTO sales VALUES ('a', 10), ('b', 3), ('a', 5);

-- A query that starts later begins with the table's present rows: a with 15, and 18 in all.
CREATE TABLE large AS SELECT shop, total FROM totals WHERE total >= 10;
CREATE TABLE overall AS SELECT count(*) AS shops, sum(total) AS total FROM totals;
SELECT * FROM large;
SELECT * FROM overall;

-- A paused reader misses nothing, even across a restart: b with 23, and 28 in three shops.
PAUSE overall;
INSERT INTO sales VALUES ('a', -11), ('b', 20);
\restart
INSERT INTO sales VALUES ('c', 1);
RESUME overall;
SELECT * FROM large;
SELECT * FROM overall;

DROP TABLE totals;
UPDATE totals SET total = 0;
ALTER QUERY overall RESET TO EARLIEST;
