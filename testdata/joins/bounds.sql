CREATE STREAM views (ad VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE STREAM clicks (ad VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE TABLE rates AS
  SELECT window_start, count(*) AS views, count(c.ad) AS clicks
  FROM views v LEFT JOIN clicks c ON v.ad = c.ad AND c.ts BETWEEN v.ts AND v.ts + INTERVAL '10' SECOND
  WINDOW TUMBLING (SIZE 1 MINUTE) EMIT FINAL;
EXPLAIN rates;

-- b's click comes before its view, and c has none. Padded rows are not late for their window: 3 views and 1 click.
INSERT INTO views VALUES ('a', '2026-01-01 00:00:10'), ('b', '2026-01-01 00:00:20'), ('c', '2026-01-01 00:00:55');
INSERT INTO clicks VALUES ('a', '2026-01-01 00:00:15'), ('b', '2026-01-01 00:00:19');
\restart
INSERT INTO views VALUES ('z', '2026-01-01 00:02:00');
INSERT INTO clicks VALUES ('y', '2026-01-01 00:02:00');
SELECT * FROM rates;

-- With no bound every row is kept. A padded row comes at once, and is withdrawn by its match.
EXPLAIN SELECT v.ad FROM views v JOIN clicks c ON v.ad = c.ad EMIT CHANGES;
CREATE STREAM l (k INT);
CREATE STREAM r (k INT);
DECLARE pairs CURSOR FOR SELECT l.k AS l, r.k AS r FROM l LEFT JOIN r ON l.k = r.k EMIT CHANGES;
INSERT INTO l VALUES (1);
INSERT INTO r VALUES (1);
FETCH ALL FROM pairs;
CREATE STREAM bad AS SELECT l.k FROM l LEFT JOIN r ON l.k = r.k;
