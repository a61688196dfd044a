SET identifier_case = 'upper';
CREATE STREAM parcels (rowkey INT KEY, ksql_col_1 INT, weight INT, box STRUCT<weight INT, side INT>, lid STRUCT<weight INT>);

-- A generated name is neither an output's nor an input's.
CREATE STREAM measured AS SELECT weight + 1, weight + 2, box->weight, lid->weight, box->side, 3 AS 3d FROM parcels;
DESCRIBE measured;

-- So with the key of a full join.
CREATE STREAM labels (id INT KEY, text VARCHAR);
CREATE STREAM paired AS SELECT rowkey_1, text FROM parcels p FULL JOIN labels l WITHIN 1 MINUTE ON p.rowkey = l.id;
DESCRIBE paired;

-- An equality in WHERE adds nothing to a join's key.
CREATE STREAM matched AS SELECT l.id, weight FROM parcels p JOIN labels l WITHIN 1 MINUTE ON p.rowkey = l.id WHERE weight = len(text);
DESCRIBE matched;

-- INSERT finds a topic's key by name, wherever it is selected. Other columns go by position.
CREATE STREAM sorted (weight INT KEY, a INT, b INT) WITH (KAFKA_TOPIC='sorted');
INSERT INTO sorted SELECT 1 AS a, 2 AS b, weight FROM parcels PARTITION BY weight;
INSERT INTO parcels (weight) VALUES (70);
FLUSH;
INSERT INTO sorted SELECT weight, 1 AS b, 2 AS a FROM parcels;
FLUSH;
SELECT * FROM sorted;
