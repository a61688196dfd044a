\clock 2026-05-04 09:03:00
\i schema.sql

INSERT INTO llm_calls (session_id, request_id, model, status, cost_usd, ts) VALUES
  ('s1', 'r1', 'large', 'ok', 0.012, '2026-05-04 09:00:01'),
  ('s1', 'r2', 'large', 'ok', 0.018, '2026-05-04 09:00:20'),
  ('s2', 'r3', 'small', 'ok', 0.001, '2026-05-04 09:00:30');

-- The calls wait for their feedback across a restart. That for r4 comes before its call.
\restart
INSERT INTO llm_feedback (session_id, request_id, outcome, rating, ts) VALUES
  ('s1', 'r1', 'regenerated', 2, '2026-05-04 09:00:15'),
  ('s1', 'r2', 'completed',   5, '2026-05-04 09:01:00'),
  ('s3', 'r4', 'completed',   4, '2026-05-04 09:02:59');
SELECT * FROM model_ratings;
INSERT INTO llm_calls (session_id, request_id, model, status, cost_usd, ts) VALUES
  ('s3', 'r4', 'small', 'ok', 0.002, '2026-05-04 09:02:58');
SELECT * FROM model_ratings WHERE model = 'small';

-- Feedback over 10 minutes after its call matches nothing, so small still has one answer.
\clock 2026-05-04 09:11:00
INSERT INTO llm_feedback (session_id, request_id, outcome, rating, ts) VALUES
  ('s2', 'r3', 'abandoned', 1, '2026-05-04 09:11:00');
SELECT * FROM model_ratings WHERE model = 'small';
