-- The types, operators and functions that go with the catalogs.
CREATE STREAM "Odd name" (x INTEGER, "user" VARCHAR, a ARRAY<INTEGER>);
INSERT INTO "Odd name" VALUES (6, 'ada', ARRAY[4, 5]);

SELECT '"Odd name"'::regclass, 'public."Odd name"'::regclass::text, 'chronos.queries'::regclass, 1259::regclass, 7::regclass, 0::regclass;
SELECT 'int'::regtype, 'varchar(9)'::regtype, 'double precision[]'::regtype, 'STRING'::regtype, 'pg_catalog._int8'::regtype::oid;
SELECT 'abs'::regproc, 'public'::regnamespace::oid, 10::regrole, '{int4,text}'::regtype[], 'in ' || 1247::regclass AS joined;
SELECT '3 1'::int2vector AS v, ('3 1'::int2vector)[0], array_lower('3 1'::int2vector, 1), array_upper('3 1'::int2vector, 1), 3 = ANY('3 1'::int2vector) AS has;
SELECT generate_subscripts('3 1'::int2vector, 1) AS i, unnest('3 1'::int2vector) AS v;
SELECT '7'::pg_catalog.oid, 'a'::pg_catalog."char", 'b'::name, '{1,2}'::oid[], '{a}'::pg_catalog.name[], 2::smallint;
SELECT pg_typeof(1), pg_typeof(NULL::date), pg_typeof(a), to_regtype('nothing'), format_type(1700, 655366) FROM "Odd name";
SELECT coalesce(to_regclass('nothing'), 1259::regclass), format('%s', 23::regtype), array_to_string('{23,25}'::regtype[], '/')
UNION ALL SELECT CASE WHEN true THEN 1247::regclass END, NULL, NULL ORDER BY 1;
SELECT 'nothing'::regclass;
SELECT 'nothing'::regtype;
SELECT relname::regclass FROM pg_class WHERE relname = 'Odd name';
CREATE STREAM kept (c regclass);

SELECT 'ab' OPERATOR(pg_catalog.~) '^a' COLLATE pg_catalog.default AS a, 2 OPERATOR(+) 3 * 2 AS b, 'ab' !~~ 'a%' AS c, x & 3 AS d, x | 1 AS e, 'b' = ANY('{a,b}') AS f
FROM "Odd name" ORDER BY "user" COLLATE "C";
SELECT v, 2 = ANY(v) AS any_equal, 2 <> ALL(v) AS none_equal, NULL::int = ANY(v) AS of_null, 2 > ANY(v) AS above_some, 2 >= ALL(v) AS above_all
FROM (VALUES ('{}'::int[]), ('{1,2}'), ('{2,NULL}'), ('{3,NULL}'), (NULL)) AS t(v);
SELECT 'ab' LIKE ANY(ARRAY['x%', 'a%']) AS a, 'ab' NOT ILIKE ALL('{x%,A%}') AS b, 'ab' ~ SOME(ARRAY['b$']) AS c;
SELECT 1 + ANY(ARRAY[1]);
SELECT 1 = ANY(1, 2);
SELECT 'a' COLLATE "de_DE";
SELECT 1 OPERATOR(pg_catalog.and) 2;
SELECT user, session_user, current_catalog;
SELECT user FROM "Odd name";

SELECT quote_ident('a'), quote_ident('A"b'), quote_ident('select'), quote_literal('it''s \'), quote_nullable(NULL), parse_ident('Public."A b"');
SELECT n, pg_size_pretty(n) FROM unnest(ARRAY[10239, 10240, 10485247, 10485248, -20992, 9223372036854775807]) AS n;
SELECT json_build_object('x', x, 'a', a, 1, NULL), array_upper(a, 1), array_upper(a, 2), current_schemas(true) FROM "Odd name";
SELECT json_build_object(NULL, 1);

SELECT current_setting('server_version_num'), current_setting('nothing', true);
SELECT current_setting('nothing');
EXPLAIN SELECT set_config('application_name', 'only planned', false);
SHOW application_name;
SELECT set_config('application_name', 'report', false);
SELECT setting, source FROM pg_settings WHERE name = 'application_name';
SELECT set_config('identifier_case', 'sideways', false);
SELECT set_config('application_name', "user", false) FROM "Odd name";

-- A persistent query outlives the catalog that it was planned in.
CREATE STREAM named AS SELECT pg_get_userbyid(x) AS owner FROM "Odd name";
CREATE STREAM tagged AS SELECT x, current_setting('application_name') AS tag FROM "Odd name";
FLUSH;
SELECT * FROM tagged;
