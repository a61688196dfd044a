package main

import (
	"os"
	"testing"
)

// production names a broker, a database, a secret and files, of which none exists.
const production = `CREATE CONNECTION main TO KAFKA (BROKERS='127.0.0.1:1', USERNAME='app', PASSWORD=FILE('absent'));
CREATE STREAM orders (k VARCHAR KEY, v INT) WITH (CONNECTION='main', KAFKA_TOPIC='orders', VALUE_FORMAT='AVRO');
CREATE STREAM logs (k VARCHAR) WITH (CONNECTOR='file', PATH='absent/*.csv');
CREATE STREAM endless (n BIGINT) WITH (CONNECTOR='datagen', ROWS=100000000000);
SET 'auto.offset.reset' = 'latest';
CREATE TABLE totals WITH (CONNECTOR='postgres', URL='postgres://127.0.0.1:1/db') AS SELECT k, count(*) AS n FROM orders GROUP BY k;
CREATE STREAM kept WITH (CONNECTOR='file', PATH='out') AS SELECT k FROM logs;
COPY orders FROM STDIN;
a	1
\.
SELECT max(n) FROM endless;
BACKUP TO 'file://./backups';
FLUSH;
`

func TestCheckRunsNothing(t *testing.T) {
	s := newShell(t, map[string]string{"ddl.sql": production})
	stdout, stderr := s.start("", "check", "ddl.sql").exits(0)
	s.equal(stdout+stderr, "11 statements, 0 errors\n")
	left, err := os.ReadDir(s.dir)
	if s.check(err); len(left) != 1 {
		t.Errorf("the folder now has %v", left)
	}
}

func TestCheckReportsEveryError(t *testing.T) {
	s := newShell(t, map[string]string{"ddl.sql": production, "change.sql": `SELECT nothing FROM orders;
SELEKT 1;
ALTER STREAM orders ADD COLUMN w INT;
CREATE OR REPLACE TABLE totals WITH (CONNECTOR='postgres', URL='postgres://127.0.0.1:1/db') AS SELECT k, count(*) AS n, sum(w) AS w FROM orders GROUP BY k;
SELECT w FROM totals;
  CREATE OR REPLACE STREAM kept WITH (CONNECTOR='file', PATH='out') AS SELECT 1 AS k FROM logs;
INSERT INTO orders VALUES ('a', 'b', 1);
SELECT 'unclosed`})
	stdout, stderr := s.start("", "check", "ddl.sql", "change.sql").exits(1)
	s.equal(stdout, "19 statements, 5 errors\n")
	s.contains(stderr, `change.sql:1:8: ERROR: column "nothing"`, "change.sql:2:1: ERROR: syntax",
		`change.sql:6:28: ERROR: cannot replace stream "kept": column "k" would change`, "change.sql:7:33: ERROR", "change.sql:8:8: ERROR")
}

func TestCheckKnowsVariablesAndPreparedStatements(t *testing.T) {
	s := newShell(t, map[string]string{"ddl.sql": `DEFINE env = 'prod';
CREATE STREAM loads_${env} (n INTEGER);
PREPARE load (INTEGER) AS INSERT INTO loads_prod VALUES ($1);
EXECUTE load(1);
DEALLOCATE load;
EXECUTE load(2);`})
	stdout, stderr := s.start("", "check", "ddl.sql").exits(1)
	s.equal(stdout, "6 statements, 1 error\n")
	s.contains(stderr, `ddl.sql:6:9: ERROR: prepared statement "load" does not exist`)
}
