CREATE STREAM orders (id BIGINT KEY, status VARCHAR, amount DECIMAL(10, 2), ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
  WITH (KAFKA_TOPIC='orders', VALUE_FORMAT='JSON');

-- A query over Kafka writes a topic of its own name.
CREATE TABLE order_stats AS SELECT status, window_start, count(*) AS n, sum(amount) AS total
  FROM orders WINDOW TUMBLING (SIZE 1 MINUTE, GRACE PERIOD 2 MINUTES) GROUP BY status EMIT CHANGES;
\restart
SHOW STREAMS;
SHOW TABLES;
SHOW QUERIES;
DESCRIBE orders;
DESCRIBE order_stats;
EXPLAIN order_stats;

-- A scan reads only the columns that are needed, and a key is looked up.
EXPLAIN SELECT status FROM orders WHERE amount > 10 EMIT CHANGES;
EXPLAIN SELECT n FROM order_stats WHERE status = 'paid' AND window_start >= '2026-01-01';

CREATE STREAM orders (id BIGINT);
CREATE STREAM IF NOT EXISTS orders (id BIGINT);
CREATE STREAM bad (id BIGINT, id VARCHAR);
CREATE STREAM bad (id BIGNT);
CREATE STREAM bad (id BIGINT) WITH (KAFKA_TOPC='t');
CREATE STREAM bad (id BOOLEAN, WATERMARK FOR id AS id);

-- A stream only appends, and a table has a key.
CREATE STREAM bad AS SELECT status, count(*) AS n FROM orders GROUP BY status;
CREATE TABLE bad AS SELECT status FROM orders;
INSERT INTO order_stats (status) VALUES ('paid');

-- Every table but a blackhole can be pulled from.
CREATE TABLE nowhere WITH (CONNECTOR='blackhole') AS SELECT status, count(*) AS n FROM orders GROUP BY status;
SELECT * FROM nowhere;
