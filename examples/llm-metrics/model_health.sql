\clock 2026-05-04 09:00:10
\i schema.sql

DECLARE changes CURSOR FOR SELECT * FROM model_health EMIT CHANGES;

INSERT INTO llm_calls (session_id, model, status, latency_ms, cost_usd, ts) VALUES
  ('s1', 'large', 'ok',       900, 0.012, '2026-05-04 09:00:01'),
  ('s2', 'large', 'ok',      1100, 0.018, '2026-05-04 09:00:04'),
  ('s3', 'large', 'timeout', 8000, 0.003, '2026-05-04 09:00:09'),
  ('s4', 'small', 'ok',       120, 0.001, '2026-05-04 09:00:10');

-- Nothing is emitted until 30 seconds have passed.
FETCH ALL FROM changes;
\clock +30s
FETCH ALL FROM changes;

-- A restart forgets neither the open window nor the result that is still due.
INSERT INTO llm_calls (session_id, model, status, latency_ms, cost_usd, ts) VALUES
  ('s4', 'small', 'ok', 180, 0.003, '2026-05-04 09:00:39');
\restart
\clock +30s
SELECT * FROM model_health ORDER BY model;

-- A call in the next window takes the watermark past this one's end.
\clock 2026-05-04 09:05:10
INSERT INTO llm_calls (session_id, model, status, latency_ms, cost_usd, ts) VALUES
  ('s1', 'large', 'ok', 1000, 0.015, '2026-05-04 09:04:50'),
  ('s5', 'small', 'ok',  150, 0.002, '2026-05-04 09:05:10');
SELECT * FROM model_health WHERE window_start = '2026-05-04 09:00:00' ORDER BY model;

-- A call that is late by less than 2 minutes corrects its window.
INSERT INTO llm_calls (session_id, model, status, latency_ms, cost_usd, ts) VALUES
  ('s2', 'large', 'overloaded', 50, 0, '2026-05-04 09:04:55');
SELECT * FROM model_health WHERE model = 'large';

-- One that is later still is set aside.
\clock 2026-05-04 09:07:30
INSERT INTO llm_calls (session_id, model, status, latency_ms, cost_usd, ts) VALUES
  ('s5', 'small', 'ok', 140, 0.002, '2026-05-04 09:07:30'),
  ('s3', 'large', 'ok', 950, 0.014, '2026-05-04 09:04:58');
SELECT source, position, reason FROM chronos.rejects WHERE query = 'model_health';
