-- Set operators, DISTINCT ON, ties, ordered aggregates and functions in FROM.
CREATE TABLE scores (id INT PRIMARY KEY, team VARCHAR, points INT);
INSERT INTO scores VALUES (1, 'red', 5), (2, 'red', 9), (3, 'blue', 9), (4, NULL, 2), (5, 'red', NULL);

SELECT team FROM scores INTERSECT VALUES ('red'), (NULL), ('green') ORDER BY 1;
SELECT team FROM scores EXCEPT ALL SELECT 'red' ORDER BY 1;
-- INTERSECT binds tightest.
SELECT 1 AS n UNION SELECT 2 INTERSECT SELECT 3 UNION ALL SELECT 4 EXCEPT SELECT 4;
SELECT DISTINCT ON (team) team, id FROM scores ORDER BY team, points DESC NULLS LAST;
SELECT DISTINCT ON (team) id FROM scores ORDER BY points;
SELECT id, rank() OVER (ORDER BY points DESC), dense_rank() OVER (ORDER BY points DESC) FROM scores ORDER BY id;
SELECT array_agg(id) FROM (SELECT id FROM scores ORDER BY id DESC LIMIT 3 OFFSET 1) page;

SELECT array_agg(points ORDER BY team DESC, id), array_agg(DISTINCT points ORDER BY points DESC),
       string_agg(team, id::text ORDER BY id DESC) FILTER (WHERE id > 1), collect_set(team ORDER BY id DESC), sum(points ORDER BY id)
FROM scores;
SELECT array_agg(id ORDER BY id), string_agg(team, '' ORDER BY id), collect_list(id ORDER BY id) FROM scores WHERE false;
SELECT array_agg(DISTINCT team ORDER BY id) FROM scores;

-- An ordered aggregate follows rows that change, and survives a restart.
CREATE TABLE podiums AS SELECT team, array_agg(id ORDER BY points DESC NULLS LAST) AS ids FROM scores GROUP BY team;
FLUSH;
\restart
UPDATE scores SET points = 20 WHERE id = 5;
DELETE FROM scores WHERE id = 2;
FLUSH;
SELECT * FROM podiums ORDER BY team;

SELECT * FROM pg_catalog.generate_series(1, 2) AS a, generate_series(a, 0, -1) WITH ORDINALITY AS b (x, n) ORDER BY a, n;
SELECT s.id, n FROM scores s, (VALUES (1)) v (one) LEFT JOIN generate_series(one, s.points) n ON n > 8 ORDER BY 1, 2;
SELECT j.* FROM (scores JOIN (VALUES (1, 'first')) v (id, note) USING (id)) AS j;
SELECT count(*) FROM generate_series(3, 1);
SELECT * FROM generate_series('2026-01-01'::timestamptz, '2026-01-02', INTERVAL '12 hours');
SELECT i, words[i] FROM string_to_array('a,b', ',') words, generate_subscripts(words, 1, true) i;
SELECT (pair).x, (pair).n FROM (SELECT information_schema._pg_expandarray(ARRAY['a', 'b']) AS pair) pairs;
SELECT count(*) FROM generate_series(1, 10000000);
SELECT * FROM generate_series(1.5, 3);
SELECT * FROM sum(1);
