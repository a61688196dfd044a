CREATE STREAM a (id INT, v VARCHAR);
CREATE STREAM b (id INT, v VARCHAR);
CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR);

SELECT id FROM a JOIN b ON a.id = b.id;
SELECT 1 FROM a JOIN a ON true;
SELECT 1 FROM a JOIN b ON a.id = c.id;
SELECT 1 FROM a JOIN b ON a.id = b.v;
SELECT 1 FROM a JOIN b USING (w);
SELECT 1 FROM a JOIN t WITHIN 1 MINUTE ON a.id = t.id EMIT CHANGES;
SELECT 1 FROM a JOIN b FOR SYSTEM_TIME AS OF a.ROWTIME ON a.id = b.id EMIT CHANGES;
SELECT 1 FROM a WHERE id IN (SELECT id FROM b) EMIT CHANGES;
CREATE STREAM bad AS SELECT a.id FROM a JOIN t ON a.v = t.v;
CREATE TABLE bad AS SELECT a.id FROM a JOIN t ON a.v = t.v;

-- A name that both sides have is stored with its relation's before it: a_v and b_v.
CREATE STREAM pairs AS SELECT a.v, b.v FROM a JOIN b WITHIN 1 MINUTE ON a.id = b.id;
DESCRIBE pairs;
