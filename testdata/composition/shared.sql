CREATE STREAM bids (item VARCHAR, price INTEGER, note VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);

-- A WITH query that is named twice is computed once, from one scan.
CREATE VIEW leaders AS
  WITH heat AS (SELECT item, window_start AS ws, window_end AS we, count(*) AS n
                FROM TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND) GROUP BY item, window_start, window_end),
       peak AS (SELECT ws, we, max(n) AS n FROM heat GROUP BY ws, we)
  SELECT h.ws, h.item, h.n FROM heat h JOIN peak p ON h.ws = p.ws AND h.we = p.we AND h.n = p.n;
EXPLAIN SELECT * FROM leaders EMIT FINAL;
CREATE STREAM hottest AS SELECT * FROM leaders EMIT FINAL;

-- Two uses of a stream share a scan of all the columns that either needs.
CREATE STREAM both_ways AS
  SELECT item AS what FROM bids WHERE price > 5 UNION ALL SELECT note FROM bids WHERE price < 2;
EXPLAIN both_ways;

INSERT INTO bids VALUES
  ('lamp', 1, 'low', '2026-01-01 00:00:01'),
  ('desk', 7, 'high', '2026-01-01 00:00:02');
\restart
INSERT INTO bids VALUES
  ('lamp', 3, 'middling', '2026-01-01 00:00:03'),
  ('desk', 4, 'middling', '2026-01-01 00:00:12'),
  ('desk', 4, 'late', '2026-01-01 00:00:04');

-- The lamp had two bids in the first window, and the desk one in time.
SELECT * FROM hottest;
SELECT * FROM both_ways;

-- Each query has read each of the five records once, and the late one is set aside once.
SELECT name, rows_in, rows_rejected FROM chronos.queries;
