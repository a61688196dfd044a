CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR, credit INT);
DECLARE changes CURSOR FOR SELECT * FROM users EMIT CHANGES;

-- INSERT replaces the whole row of its key. Left: (1, ann, 15) and (2, bo, NULL).
INSERT INTO users VALUES (1, 'ann', 10), (2, 'bob', 20), (3, 'cy', 30);
INSERT INTO users (id, name) VALUES (2, 'bo');
UPDATE users SET credit = credit + 5 WHERE id = 1;
DELETE FROM users WHERE credit > 20;
DELETE FROM users WHERE id = 9;
FETCH ALL FROM changes;
\restart
SELECT * FROM users ORDER BY id;

-- A key of two columns. Left: (a, 1, 3) and (b, 1, 4).
CREATE TABLE stock (shop VARCHAR, item INT, n INT, PRIMARY KEY (shop, item));
INSERT INTO stock VALUES ('a', 1, 1), ('a', 2, 2), ('a', 1, 3), ('b', 1, 4);
DELETE FROM stock WHERE shop = 'a' AND item = 2;
SELECT * FROM stock ORDER BY shop, item;

-- An UPDATE that fails for one row changes none: 3 and 4.
UPDATE stock SET n = 12 / (4 - n);
SELECT n FROM stock ORDER BY n;

-- Mistakes.
CREATE TABLE bad (id INT);
CREATE TABLE bad (id INT KEY);
INSERT INTO users (name) VALUES ('nobody');
UPDATE users SET id = 7;
UPDATE users SET credt = 1;
UPDATE users SET credit = 'much';
