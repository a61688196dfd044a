-- Subqueries in expressions, which pull queries have.
CREATE TABLE shops (id INT PRIMARY KEY, city VARCHAR, floors INT[]);
CREATE STREAM sales (shop INT, amount INT, ts TIMESTAMP, WATERMARK FOR ts AS ts);
INSERT INTO shops VALUES (1, 'Oslo', ARRAY[3, 1]), (2, 'Oslo', NULL), (3, NULL, ARRAY[2]);
INSERT INTO sales VALUES (1, 30, '2026-01-01 09:02'), (2, 50, '2026-01-01 09:01'), (NULL, 5, '2026-01-01 10:00'), (1, 10, '2026-01-01 09:00');

-- A shop with no sales has a count of 0, no greatest and an empty array.
SELECT id, (SELECT count(*) FROM sales WHERE shop = id), (SELECT max(amount) FROM sales WHERE shop = id),
       ARRAY(SELECT amount FROM sales WHERE shop = id ORDER BY amount DESC), EXISTS (SELECT FROM sales WHERE shop = id),
       ARRAY(SELECT f * 10 FROM unnest(floors) f) AS tens
FROM shops ORDER BY id;

-- A NULL leaves a comparison open, unless there are no rows.
SELECT id, id IN (SELECT shop FROM sales) AS sells, id NOT IN (SELECT shop FROM sales WHERE shop IS NOT NULL) AS idle,
       city IN (SELECT city FROM shops WHERE false) AS of_none, id * 20 > ALL (SELECT amount FROM sales) AS above,
       id <> ANY (SELECT id FROM shops s WHERE s.city = shops.city) AS has_neighbour
FROM shops ORDER BY id;

-- Two levels down, in HAVING with an outer aggregate, and in an outer join's condition.
SELECT id FROM shops s WHERE EXISTS (SELECT 1 FROM shops n WHERE n.city = s.city AND n.id <> s.id AND
  (SELECT sum(amount) FROM sales WHERE shop = n.id) > (SELECT sum(amount) FROM sales WHERE shop = s.id));
SELECT city FROM shops GROUP BY city HAVING 50 = (SELECT amount FROM sales WHERE shop = max(id));
SELECT id, amount FROM shops FULL JOIN sales s ON shop = id AND amount = (SELECT max(amount) FROM sales WHERE shop = id AND ts <= s.ts AND amount > id * 10)
ORDER BY 1, 2;
SELECT id, l.* FROM shops LEFT JOIN LATERAL (SELECT amount FROM sales WHERE shop = id ORDER BY ts DESC LIMIT 1) l ON true ORDER BY id;

-- A WITH query sees the queries around where it is written, and not around where it is read.
SELECT (WITH w AS (SELECT s.id) SELECT (SELECT id FROM w) FROM shops s WHERE s.id = 1) FROM shops s ORDER BY 1;

-- Only a branch that is taken can fail.
SELECT id, CASE WHEN id > 1 THEN (SELECT amount FROM sales WHERE shop = id) END AS one, CASE WHEN id <> 2 THEN (SELECT 6 / (id - 2)) END AS quotient,
       coalesce(id, (SELECT max(amount / 0) FROM sales)) AS never
FROM shops ORDER BY id;
SELECT (SELECT amount FROM sales WHERE shop = id) FROM shops;

-- Rows keep their time and their place, and a subquery sees the very rows that the query does.
SELECT window_start, latest_by_offset(amount), array_agg(amount) FROM sales WINDOW TUMBLING (SIZE 1 HOUR)
WHERE shop IN (SELECT id FROM shops) GROUP BY window_start;
SELECT bool_and(coalesce((SELECT r) = r, false)) FROM (SELECT random() AS r FROM generate_series(1, 100) WHERE random() < 0.9 LIMIT 50) drawn;

-- An equality is the key of a join.
EXPLAIN SELECT id FROM shops WHERE EXISTS (SELECT 1 FROM sales WHERE shop = id AND amount > 20);

-- Neither of these would end if the inequality paired all rows, or if each subquery doubled the work.
SELECT count(*) FROM generate_series(1, 30000) a
WHERE EXISTS (SELECT FROM generate_series(1, 30000) b JOIN generate_series(1, 30000) c ON c = b + 1 WHERE b = a AND c > a);
SELECT (SELECT a + 1) + (SELECT a + 2) + (SELECT a + 3) + (SELECT a + 4) + (SELECT a + 5) + (SELECT a + 6) + (SELECT a + 7) + (SELECT a + 8) +
       (SELECT a + 9) + (SELECT a + 10) + (SELECT a + 11) + (SELECT a + 12) + (SELECT a + 13) + (SELECT a + 14) + (SELECT a + 15) + (SELECT a + 16) +
       (SELECT a + 17) + (SELECT a + 18) + (SELECT a + 19) + (SELECT a + 20) + (SELECT a + 21) + (SELECT a + 22) + (SELECT a + 23) + (SELECT a + 24) +
       (SELECT a + 25) + (SELECT a + 26) + (SELECT a + 27) + (SELECT a + 28) + (SELECT a + 29) + (SELECT a + 30) + (SELECT a + 31) + (SELECT a + 32) +
       (SELECT a + 33) + (SELECT a + 34) + (SELECT a + 35) + (SELECT a + 36) + (SELECT a + 37) + (SELECT a + 38) + (SELECT a + 39) + (SELECT a + 40) AS total
FROM generate_series(0, 0) a;

DELETE FROM shops WHERE id NOT IN (SELECT shop FROM sales WHERE amount > 5);
UPDATE shops SET floors = ARRAY(SELECT amount FROM sales WHERE shop = id ORDER BY 1);
SELECT * FROM shops ORDER BY id;

SELECT (SELECT id, city FROM shops);
SELECT city, (SELECT count(*) FROM sales WHERE shop = id) FROM shops GROUP BY city;
SELECT (SELECT amont FROM sales) FROM shops;
SELECT 1 FROM shops WHERE city IN (SELECT shop FROM sales);
SELECT id FROM shops LIMIT (SELECT 1);
SELECT transform(floors, f => (SELECT f)) FROM shops;
CREATE STREAM known AS SELECT * FROM sales WHERE shop IN (SELECT id FROM shops);
