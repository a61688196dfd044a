-- 1 March, 28 days, and a day and a half.
SELECT DATE '2026-02-28' + 1 AS a, DATE '2026-03-01' - DATE '2026-02-01' AS b,
  TIMESTAMP '2026-01-02 12:00' - TIMESTAMP '2026-01-01' AS c, TIMESTAMP '2026-01-01' + INTERVAL '90 minutes' AS d;

-- Calendar functions work in UTC, where this instant is Wednesday 31 December at 23:30.
SELECT date_trunc('day', t) AS day, date_trunc('week', t) AS week, extract(hour FROM t) AS hour, date_part('dow', t) AS dow
  FROM (SELECT TIMESTAMP '2026-01-01 00:30+01' AS t) AS one;
SELECT unix_timestamp(TIMESTAMP '1970-01-01 00:00:01.5'), from_unixtime(-1);

-- Berlin's 29 March began at 23:00 UTC, before the clocks went forward. India's hours start at half past.
SELECT date_trunc('day', t, 'Europe/Berlin') AS berlin, date_trunc('hour', t, 'Asia/Kolkata') AS india
  FROM (SELECT TIMESTAMP '2026-03-29 12:00Z' AS t) AS one;
SELECT date_trunc('day', now(), 'Berlin');
