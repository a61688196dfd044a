CREATE STREAM orders (id INT, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE STREAM payments (id INT, amount INT, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE STREAM paid AS SELECT o.id AS id, p.amount FROM orders o JOIN payments p WITHIN 10 SECONDS ON o.id = p.id;
CREATE STREAM all_orders AS SELECT o.id AS id, p.amount FROM orders o LEFT JOIN payments p WITHIN 10 SECONDS ON o.id = p.id;
CREATE STREAM everything AS SELECT o.id AS ordered, p.amount FROM orders o FULL JOIN payments p WITHIN 10 SECONDS ON o.id = p.id;
EXPLAIN all_orders;

-- Pairs come at once, and the bound is inclusive: 1 has 5 and 6. The 7 is a second too late for 2, and NULL matches nothing.
INSERT INTO orders VALUES (1, '2026-01-01 00:00:00'), (2, '2026-01-01 00:00:00'), (NULL, '2026-01-01 00:00:01');
INSERT INTO payments VALUES (1, 5, '2026-01-01 00:00:03');
\restart
INSERT INTO payments VALUES (1, 6, '2026-01-01 00:00:10'), (2, 7, '2026-01-01 00:00:11'), (NULL, 8, '2026-01-01 00:00:11');
SELECT * FROM paid ORDER BY amount;

-- Once both watermarks have passed, the unmatched are padded, once each: orders 2 and NULL, and payments 7 and 8.
\restart
INSERT INTO orders VALUES (3, '2026-01-01 00:01:00');
INSERT INTO payments VALUES (4, 9, '2026-01-01 00:01:00');
SELECT * FROM all_orders ORDER BY id, amount;
SELECT * FROM everything ORDER BY ordered, amount;

-- A row whose partners are forgotten is set aside.
DROP STREAM all_orders;
DROP STREAM everything;
INSERT INTO payments VALUES (2, 1, '2026-01-01 00:00:05');

-- No row is late for a pull query: 1, 5 and 6.
SELECT o.id, p.amount FROM orders o JOIN payments p WITHIN 10 SECONDS ON o.id = p.id ORDER BY amount;
