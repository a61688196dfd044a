\clock 2026-05-04 09:00:30
\i schema.sql

-- A call is in 15 windows. Watch the one that ends first.
DECLARE alerts CURSOR FOR SELECT * FROM anomalies WHERE window_end = '2026-05-04 09:01:00' EMIT CHANGES;

-- One failure in ten calls is an anomaly, but can wait for the next 5 seconds.
COPY llm_calls (session_id, model, status, latency_ms, ts) FROM STDIN WITH (FORMAT csv);
s1,medium,ok,400,2026-05-04 09:00:01
s2,medium,ok,400,2026-05-04 09:00:02
s3,medium,ok,400,2026-05-04 09:00:03
s4,medium,ok,400,2026-05-04 09:00:04
s5,medium,ok,400,2026-05-04 09:00:05
s1,medium,ok,400,2026-05-04 09:00:06
s2,medium,ok,400,2026-05-04 09:00:07
s3,medium,ok,400,2026-05-04 09:00:08
s4,medium,ok,400,2026-05-04 09:00:09
s5,medium,overloaded,400,2026-05-04 09:00:10
s6,small,overloaded,100,2026-05-04 09:00:10
\.
FETCH ALL FROM alerts;
\clock +5s
FETCH ALL FROM alerts;

-- Three in twelve is critical, and is emitted with the clock standing still.
INSERT INTO llm_calls (session_id, model, status, latency_ms, ts) VALUES
  ('s1', 'medium', 'overloaded', 400, '2026-05-04 09:00:31'),
  ('s2', 'medium', 'overloaded', 400, '2026-05-04 09:00:32');
FETCH ALL FROM alerts;

-- After a restart, the window's end brings its last result.
\restart
\clock +35s
INSERT INTO llm_calls (session_id, model, status, latency_ms, ts) VALUES
  ('s3', 'medium', 'ok', 400, '2026-05-04 09:00:50'),
  ('s4', 'medium', 'ok', 400, '2026-05-04 09:01:10');
SELECT * FROM anomalies WHERE window_end = '2026-05-04 09:01:00';
