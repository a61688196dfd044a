CREATE STREAM sales (item VARCHAR, price INT, sep VARCHAR, weight DOUBLE);
CREATE TABLE summary AS
  SELECT collect_list(item) AS items, collect_set(item) AS kinds, string_agg(item, sep) AS joined, histogram(item) AS counts,
         topk(price, 2) AS top, topkdistinct(price, 2) AS top_distinct
  FROM sales;
CREATE TABLE pairs AS
  SELECT arg_max(item, price) AS dearest, arg_min(price, weight) AS lightest_price, topk(weight, item, 2) AS heaviest,
         round(covar_pop(price, weight), 3) AS covariance
  FROM sales;
INSERT INTO sales VALUES ('b', 3, '+', 2), ('a', 1, '-', 4);
\restart
INSERT INTO sales VALUES ('b', 3, '/', 1), ('c', 2, '*', 5);

-- Each separator goes before its own item: b-a/b*c.
SELECT * FROM summary;

-- b, 3, then c at 5 and a at 4. The covariance is 23/4 - 9/4 * 3 = -1.
SELECT * FROM pairs;

-- When b's price falls, c is the dearest and b the cheapest.
CREATE TABLE prices (item VARCHAR PRIMARY KEY, price INT);
CREATE TABLE extremes AS SELECT arg_max(item, price) AS dearest, arg_min(item, price) AS cheapest, topk(price, 2) AS top FROM prices;
INSERT INTO prices VALUES ('a', 2), ('b', 9), ('c', 5);
UPDATE prices SET price = 1 WHERE item = 'b';
SELECT * FROM extremes;
