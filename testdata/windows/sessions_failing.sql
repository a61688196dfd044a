CREATE STREAM s (k VARCHAR, v INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE TABLE shares AS
  SELECT k, window_end, 12 / sum(v) AS share FROM s WINDOW SESSION (10 SECONDS) GROUP BY k EMIT CHANGES;

INSERT INTO s VALUES ('a', 2, '2026-01-01 00:00:01');
SELECT * FROM shares;

-- The session keeps its bounds and its sum becomes zero, so its row fails and the old one is withdrawn.
INSERT INTO s VALUES ('a', -2, '2026-01-01 00:00:01');
SELECT * FROM shares;

-- It then grows, and leaves no row behind under its old bounds.
INSERT INTO s VALUES ('a', 3, '2026-01-01 00:00:05');
SELECT * FROM shares;
