CREATE STREAM l (k VARCHAR, v BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND);
CREATE STREAM r (k VARCHAR, w BIGINT, note VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND);
CREATE STREAM padded AS SELECT l.k, w FROM l LEFT JOIN r WITHIN 10 SECONDS ON l.k = r.k AND w > 100;
INSERT INTO l VALUES ('a', 1, '2026-01-01 00:00:01');
INSERT INTO r VALUES ('a', 10, 'x', '2026-01-01 00:00:03');

-- The old version is keeping a row back as unmatched. One that found it a match in history would never give it.
CREATE OR REPLACE STREAM padded AS SELECT l.k, w FROM l LEFT JOIN r WITHIN 10 SECONDS ON l.k = r.k;
CREATE OR REPLACE STREAM padded AS SELECT l.k, w FROM l LEFT JOIN r WITHIN 10 SECONDS ON l.k = r.k AND w > v;
CREATE OR REPLACE STREAM padded AS SELECT l.k, v, w, note FROM l LEFT JOIN r WITHIN 10 SECONDS ON l.k = r.k AND w > 100 WHERE v > 0;
-- An inner join has given that row, which an outer one on a stricter condition would give again.
CREATE STREAM met AS SELECT l.k, w FROM l JOIN r WITHIN 10 SECONDS ON l.k = r.k;
CREATE OR REPLACE STREAM met AS SELECT l.k, w FROM l LEFT JOIN r WITHIN 10 SECONDS ON l.k = r.k AND w > 100;
CREATE OR REPLACE STREAM met AS SELECT l.k, w FROM l LEFT JOIN r WITHIN 10 SECONDS ON l.k = r.k;
ALTER STREAM l ADVANCE WATERMARK TO '2026-01-02';
ALTER STREAM r ADVANCE WATERMARK TO '2026-01-02';
SELECT * FROM padded;
SELECT * FROM met;

-- A derived table keeps only its present rows, which are enough until one has changed.
CREATE STREAM moves (k VARCHAR, tier VARCHAR);
CREATE STREAM orders (k VARCHAR, v BIGINT);
INSERT INTO moves VALUES ('a', 'gold');
CREATE TABLE tiers AS SELECT k, latest_by_offset(tier) AS tier FROM moves GROUP BY k;
CREATE TABLE sales AS SELECT tier, count(*) AS n FROM orders o JOIN tiers t ON o.k = t.k GROUP BY tier;
INSERT INTO moves VALUES ('b', 'gold');
INSERT INTO orders VALUES ('a', 1);
CREATE OR REPLACE TABLE sales AS SELECT tier, count(*) AS n, sum(v) AS v FROM orders o JOIN tiers t ON o.k = t.k GROUP BY tier;
\clock +1m
INSERT INTO moves VALUES ('a', 'silver');
CREATE OR REPLACE TABLE sales AS SELECT tier, count(*) AS n, max(v) AS v FROM orders o JOIN tiers t ON o.k = t.k GROUP BY tier;
SELECT * FROM sales;
