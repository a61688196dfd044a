-- What each format*.zip holds, as a release of that storage format version left it.
-- That release then opened the directory once more, which moves its log into tables.
CREATE STREAM s (k INT, v INT, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE STREAM other (k INT, w INT);
CREATE STREAM joined AS SELECT s.k, v, w FROM s JOIN other ON s.k = other.k;
CREATE TABLE days AS SELECT k, sum(v) AS total FROM s WINDOW TUMBLING (SIZE 1 DAY) GROUP BY k EMIT FINAL;
CREATE TABLE visits AS SELECT k, sum(v) AS total FROM s WINDOW SESSION (1 HOUR) GROUP BY k EMIT FINAL;
INSERT INTO s VALUES (1, 1, '2026-01-01 09:00'), (2, 2, '2026-01-01 09:00'), (1, 4, '2026-01-01 09:10');
