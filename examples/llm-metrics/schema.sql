-- Monitoring for calls to language models. Deploy it with:
--   chronos-sqld serve --kafka HOST:PORT --init schema.sql

-- One record for each call, written by the gateway when the call ends.
CREATE STREAM llm_calls (
  session_id    VARCHAR KEY,
  request_id    VARCHAR,
  model         VARCHAR,
  status        VARCHAR,        -- 'ok', or why the call failed
  latency_ms    INTEGER,
  input_tokens  INTEGER,
  output_tokens INTEGER,
  cost_usd      DECIMAL(12, 6),
  ts            TIMESTAMP,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (KAFKA_TOPIC='llm_calls', VALUE_FORMAT='JSON', PARTITIONS=4);

-- One record for each answer that a user saw, written by the application.
-- WHEN_IDLE lets the last sessions of the day close although nothing more arrives.
CREATE STREAM llm_feedback (
  session_id VARCHAR KEY,
  request_id VARCHAR,           -- the call that gave the answer
  outcome    VARCHAR,           -- 'completed', 'regenerated' or 'abandoned'
  rating     INTEGER,           -- 1 to 5, or NULL if the user gave none
  ts         TIMESTAMP,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (KAFKA_TOPIC='llm_feedback', VALUE_FORMAT='JSON', PARTITIONS=4, WHEN_IDLE='advance');

-- Each model's health, five minutes at a time. A window has an early result every
-- 30 seconds, one at its end, and a correction for each call up to 2 minutes late.
CREATE TABLE model_health AS
  SELECT model, window_start,
         count(*) AS calls,
         round(count(*) / 300.0, 2) AS calls_per_second,   -- over the whole window, so low while early
         approx_percentile(latency_ms, 0.50)::INTEGER AS p50_ms,
         approx_percentile(latency_ms, 0.95)::INTEGER AS p95_ms,
         approx_percentile(latency_ms, 0.99)::INTEGER AS p99_ms,
         round(avg(CASE WHEN status = 'ok' THEN 0.0 ELSE 1.0 END), 3) AS error_rate,
         round(avg(cost_usd), 4) AS cost_per_call,
         emit_kind
  FROM llm_calls
  WINDOW TUMBLING (SIZE 5 MINUTES, GRACE PERIOD 2 MINUTES, RETENTION 30 DAYS)
  GROUP BY model
  EMIT CHANGES EVERY 30 SECONDS OR ON WATERMARK;

-- How each user's session went, once it has been quiet for 30 minutes or has lasted 4 hours.
CREATE TABLE session_quality AS
  SELECT session_id, window_start,
         count(*) AS answers,
         avg(rating)::DECIMAL(3, 2) AS avg_rating,
         round(avg(CASE WHEN outcome = 'completed' THEN 1.0 ELSE 0.0 END), 2) AS completion_rate,
         count(*) FILTER (WHERE outcome = 'regenerated') AS regenerations
  FROM llm_feedback
  WINDOW SESSION (30 MINUTES, MAX DURATION 4 HOURS, RETENTION 30 DAYS)
  GROUP BY session_id
  EMIT FINAL;

-- What users made of each model's answers. Feedback names no model, so it is joined to its call.
-- The join keeps a record for 10 minutes, and a pair counts in the window of its later record.
CREATE TABLE model_ratings AS
  SELECT c.model, window_start,
         count(*) AS answers,
         avg(f.rating)::DECIMAL(3, 2) AS avg_rating,
         round(avg(CASE WHEN f.outcome = 'completed' THEN 1.0 ELSE 0.0 END), 2) AS completion_rate,
         sum(CASE WHEN f.outcome = 'completed' THEN 0 ELSE c.cost_usd END) AS wasted_usd
  FROM llm_calls c JOIN llm_feedback f WITHIN 10 MINUTES ON c.request_id = f.request_id
  WINDOW TUMBLING (SIZE 5 MINUTES, RETENTION 30 DAYS)
  GROUP BY c.model
  EMIT CHANGES;

-- Models that have been failing or slow over the last 15 minutes. A critical
-- error rate is emitted at once, without waiting for the next 5 seconds.
CREATE TABLE anomalies AS
  SELECT model, window_end,
         count(*) AS calls,
         round(avg(CASE WHEN status = 'ok' THEN 0.0 ELSE 1.0 END), 3) AS error_rate,
         approx_percentile(latency_ms, 0.95)::INTEGER AS p95_ms
  FROM llm_calls
  WINDOW HOPPING (SIZE 15 MINUTES, ADVANCE BY 1 MINUTE, RETENTION 7 DAYS)
  GROUP BY model
  HAVING count(*) >= 10
     AND (avg(CASE WHEN status = 'ok' THEN 0.0 ELSE 1.0 END) >= 0.05 OR approx_percentile(latency_ms, 0.95) >= 10000)
  EMIT CHANGES EVERY 5 SECONDS OR ON WATERMARK OR WHEN (error_rate >= 0.25);
