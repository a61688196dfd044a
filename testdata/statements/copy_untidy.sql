CREATE STREAM s (id INTEGER, note VARCHAR, ts TIMESTAMP);

-- A title, semicolons, names in another case and order, and an empty row.
COPY s FROM STDIN WITH (FORMAT csv, HEADER);
Notes for March

TS;Note ;ID
14.03.2026 13:05;a, b;"1"
;;
\.

-- Other names mean nothing, as in PostgreSQL, unless they must match.
COPY s FROM STDIN CSV HEADER QUOTE '''' ESCAPE '\' FORCE NULL note;
x,y,z
2,'it\'s',
3,'',
\.
COPY s FROM STDIN (FORMAT csv, HEADER MATCH);
note,id,ts
\.

-- What is ambiguous names its option.
COPY s (id, ts) FROM STDIN (FORMAT csv);
4,1773493500
\.
COPY s (id, ts) FROM STDIN (FORMAT csv, EPOCH_UNIT 'seconds', FORCE_NOT_NULL (ts));
4,1773493500
\.
COPY s FROM STDIN (FORMAT json);
[
  {"ID": "5",
   "ts": "March 14, 2026"}
]
\.
COPY s TO STDOUT (FORMAT csv, FORCE_QUOTE (id, note));
COPY (SELECT id FROM s WHERE id > 3) TO STDOUT (FORMAT json);

-- Options reach inside nested values, so all these times are in 2026.
CREATE STREAM trips (origin STRUCT<at TIMESTAMP>, stops ARRAY<TIMESTAMP>);
COPY trips FROM STDIN (FORMAT json, EPOCH_UNIT 'seconds');
{"origin": {"at": 1767225600}, "stops": [1767225660]}
{"stops": [1767225780], "origin": {"at": 1767225720}}
\.
SELECT origin->at, stops[1] FROM trips;
