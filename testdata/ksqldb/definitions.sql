SET identifier_case = 'upper';
SET 'ksql.streams.auto.offset.reset' = 'earliest';
SET 'ksql.output.topic.name.prefix' = 'shop.';

-- A setting is taken only at a value that is true of Chronos.
SET 'ksql.streams.cache.max.bytes.buffering' = '0';
SET 'cache.max.bytes.buffering' = '10000000';
SET 'ksql.streams.num.stream.threads' = '4';

-- A source is read-only, and so is its topic.
CREATE SOURCE STREAM IF NOT EXISTS sales (id INT KEY, `amount` INT, 2nd INT) WITH (KAFKA_TOPIC='sales', VALUE_FORMAT='JSON');
CREATE SOURCE TABLE shops (id INT PRIMARY KEY, name STRING) WITH (KAFKA_TOPIC='shops', VALUE_FORMAT='JSON');
INSERT INTO sales VALUES (1, 2, 3);
INSERT INTO shops VALUES (1, 'north');
DROP TABLE shops DELETE TOPIC;
CREATE SOURCE STREAM copy AS SELECT * FROM sales;

CREATE STREAM large WITH (RETENTION_MS=86400000, CLEANUP_POLICY='delete') AS SELECT * FROM sales WHERE `amount` > 2nd;
INSERT INTO large WITH (QUERY_ID='refunds') SELECT * FROM sales WHERE `amount` < 0;
INSERT INTO large WITH (QUERY_ID='refunds') SELECT * FROM sales;
INSERT INTO large WITH (PARTITIONS=2) SELECT * FROM sales;
DESCRIBE sales EXTENDED;
DESCRIBE EXTENDED large;
SHOW QUERIES EXTENDED;
DESCRIBE TABLES;
TERMINATE refunds;

CREATE STREAM large_again (id INT KEY) WITH (KAFKA_TOPIC='shop.LARGE');
DROP STREAM large DELETE TOPIC;
DROP STREAM large_again;
DROP STREAM large DELETE TOPIC;
DROP STREAM IF EXISTS large DELETE TOPIC;
CREATE STREAM local (id INT);
DROP STREAM local DELETE TOPIC;

CREATE TABLE totals WITH (RETENTION_MS=1000) AS SELECT id, count(*) AS n FROM sales GROUP BY id;
CREATE STREAM brief WITH (RETENTION_MS=0) AS SELECT * FROM sales;
DESCRIBE FUNCTION ucase;
DESCRIBE FUNCTION unheard_of;
CREATE SOURCE CONNECTOR feed WITH ('connector.class'='x');
ASSERT TOPIC sales;
RUN SCRIPT 'more.sql';
