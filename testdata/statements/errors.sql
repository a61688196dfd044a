-- An error has its SQLSTATE, its place, and a hint where the fix is known.
CREATE STREAM orders (id BIGINT, status VARCHAR, amount DECIMAL(10, 2));
SELEC 1;
SELECT id FROM order;
SELECT id FROM ordrs;
SELECT 'é', stauts FROM orders;
SELECT id FROM orders WHERE status = "paid";
SELECT id,
       lenght(status)
  FROM orders;
SELECT id, FROM orders;
SELECT status + 1 FROM orders;
SELECT sum(status) FROM orders;
SELECT id FROM orders WHERE amount;
SELECT id, count(*) FROM orders GROUP BY status;
SELECT status FROM orders WHERE count(*) > 1;
SELECT max(count(*)) FROM orders;
SELECT id FROM orders EMIT CHANGE;
SELECT id FROM orders ORDER BY id EMIT CHANGES;
SELECT id FROM orders INTERSECT SELECT id FROM orders EMIT CHANGES;
UPDATE orders SET id = 1;
INSERT INTO orders VALUES (1, 'paid', 1, 2);
INSERT INTO orders (id, id) VALUES (1, 2);

-- One bad row refuses the whole INSERT.
INSERT INTO orders (id) VALUES (1), ('two');
SELECT count(*) FROM orders;

-- An escape character follows SELECT.
SELECT [0m 1;

-- The space after SELECT is a no-break one.
SELECT 1;

-- A quote that is never closed takes the rest of the script.
'SELECT 1;
