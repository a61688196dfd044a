CREATE STREAM s (id INT, a ARRAY<INT>, b ARRAY<VARCHAR>);
INSERT INTO s VALUES (1, ARRAY[10, NULL, 30], ARRAY['x']), (2, ARRAY[], NULL), (3, NULL, ARRAY['y']);

-- Arrays go side by side, and a row with no elements gives nothing.
SELECT id, EXPLODE(a) AS x, EXPLODE(b) AS y FROM s ORDER BY id, x;
SELECT id, x, n FROM s CROSS JOIN unnest(a) WITH ORDINALITY AS u (x, n) ORDER BY id, n;
SELECT id, x, n FROM s LEFT JOIN unnest(a) WITH ORDINALITY AS u (x, n) ON true ORDER BY id, n;

-- A long array takes many batches.
SELECT count(*) AS n, sum(x) AS total FROM s CROSS JOIN unnest(generate_series(1, id * 10000)) AS u (x);

-- Each element has its row's event time.
CREATE STREAM readings (ts TIMESTAMP, a ARRAY<INT>, WATERMARK FOR ts AS ts);
INSERT INTO readings VALUES ('2026-01-01 00:00:10', ARRAY[1, 2]), ('2026-01-01 00:01:10', ARRAY[4]);
SELECT window_start, sum(x) AS total FROM (SELECT EXPLODE(a) AS x FROM readings) WINDOW TUMBLING (SIZE 1 MINUTE) ORDER BY window_start;

-- When an array changes, its old elements are withdrawn.
CREATE TABLE posts (id INT PRIMARY KEY, tags ARRAY<VARCHAR>);
CREATE TABLE popular AS SELECT tag, count(*) AS n FROM posts CROSS JOIN unnest(tags) AS u (tag) GROUP BY tag;
INSERT INTO posts VALUES (1, ARRAY['a', 'b']), (2, ARRAY['b']);
FLUSH;
INSERT INTO posts VALUES (1, ARRAY['b', 'c']);
FLUSH;
SELECT * FROM popular ORDER BY tag;

-- A client that is not sent an element's place sees each old element go: b of post 2 gives way to d.
DECLARE placeless CURSOR FOR SELECT id, tag FROM posts, unnest(tags) AS u (tag) WHERE id = 2 EMIT CHANGES;
DECLARE placed CURSOR FOR SELECT id, n, tag FROM posts, unnest(tags) WITH ORDINALITY AS u (tag, n) WHERE id = 2 EMIT CHANGES;
INSERT INTO posts VALUES (2, ARRAY['d']);
FETCH ALL FROM placeless;
FETCH ALL FROM placed;
