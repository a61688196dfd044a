-- Before the first statement, the clock may be set to any time.
\clock 2026-03-29 01:00:00
CREATE STREAM ticks (n BIGINT) WITH (CONNECTOR='datagen', RATE=1, 'fields.n'='sequence');
\clock +2s  -- two more ticks
SELECT n FROM ticks EMIT CHANGES;

\restart
\clock 2026-03-29 01:00:01
\clock soon
\clock 2026-03-29 03:00:00+01
SELECT now();
