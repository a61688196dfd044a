CREATE TABLE accounts (id INT PRIMARY KEY, balance INT);
CREATE STREAM audit (note VARCHAR);
INSERT INTO accounts VALUES (1, 100), (2, 50);

-- ROLLBACK leaves both rows.
BEGIN;
DELETE FROM accounts;
ROLLBACK;

-- One UPDATE moves 30. The transaction sees 70 and 80, and COMMIT stores them with the note.
BEGIN;
UPDATE accounts SET balance = balance + CASE id WHEN 1 THEN -30 ELSE 30 END;
INSERT INTO audit VALUES ('moved 30');
SELECT * FROM accounts ORDER BY id;
COMMIT;
SELECT * FROM accounts ORDER BY id;
SELECT * FROM audit;

-- Each statement sees those before it: 1 is deleted, 2 is left alone, and 3 is inserted twice and raised to 7.
BEGIN;
UPDATE accounts SET balance = 0 WHERE id = 1;
DELETE FROM accounts WHERE balance = 0;
INSERT INTO accounts VALUES (3, 5), (3, 6);
UPDATE accounts SET balance = balance + 1 WHERE id = 3;
SELECT * FROM accounts ORDER BY id;
SELECT balance FROM accounts WHERE id = 1;
SELECT balance FROM accounts WHERE id = 3;

-- A stream's new rows follow its stored ones, also in joins. A cursor keeps the two notes that it began with.
INSERT INTO audit VALUES ('opened 3');
SELECT note FROM audit ORDER BY ROWOFFSET DESC;
SELECT note, balance FROM audit JOIN accounts ON note = 'opened ' || id;
DECLARE notes CURSOR FOR SELECT * FROM audit;
SAVEPOINT before_third;
INSERT INTO audit VALUES ('third');
ALTER STREAM audit ADD COLUMN author VARCHAR;
INSERT INTO audit VALUES ('fourth', 'ann');
SELECT * FROM audit;
FETCH ALL FROM notes;
ROLLBACK TO before_third;
SELECT count(*) FROM audit;

-- A push query follows what is committed, and says so.
SELECT note FROM audit EMIT CHANGES;
COMMIT;
SELECT * FROM accounts ORDER BY id;

BEGIN ISOLATION LEVEL SERIALIZABLE;
START TRANSACTION READ ONLY, ISOLATION LEVEL REPEATABLE READ;
