CREATE TYPE address AS STRUCT<city VARCHAR, zip INT>;
CREATE STREAM orders (id INT, ship address);
CREATE VIEW local AS SELECT id, ship->zip AS zip FROM orders WHERE ship->city = 'Oslo';
CREATE VIEW zips AS SELECT zip, count(*) AS n FROM local GROUP BY zip;
CREATE STREAM copied AS SELECT * FROM local;
INSERT INTO orders VALUES (1, STRUCT(city := 'Oslo', zip := 10)), (2, STRUCT(city := 'Rome', zip := 20));
\restart
SHOW VIEWS;
SHOW TYPES;
SELECT * FROM zips;

-- A running query keeps the definition that it started with: copied has 1 and 3, while zips now has 20.
CREATE OR REPLACE VIEW local AS SELECT id, ship->zip AS zip FROM orders WHERE ship->city = 'Rome';
DROP TYPE address;
INSERT INTO orders VALUES (3, STRUCT(city := 'Oslo', zip := 30));
SELECT * FROM copied;
SELECT * FROM zips;

-- Mistakes.
DROP VIEW local;
DROP STREAM zips;
CREATE OR REPLACE VIEW local AS SELECT id FROM orders;
CREATE OR REPLACE VIEW local AS SELECT 1 AS id, zip FROM zips;
INSERT INTO local VALUES (1, 1);
CREATE STREAM bad (ship address);
