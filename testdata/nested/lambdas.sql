CREATE STREAM s (id INT, a ARRAY<INT>, m MAP<VARCHAR, INT>);
INSERT INTO s VALUES (1, ARRAY[1, 2, 3], MAP('a' := 1, 'b' := 2)), (2, ARRAY[4, NULL], MAP()), (3, NULL, NULL);

-- A lambda reads the row's columns, unless a parameter has the same name.
SELECT id, transform(a, x => x * id) AS t, filter(a, id => id > 1) AS f, reduce(a, 0, (s, x) => s + x) AS r FROM s ORDER BY id;
SELECT id, transform(m, (k, v) => 'k', (k, v) => v + id) AS t, filter(m, (k, v) => k <> 'a') AS f,
       reduce(m, '', (s, k, v) => s || k || v) AS r FROM s ORDER BY id;

-- Lambdas nest, and the state of reduce widens to hold its results.
SELECT transform(a, x => filter(a, y => y < x)) AS below, reduce(a, 0, (s, x) => s + x * 0.5) AS half,
       reduce(a, 1, (s, x) => s * 0.5) AS eighth FROM s WHERE id = 1;
SELECT transform(b, x => transform(c, y => x + y)) AS sums FROM (SELECT a AS b, filter(a, x => x > 2) AS c FROM s WHERE id = 1);
SELECT transform(ARRAY[1, 2], x => x * count(*)) AS scaled FROM s;

EXPLAIN SELECT filter(a, x => x > m['a']) AS f, STRUCT(n := ARRAY[id])->n AS n FROM s;

-- Mistakes.
SELECT transform(a, x => 1 / (x - 2)) FROM s;
SELECT transform(a, (x, y) => x) FROM s;
SELECT filter(a, x => x) FROM s;
SELECT transform(ARRAY[1], x => sum(x)) FROM s;
SELECT abs(x => x);
