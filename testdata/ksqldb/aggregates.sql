SET identifier_case = 'upper';
CREATE STREAM s (k VARCHAR);
INSERT INTO s (ROWTIME, k) VALUES (10, 'a'), (30, 'a');

-- An aggregate with no argument takes ROWTIME.
SELECT k, MIN(), MAX(*), AVG(*), COUNT() FROM s GROUP BY k;
