-- Three-valued logic: false, NULL, true, NULL, NULL, false.
SELECT NULL AND false AS a, NULL AND true AS b, NULL OR true AS c, NOT NULL AS d, NULL = NULL AS e, NULL IS DISTINCT FROM NULL AS f;

-- A NULL in the list makes a miss unknown: true, NULL, NULL, true, false.
SELECT 1 IN (1, NULL) AS a, 2 IN (1, NULL) AS b, 2 NOT IN (1, NULL) AS c, 2 BETWEEN 1 AND 2 AS d, 2 BETWEEN 3 AND 1 AS e;

CREATE STREAM s (n INTEGER);
INSERT INTO s VALUES (0), (5), (NULL);

-- A branch that is not taken cannot fail.
SELECT n, CASE WHEN n <> 0 THEN 10 / n ELSE -1 END AS guarded, CASE n WHEN 5 THEN 'five' END AS named,
  coalesce(n, 9), nullif(n, 0), greatest(n, 1) FROM s;

-- WHERE keeps only what is true.
SELECT n FROM s WHERE NOT n = 0;

-- NULL sorts as the highest value.
SELECT n FROM s ORDER BY n DESC;
SELECT n FROM s ORDER BY n LIMIT 2;
