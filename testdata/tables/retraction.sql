CREATE TABLE staff (id INT PRIMARY KEY, team VARCHAR, pay INT);
CREATE TABLE teams AS
  SELECT team, count(*) AS n, sum(pay) AS total, min(pay) AS low, max(pay) AS high, count(DISTINCT pay) AS rates, collect_list(pay) AS pays
  FROM staff GROUP BY team;
CREATE TABLE sizes AS SELECT n, count(*) AS teams FROM teams GROUP BY n;

-- a has 30, 10 and 10, and b has 5.
INSERT INTO staff VALUES (1, 'a', 30), (2, 'a', 10), (3, 'a', 10), (4, 'b', 5);
SELECT * FROM teams ORDER BY team;
SELECT * FROM sizes ORDER BY n;

-- The 30 moves to b, so a's greatest is 10 again, and both teams have two.
\restart
UPDATE staff SET team = 'b' WHERE id = 1;
SELECT * FROM teams ORDER BY team;
SELECT * FROM sizes ORDER BY n;

-- A group that loses its last row is deleted. Left: b with 30 alone.
DELETE FROM staff WHERE pay <= 10;
SELECT * FROM teams;
SELECT * FROM sizes;

-- What depends on the order of rows cannot take one back.
CREATE TABLE bad AS SELECT team, latest_by_offset(pay) AS pay FROM staff GROUP BY team;
CREATE TABLE bad AS SELECT team, count(*) AS n FROM staff WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY team;
CREATE STREAM bad AS SELECT * FROM staff;
