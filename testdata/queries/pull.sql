CREATE STREAM s (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE TABLE counts AS SELECT k, count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k;
INSERT INTO s VALUES ('a', '2026-01-01 00:00:01'), ('b', '2026-01-01 00:00:02'), (NULL, '2026-01-01 00:00:03'), ('a', '2026-01-01 00:00:11'), ('a', '2026-01-01 00:00:12'), ('a', '2026-01-01 00:00:21');

-- SELECT * adds the bounds, since the table selects none.
SELECT * FROM counts WHERE k = 'a';
SELECT * FROM counts WHERE k = 'a' AND window_start > '2026-01-01 00:00:00' AND window_end <= '2026-01-01 00:00:20';
SELECT n, WINDOWSTART FROM counts WHERE k = 'a' AND WINDOWSTART >= 1767225620000;
SELECT k, n FROM counts WHERE k IN ('b', 'z', 'b');
SELECT k, n FROM counts WHERE k IS NULL;
SELECT k, n FROM counts WHERE k = NULL;

-- Any other query scans the table.
SELECT k, sum(n) FROM counts WHERE n > 1 OR k = 'b' GROUP BY k ORDER BY k;

CREATE TABLE named AS SELECT k, window_end AS closes, count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k;
SELECT * FROM named WHERE k = 'b';
