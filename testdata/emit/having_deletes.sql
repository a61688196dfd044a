-- The sums are -5, 1, -1 and -2: nothing, an upsert, a delete, nothing.
CREATE STREAM s (k VARCHAR, v INTEGER);
CREATE TABLE positive AS SELECT k, sum(v) AS total FROM s GROUP BY k HAVING sum(v) > 0;
DECLARE c CURSOR FOR SELECT k, sum(v) FROM s GROUP BY k HAVING sum(v) > 0 EMIT CHANGES;
INSERT INTO s VALUES ('a', -5);
FETCH ALL FROM c;
INSERT INTO s VALUES ('a', 6);
FETCH ALL FROM c;
SELECT * FROM positive;
INSERT INTO s VALUES ('a', -2);
FETCH ALL FROM c;
SELECT * FROM positive;
INSERT INTO s VALUES ('a', -1);
FETCH ALL FROM c;
