-- A query of only the catalogs folds to lower case, as its author assumed.
SET identifier_case = 'upper';
CREATE STREAM orders (id BIGINT KEY, "note" VARCHAR);
INSERT INTO public.orders VALUES (1, 'ORDERS');
SELECT relname AS name, n FROM (SELECT * FROM pg_catalog.pg_class) c, generate_series(1, 1) AS n WHERE c.oid = 'orders'::regclass;
SELECT column_name FROM INFORMATION_SCHEMA.COLUMNS WHERE table_name = 'ORDERS' ORDER BY ordinal_position;
SELECT 'orders'::regclass, 'pg_class'::regclass, 'public'::regnamespace, has_table_privilege(user, 'orders', 'select');
-- With any other relation, names fold as ever, and the catalogs' can be in either case.
SELECT id, pg_class.relkind FROM orders JOIN pg_class ON relname = "note";
