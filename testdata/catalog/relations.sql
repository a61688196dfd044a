-- Streams, tables and views as PostgreSQL's catalogs show them.
CREATE STREAM orders (id BIGINT KEY, amount DECIMAL(10,2), prices ARRAY<DECIMAL(6,1)>, extra MAP<VARCHAR, INTEGER>,
                      ts TIMESTAMP, seen AS PROCTIME(), WATERMARK FOR ts AS ts) WITH (KAFKA_TOPIC='orders', VALUE_FORMAT='JSON');
CREATE TABLE rates (region VARCHAR, day DATE, rate DOUBLE, PRIMARY KEY (day, region));
CREATE VIEW large AS SELECT id FROM orders WHERE amount > 100;
-- A key is shown if the visible columns hold enough of it.
CREATE TABLE by_start AS SELECT count(*) AS n, window_start, id FROM orders WINDOW TUMBLING (SIZE 1 HOUR) GROUP BY id;
CREATE TABLE by_millis AS SELECT id, windowstart AS ms, count(*) AS n FROM orders WINDOW TUMBLING (SIZE 1 HOUR) GROUP BY id;
CREATE TABLE counts AS SELECT count(*) AS n FROM orders GROUP BY id;
CREATE STREAM rates_pkey (x INTEGER);

SELECT relname, relkind, relnatts, relhasindex, reloptions, obj_description(oid, 'pg_class')
FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY relname;
SELECT attnum, attname, format_type(atttypid, atttypmod), attnotnull, col_description(attrelid, attnum)
FROM pg_attribute WHERE attrelid = 'orders'::regclass ORDER BY attnum;
SELECT indrelid::regclass, indkey, indkey[0] AS first, pg_get_indexdef(indexrelid) FROM pg_index ORDER BY indexrelid;
SELECT conname, conkey, pg_get_constraintdef(oid) FROM pg_constraint ORDER BY conname;
SELECT * FROM pg_views WHERE schemaname = 'public';
SELECT tablename, indexname FROM pg_indexes JOIN pg_tables USING (schemaname, tablename) ORDER BY 1;
SELECT proname, proargtypes::regtype[], prorettype::regtype FROM pg_proc WHERE proname IN ('strpos', 'row_number') ORDER BY 1;

SELECT table_name, table_type, is_insertable_into FROM information_schema.tables WHERE table_schema = current_schema ORDER BY 1;
SELECT table_name, column_name, is_nullable, data_type, udt_name, numeric_precision, numeric_scale
FROM information_schema.columns WHERE table_name IN ('orders', 'rates') ORDER BY table_name, ordinal_position;
SELECT table_name, constraint_type, enforced, string_agg(column_name, ', ' ORDER BY ordinal_position)
FROM information_schema.table_constraints JOIN information_schema.key_column_usage USING (constraint_name, table_name)
GROUP BY 1, 2, 3 ORDER BY 1;

-- Each statement sees the catalog as it is, and numbers last.
INSERT INTO rates_pkey VALUES ('rates'::regclass::oid);
DROP VIEW large;
\restart
SELECT x::regclass, to_regclass('large') FROM rates_pkey;

-- The catalogs can be named in every way, and only read.
SELECT pg_catalog.pg_class.relname, pg_class.relkind FROM pg_class WHERE oid = 1259;
SELECT pg_class.relname, shop.pg_catalog.pg_class.relkind FROM shop.pg_catalog.pg_class WHERE oid = 1259;
SELECT public.rates.rate, shop.public.rates.day FROM shop.public.rates;
CREATE VIEW names AS SELECT oid::regclass AS name FROM pg_class WHERE relkind = 'i';
SELECT * FROM names ORDER BY 1;
SELECT * FROM pg_class EMIT CHANGES;
INSERT INTO pg_class (oid) VALUES (1);
DROP TABLE pg_class;
ALTER STREAM pg_class ADVANCE WATERMARK TO '2026-01-01';
DROP VIEW information_schema.tables;
CREATE STREAM pg_catalog.mine (x INTEGER);
SELECT * FROM information_schema.nothing;

-- A user's relation hides the catalog's of the same name.
CREATE STREAM pg_type (mine INTEGER);
SELECT * FROM pg_type;
SELECT typname FROM pg_catalog.pg_type WHERE oid = 20;
