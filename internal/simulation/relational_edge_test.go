package simulation

import "testing"

// edges are scripts that the seeded workloads cannot make. Each statement is followed by a FLUSH.
var edges = []struct {
	name   string
	script []string
	want   []row
}{
	{"a group is deleted after its row has failed an expression", []string{
		"CREATE TABLE t (id BIGINT PRIMARY KEY, k BIGINT, v INTEGER)",
		"CREATE TABLE result AS SELECT k, 12 / sum(v) AS v FROM t GROUP BY k",
		"INSERT INTO t VALUES (1, 1, 3), (2, 2, 4)",
		"UPDATE t SET v = 0 WHERE id = 1",
		"DELETE FROM t WHERE id = 1",
	}, []row{{"k": number(2), "v": number(3)}}},
	{"a deleted key comes back with the time that it had", []string{
		"CREATE TABLE t (id BIGINT PRIMARY KEY, v INTEGER, ts TIMESTAMP) WITH (TIMESTAMP='ts')",
		"CREATE STREAM a (k BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts)",
		"CREATE STREAM result AS SELECT k, v FROM a JOIN t ON k = id",
		"INSERT INTO t VALUES (1, 1, '2020-01-01')",
		"DELETE FROM t WHERE id = 1",
		"INSERT INTO t VALUES (1, 2, '2020-01-01')",
		"INSERT INTO a VALUES (1, '2020-01-02')",
	}, []row{{"k": number(1), "v": number(2)}}},
}

func TestRelationalEdges(t *testing.T) {
	for _, edge := range edges {
		t.Run(edge.name, func(t *testing.T) {
			r := newEmptyRun(t, newDice(1, 0), &setup{})
			r.statements = func() []string { return edge.script }
			r.open()
			defer r.close()
			for _, statement := range edge.script {
				r.query(statement)
				r.flush()
			}
			r.expectRows("the result", r.query("SELECT * FROM "+resultName), edge.want)
		})
	}
}
