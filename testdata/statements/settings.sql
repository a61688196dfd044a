-- Unquoted names fold to lower case, or to upper as in ksqlDB.
CREATE STREAM Quiet (Id INTEGER, "Mixed" INTEGER);
SELECT * FROM QUIET;
SET identifier_case = 'upper';
CREATE STREAM Loud (Id INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts);
INSERT INTO loud VALUES (1, '2026-01-01 00:00:01');
SELECT id, window_start, count(*) AS n FROM loud WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY id;
SELECT * FROM quiet;
RESET identifier_case;
SELECT "ID" FROM "LOUD";

-- Queries start at the earliest record, unless told otherwise.
INSERT INTO quiet VALUES (1, 1);
CREATE STREAM everything AS SELECT id FROM quiet;
SET 'auto.offset.reset' = 'latest';
SHOW 'auto.offset.reset';
CREATE STREAM news AS SELECT id FROM quiet;
DECLARE c CURSOR FOR SELECT id FROM quiet EMIT CHANGES;
INSERT INTO quiet VALUES (2, 2);
FETCH ALL FROM c;

-- A SELECT without EMIT still reads all that is there.
SELECT * FROM everything;
SELECT * FROM news;

SET 'auto.offset.reset' = 'newest';
SET identifer_case = 'upper';
