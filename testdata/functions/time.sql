CREATE STREAM s (ts TIMESTAMP);
INSERT INTO s VALUES ('2024-02-29 23:47:05.25');

-- A Thursday, the 60th day of its year, and already 1 March in Berlin.
SELECT extract(dow FROM ts) AS dow, extract(doy FROM ts) AS doy, to_char(ts, 'Dy DD Mon YYYY HH12:MI AM') AS pg,
       format_timestamp(ts, 'yyyy-MM-dd HH:mm:ss.SSS', 'Europe/Berlin') AS java FROM s;

-- 1 February, 23:45, and 00:02:05.25 the next day.
SELECT date_trunc('month', ts) AS month, date_bin(INTERVAL '15' MINUTE, ts) AS quarter_hour, timestampadd(MINUTES, 15, ts) AS later FROM s;

-- Each of these goes there and back.
SELECT from_unixtime(unix_timestamp(ts)) = ts AS epoch, parse_timestamp('29/02/24 23:47', 'dd/MM/yy HH:mm') = date_trunc('minute', ts) AS java,
       to_date('2024-060', 'YYYY-DDD') = ts::DATE AS pg FROM s;

SELECT extract(fortnight FROM ts) FROM s;
SELECT make_date(2023, 2, 29);
