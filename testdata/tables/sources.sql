-- The last line of each key counts: eur is 1.2.
CREATE TABLE rates (code VARCHAR PRIMARY KEY, rate DOUBLE) WITH (CONNECTOR='file', PATH='data/rates.jsonl');
SELECT * FROM rates ORDER BY code;
DELETE FROM rates;

-- So does the last record of a topic: 1 is in Rome.
CREATE TABLE users (id INT PRIMARY KEY, city VARCHAR) WITH (KAFKA_TOPIC='users', VALUE_FORMAT='JSON', PARTITIONS=1);
CREATE TABLE cities AS SELECT city, count(*) AS n FROM users GROUP BY city;
INSERT INTO users VALUES (1, 'Oslo'), (2, 'Rome'), (1, 'Rome');
SELECT * FROM users WHERE id = 1;
SELECT * FROM cities;

-- A record's place is in two pseudo-columns.
CREATE STREAM notes (note VARCHAR);
INSERT INTO notes VALUES ('first'), ('second');
SELECT note, ROWPARTITION, ROWOFFSET FROM notes;
