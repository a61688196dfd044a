CREATE STREAM events (id INT, v VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);
CREATE STREAM first_to_arrive AS
  SELECT id, v FROM (SELECT *, row_number() OVER (PARTITION BY id ORDER BY PROCTIME()) AS n FROM events) WHERE n = 1;
CREATE STREAM first_in_time AS
  SELECT id, v FROM (SELECT *, row_number() OVER (PARTITION BY id ORDER BY ts) AS n FROM events) WHERE n = 1;
CREATE TABLE last_in_time AS
  SELECT id, v FROM (SELECT *, row_number() OVER (PARTITION BY id ORDER BY ts DESC) AS n FROM events) WHERE n = 1;

-- For 1, b arrives first, a happened first, and c happened last. The watermark has yet to reach 2's row.
INSERT INTO events VALUES (1, 'b', '2026-01-01 00:00:02'), (1, 'c', '2026-01-01 00:00:03');
\restart
INSERT INTO events VALUES (1, 'a', '2026-01-01 00:00:01'), (2, 'x', '2026-01-01 00:00:10');
SELECT * FROM first_to_arrive ORDER BY id;
SELECT * FROM first_in_time ORDER BY id;
SELECT * FROM last_in_time ORDER BY id;
