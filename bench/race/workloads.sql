-- The workloads of the race over files. A line with two dashes at each end starts a section:
--
--   suite NAME: TITLE                        a table of the report, for the workloads that follow
--   stream NAME: TITLE, table NAME: TITLE    a workload whose result only gains rows, or one whose rows change
--   ENGINE…                                  the workload's query for those engines; SET statements may precede Flink's
--
-- Each engine gets the form that suits it. Flink slices window functions in FROM and aggregates them in two phases.
-- DuckDB gives only the batch answer, so it adds up each slice of a hopping window once and ranks at the end.

-- suite windowed: Windowed `GROUP BY` --

-- table tumble: Tumbling, `FINAL` --
-- chronos --
SELECT customer, window_start, count(*) AS n, sum(bytes) AS bytes, max(millis) AS slowest
FROM calls WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY customer EMIT FINAL
-- flink --
SELECT customer, window_start, count(*) AS n, sum(`bytes`) AS `bytes`, max(millis) AS slowest
FROM TUMBLE(TABLE calls, DESCRIPTOR(ts), INTERVAL '1' MINUTE) GROUP BY customer, window_start, window_end
-- duckdb --
SELECT customer, date_trunc('minute', ts), count(*), sum(bytes), max(millis) FROM calls GROUP BY ALL

-- table changes: Tumbling, `CHANGES` --
-- chronos --
SELECT customer, window_start, count(*) AS n, sum(bytes) AS bytes, max(millis) AS slowest
FROM calls WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY customer EMIT CHANGES
-- flink --
-- The job is a result for every event, which mini-batches would merge, and window functions do not give.
SET table.exec.mini-batch.enabled = false;
SELECT customer, floor(ts TO MINUTE) AS window_start, count(*) AS n, sum(`bytes`) AS `bytes`, max(millis) AS slowest
FROM calls GROUP BY customer, floor(ts TO MINUTE)
-- duckdb --
SELECT customer, date_trunc('minute', ts), count(*), sum(bytes), max(millis) FROM calls GROUP BY ALL

-- table hop: Hopping, 15 overlaps --
-- chronos --
SELECT customer, window_start, count(*) AS n, sum(bytes) AS bytes, max(millis) AS slowest
FROM calls WINDOW HOPPING (SIZE 15 MINUTES, ADVANCE BY 1 MINUTE) GROUP BY customer EMIT FINAL
-- flink --
SELECT customer, window_start, count(*) AS n, sum(`bytes`) AS `bytes`, max(millis) AS slowest
FROM HOP(TABLE calls, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '15' MINUTE) GROUP BY customer, window_start, window_end
-- duckdb --
WITH slices AS (
  SELECT customer, date_trunc('minute', ts) AS slice, count(*) AS n, sum(bytes) AS bytes, max(millis) AS slowest FROM calls GROUP BY ALL
)
SELECT customer, slice - to_minutes(back), sum(n), sum(bytes), max(slowest) FROM slices, range(15) AS steps(back) GROUP BY ALL

-- table sessions: Sessions --
-- chronos --
SELECT visit, window_start, count(*) AS n, sum(bytes) AS bytes, max(millis) AS slowest
FROM calls WINDOW SESSION (5 SECONDS) GROUP BY visit EMIT FINAL
-- flink --
SELECT visit, window_start, count(*) AS n, sum(`bytes`) AS `bytes`, max(millis) AS slowest
FROM SESSION(TABLE calls PARTITION BY visit, DESCRIPTOR(ts), INTERVAL '5' SECOND) GROUP BY visit, window_start, window_end
-- duckdb --
-- A call that follows a gap starts a session, and each call belongs to the latest start.
WITH spaced AS (
  SELECT visit, ts, bytes, millis, lag(ts, 1, '-infinity') OVER (PARTITION BY visit ORDER BY ts) AS previous FROM calls
), placed AS (
  SELECT *, max(ts) FILTER (previous < ts - INTERVAL 5 SECOND) OVER (PARTITION BY visit ORDER BY ts) AS since FROM spaced
)
SELECT visit, since, count(*), sum(bytes), max(millis) FROM placed GROUP BY ALL

-- table keys: A million keys --
-- chronos --
SELECT account, window_start, count(*) AS n, sum(bytes) AS bytes, max(millis) AS slowest
FROM calls WINDOW TUMBLING (SIZE 30 MINUTES) GROUP BY account EMIT FINAL
-- flink --
SELECT account, window_start, count(*) AS n, sum(`bytes`) AS `bytes`, max(millis) AS slowest
FROM TUMBLE(TABLE calls, DESCRIPTOR(ts), INTERVAL '30' MINUTE) GROUP BY account, window_start, window_end
-- duckdb --
SELECT account, time_bucket(INTERVAL 30 MINUTE, ts), count(*), sum(bytes), max(millis) FROM calls GROUP BY ALL

-- table distinct: `count(DISTINCT)` --
-- chronos --
SELECT route, window_start, count(DISTINCT account) AS accounts FROM calls WINDOW TUMBLING (SIZE 5 MINUTES) GROUP BY route EMIT FINAL
-- flink --
SELECT route, window_start, count(DISTINCT account) AS accounts
FROM TUMBLE(TABLE calls, DESCRIPTOR(ts), INTERVAL '5' MINUTE) GROUP BY route, window_start, window_end
-- duckdb --
SELECT route, time_bucket(INTERVAL 5 MINUTE, ts), count(DISTINCT account) FROM calls GROUP BY ALL

-- suite nexmark: Nexmark --
-- These ask Nexmark's questions in our own words and of our own events, so the figures compare only with each other.
-- Left out are q6, which Flink cannot run; q10 and q13, which time a connector; and q12, whose answer depends on the clock.

-- stream q0: q0, pass bids on --
-- chronos flink duckdb --
SELECT auction, bidder, price, ts, padding FROM bids

-- stream q1: q1, prices in euros --
-- chronos flink duckdb --
SELECT auction, bidder, price * 0.908 AS euros, ts, padding FROM bids

-- stream q2: q2, bids for a few auctions --
-- chronos flink duckdb --
SELECT auction, price FROM bids WHERE auction % 123 = 0

-- stream q3: q3, sellers in three states --
-- chronos flink duckdb --
SELECT p.name, p.city, p.state, a.id AS auction FROM people p JOIN auctions a ON a.seller = p.id
WHERE p.state IN ('CA', 'ID', 'OR') AND a.category = 10

-- table q4: q4, mean winning price by category --
-- chronos flink duckdb --
WITH won AS (
  SELECT a.id AS auction, a.category, max(b.price) AS price
  FROM auctions a JOIN bids b ON b.auction = a.id AND b.ts >= a.ts AND b.ts <= a.expires GROUP BY a.id, a.category
)
SELECT category, avg(CAST(price AS DOUBLE)) AS mean_price FROM won GROUP BY category

-- stream q5: q5, the busiest auctions of each hopping window --
-- chronos flink --
WITH tallies AS (
  SELECT window_start, window_end, auction, count(*) AS n
  FROM HOP(TABLE bids, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND) GROUP BY window_start, window_end, auction
), peaks AS (
  SELECT window_start, window_end, max(n) AS most FROM tallies GROUP BY window_start, window_end
)
SELECT t.window_start AS since, t.auction, t.n
FROM tallies t JOIN peaks p ON t.window_start = p.window_start AND t.window_end = p.window_end AND t.n = p.most
-- duckdb --
WITH slices AS (
  SELECT time_bucket(INTERVAL 2 SECOND, ts) AS slice, auction, count(*) AS n FROM bids GROUP BY ALL
), tallies AS (
  SELECT slice - to_seconds(2 * back) AS since, auction, sum(n) AS n FROM slices, range(5) AS steps(back) GROUP BY ALL
)
SELECT since, auction, n FROM tallies QUALIFY n = max(n) OVER (PARTITION BY since)

-- stream q7: q7, the highest bids of each window --
-- chronos flink --
WITH placed AS (
  SELECT window_start, window_end, auction, bidder, price, ts, padding FROM TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND)
), peaks AS (
  SELECT window_start, window_end, max(price) AS highest
  FROM TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND) GROUP BY window_start, window_end
)
SELECT b.auction, b.bidder, b.price, b.ts, b.padding
FROM placed b JOIN peaks p ON b.window_start = p.window_start AND b.window_end = p.window_end AND b.price = p.highest
-- duckdb --
WITH placed AS MATERIALIZED (
  SELECT time_bucket(INTERVAL 10 SECOND, ts) AS since, auction, bidder, price, ts, padding FROM bids
), peaks AS (
  SELECT since, max(price) AS price FROM placed GROUP BY since
)
SELECT auction, bidder, price, ts, padding FROM placed JOIN peaks USING (since, price)

-- stream q8: q8, people who sell as soon as they join --
-- chronos flink --
WITH joined AS (
  SELECT window_start, window_end, id, name
  FROM TUMBLE(TABLE people, DESCRIPTOR(ts), INTERVAL '10' SECOND) GROUP BY window_start, window_end, id, name
), selling AS (
  SELECT window_start, window_end, seller
  FROM TUMBLE(TABLE auctions, DESCRIPTOR(ts), INTERVAL '10' SECOND) GROUP BY window_start, window_end, seller
)
SELECT j.id, j.name, j.window_start AS since
FROM joined j JOIN selling s ON j.window_start = s.window_start AND j.window_end = s.window_end AND j.id = s.seller
-- duckdb --
WITH joined AS (
  SELECT DISTINCT id, name, time_bucket(INTERVAL 10 SECOND, ts) AS since FROM people
), selling AS (
  SELECT seller AS id, time_bucket(INTERVAL 10 SECOND, ts) AS since FROM auctions
)
SELECT id, name, since FROM joined SEMI JOIN selling USING (id, since)

-- table q9: q9, each auction with its winning bid --
-- chronos flink duckdb --
WITH ranked AS (
  SELECT a.id AS auction, a.item, a.description, a.opening, a.reserve, a.ts AS opened, a.expires, a.seller, a.category,
    a.padding AS auction_padding, b.bidder, b.price, b.ts AS placed, b.padding AS bid_padding,
    row_number() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.ts) AS place
  FROM auctions a JOIN bids b ON b.auction = a.id AND b.ts >= a.ts AND b.ts <= a.expires
)
SELECT auction, item, description, opening, reserve, opened, expires, seller, category, auction_padding, bidder, price, placed, bid_padding
FROM ranked WHERE place = 1

-- table q11: q11, bids in each person's sessions --
-- chronos --
SELECT bidder, window_start, window_end, count(*) AS n FROM bids WINDOW SESSION (10 SECONDS) GROUP BY bidder EMIT FINAL
-- flink --
SELECT bidder, window_start, window_end, count(*) AS n
FROM SESSION(TABLE bids PARTITION BY bidder, DESCRIPTOR(ts), INTERVAL '10' SECOND) GROUP BY bidder, window_start, window_end
-- duckdb --
WITH spaced AS (
  SELECT bidder, ts, lag(ts, 1, '-infinity') OVER (PARTITION BY bidder ORDER BY ts) AS previous FROM bids
), placed AS (
  SELECT *, max(ts) FILTER (previous < ts - INTERVAL 10 SECOND) OVER (PARTITION BY bidder ORDER BY ts) AS since FROM spaced
)
SELECT bidder, since, max(ts) + INTERVAL 10 SECOND, count(*) FROM placed GROUP BY bidder, since

-- stream q14: q14, expressions over dear bids --
-- chronos flink duckdb --
SELECT auction, bidder, price * 0.908 AS euros, ts, padding,
  CASE WHEN extract(HOUR FROM ts) BETWEEN 8 AND 18 THEN 'day' WHEN extract(HOUR FROM ts) IN (7, 19) THEN 'twilight' ELSE 'night' END AS light,
  char_length(padding) - char_length(replace(padding, 'c', '')) AS cs
FROM bids WHERE price * 0.908 > 1000000 AND price * 0.908 < 50000000

-- table q15: q15, bids, bidders and auctions by day --
-- chronos flink duckdb --
WITH banded AS (
  SELECT CAST(ts AS DATE) AS bid_day, bidder, auction,
    price < 10000 AS cheap, price >= 10000 AND price < 1000000 AS fair, price >= 1000000 AS dear FROM bids
)
SELECT bid_day,
  count(*) AS n, count(*) FILTER (WHERE cheap) AS cheap_n, count(*) FILTER (WHERE fair) AS fair_n, count(*) FILTER (WHERE dear) AS dear_n,
  count(DISTINCT bidder) AS bidders, count(DISTINCT bidder) FILTER (WHERE cheap) AS cheap_bidders,
  count(DISTINCT bidder) FILTER (WHERE fair) AS fair_bidders, count(DISTINCT bidder) FILTER (WHERE dear) AS dear_bidders,
  count(DISTINCT auction) AS lots, count(DISTINCT auction) FILTER (WHERE cheap) AS cheap_lots,
  count(DISTINCT auction) FILTER (WHERE fair) AS fair_lots, count(DISTINCT auction) FILTER (WHERE dear) AS dear_lots
FROM banded GROUP BY bid_day

-- table q16: q16, the same by channel --
-- chronos flink duckdb --
WITH banded AS (
  SELECT channel, CAST(ts AS DATE) AS bid_day, ts, bidder, auction,
    price < 10000 AS cheap, price >= 10000 AND price < 1000000 AS fair, price >= 1000000 AS dear FROM bids
)
SELECT channel, bid_day, max(ts) AS last_bid,
  count(*) AS n, count(*) FILTER (WHERE cheap) AS cheap_n, count(*) FILTER (WHERE fair) AS fair_n, count(*) FILTER (WHERE dear) AS dear_n,
  count(DISTINCT bidder) AS bidders, count(DISTINCT bidder) FILTER (WHERE cheap) AS cheap_bidders,
  count(DISTINCT bidder) FILTER (WHERE fair) AS fair_bidders, count(DISTINCT bidder) FILTER (WHERE dear) AS dear_bidders,
  count(DISTINCT auction) AS lots, count(DISTINCT auction) FILTER (WHERE cheap) AS cheap_lots,
  count(DISTINCT auction) FILTER (WHERE fair) AS fair_lots, count(DISTINCT auction) FILTER (WHERE dear) AS dear_lots
FROM banded GROUP BY channel, bid_day

-- table q17: q17, prices by auction and day --
-- chronos flink duckdb --
WITH banded AS (
  SELECT auction, CAST(ts AS DATE) AS bid_day, price,
    price < 10000 AS cheap, price >= 10000 AND price < 1000000 AS fair, price >= 1000000 AS dear FROM bids
)
SELECT auction, bid_day,
  count(*) AS n, count(*) FILTER (WHERE cheap) AS cheap_n, count(*) FILTER (WHERE fair) AS fair_n, count(*) FILTER (WHERE dear) AS dear_n,
  min(price) AS lowest, max(price) AS highest, avg(CAST(price AS DOUBLE)) AS mean_price, sum(price) AS total
FROM banded GROUP BY auction, bid_day

-- table q18: q18, each person's last bid for each auction --
-- chronos flink duckdb --
WITH ranked AS (
  SELECT *, row_number() OVER (PARTITION BY auction, bidder ORDER BY ts DESC, price DESC) AS place FROM bids
)
SELECT auction, bidder, price, channel, url, ts, padding FROM ranked WHERE place = 1

-- table q19: q19, each auction's ten highest bids --
-- chronos flink duckdb --
WITH ranked AS (
  SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC, ts) AS place FROM bids
)
SELECT auction, place, bidder, price, channel, url, ts, padding FROM ranked WHERE place <= 10

-- stream q20: q20, bids with their auctions, in one category --
-- chronos flink duckdb --
SELECT b.auction, b.bidder, b.price, b.channel, b.url, b.ts AS placed, b.padding AS bid_padding,
  a.item, a.description, a.opening, a.reserve, a.ts AS opened, a.expires, a.seller, a.category, a.padding AS auction_padding
FROM bids b JOIN auctions a ON a.id = b.auction WHERE a.category = 10

-- stream q21: q21, a channel's id by a regular expression --
-- chronos --
SELECT * FROM (
  SELECT auction, bidder, price, channel,
    CASE lower(channel) WHEN 'search' THEN '1' WHEN 'social' THEN '2' WHEN 'mail' THEN '3' WHEN 'store' THEN '4'
    ELSE regexp_extract('[?&]channel_id=([^&]+)', url, 1) END AS channel_id FROM bids
) WHERE channel_id <> ''
-- flink duckdb --
SELECT * FROM (
  SELECT auction, bidder, price, channel,
    CASE lower(channel) WHEN 'search' THEN '1' WHEN 'social' THEN '2' WHEN 'mail' THEN '3' WHEN 'store' THEN '4'
    ELSE regexp_extract(url, '[?&]channel_id=([^&]+)', 1) END AS channel_id FROM bids
) WHERE channel_id <> ''

-- stream q22: q22, the folders of a URL --
-- chronos duckdb --
SELECT auction, bidder, price, channel, split_part(url, '/', 4) AS section, split_part(url, '/', 5) AS aisle, split_part(url, '/', 6) AS shelf FROM bids
-- flink --
SELECT auction, bidder, price, channel, split_index(url, '/', 3) AS section, split_index(url, '/', 4) AS aisle, split_index(url, '/', 5) AS shelf FROM bids
