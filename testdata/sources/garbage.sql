-- A good record, garbage and a good record count 2.
CREATE STREAM s (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (CONNECTOR='file', PATH='data/garbage.jsonl', FORMAT='JSON');
CREATE TABLE counts AS SELECT k, count(*) AS n FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;

-- The garbage is kept, and a restart does not trip on it.
\restart
SELECT * FROM counts;
SELECT partition, position, reason, detail, record FROM chronos.rejects;
SELECT name, state, rows_in, rows_rejected FROM chronos.queries;

-- A path that matches nothing is refused at once.
CREATE STREAM missing (k VARCHAR) WITH (CONNECTOR='file', PATH='data/none*.jsonl', FORMAT='JSON');
