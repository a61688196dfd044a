CREATE STREAM s (n INTEGER);
BEGIN;
INSERT INTO s VALUES (1);
COMMIT;

-- Nothing is left of a transaction that is rolled back, or that fails.
BEGIN;
INSERT INTO s VALUES (2);
ROLLBACK;
BEGIN;
INSERT INTO s VALUES (3);
SELECT 1 / 0;
SELECT 1;
COMMIT;
SELECT * FROM s;

-- Nor of one that is open at a shutdown.
BEGIN;
INSERT INTO s VALUES (4);
\restart
SELECT * FROM s;
