CREATE TABLE accounts (id INT PRIMARY KEY, balance INT);
CREATE STREAM audit (note VARCHAR);
INSERT INTO accounts VALUES (1, 100), (2, 50);

-- ROLLBACK leaves both rows.
BEGIN;
DELETE FROM accounts;
ROLLBACK;

-- One UPDATE moves 30. It shows only after COMMIT, as 70 and 80, together with the note.
BEGIN;
UPDATE accounts SET balance = balance + CASE id WHEN 1 THEN -30 ELSE 30 END;
INSERT INTO audit VALUES ('moved 30');
SELECT * FROM accounts ORDER BY id;
COMMIT;
SELECT * FROM accounts ORDER BY id;
SELECT * FROM audit;

-- A second change could not see the first, so it is refused and both are dropped: 150 in all.
BEGIN;
UPDATE accounts SET balance = 0 WHERE id = 1;
DELETE FROM accounts WHERE balance = 0;
COMMIT;
SELECT sum(balance) FROM accounts;

BEGIN ISOLATION LEVEL SERIALIZABLE;
START TRANSACTION READ ONLY, ISOLATION LEVEL REPEATABLE READ;
