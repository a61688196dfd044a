CREATE STREAM s (k VARCHAR, v BIGINT, note VARCHAR) WITH (RETENTION='1 hour');
INSERT INTO s VALUES ('a', 1, 'x'), ('a', 2, 'y');

-- A stream's earlier rows keep their values under a new name, and readers of other columns go on.
CREATE STREAM doubled AS SELECT k, v * 2 AS twice, note FROM s;
CREATE TABLE counts AS SELECT k, count(*) AS n, max(note) AS note FROM doubled GROUP BY k;
DECLARE c CURSOR FOR SELECT * FROM doubled EMIT CHANGES;
CREATE OR REPLACE STREAM doubled AS SELECT k, v * 2 AS two, v, note FROM s;
INSERT INTO s VALUES ('b', 3, 'z');
FETCH ALL c;
SELECT * FROM doubled;
CREATE OR REPLACE STREAM doubled AS SELECT k, v * 2 AS two, v FROM s;
CREATE OR REPLACE STREAM doubled AS SELECT k, v * 2.5 AS two, v, note FROM s;
CREATE OR REPLACE STREAM doubled AS SELECT k, v, note FROM s;
FETCH ALL c;
\restart
INSERT INTO s VALUES ('b', 4, 'w');
INSERT INTO doubled VALUES ('c', 5, 'by hand');
SELECT two FROM doubled;
SELECT "(dropped 2)" FROM doubled;
CREATE OR REPLACE STREAM doubled AS SELECT k, v, note, 'again' AS two FROM s;
INSERT INTO s VALUES ('c', 6, 'v');
SELECT * FROM doubled;
DESCRIBE doubled;

-- A table's columns, its key among them, are renamed with no history.
CREATE TABLE total AS SELECT sum(n) AS n FROM counts;
EXPLAIN CREATE OR REPLACE TABLE counts AS SELECT k, count(*) AS n, max(note) AS last FROM doubled GROUP BY k;
CREATE OR REPLACE TABLE counts AS SELECT k, count(*) AS n, max(note) AS last FROM doubled GROUP BY k;
CREATE OR REPLACE TABLE counts AS SELECT k, count(*) AS n, max(v) AS last FROM doubled GROUP BY k;
SELECT * FROM counts;
CREATE OR REPLACE TABLE counts AS SELECT k, count(*) AS n FROM doubled GROUP BY k;
SELECT * FROM total;
DROP TABLE total;
CREATE OR REPLACE TABLE counts AS SELECT k AS name, count(*) AS n FROM doubled GROUP BY k;
SELECT * FROM counts WHERE name = 'b';

-- A reader that comes during the rebuild keeps its column.
PAUSE counts;
CREATE OR REPLACE TABLE counts AS SELECT k AS name, min(v) AS least FROM doubled GROUP BY k;
CREATE VIEW busy AS SELECT name FROM counts WHERE n > 1;
RESUME counts;
SELECT count(*) FROM busy;
