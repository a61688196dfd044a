CREATE STREAM a (k INT);
CREATE STREAM b (k INT);
CREATE STREAM pairs AS SELECT k FROM a JOIN b USING (k);

-- Going forward in one source passes over its 2, and keeps the state: 1 and 3.
INSERT INTO a VALUES (1);
PAUSE pairs;
INSERT INTO a VALUES (2), (3);
INSERT INTO b VALUES (1), (2), (3);
ALTER QUERY pairs RESET TO OFFSET 2;
ALTER QUERY pairs RESET TO OFFSET 2 PARTITION 1 OF a;
ALTER QUERY pairs RESET TO OFFSET 2 OF c;
ALTER QUERY pairs RESET TO OFFSET 2 PARTITION 0 OF a;
RESUME pairs;
SELECT * FROM pairs ORDER BY k;

-- Sources go back only together. That adds 1, 2 and 3.
ALTER QUERY pairs RESET TO EARLIEST OF b;
ALTER QUERY pairs RESET TO EARLIEST;
SELECT * FROM pairs ORDER BY k;

-- A table is read again with its stream: one, twice.
CREATE TABLE names (k INT PRIMARY KEY, name VARCHAR);
INSERT INTO names VALUES (1, 'one');
CREATE STREAM named AS SELECT name FROM a JOIN names USING (k);
ALTER QUERY named RESET TO EARLIEST;
SELECT * FROM named;
