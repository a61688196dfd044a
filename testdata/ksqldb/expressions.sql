-- In a list, the text of a wider number widens the whole, and text that comes first takes any constant.
SELECT ARRAY[1, '2.5'] AS a, ARRAY[1, '3e2', '10000000000'] AS b, ARRAY['x', 1, true] AS c, MAP('a' := 1, 'b' := '0.5') AS d;
SELECT 300 IN (1, '3e2') AS a, 1 IN ('1.5') AS b, upper('true') IN (1, 'TRUE') AS c, ARRAY['1', 2][1] + 1 AS d;
SELECT ARRAY[1, 'x'];

-- A time may stop at the month or the hour.
SELECT CAST('2026-03' AS DATE) AS a, CAST('2026-03' AS TIMESTAMP) AS b, CAST('2026-03-14T15' AS TIMESTAMP) AS c, 1773500966000 > '2026-03' AS d;
SELECT CAST('2026-03-14T25' AS TIMESTAMP);

SELECT int_from_bytes('\x0001') AS a, instr(NULL, 'a') AS b, round(geo_distance(0, 0, 0, 1, NULL)) AS d;
SELECT 7%-3 AS a, 1!=-1 AS b;

-- Of equal values, topk has the earlier row's first.
CREATE STREAM bids (lot INT, who VARCHAR, amount INT);
CREATE TABLE best AS SELECT lot, topk(amount, who, 2) AS top FROM bids GROUP BY lot;
INSERT INTO bids VALUES (1, 'zoe', 5), (1, 'ann', 5), (1, 'bob', 5), (1, 'max', 1);
FLUSH;
SELECT * FROM best;

-- Keys may be in parentheses, and a constant that is selected makes one group.
CREATE TABLE pairs AS SELECT lot, amount, count(*) AS n FROM bids GROUP BY (lot, amount);
CREATE STREAM keyed AS SELECT * FROM bids PARTITION BY (lot, (amount + 1) * 2);
CREATE TABLE total AS SELECT count(*) AS n, 1 AS one FROM bids GROUP BY 1;
CREATE TABLE named AS SELECT 'all' AS what, count(*) AS n FROM bids GROUP BY 'all';
CREATE TABLE slip AS SELECT count(*) AS n FROM bids GROUP BY 'lot';
FLUSH;
SELECT * FROM pairs ORDER BY amount;
DESCRIBE keyed;
SELECT * FROM total, named;
