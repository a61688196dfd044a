CREATE STREAM orders (id BIGINT KEY, status VARCHAR, amount DECIMAL(10,2), tags ARRAY<VARCHAR>,
                      address STRUCT<city VARCHAR>, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);
CREATE TABLE "Rates" (region VARCHAR, day DATE, rate DOUBLE, active BOOLEAN, n INTEGER, PRIMARY KEY (day, region));
CREATE TABLE order_stats AS
  SELECT status, window_start, count(*) AS n FROM orders WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY status;
CREATE VIEW big_orders AS SELECT id, amount FROM orders WHERE amount > 100;
CREATE USER reader PASSWORD 'a long secret';
GRANT SELECT ON orders TO reader;
INSERT INTO orders VALUES (1, 'new', 150.25, ARRAY['gift'], STRUCT(city := 'Oslo'), '2026-01-01 00:00:10');
INSERT INTO "Rates" VALUES ('eu', '2026-01-01', 1.5, true, 3);
FLUSH;
