CREATE USER ann;
CREATE STREAM orders (id INT, buyer INT);
CREATE TABLE buyers (id INT PRIMARY KEY, name VARCHAR, card VARCHAR);
CREATE VIEW names AS SELECT id, name FROM buyers;
INSERT INTO orders VALUES (1, 7);
INSERT INTO buyers VALUES (7, 'bob', '4111');
GRANT SELECT, INSERT ON STREAM orders TO ann;
GRANT SELECT ON names TO PUBLIC;
GRANT USAGE ON SCHEMA public TO ann;
GRANT SELECT ON orders TO nobody;
GRANT SELECT (id) ON buyers TO ann;
GRANT chronos TO ann;
REVOKE SELECT ON chronos.rejects FROM ann;
\restart
SHOW GRANTS;

-- A view reads by its own right, and keeps its grants when it is replaced.
CREATE OR REPLACE VIEW names AS SELECT id, upper(name) AS name FROM buyers;
SET ROLE ann;
INSERT INTO orders VALUES (2, 7);
SELECT o.id, name FROM orders o JOIN names n ON o.buyer = n.id ORDER BY 1;
SHOW TABLES;
SELECT * FROM buyer;

-- Every way to a relation is closed.
SELECT * FROM buyers WHERE id = 7;
SELECT 1 FROM names JOIN buyers USING (id);
SELECT (SELECT card FROM buyers) FROM names;
SELECT 1 FROM names WHERE EXISTS (SELECT 1 FROM buyers);
WITH names AS (SELECT * FROM buyers) SELECT * FROM names;
SELECT id FROM orders UNION ALL SELECT id FROM buyers;
COPY buyers TO STDOUT;
DECLARE c CURSOR FOR SELECT * FROM buyers EMIT CHANGES;
EXPLAIN SELECT * FROM buyers;
DESCRIBE buyers;
INSERT INTO buyers VALUES (8, 'cy', '');
COPY buyers FROM STDIN;
8	cy	1
\.
INSERT INTO orders SELECT 1, 1 FROM names;
GRANT ALL ON buyers TO ann;

-- UPDATE and DELETE have privileges of their own, and read the table.
RESET ROLE;
GRANT INSERT, UPDATE ON TABLE buyers TO ann;
SET ROLE ann;
UPDATE buyers SET name = card;
RESET ROLE;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO ann;
SET ROLE ann;
UPDATE buyers SET name = 'rob';
DELETE FROM buyers;

-- A cursor ends with its right, and gives up the rows that it had ready.
DECLARE c CURSOR FOR SELECT * FROM orders EMIT CHANGES;
FETCH 1 FROM c;
RESET ROLE;
REVOKE ALL PRIVILEGES ON orders FROM ann;
FETCH 1 FROM c;

-- A name that is used again inherits nothing.
DROP VIEW names;
CREATE VIEW names AS SELECT card FROM buyers;
SHOW GRANTS;
DROP USER ann;
CREATE USER ann;
\restart
SHOW GRANTS;
