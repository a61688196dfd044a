\clock 2026-01-01 00:01:00
CREATE STREAM s (n INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE STREAM copied AS SELECT n FROM s;
CREATE TABLE total AS SELECT sum(n) AS n FROM s;
INSERT INTO s VALUES (1, '2026-01-01 00:00:01'), (2, '2026-01-01 00:00:02');
\clock +1s
INSERT INTO s VALUES (4, '2026-01-01 00:00:03');

-- Reading again from the start doubles nothing in a table: 7, and 6 without the first row.
ALTER QUERY total RESET TO EARLIEST;
SELECT * FROM total;
ALTER QUERY total RESET TO OFFSET 1;
SELECT * FROM total;

-- Only the 4 was written at this time or later.
ALTER QUERY total RESET TO TIMESTAMP '2026-01-01 00:01:01';
SELECT * FROM total;

-- A stream only appends, so it gets the last row again.
ALTER QUERY copied RESET TO OFFSET 2;
SELECT * FROM copied;

-- LATEST skips what is waiting.
PAUSE copied;
INSERT INTO s VALUES (8, '2026-01-01 00:00:04');
ALTER QUERY copied RESET TO LATEST;
RESUME copied;
INSERT INTO s VALUES (16, '2026-01-01 00:00:05');
SELECT * FROM copied WHERE n > 4;

ALTER QUERY copied RESET TO OFFSET 99;
