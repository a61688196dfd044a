-- Queries of the shapes that Grafana's PostgreSQL data source sends.
CREATE STREAM "Readings" (host VARCHAR, load DOUBLE, ts TIMESTAMP, epoch BIGINT);
CREATE TABLE hosts (name VARCHAR PRIMARY KEY);
INSERT INTO "Readings" VALUES ('a', 1, '2026-01-01 00:00:10', 1767225610), ('a', 3, '2026-01-01 00:00:50', 1767225650),
                              ('a', 5, '2026-01-01 00:01:10', 1767225670), ('a', 9, '2026-01-02', 1767312000);

SELECT current_setting('server_version_num')::int/100 AS version;
SELECT extversion FROM pg_extension WHERE extname = 'timescaledb';

-- A name is qualified unless its schema is on the search path.
SELECT CASE WHEN quote_ident(table_schema) IN (
         SELECT CASE WHEN trim(path[n]) = '"$user"' THEN user ELSE trim(path[n]) END
         FROM generate_series(array_lower(string_to_array(current_setting('search_path'), ','), 1),
                              array_upper(string_to_array(current_setting('search_path'), ','), 1)) AS n,
              string_to_array(current_setting('search_path'), ',') path)
       THEN quote_ident(table_name) ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table"
FROM information_schema.tables
WHERE quote_ident(table_schema) NOT IN ('information_schema', 'pg_catalog') AND table_name NOT IN ('rejects', 'watermarks')
ORDER BY CASE WHEN table_schema IN (SELECT unnest(string_to_array(current_setting('search_path'), ','))) THEN 0 ELSE 1 END, 1;

SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns
WHERE CASE WHEN array_length(parse_ident('"Readings"'), 1) = 2
      THEN quote_ident(table_schema) = (parse_ident('"Readings"'))[1] AND quote_ident(table_name) = (parse_ident('"Readings"'))[2]
      ELSE quote_ident(table_name) = '"Readings"' AND table_schema IN (SELECT unnest(current_schemas(false))) END
ORDER BY ordinal_position;

-- $__timeGroupAlias and $__timeFilter, then $__timeEpoch with $__timeFrom, then the macros for seconds since 1970.
SELECT floor(extract(epoch from ts)/60)*60 AS "time", host AS metric, avg(load) FROM "Readings"
WHERE ts BETWEEN '2026-01-01T00:00:00Z' AND '2026-01-01T06:00:00.123Z' GROUP BY 1, 2 ORDER BY 1;
SELECT extract(epoch from ts) AS "time", ts AS time FROM "Readings" WHERE ts > '2026-01-01T00:01:00Z' ORDER BY 1 LIMIT 50;
SELECT floor((epoch)/60)*60 AS "time", max(load) FROM "Readings" WHERE epoch >= 1767225600 AND epoch <= 1767229200 GROUP BY 1 ORDER BY 1;

-- Older releases of Grafana look for aggregates here.
SELECT DISTINCT proname FROM pg_aggregate JOIN pg_proc ON aggfnoid = pg_proc.oid WHERE aggkind = 'n' AND proname IN ('abs', 'avg');
