CREATE STREAM views (ad VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE STREAM clicks (ad VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE STREAM rates AS
  SELECT v.ad AS ad, v.window_start AS window_start, v.n AS views, c.n AS clicks
  FROM (SELECT ad, window_start, window_end, count(*) AS n FROM views WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY ad) v
  LEFT JOIN (SELECT ad, window_start, window_end, count(*) AS n FROM clicks WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY ad) c
    ON v.ad = c.ad AND v.window_start = c.window_start AND v.window_end = c.window_end;

-- In the first minute a has 2 views and 1 click, and b 1 view. Nothing comes until both sides have closed it.
INSERT INTO views VALUES ('a', '2026-01-01 00:00:10'), ('b', '2026-01-01 00:00:20'), ('a', '2026-01-01 00:00:30'), ('b', '2026-01-01 00:01:05');
INSERT INTO clicks VALUES ('a', '2026-01-01 00:00:40');
SELECT * FROM rates;
\restart
INSERT INTO clicks VALUES ('b', '2026-01-01 00:01:05');
SELECT * FROM rates ORDER BY ad;
