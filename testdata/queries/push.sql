CREATE STREAM s (k VARCHAR, v INTEGER);
CREATE TABLE totals AS SELECT k, sum(v) AS total FROM s GROUP BY k;
INSERT INTO s VALUES ('a', 1), ('a', 2), ('b', 10);

-- The current rows come first, and then every change.
DECLARE every CURSOR FOR SELECT * FROM totals EMIT CHANGES;
DECLARE one CURSOR FOR SELECT * FROM totals WHERE k = 'a' EMIT CHANGES;
DECLARE large CURSOR FOR SELECT * FROM totals WHERE total >= 5 EMIT CHANGES;
INSERT INTO s VALUES ('a', 1), ('a', 1), ('b', -9);
FETCH ALL FROM every;
FETCH ALL FROM one;

-- A row that leaves the filter is deleted.
FETCH ALL FROM large;

-- An aggregate of a table gives a result for each row that it starts with, and a pull query only the last.
SELECT max(total) FROM totals EMIT CHANGES;
SELECT max(total) FROM totals;
