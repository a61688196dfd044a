-- The catalogs show each user what they may use, and no secret.
CREATE STREAM orders (id BIGINT KEY);
CREATE TABLE salaries (name VARCHAR PRIMARY KEY, amount BIGINT);
CREATE STREAM news (headline VARCHAR);
CREATE VIEW payroll AS SELECT sum(amount) AS total FROM salaries;
CREATE USER ada PASSWORD 'a long secret';
CREATE ROLE "Night shift";
GRANT SELECT, INSERT ON orders TO ada;
GRANT INSERT ON orders TO "Night shift";
GRANT SELECT ON news TO PUBLIC;

SELECT rolname, rolsuper, rolcanlogin, rolpassword, pg_get_userbyid(oid) FROM pg_roles ORDER BY oid;
SELECT usename, passwd FROM pg_user ORDER BY 1;
SELECT * FROM pg_authid;
SELECT relname, relacl, has_table_privilege('ada', oid, 'SELECT') AS ada_reads
FROM pg_class WHERE relnamespace = 2200 AND relkind <> 'i' ORDER BY 1;

SET ROLE ada;
SELECT relname, relacl FROM pg_class WHERE relnamespace = 2200 ORDER BY 1;
SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public' ORDER BY 1;
SELECT table_name, grantee, privilege_type FROM information_schema.table_privileges ORDER BY 1, 2, 3;
SELECT has_table_privilege('orders', 'DELETE, INSERT') AS a, has_table_privilege('orders', 'DELETE') AS b,
       has_table_privilege('salaries', 'SELECT') AS c, has_column_privilege('news', 'headline', 'SELECT') AS d,
       has_table_privilege('orders', 'SELECT WITH GRANT OPTION') AS e, has_schema_privilege('public', 'USAGE') AS f,
       has_schema_privilege('public', 'CREATE') AS g, pg_has_role('chronos', 'MEMBER') AS h;
SELECT has_table_privilege('orders', 'FLY');
-- Neither a name nor a number gets at the rest.
SELECT pg_get_viewdef('payroll'), pg_table_size('salaries'), pg_get_indexdef('salaries_pkey'::regclass),
       pg_get_constraintdef('salaries'::regclass::oid + 2), 'salaries'::regclass::text ~ '^[0-9]+$' AS is_a_number;
