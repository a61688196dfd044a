-- ROLLBACK TO drops only what came after the savepoint, and mends a failed transaction.
CREATE STREAM notes (id INTEGER);
CREATE TABLE latest (k INTEGER PRIMARY KEY, v VARCHAR);
SAVEPOINT outside;
BEGIN;
INSERT INTO notes VALUES (1);
INSERT INTO latest VALUES (1, 'first');
SAVEPOINT a;
INSERT INTO notes VALUES (2);
SAVEPOINT b;
INSERT INTO notes VALUES ('three');
RELEASE b;
ROLLBACK TO SAVEPOINT a;
INSERT INTO notes VALUES (4);
INSERT INTO latest VALUES (1, 'second');
RELEASE SAVEPOINT a;
INSERT INTO notes VALUES (5);
COMMIT;
SELECT * FROM notes;
SELECT * FROM latest;
BEGIN;
SAVEPOINT a;
RELEASE a;
ROLLBACK TO a;
ROLLBACK;

-- Settings follow the transaction.
SET statement_timeout = 90000;
BEGIN;
SET statement_timeout = '2 min';
SET LOCAL application_name = 'for a moment';
SHOW application_name;
COMMIT;
SHOW application_name;
BEGIN;
SET statement_timeout = 0;
ROLLBACK;
SHOW statement_timeout;
SET LOCAL statement_timeout = 1;
SET statement_timeout = 'soon';

-- A read-only transaction refuses writes and definitions.
BEGIN READ ONLY;
INSERT INTO notes VALUES (6);
ROLLBACK;
SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY;
SHOW transaction_read_only;
DROP STREAM notes;
BEGIN READ WRITE;
INSERT INTO notes VALUES (7);
COMMIT;
SELECT count(*) FROM notes;
COPY notes TO STDOUT (FORMAT binary);
