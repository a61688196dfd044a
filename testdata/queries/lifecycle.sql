CREATE STREAM s (n INTEGER);
CREATE TABLE total AS SELECT sum(n) AS n FROM s;
INSERT INTO s VALUES (1);

-- A paused query stays paused across a restart, and catches up when it resumes.
PAUSE total;
INSERT INTO s VALUES (2);
\restart
SELECT name, state, rows_in FROM chronos.queries;
SELECT * FROM total;
RESUME total;
SELECT * FROM total;

-- A terminated query leaves its table as it was.
DROP STREAM s;
TERMINATE total;
INSERT INTO s VALUES (4);
SELECT * FROM total;
SELECT name, state FROM chronos.queries;
RESUME total;

-- Names that are dropped start afresh.
DROP STREAM total;
DROP TABLE total;
DROP STREAM s;
DROP STREAM s;
DROP STREAM IF EXISTS s;
CREATE STREAM s (n INTEGER);
CREATE TABLE total AS SELECT sum(n) AS n FROM s;
INSERT INTO s VALUES (8);
SELECT * FROM total;
