-- A shutdown fires no trigger, and each goes on from where it was.
CREATE STREAM s (k VARCHAR, v INTEGER);
CREATE TABLE by_rows AS SELECT k, sum(v) AS total FROM s GROUP BY k EMIT CHANGES EVERY 3 ROWS;
CREATE TABLE by_clock AS SELECT k, sum(v) AS total FROM s GROUP BY k EMIT CHANGES EVERY 30 SECONDS;
CREATE STREAM deltas AS SELECT k, sum(v) AS total FROM s GROUP BY k EMIT CHANGES EVERY 2 ROWS DISCARDING;
INSERT INTO s VALUES ('a', 1), ('a', 2);
\clock +20s
\restart
SELECT * FROM by_rows;
SELECT * FROM by_clock;

-- The third row fires 7, and the thirtieth second too.
INSERT INTO s VALUES ('a', 4);
SELECT * FROM by_rows;
\clock +10s
SELECT * FROM by_clock;

-- 3 from before, and 12 across this restart.
\restart
INSERT INTO s VALUES ('a', 8);
SELECT * FROM deltas;
