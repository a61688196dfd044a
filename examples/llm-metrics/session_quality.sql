\clock 2026-05-04 14:30:00
\i schema.sql

INSERT INTO llm_feedback (session_id, outcome, rating, ts) VALUES
  ('brief', 'completed',   5,    '2026-05-04 09:00:00'),
  ('brief', 'regenerated', 2,    '2026-05-04 09:02:00'),
  ('brief', 'completed',   NULL, '2026-05-04 09:03:00'),
  ('long',  'completed',   4,    '2026-05-04 09:30:00');

-- "brief" has been quiet for only 27 minutes.
SELECT * FROM session_quality;

-- Its session is still open after a restart, and takes one more answer.
\restart
INSERT INTO llm_feedback (session_id, outcome, rating, ts) VALUES
  ('brief', 'abandoned', 1, '2026-05-04 09:32:00'),
  ('long',  'completed', 4, '2026-05-04 10:00:00'),
  ('long',  'completed', 4, '2026-05-04 10:30:00');
SELECT * FROM session_quality;

-- "long" is never quiet for over 30 minutes, so it is cut after 4 hours.
COPY llm_feedback (session_id, outcome, rating, ts) FROM STDIN WITH (FORMAT csv);
long,completed,4,2026-05-04 11:00:00
long,completed,4,2026-05-04 11:30:00
long,completed,4,2026-05-04 12:00:00
long,completed,4,2026-05-04 12:30:00
long,completed,4,2026-05-04 13:00:00
long,completed,4,2026-05-04 13:30:00
long,regenerated,2,2026-05-04 13:45:00
other,completed,5,2026-05-04 14:30:00
\.
SELECT * FROM session_quality WHERE session_id = 'long' ORDER BY window_start;

-- When the whole stream goes quiet, the clock closes what is left.
\clock +29m
SELECT * FROM session_quality WHERE session_id = 'other';
\clock +2m
SELECT * FROM session_quality WHERE session_id = 'other';
