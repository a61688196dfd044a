CREATE STREAM s (id INT, a ARRAY<INT>, b ARRAY<BIGINT>);
INSERT INTO s VALUES (1, ARRAY[2, NULL, 1, 2], ARRAY[1, NULL, 5]), (2, ARRAY[], NULL), (3, NULL, NULL);

SELECT array_length(a) AS n, array_length(a, 1) AS pg, array_contains(a, 1) AS has, array_position(a, NULL) AS pos,
       array_min(a) AS low, array_max(a) AS high, array_sort(a, 'desc') AS sorted, array_distinct(a) AS once FROM s ORDER BY id;
SELECT a || b AS joined, 0 || a AS front, array_union(a, b) AS u, array_intersect(a, b) AS i, array_except(a, b) AS e,
       array_remove(a, 2) AS r FROM s ORDER BY id;
SELECT slice(a, 2, 3) AS mid, slice(a, 3, NULL) AS rest, slice(a, 2, 9) AS past, array_join(a, '-') AS j,
       array_to_string(a, '-') AS t, as_map(a, b) AS m FROM s WHERE id = 1;

SELECT generate_series(3, 1) AS down, generate_series(1, 3, -1) AS empty, generate_series(9223372036854775806, 9223372036854775807, 5) AS top;
SELECT split('', ',') AS a, split('aé', '') AS b, split(',a,', ',') AS c, string_to_array('', ',') AS d, split_to_map('a:1/b/a:2', '/', ':') AS e;
SELECT regexp_split_to_array('a1b22c', '\d+') AS a, regexp_split_to_array('abc', '') AS b, regexp_extract_all('(\d)\d', 'a12b34', 1) AS c;
SELECT json_items('[{"a": "b c"}, null]')[1] AS a, json_keys('[1]') AS b, json_records('{"a": 1') AS c, elt(3, 'a', 'b') AS d, field(NULL, 'a') AS e;

-- Mistakes and limits.
SELECT array_length(id) FROM s;
SELECT array_sort(a, 'up') FROM s;
SELECT generate_series(1, 3, 0);
SELECT generate_series(1, 1000000000);
SELECT cube_combinations(generate_series(1, 30));
