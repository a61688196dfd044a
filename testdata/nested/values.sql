-- Arrays, maps and structs keep their values through storage.
CREATE STREAM s (id INT, a ARRAY<INT>, m MAP<VARCHAR, DOUBLE>, p STRUCT<name VARCHAR, days ARRAY<DATE>>);
INSERT INTO s VALUES
  (1, ARRAY[3, NULL, 1], MAP('b' := 2, 'a' := 1, 'b' := 3), STRUCT(name := 'x y', days := ARRAY['2026-01-01'])),
  (2, '{3}', '{"a": 0.5}', '(z,{})'),
  (3, ARRAY[], MAP(), STRUCT(days := NULL)),
  (4, NULL, NULL, NULL),
  (5, '[3]', NULL, '{"name": "z", "days": []}');
\restart
SELECT * FROM s ORDER BY id;

-- Positions count from 1, or back from -1. What is not there is NULL.
SELECT id, a[1] AS head, a[-1] AS tail, a[0] AS zero, a[4] AS past, m['b'] AS b, p->name, p->days[1] + 1 AS next FROM s ORDER BY id;
SELECT a::VARCHAR AS a, m::VARCHAR AS m, p::VARCHAR AS p, to_json_string(p) AS json FROM s WHERE id IN (1, 3) ORDER BY id;

-- They compare member by member, with NULLs last.
SELECT a, count(*) AS n FROM s GROUP BY a ORDER BY a;
SELECT id FROM s WHERE a = ARRAY[3.0] AND p IN (STRUCT(name := 'z', days := ARRAY[])) AND a < '{3,1}' ORDER BY id;

-- Casts convert each member, and match fields by name.
SELECT CAST(a AS ARRAY<DECIMAL(3, 1)>) AS a, CAST(m AS MAP<VARCHAR, INT>) AS m, CAST(p AS STRUCT<days ARRAY<TIMESTAMP>, extra INT>)->days[1] AS day
  FROM s WHERE id = 1;
SELECT to_json_string(ARRAY[STRUCT(x := 1), NULL, STRUCT(y := 'a', x := 2.5)]) AS merged;

-- Mistakes.
SELECT p->nme FROM s;
SELECT a->x FROM s;
SELECT id[1] FROM s;
SELECT ARRAY[a, m] FROM s;
SELECT STRUCT(a := 1, a := 2);
SELECT MAP(a := 1) FROM s;
SELECT CAST(a AS ARRAY<DATE>) FROM s;
SELECT CAST(ARRAY['1', 'x'] AS ARRAY<INT>);
INSERT INTO s (p) VALUES (STRUCT(nam := 'x'));
INSERT INTO s (a) VALUES ('{1,');
