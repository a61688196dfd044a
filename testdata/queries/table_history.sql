-- RETENTION compacts a declared table's history, and loses no present row.
CREATE TABLE prices (item VARCHAR PRIMARY KEY, price INT) WITH (RETENTION='1 minute');
CREATE TABLE before AS SELECT count(*) AS items, sum(price) AS total FROM prices;
INSERT INTO prices VALUES ('tea', 1), ('jam', 2), ('ham', 3);
UPDATE prices SET price = 10 WHERE item = 'tea';
DELETE FROM prices WHERE item = 'jam';
FLUSH;
\clock +2m
INSERT INTO prices VALUES ('ham', 30);
FLUSH;
\restart
CREATE TABLE after AS SELECT count(*) AS items, sum(price) AS total FROM prices;
FLUSH;
SELECT * FROM before UNION ALL SELECT * FROM after;
SELECT name, rows_in FROM chronos.queries;
