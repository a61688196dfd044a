CREATE TABLE stock (item VARCHAR NOT NULL, n INT, PRIMARY KEY (item) NOT ENFORCED);
INSERT INTO stock VALUES ('a', 1), ('b', 2), ('c', 3);
UPDATE stock SET n = 10 WHERE item = 'a';
DELETE FROM stock WHERE item = 'b';

-- A push query starts from the present rows: (a, 10) and (c, 3), and a total of 13.
DECLARE items CURSOR FOR SELECT * FROM stock EMIT CHANGES;
DECLARE total CURSOR FOR SELECT sum(n) FROM (SELECT n FROM stock) EMIT CHANGES;
FETCH ALL FROM items;
FETCH ALL FROM total;

-- Then it gives every change. The total goes to 14, 15 and 5.
INSERT INTO stock VALUES ('c', 4), ('c', 5);
DELETE FROM stock WHERE item = 'a';
FETCH ALL FROM items;
FETCH ALL FROM total;

-- A join still finds the version of each row's time: 5, then 6.
CREATE STREAM sales (item VARCHAR);
\clock +1s
INSERT INTO stock VALUES ('c', 5);
INSERT INTO sales VALUES ('c');
\clock +1s
INSERT INTO stock VALUES ('c', 6);
INSERT INTO sales VALUES ('c');
SELECT n FROM sales JOIN (SELECT * FROM stock) AS s USING (item) EMIT CHANGES;

CREATE TABLE bad (item VARCHAR PRIMARY KEY NOT NULL, n INT NOT NULL);
