CREATE USER ann;
CREATE STREAM open (id INT, text VARCHAR);
CREATE STREAM closed (id INT, text VARCHAR);
CREATE STREAM a AS SELECT CAST(text AS INT) AS n FROM open;
CREATE STREAM b AS SELECT CAST(text AS INT) AS n FROM closed;
CREATE STREAM joined AS SELECT o.id AS id, CAST(o.text || c.text AS INT) AS n FROM open o JOIN closed c WITHIN 1 HOUR ON o.id = c.id;
CREATE VIEW problems AS SELECT record FROM chronos.rejects;
CREATE VIEW numbers AS SELECT CAST(text AS INT) AS n FROM closed;
GRANT SELECT ON open, a, joined, problems, numbers TO ann;
GRANT SELECT ON chronos.rejects TO ann;
INSERT INTO open VALUES (1, 'hello');
INSERT INTO closed VALUES (1, 'secret');

-- A join's reject holds both sides, so it needs both.
SET ROLE ann;
SELECT query, source, record FROM chronos.rejects;
SELECT count(*) FROM chronos.rejects;
SELECT * FROM problems;
SELECT detail FROM chronos.rejects EMIT CHANGES;
SELECT name, sql FROM chronos.queries;
SHOW QUERIES;
SELECT DISTINCT source FROM chronos.watermarks;
EXPLAIN b;
SELECT * FROM numbers EMIT CHANGES;

-- A running query follows the grants.
DECLARE c CURSOR FOR SELECT source, record FROM chronos.rejects WHERE query <> 'joined' EMIT CHANGES;
FETCH ALL FROM c;
RESET ROLE;
REVOKE SELECT ON open FROM ann;
GRANT SELECT ON closed TO ann;
INSERT INTO open VALUES (2, 'now hidden');
INSERT INTO closed VALUES (3, 'now shown');
FETCH ALL FROM c;
CLOSE c;

-- The rejects of a dropped stream do not pass to the next of its name.
DROP STREAM joined;
DROP STREAM b;
DROP VIEW numbers;
DROP STREAM closed;
CREATE STREAM closed (id INT);
GRANT SELECT ON closed TO ann;
SET ROLE ann;
SELECT count(*) FROM chronos.rejects;

-- FLUSH does not say why another's query failed.
RESET ROLE;
CREATE STREAM strict (text VARCHAR) WITH (ON_ERROR='fail');
CREATE STREAM parsed AS SELECT CAST(text AS INT) AS n FROM strict;
INSERT INTO strict VALUES ('secret');
SET ROLE ann;
FLUSH;
