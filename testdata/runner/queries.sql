CREATE STREAM s (n INTEGER);

-- The notices of persistent queries come in the order of their names.
CREATE STREAM z AS SELECT 1 / n AS inverse FROM s;
CREATE STREAM a AS SELECT 2 / n AS inverse FROM s;
INSERT INTO s VALUES (0);

-- Only the script's own FLUSH says that it skips a paused query.
PAUSE z;
PAUSE a;
FLUSH;

-- A query's failure is shown once, after the statement that caused it.
CREATE STREAM strict (n INTEGER) WITH (ON_ERROR='fail');
CREATE STREAM inverses AS SELECT 1 / n AS inverse FROM strict;
INSERT INTO strict VALUES (0);
SELECT name, state FROM chronos.queries ORDER BY name;

-- Nothing waits on a generator while the clock stands still.
CREATE STREAM ticks (n BIGINT) WITH (CONNECTOR='datagen', RATE=1000, 'fields.n'='sequence');
DECLARE c CURSOR FOR SELECT n FROM ticks WHERE n % 100000 = 0 EMIT CHANGES;
FETCH 5 FROM c;
FETCH 5 FROM c;
\clock +200s
FETCH 5 FROM c;
