CREATE STREAM s (n INTEGER, note VARCHAR);
CREATE STREAM shares AS SELECT 100 / n AS share FROM s;
CREATE STREAM dead_letters AS SELECT query, position, reason, detail, record FROM chronos.rejects;

-- A row that fails an expression is set aside, and the query goes on.
INSERT INTO s VALUES (50, 'first'), (0, 'second'), (25, 'third');
SELECT * FROM shares;

-- Each reject reaches a persistent reader once and whole, whatever restarts come between.
\restart
INSERT INTO s VALUES (0, 'fourth');
\restart
SELECT * FROM dead_letters;

-- Notices are limited, and totals are exact.
INSERT INTO s (n) VALUES (0), (0), (0), (0), (0), (0);
SELECT name, rows_in, rows_out, rows_rejected FROM chronos.queries ORDER BY name;

-- A SELECT without EMIT does not give a partial answer in silence.
SELECT sum(100 / n) FROM s WHERE note IS NOT NULL;
