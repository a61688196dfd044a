CREATE STREAM orders (id INT KEY, shop VARCHAR, amount INT) WITH (KAFKA_TOPIC='orders', VALUE_FORMAT='JSON', PARTITIONS=1);
CREATE STREAM by_shop AS SELECT * FROM orders PARTITION BY shop;
CREATE STREAM by_initial AS SELECT left(shop, 1) AS initial, amount FROM orders PARTITION BY left(shop, 1);
CREATE STREAM unkeyed AS SELECT id, amount FROM orders PARTITION BY NULL;
INSERT INTO orders VALUES (1, 'north', 10), (2, 'south', 20);

-- The new key comes first, and the old one last.
DESCRIBE by_shop;
SELECT * FROM by_shop ORDER BY id;
DESCRIBE by_initial;
SELECT * FROM by_initial ORDER BY amount;
DESCRIBE unkeyed;

CREATE TABLE bad AS SELECT shop, count(*) AS n FROM orders GROUP BY shop PARTITION BY shop;
CREATE STREAM bad AS SELECT * FROM orders PARTITION BY shop, shop;
