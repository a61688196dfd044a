CREATE STREAM s (k VARCHAR);
DECLARE c CURSOR FOR SELECT k, count(*) FROM s GROUP BY k EMIT CHANGES EVERY 30 SECONDS;

-- Changes are coalesced until the clock fires.
INSERT INTO s VALUES ('a'), ('a'), ('a');
\clock +29s
FETCH ALL FROM c;
\clock +1s
FETCH ALL FROM c;

-- A group with no change does not fire again.
INSERT INTO s VALUES ('b');
\clock +30s
FETCH ALL FROM c;
\clock +1h
FETCH ALL FROM c;
