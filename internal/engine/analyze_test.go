package engine_test

import (
	"regexp"
	"strings"
	"testing"
)

// analysis checks that EXPLAIN ANALYZE matches patterns, in their order.
func (c *kafkaCase) analysis(of string, patterns ...string) {
	c.Helper()
	result, err := execute(c.ctx, c.session, "EXPLAIN "+of)
	c.must(err)
	defer result.Close()
	lines, err := result.Next(c.ctx)
	c.must(err)
	got := strings.Join(lines.Cols[0].Strings, "\n")
	if !regexp.MustCompile(strings.Join(patterns, `(?s:.*)`)).MatchString(got) {
		c.Errorf("EXPLAIN %s does not match %q:\n%s", of, patterns, got)
	}
}

func TestExplainAnalyzeShowsRowsStateAndSkew(t *testing.T) {
	c := newKafkaCase(t, 2)
	c.run(`CREATE TABLE t AS SELECT k, count(*) AS n FROM events WHERE k <> 'x' GROUP BY k`)
	c.produce(0, "a@1", "a@2", "x@3")
	c.produce(1, "a@4")
	c.run("FLUSH")
	want := []string{
		`Aggregate`, `actual: rows in 3, rows out 3, time \S+ ms, state \S+ KiB`, `2 tasks: skew 2.00, rows in 0 to 3`, `before the exchange: rows in 3,`,
		`Filter`, `actual: rows in 4, rows out 3,`, `Scan`, `actual: rows in 4, rows out 4,`, `skew 1.50, rows in 1 to 3`, `4 in, 3 out`, `Checkpoints`,
	}
	c.analysis("ANALYZE t", want...)
	c.run("PAUSE t")
	c.analysis("(ANALYZE) QUERY t", append(want[:len(want)-2:len(want)-2], "is paused")...)

	c.run("DECLARE c CURSOR FOR SELECT k FROM events EMIT CHANGES")
	c.run("FLUSH")
	c.analysis("ANALYSE c", `Scan`, `actual: rows in 4,`)
	c.analysis("ANALYZE SELECT a.k FROM events a JOIN t ON a.k = t.k ORDER BY 1 LIMIT 2",
		`Limit`, `rows out 2,`, `Sort`, `rows in 3,`, `Join`, `actual: rows in 5, rows out 3,`, `Execution time`)
	c.analysis("ANALYZE SELECT k FROM events EMIT CHANGES LIMIT 1", `Limit`, `rows out 1,`)

	for statement, want := range map[string]string{
		"SELECT k FROM events EMIT CHANGES": "for ever", "nothing": "does not exist", "CREATE STREAM s AS SELECT k FROM events": "syntax error", "SELECT 1/0": "division by zero",
	} {
		if _, err := execute(c.ctx, c.session, "EXPLAIN ANALYZE "+statement); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", statement, err, want)
		}
	}
}
