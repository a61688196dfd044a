-- A pull query puts off an input of a list until an equality links it to those before.
CREATE TABLE a (x INTEGER PRIMARY KEY);
CREATE TABLE b (y INTEGER PRIMARY KEY);
CREATE STREAM c (x INTEGER, y INTEGER);
INSERT INTO a VALUES (1), (2);
INSERT INTO b VALUES (10), (20);
INSERT INTO c VALUES (1, 20), (2, 30);
EXPLAIN SELECT a.x, b.* FROM a, b, c WHERE a.x = c.x AND c.y = b.y;
SELECT a.x, b.*, n FROM a, b, c, generate_series(1, b.y / 10) AS n WHERE a.x = c.x AND c.y = b.y ORDER BY n;
-- A column needs no qualifier for that.
CREATE STREAM d (dx INTEGER, dy INTEGER);
EXPLAIN SELECT x, y FROM a, b, d WHERE x = dx AND dy = y;
-- Columns still come in the order written.
SELECT * FROM a, b, c WHERE a.x = c.x AND c.y = b.y;
