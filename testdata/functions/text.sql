CREATE STREAM s (t VARCHAR, url VARCHAR, doc VARCHAR);
INSERT INTO s VALUES ('ab-Cd-12', 'https://example.com:8443/a/b?q=x%20y#top', '{"a": {"b": [7, 8]}}'), (NULL, NULL, NULL);

-- Cd, 12, 4, 21-dC-ba, ..ab-Cd-12, xx-Xx-nn and ab-Cd-##.
SELECT split_part(t, '-', 2) AS part, split_part(t, '-', -1) AS last, instr(t, 'Cd') AS place, reverse(t), lpad(t, 10, '.'), mask(t),
       regexp_replace(t, '\d', '#') AS hidden FROM s;

-- example.com, 8443, /a/b, "x y" and top.
SELECT url_extract_host(url) AS host, url_extract_port(url) AS port, url_extract_path(url) AS path,
       url_extract_parameter(url, 'q') AS q, url_extract_fragment(url) AS fragment FROM s;

-- 8, NULL, {a} and YWItQ2QtMTI=.
SELECT extractjsonfield(doc, '$.a.b[1]') AS found, extractjsonfield(doc, '$.c') AS missing, json_keys(doc) AS keys,
       encode(t, 'utf8', 'base64') AS base64 FROM s;

SELECT splitpart(t, '-', 1) FROM s;
SELECT split_part(t) FROM s;
SELECT regexp_extract('(', t) FROM s;
