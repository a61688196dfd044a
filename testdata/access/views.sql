-- A view hides rows from whoever may not read its sources.
CREATE TABLE cards (id INT PRIMARY KEY, owner VARCHAR, card VARCHAR);
CREATE STREAM payments (owner VARCHAR, card VARCHAR);
CREATE TABLE shared (owner VARCHAR PRIMARY KEY);
INSERT INTO cards VALUES (1, 'ann', '11'), (2, 'bob', 'secret');
INSERT INTO payments VALUES ('bob', 'secret'), ('ann', '11');
INSERT INTO shared VALUES ('ann');
CREATE VIEW joined AS SELECT id, card FROM cards JOIN shared USING (owner);
CREATE VIEW nested AS SELECT * FROM joined UNION ALL SELECT id, card FROM cards WHERE owner IN (SELECT owner FROM shared);
CREATE VIEW paid AS SELECT card FROM payments p JOIN shared s ON p.owner = s.owner;
CREATE VIEW digits AS SELECT card::INT % 10 AS digit FROM cards;
CREATE VIEW digit AS SELECT card::INT % 10 AS digit FROM cards WHERE id = 2;
CREATE USER ann;
GRANT SELECT ON joined, nested, paid, digits, digit TO ann;
SET ROLE ann;

-- No expression of the user's fails on a hidden row.
SELECT * FROM joined WHERE card::INT > 0;
SELECT * FROM joined WHERE 1 / (id - 2) < 0;
SELECT * FROM nested WHERE card::INT > 0;
SELECT * FROM paid WHERE card::INT > 0;
SELECT a.id FROM joined a JOIN joined b ON a.id = b.id AND b.card::INT > 0;
SELECT n FROM generate_series(11, 12) n WHERE EXISTS (SELECT 1 FROM joined WHERE card::INT = n);
SELECT (SELECT max(id) FROM joined WHERE card::INT > 0) AS id;
WITH mine AS (SELECT * FROM joined) SELECT * FROM mine WHERE card::INT > 0;

-- The view's own failure quotes nothing.
SELECT sum(digit) FROM digits;
SELECT * FROM digit;

-- What cannot fail still goes down to the scan, so rows may not be counted there.
EXPLAIN SELECT * FROM joined WHERE id = 2 AND card::INT > 0;
EXPLAIN ANALYZE SELECT * FROM joined WHERE card > 's';

-- Rows are not stored if their right is lost before COMMIT.
RESET ROLE;
GRANT INSERT ON shared TO ann;
BEGIN;
SET ROLE ann;
INSERT INTO shared VALUES ('bob');
RESET ROLE;
REVOKE INSERT ON shared FROM ann;
COMMIT;
SELECT * FROM shared;

-- DISCARD ALL would drop a transaction's rows.
BEGIN;
DISCARD ALL;
ROLLBACK;
