-- The numbers 0 to 100.
CREATE STREAM s (n INTEGER) WITH (CONNECTOR='datagen', ROWS=101, 'fields.n'='sequence');

-- Two percentiles of one column are two aggregates: 50, 95, 99.5, 100 and 50.
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY n) AS p50, percentile_cont(0.95) WITHIN GROUP (ORDER BY n) AS p95,
  percentile_cont(0.995) WITHIN GROUP (ORDER BY n) AS between_two, percentile_disc(0.995) WITHIN GROUP (ORDER BY n) AS next_one,
  median(n) FROM s;

-- From the top, 5 is at 95%.
SELECT percentile_disc(0.95) WITHIN GROUP (ORDER BY n DESC) FROM s;

-- The estimates keep to their stated error.
SELECT approx_percentile(n, 0.5) BETWEEN 49.5 AND 50.5 AS p50, approx_percentile(n, 0.95) BETWEEN 94.05 AND 95.95 AS p95,
  approx_count_distinct(n) FROM s;
SELECT approx_percentile(n, 95) FROM s;

-- The squares about the mean add up to 32: 4, 2, 32/7 and its root.
CREATE STREAM sample (x DOUBLE);
INSERT INTO sample VALUES (2), (4), (4), (4), (5), (5), (7), (9);
SELECT round(var_pop(x), 4) AS var_pop, round(stddev_pop(x), 4) AS stddev_pop, round(variance(x), 4) AS variance, round(stddev(x), 4) AS stddev FROM sample;

-- One value has no sample variance.
SELECT var_samp(x), var_pop(x) FROM sample WHERE x = 9;

-- By event time the order is b, c, a, and by offset a, b, c.
CREATE STREAM events (v VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
INSERT INTO events VALUES ('a', '2026-01-01 00:00:03'), ('b', '2026-01-01 00:00:01'), ('c', '2026-01-01 00:00:02'), (NULL, '2026-01-01 00:00:04');
SELECT earliest(v), latest(v), earliest_by_offset(v), latest_by_offset(v) FROM events;
