-- || gives NULL for a NULL, and concat skips it. Addition binds tighter.
SELECT 'a' || NULL AS a, concat('a', NULL, 1) AS b, 1 + 2 || 'x' AS c, 'it''s' AS d, 'a\n' AS e;

-- Lengths and positions count characters.
SELECT length('naïve'), upper('naïve'), substring('naïve', 3, 2), trim('  x '), replace('aXbX', 'X', '-');

-- True, false, true, true, false, true.
SELECT 'abc' LIKE 'a_c' AS a, 'abc' LIKE 'A%' AS b, 'abc' ILIKE 'A%' AS c,
  '5%' LIKE '5\%' AS d, '55' LIKE '5!%' ESCAPE '!' AS e, 'abc' NOT LIKE 'b%' AS f;
