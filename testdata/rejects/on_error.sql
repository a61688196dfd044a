CREATE STREAM s (n INTEGER) WITH (ON_ERROR='fail');
CREATE STREAM shares AS SELECT 100 / n AS share FROM s;
CREATE TABLE counts AS SELECT count(*) AS n FROM s;
INSERT INTO s VALUES (50);

-- One query fails, and the other goes on.
INSERT INTO s VALUES (0);
INSERT INTO s VALUES (25);
SELECT name, state, error FROM chronos.queries ORDER BY name;
SELECT * FROM counts;

-- It fails again on the same record, and goes past it only when told to.
RESUME shares;
SELECT state FROM chronos.queries WHERE name = 'shares';
ALTER QUERY shares RESET TO OFFSET 2;
SELECT name, state FROM chronos.queries ORDER BY name;
SELECT * FROM shares;
