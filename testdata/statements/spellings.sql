CREATE STREAM people (given VARCHAR, family VARCHAR);
INSERT INTO people VALUES ('Ann', 'Lee'), ('Bo', NULL);

-- As in ksqlDB, + joins text: "Ann Lee" and NULL.
SELECT given + ' ' + family AS name FROM people;

-- WITH can name its columns, and an alias renames them again.
WITH p (x, y) AS (SELECT * FROM people) SELECT y, z FROM p AS q (z) WHERE z = 'Ann';
WITH p (x, y, z) AS (SELECT * FROM people) SELECT * FROM p;

\clock +90m
SELECT current_date, current_time, current_timestamp;
SELECT current_date - 1 AS yesterday FROM people EMIT CHANGES LIMIT 1;
SELECT now(1);
SELECT noww();

-- What is spelled otherwise here.
SELECT DISTINCT ON (given) * FROM people EMIT CHANGES;
CREATE MATERIALIZED VIEW n AS SELECT count(*) FROM people;
DESCRIBE FUNCTION lower;

-- Flink's names get a hint, and its pattern is not taken for March.
SELECT listagg(given) FROM people;
SELECT hour(now());
SELECT to_timestamp('2026-01-01 10:03:00', 'yyyy-MM-dd HH:mm:ss');
CREATE STREAM f (n INT) WITH (KAFKA_TOPIC='f', 'scan.startup.mode'='latest-offset');
CREATE STREAM f (n BIGINT, ts AS to_timestamp_ltz(n, 3));
