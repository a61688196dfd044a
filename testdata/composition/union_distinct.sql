CREATE STREAM web (who VARCHAR, n INT, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE STREAM app (who VARCHAR, n BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE VIEW visits AS SELECT * FROM web UNION ALL SELECT * FROM app;
CREATE TABLE totals AS SELECT window_start, sum(n) AS total FROM visits WINDOW TUMBLING (SIZE 1 MINUTE) EMIT FINAL;
CREATE STREAM newcomers AS SELECT DISTINCT who FROM visits;

-- The slower input holds the window open, until it closes with 1 + 2 + 4.
INSERT INTO web VALUES ('a', 1, '2026-01-01 00:00:10'), ('b', 8, '2026-01-01 00:01:10');
INSERT INTO app VALUES ('a', 2, '2026-01-01 00:00:20');
SELECT * FROM totals;
\restart
INSERT INTO app VALUES ('c', 4, '2026-01-01 00:00:30'), ('b', 16, '2026-01-01 00:01:00');
SELECT * FROM totals;
SELECT * FROM newcomers ORDER BY who;

-- ORDER BY and LIMIT apply to the whole: 16 and 8.
SELECT n FROM web UNION ALL SELECT n FROM app ORDER BY n DESC LIMIT 2;

-- Without ALL, each row comes once: a, b and c.
SELECT who FROM web UNION SELECT who FROM app ORDER BY who;

-- Over a table, a value stays until its last row goes: Rome alone.
CREATE TABLE users (id INT PRIMARY KEY, city VARCHAR);
CREATE TABLE cities AS SELECT DISTINCT city FROM users;
INSERT INTO users VALUES (1, 'Oslo'), (2, 'Rome'), (3, 'Rome');
DELETE FROM users WHERE id < 3;
SELECT * FROM cities;

SELECT who FROM web UNION ALL SELECT who, n FROM app;
SELECT ts FROM web UNION ALL SELECT n FROM app;
