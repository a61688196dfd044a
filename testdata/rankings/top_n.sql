CREATE STREAM scores (game VARCHAR, player VARCHAR, points INT);
CREATE TABLE podium AS
  SELECT * FROM (SELECT game, player, points, row_number() OVER (PARTITION BY game ORDER BY points DESC) AS place FROM scores) WHERE place <= 2;
EXPLAIN podium;

-- Of equals the earlier is ahead. In go, bob leads ann and cy is out.
INSERT INTO scores VALUES ('go', 'ann', 5), ('go', 'bob', 9), ('go', 'cy', 5), ('chess', 'di', 1);
SELECT * FROM podium ORDER BY game, place;

-- ed takes the lead, and bob moves down.
\restart
DECLARE moves CURSOR FOR SELECT place, player FROM podium WHERE game = 'go' EMIT CHANGES;
INSERT INTO scores VALUES ('go', 'ed', 10), ('go', 'flo', 2);
FETCH ALL FROM moves;
SELECT * FROM podium ORDER BY game, place;

-- Over a table, rows that were out come back: c and b.
CREATE TABLE prices (item VARCHAR PRIMARY KEY, price INT);
CREATE TABLE cheapest AS SELECT * FROM (SELECT item, row_number() OVER (ORDER BY price) AS place FROM prices) WHERE place < 3;
INSERT INTO prices VALUES ('a', 1), ('b', 2), ('c', 3), ('d', 9);
\restart
DELETE FROM prices WHERE item = 'a';
UPDATE prices SET price = 4 WHERE item = 'b';
SELECT * FROM cheapest ORDER BY place;

CREATE STREAM bad AS SELECT * FROM (SELECT player, row_number() OVER (ORDER BY points) AS place FROM scores) WHERE place <= 2;
SELECT rank() OVER (ORDER BY points) FROM scores EMIT CHANGES;
SELECT player FROM scores WHERE row_number() OVER (ORDER BY points) = 1;

-- A limit on an outer query's column of the same name is no limit on the ranking.
SELECT place, (SELECT count(*) FROM (SELECT row_number() OVER (ORDER BY price) AS place FROM prices) ranked WHERE asked.place <= 1) AS n
  FROM (VALUES (1), (2)) asked (place) ORDER BY place;
