CREATE STREAM s (id INTEGER, note VARCHAR);

-- In CSV an empty cell is NULL, and a quoted one is empty text.
COPY s FROM STDIN WITH (FORMAT csv, HEADER);
id,note
1,"a, ""b"""
2,
3,""
\.
COPY s (note, id) FROM STDIN WITH (DELIMITER '|');
a\|b|4
\N|5
\.

-- A bad line is named, and none of its COPY is kept.
COPY s FROM STDIN WITH (FORMAT csv);
6,fine
seven,bad
\.
COPY (SELECT * FROM s) TO STDOUT WITH (FORMAT csv, HEADER);
COPY (SELECT * FROM s WHERE id > 3) TO STDOUT;
