\clock 2026-01-01 00:00:02
CREATE STREAM s (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts);
DECLARE c CURSOR FOR SELECT k, count(*) FROM s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;
INSERT INTO s VALUES ('a', '2026-01-01 00:00:01'), ('a', '2026-01-01 00:00:02');

-- Silence closes nothing, and the client is told why.
\clock +1m
FETCH ALL FROM c;
SELECT source, partition, watermark, lag, idle, blocking FROM chronos.watermarks;

-- The watermark can be moved by hand.
ALTER STREAM s ADVANCE WATERMARK TO '2026-01-01 00:00:10';
FETCH ALL FROM c;
CLOSE c;

-- With WHEN_IDLE='advance' it runs on with the clock, and 2 arrives once.
CREATE STREAM running (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (WHEN_IDLE='advance', IDLE_TIMEOUT='5 seconds');
DECLARE r CURSOR FOR SELECT k, count(*) FROM running WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT FINAL;
INSERT INTO running VALUES ('a', '2026-01-01 00:00:01'), ('a', '2026-01-01 00:00:02');
\clock +4s
FETCH ALL FROM r;
\clock +20s
FETCH ALL FROM r;
\clock +1h
FETCH ALL FROM r;
