CREATE TABLE staff (id INT PRIMARY KEY, name VARCHAR, team INT);
CREATE TABLE teams (id INT PRIMARY KEY, title VARCHAR, site INT);
CREATE TABLE sites (id INT PRIMARY KEY, city VARCHAR);
CREATE TABLE directory AS
  SELECT s.id AS id, s.name, t.title, p.city FROM staff s LEFT JOIN teams t ON s.team = t.id LEFT JOIN sites p ON t.site = p.id;
CREATE TABLE manned AS SELECT t.title, count(s.id) AS n FROM staff s RIGHT JOIN teams t ON s.team = t.id GROUP BY t.title;
CREATE TABLE ids AS SELECT t.title, p.city FROM teams t FULL JOIN sites p ON t.id = p.id;

-- ann and bob are in red, in Oslo. cy's team does not exist, and blue has nobody.
INSERT INTO staff VALUES (1, 'ann', 1), (2, 'bob', 1), (3, 'cy', 3);
INSERT INTO teams VALUES (1, 'red', 2), (2, 'blue', 3);
INSERT INTO sites VALUES (2, 'Oslo'), (3, 'Rome');
SELECT * FROM directory ORDER BY id;
SELECT * FROM manned ORDER BY title;
SELECT * FROM ids ORDER BY title;

-- A change on any side reaches the result: ann in Bergen, and bob in blue, in Rome.
\restart
UPDATE staff SET team = 2 WHERE id = 2;
UPDATE sites SET city = 'Bergen' WHERE id = 2;
DELETE FROM staff WHERE id = 3;
SELECT * FROM directory ORDER BY id;

-- Without her team, ann is padded again.
DELETE FROM teams WHERE id = 1;
SELECT * FROM directory ORDER BY id;
SELECT * FROM manned;
SELECT * FROM ids ORDER BY title;
