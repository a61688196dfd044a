CREATE STREAM scans (id INT KEY, seen VARCHAR, due BIGINT)
  WITH (KAFKA_TOPIC='scans', TIMESTAMP='seen', TIMESTAMP_FORMAT='dd/MMM/yyyy''T''HH:mm X');
INSERT INTO scans VALUES (1, '14/Mar/2026T15:09 +01', 5000), (2, 'soon', 6000), (3, '14/Mar/2026T15:10 Z', NULL), (4, '14/Mar/2026T15:11 Z', -7);
SELECT id, from_unixtime(rowtime) FROM scans;

-- TIMESTAMP stamps what a query writes. A row whose time is NULL, or before 1970, is set aside.
CREATE STREAM deadlines WITH (TIMESTAMP='due') AS SELECT id, due FROM scans;
CREATE STREAM days WITH (TIMESTAMP='day', TIMESTAMP_FORMAT='dd/MMM/yyyy') AS SELECT id, substring(seen, 1, 11) AS day FROM scans;
CREATE TABLE per_second AS SELECT count(*) AS n FROM deadlines WINDOW w TUMBLING (SIZE 1 SECOND);
FLUSH;
SELECT id, rowtime FROM deadlines;
SELECT id, from_unixtime(rowtime) FROM days;
SELECT * FROM per_second;

CREATE STREAM bad (due BIGINT) WITH (TIMESTAMP='due', TIMESTAMP_FORMAT='yyyy');
CREATE STREAM bad (seen VARCHAR) WITH (TIMESTAMP='seen', TIMESTAMP_FORMAT='yyyy-bb');
CREATE STREAM bad WITH (TIMESTAMP='id') AS SELECT * FROM scans;
CREATE STREAM bad WITH (TIMESTAMP='seen') AS SELECT id FROM scans;
