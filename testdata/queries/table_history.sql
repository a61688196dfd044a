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

-- A client that follows the table's present rows reads no history, and so holds none back.
CREATE TABLE stock (item VARCHAR PRIMARY KEY, n INT) WITH (RETENTION='1 minute');
INSERT INTO stock VALUES ('tea', 1), ('tea', 2), ('tea', 3), ('tea', 4);
DECLARE watching CURSOR FOR SELECT * FROM stock EMIT CHANGES;
\clock +2m
CREATE TABLE copied AS SELECT * FROM stock;
SELECT rows_in FROM chronos.queries WHERE name = 'copied';
