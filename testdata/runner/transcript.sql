-- Comments are echoed, and so is the data of a COPY.
CREATE STREAM s (n INTEGER, note VARCHAR);
COPY s FROM STDIN WITH (FORMAT csv);
1,it's; not SQL
\.
SELECT * FROM s; SELECT count(*) FROM s;  -- two on a line

-- An error is output like any other.
SELECT missing FROM s;
\i missing.sql
\dt

-- A push query ends once it has caught up, and a FETCH gives what is ready.
SELECT n FROM s EMIT CHANGES LIMIT 5;
DECLARE c CURSOR FOR SELECT n FROM s EMIT CHANGES;
FETCH 5 FROM c;
FETCH 5 FROM c;
INSERT INTO s VALUES (2, NULL), (3, NULL);
FETCH 1 FROM c WITH (TIMEOUT='1 hour');
FETCH 5 FROM c WITH (TIMEOUT='1 hour');

-- A restart keeps what is stored, and ends the session.
\restart
COPY s TO STDOUT;
FETCH 1 FROM c;
