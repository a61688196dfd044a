CREATE STREAM web (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE STREAM shop (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE STREAM sales (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
INSERT INTO sales SELECT * FROM web;
INSERT INTO sales SELECT * FROM shop;
CREATE TABLE counts AS SELECT count(*) AS n FROM sales WINDOW TUMBLING (SIZE 10 SECONDS) EMIT FINAL;
SELECT name, state FROM chronos.queries ORDER BY name;

-- The slower writer holds the watermark, so its row is not late. Direct rows count too.
INSERT INTO web VALUES ('web', '2026-01-01 00:00:01'), ('web', '2026-01-01 00:00:50');
INSERT INTO shop VALUES ('shop', '2026-01-01 00:00:02');
INSERT INTO sales VALUES ('direct', '2026-01-01 00:00:03');
SELECT * FROM counts;
INSERT INTO shop VALUES ('shop', '2026-01-01 00:00:10');
SELECT * FROM counts;

-- A backfill from a bounded input does not end the stream's time: direct rows go on after it.
CREATE STREAM history (ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (CONNECTOR='datagen', ROWS=15, RATE=1);
CREATE STREAM live (ts TIMESTAMP, WATERMARK FOR ts AS ts);
CREATE TABLE live_counts AS SELECT count(*) AS n FROM live WINDOW TUMBLING (SIZE 10 SECONDS) EMIT FINAL;
INSERT INTO live SELECT * FROM history;
INSERT INTO live VALUES ('2026-01-01 00:00:16'), ('2026-01-01 00:00:20');
SELECT * FROM live_counts;

INSERT INTO live SELECT * FROM live;
