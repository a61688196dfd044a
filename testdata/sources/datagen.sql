-- 25 rows, one a second. The end of the input closes the last window.
CREATE STREAM s (id BIGINT, colour VARCHAR, size INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts)
  WITH (CONNECTOR='datagen', ROWS=25, RATE=1, SEED=7, 'fields.id'='sequence', 'fields.colour'='red,blue', 'fields.size'='1..3');
SELECT window_start::TIME AS since, count(*), min(id), max(id) FROM s WINDOW TUMBLING (SIZE 10 SECONDS) EMIT FINAL;
SELECT min(colour), max(colour), min(size), max(size) FROM s;

-- A generator with no end follows the clock, and repeats nothing after a restart: 0 to 5.
CREATE STREAM ticks (n BIGINT) WITH (CONNECTOR='datagen', RATE=1, 'fields.n'='sequence');
CREATE TABLE seen AS SELECT count(*) AS ticks, sum(n) AS total FROM ticks;
\clock +2s
\restart
\clock +3s
SELECT * FROM seen;
