-- A pattern may match nothing yet.
CREATE STREAM later (id INTEGER) WITH (CONNECTOR='file', PATH='data/later/*.csv.gz', FOLLOW=true);
CREATE TABLE none AS SELECT count(*) AS n FROM later;
SELECT count(*) FROM later;

-- A followed file never ends, and a restart reads none of it twice.
CREATE STREAM people (id INTEGER, name VARCHAR) WITH (CONNECTOR='file', PATH='data/plain.csv', FOLLOW=true);
CREATE STREAM copied AS SELECT * FROM people;
FLUSH;
\restart
FLUSH;
SELECT * FROM copied;
SELECT name, state, rows_in FROM chronos.queries ORDER BY name;
