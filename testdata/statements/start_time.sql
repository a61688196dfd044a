CREATE STREAM s (n INTEGER) WITH (KAFKA_TOPIC='s');
INSERT INTO s VALUES (1);
\clock +1h
INSERT INTO s VALUES (2);
\clock +1h
INSERT INTO s VALUES (3);
SELECT n, ROWTIME FROM s;

SET 'auto.offset.reset' = 'by_duration:PT1H30M';
SELECT n FROM s EMIT CHANGES;
SET 'auto.offset.reset' = 'by_duration:30 minutes';
SELECT n FROM s EMIT CHANGES;
SET 'auto.offset.reset' = '2100-01-01 01:00:00Z';
CREATE STREAM recent AS SELECT n FROM s;
SELECT n FROM recent;
-- A pull query reads everything.
SELECT count(*) FROM s;
SET 'auto.offset.reset' = 'by_duration:P';
SET 'auto.offset.reset' = 'yesterday at noon';

RESET 'auto.offset.reset';
CREATE STREAM bounded (n INTEGER) WITH (KAFKA_TOPIC='b', START_TIMESTAMP='2100-01-01 03:00');
INSERT INTO bounded VALUES (1);
\clock +1h
INSERT INTO bounded VALUES (2);
SELECT n FROM bounded;
SELECT n FROM bounded EMIT CHANGES;
CREATE TABLE t (n INTEGER PRIMARY KEY, m INTEGER) WITH (KAFKA_TOPIC='t', START_TIMESTAMP='2100-01-01');
