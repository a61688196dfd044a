CREATE STREAM views (page VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE STREAM popular AS
  SELECT * FROM (
    SELECT window_start, page, n, row_number() OVER (PARTITION BY window_start, window_end ORDER BY n DESC, page) AS place
    FROM (SELECT page, window_start, window_end, count(*) AS n FROM views WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY page))
  WHERE place <= 2;
CREATE STREAM once_a_minute AS
  SELECT page, ts FROM (
    SELECT *, row_number() OVER (PARTITION BY window_start, window_end, page ORDER BY ts DESC) AS n
    FROM TUMBLE(TABLE views, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
  WHERE n = 1;

-- A window is ranked once, when it closes: c with 2, and then a. The last views were at 3, 1 and 4 seconds.
INSERT INTO views VALUES ('b', '2026-01-01 00:00:01'), ('c', '2026-01-01 00:00:02'), ('a', '2026-01-01 00:00:03');
SELECT * FROM popular;
\restart
INSERT INTO views VALUES ('c', '2026-01-01 00:00:04'), ('b', '2026-01-01 00:01:00');
SELECT * FROM popular;
SELECT * FROM once_a_minute ORDER BY page;
