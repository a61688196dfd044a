CREATE TABLE rates (code VARCHAR PRIMARY KEY, rate INT, since TIMESTAMP) WITH (TIMESTAMP='since');
CREATE STREAM orders (id INT, code VARCHAR, ts TIMESTAMP) WITH (TIMESTAMP='ts');
INSERT INTO rates VALUES ('eur', 10, '2026-01-01 09:00:00'), ('eur', 20, '2026-01-01 10:00:00');
INSERT INTO orders VALUES (1, 'eur', '2026-01-01 08:00:00'), (2, 'eur', '2026-01-01 09:59:59'), (3, 'eur', '2026-01-01 10:00:00'), (4, 'gbp', '2026-01-01 10:00:00');
CREATE STREAM priced AS SELECT o.id, r.rate FROM orders o LEFT JOIN rates r ON o.code = r.code;
EXPLAIN priced;

-- Each order meets the version of its time, or else the earliest: 10, 10, 20 and NULL.
SELECT * FROM priced ORDER BY id;

-- A change to the table emits nothing, and old versions survive a restart: 5 has 30 and 6 has 10.
INSERT INTO rates VALUES ('gbp', 30, '2026-01-01 11:00:00');
\restart
INSERT INTO orders VALUES (5, 'gbp', '2026-01-01 11:30:00'), (6, 'eur', '2026-01-01 09:30:00');
SELECT * FROM priced WHERE id >= 4 ORDER BY id;

-- A pull query meets the present rows: 20 for all four in eur.
SELECT o.id, r.rate FROM orders o JOIN rates r ON o.code = r.code WHERE r.code = 'eur' ORDER BY id;

-- Without a time column, versions begin when they are written: ann, anne, and then nobody.
CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR);
CREATE STREAM logins (n INT, id INT);
CREATE STREAM named AS SELECT n, name FROM logins LEFT JOIN users USING (id);
INSERT INTO users VALUES (1, 'ann');
INSERT INTO logins VALUES (1, 1);
\clock +1s
UPDATE users SET name = 'anne';
INSERT INTO logins VALUES (2, 1);
\clock +1s
DELETE FROM users;
INSERT INTO logins VALUES (3, 1);
SELECT * FROM named ORDER BY n;

-- A table that a query makes is looked up too: 1 has logged in three times.
CREATE TABLE counts AS SELECT id, count(*) AS logins FROM logins GROUP BY id;
CREATE STREAM questions (id INT);
CREATE STREAM answers AS SELECT q.id, c.logins FROM questions q JOIN counts c ON q.id = c.id;
INSERT INTO questions VALUES (1), (2);
SELECT * FROM answers;
