package planner

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

type catalog map[string]*plan.Relation

func (c catalog) Relation(name string) (*plan.Relation, bool) { return c[name], c[name] != nil }
func (c catalog) Names() []string                             { return slices.Sorted(maps.Keys(c)) }

func (c catalog) Type(name string) (types.Type, bool) {
	return types.ArrayOf(types.Of(types.Int)), name == "numbers"
}

var definitions = []string{
	"create stream s (k varchar key, v int, d decimal(6,2), ts timestamp, watermark for ts as ts - interval '2' second)",
	"create stream topic (id bigint key, at bigint, day date) with (kafka_topic='t', timestamp='AT', partitions=3)",
	"create table totals as select k, v, count(*) n from s window tumbling (size 1 minute) group by k, v",
	"create table visits as select k, count(*) n from s window session (1 minute) group by k",
	"create stream sunk with (connector='file', path='out') as select k from s",
}

func newCatalog(t testing.TB) catalog {
	c := catalog{"chronos.queries": {
		Name: "chronos.queries", Kind: plan.View,
		Columns: []plan.Column{{Column: types.Column{Name: "name", Type: types.Of(types.String)}}},
	}}
	for _, text := range slices.Concat(definitions, windowDefinitions, relationalDefinitions) {
		r := mustPlan(t, c, text).relation
		c[r.Name] = r
	}
	return c
}

type planned struct {
	*Planner
	relation *plan.Relation
	query    *Query
	batches  []*batch.Batch
}

func planText(c catalog, text string) (p planned, err error) {
	p.Planner = &Planner{Catalog: c, Now: time.UnixMilli(7)}
	statement, err := sql.Parse(sql.Statement{Text: text}, sql.Options{})
	switch s := statement.(type) {
	case *ast.Select:
		p.query, err = p.Query(s)
	case *ast.CreateStream:
		p.relation, err = p.CreateStream(s)
	case *ast.CreateTable:
		p.relation, err = p.CreateTable(s)
	case *ast.CreateView:
		p.relation, err = p.CreateView(s)
	case *ast.Update:
		p.relation, p.query, err = p.Update(s)
	case *ast.Delete:
		p.relation, p.query, err = p.Delete(s)
	case *ast.CreateAs:
		p.relation, p.query, err = p.CreateAs(s)
	case *ast.InsertQuery:
		p.relation, p.query, err = p.InsertQuery(s)
	case *ast.InsertValues:
		p.relation, p.batches, err = p.InsertValues(s)
	}
	return p, err
}

func mustPlan(t testing.TB, c catalog, text string) planned {
	t.Helper()
	p, err := planText(c, text)
	if err != nil {
		t.Fatalf("%.200s: %#v", text, err)
	}
	if p.query != nil {
		checkPlan(t, p.query)
	}
	return p
}

func aggregateOf(q *Query) *plan.Aggregate { return producer(q.Root).Aggregate }

func scanOf(q *Query) *plan.Scan { return producer(q.Root).Scan }

var explainCases = map[string]string{
	`select k, window_end, count(*) filter (where v > 1) n from s window hopping (size 2 minutes, advance by 1 minute)
	 group by 1, window_start having count(*) filter (where v > 1) > 2 emit changes limit 5`: `
Push query: upserts and deletes
-> Limit 5
  -> Project k, window_end, count(CASE WHEN (v > 1) THEN 1 END) AS n
    -> Filter count(CASE WHEN (v > 1) THEN 1 END) > 2
      -> Aggregate count(CASE WHEN (v > 1) THEN 1 END)
           group by: k
           window: hopping, size 2 minutes, advance 1 minute
           grace: 0 seconds
           emit: changes
        -> Scan stream s (native)
             columns: k, v, ts
             event time: ts
             watermark delay: 2 seconds`,
	"select v + 1 from s where k = 'a' group by v + 1 order by max(d) desc nulls last offset 1": `
Pull query
-> Limit all offset 1
  -> Project ?column?
    -> Sort max DESC NULLS LAST
      -> Project v + 1 AS ?column?, max(d) AS max
        -> Aggregate max(d)
             group by: v + 1
             state: grows with the number of groups
             emit: final
          -> Filter k = 'a'
            -> Scan stream s (native)
                 columns: k, v, d, ts
                 event time: ts`,
	"select distinct rowtime from topic order by 1": `
Pull query
-> Sort rowtime
  -> Aggregate
       group by: rowtime
       state: grows with the number of groups
       emit: final
    -> Project unix_timestamp(event_time) AS rowtime
      -> Scan stream topic (kafka)
           columns: at
           event time: from_unixtime(at)`,
	"insert into s (d, k) select id, 'x' from topic": `
Push query: appends
-> Project 'x' AS k, NULL AS v, CAST(id AS DECIMAL(6,2)) AS d, NULL AS ts
  -> Scan stream topic (kafka)
       columns: id, at
       event time: from_unixtime(at)`,
}

func TestExplain(t *testing.T) {
	c := newCatalog(t)
	cases := maps.Clone(explainCases)
	maps.Copy(cases, windowExplainCases)
	for text, want := range cases {
		// Golden files cover the lines that follow from a node's kind alone.
		lines := slices.DeleteFunc(Explain(mustPlan(t, c, text).query), func(line string) bool {
			return strings.Contains(line, "  stage ") || strings.HasSuffix(line, "state: each group until its window closes")
		})
		if got := "\n" + strings.Join(lines, "\n"); got != want {
			t.Errorf("%s:%s\nwant:%s", text, got, want)
		}
	}
}

func TestChanges(t *testing.T) {
	c := newCatalog(t)
	for text, want := range map[string]plan.Changes{
		"select k from s where v > 1 emit changes":                                                plan.Appends,
		"select k from s group by k having count(*) > 1":                                          plan.Appends,
		"select k from s window session (1 second) group by k having count(*) > 1 emit final":     plan.Appends,
		"select k from s window session (1 second) group by k emit changes":                       plan.Deletes,
		"select count(*) from s window tumbling (size 1 day) having windowstart > 0 emit changes": plan.Upserts,
		"select k from s group by k having count(*) > 1 emit changes":                             plan.Deletes,
		"select n from totals where k = 'a' and windowend > 0 emit changes":                       plan.Upserts,
		"select k from totals where n > 1 emit changes":                                           plan.Deletes,
		"select k from visits where n > 1":                                                        plan.Appends,
	} {
		if got := mustPlan(t, c, text).query.Root.Changes; got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
	if !aggregateOf(mustPlan(t, c, "select k from s group by k having sum(v) > 0 emit changes").query).EmitReplaced {
		t.Error("HAVING cannot withdraw a row without the old one")
	}
}

func TestDefaultGrace(t *testing.T) {
	c := newCatalog(t)
	for clauses, want := range map[string]int64{
		"s window tumbling (size 1 hour) emit changes":                             0,
		"topic window tumbling (size 1 hour) emit final":                           5 * types.Second,
		"topic window session (1 hour) emit changes":                               23 * types.Hour,
		"topic window tumbling (size 2 days) emit changes":                         0,
		"topic window tumbling (size 1 hour, grace period 0 seconds) emit changes": 0,
	} {
		if got := aggregateOf(mustPlan(t, c, "select count(*) from "+clauses).query).Window.Grace; got != want {
			t.Errorf("%s: got %d, want %d", clauses, got, want)
		}
	}
}

func TestKeyLookup(t *testing.T) {
	c := newCatalog(t)
	const minute = "TIMESTAMP '1970-01-01 00:01:00+00'"
	for query, want := range map[string]string{
		"totals where k in ('a', 'b', 'a') and 2 < v":                              "k = 'a' AND v >= 2; k = 'b' AND v >= 2",
		"totals where k = 'a' and v = 1.0 and windowstart between 60000 and 60000": "k = 'a' AND v = 1 AND window_start >= " + minute + " AND window_start <= " + minute,
		"totals where k = 'a' and v = '1' and windowstart = '1970-01-01T00:01:00'": "k = 'a' AND v = 1 AND window_start = " + minute,
		"totals where k = 'a' and v < 1.5":                                         "k = 'a'",
		"totals where k = 'a' and v < 10000000000":                                 "k = 'a'",
		"visits where k = 'a' and windowstart <= 60000":                            "k = 'a' AND window_start <= TIMESTAMP '1970-01-01 00:01:00.000999+00'",
		"totals where v = 1":                "",
		"totals where k = 'a' or k = 'b'":   "",
		"totals where k not in ('a')":       "",
		"totals where k in ('a', k)":        "",
		"totals where k = 'a' emit changes": "",
	} {
		q := mustPlan(t, c, "select n from "+query).query
		var ranges []string
		for _, keys := range scanOf(q).Keys {
			ranges = append(ranges, formatKeyRange(keys, q.Sources[0]))
		}
		if got := strings.Join(ranges, "; "); got != want {
			t.Errorf("%s:\n got %s\nwant %s", query, got, want)
		}
	}
}

func TestDerivedColumns(t *testing.T) {
	c := newCatalog(t)
	const windowed = " from s window tumbling (size 1 second) group by "
	for text, want := range map[string]string{
		"table x as select count(*), k, sum(v), 1 ksql_col_1" + windowed + "k":              "ksql_col_0 k ksql_col_2 ksql_col_1 window_start window_end [1 4 5]",
		"table x as select window_end e, count(*) k" + windowed + "s.k, v + 1":              "e k (k_1) (v + 1) (window_start) [2 3 4 0]",
		"table x as select windowstart, count(*) n" + windowed + "window_start":             "windowstart n (window_start) (window_end) [2 3]",
		"stream x as select * from a join b using (id)":                                     "id a_x a_ts a_expires a_tags b_y b_ts [0]",
		"stream x as select b.id, x from a join b on a.id = b.id":                           "b_id x [0]",
		"stream x as select * from s partition by v + 1, d":                                 "ksql_col_0 d v ts k [0 1]",
		"table x as select label from users u join teams t on team = t.id":                  "label (id) [1]",
		"table x as select name from users u full join teams t on u.id = t.id":              "name (rowkey) [1]",
		"table x as select u.id, label from users u join teams t on name = label":           "u_id label (id) [0 2]",
		"table x as select x" + ranked + "x) r from a) where r <= 2":                        "x (id) (r) [1 2]",
		"table x as select l.n from " + counts + " l join " + counts + " r using (x, s, e)": "l_n (x) window_start window_end [1 2 3]",
		"stream x as select * from b full join b c within 1 second on b.id = c.id":          "rowkey b_id b_y b_ts c_id c_y c_ts [0]",
		"table x as select count(*) n from s":                                               "n []",
		"stream x as select v, k as name from s":                                            "v name [1]",
		"stream x as select count(*) n, v" + windowed + "k, v emit final":                   "n v [1]",
	} {
		p := mustPlan(t, c, "create "+text)
		var got string
		for _, column := range p.relation.Columns {
			if column.Hidden {
				column.Name = "(" + column.Name + ")"
			}
			got += column.Name + " "
		}
		if got += fmt.Sprint(p.relation.Key); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
		if !slices.Equal(p.query.Root.Columns, columnsOf(p.relation)) {
			t.Errorf("%s: the query outputs %v", text, p.query.Root.Columns)
		}
	}
}

func TestConnectors(t *testing.T) {
	c := newCatalog(t)
	for text, want := range map[string]string{
		"table x as select id from topic group by id":                                     "{x KAFKA JSON 3 0}",
		"table x as select day from topic group by day":                                   "{x JSON JSON 3 0}",
		"stream x with (Kafka_Topic='y', format=json, replicas=2) as select k from s":     "{y JSON JSON 0 2}",
		"stream x (a int) with (connector='file', path='a/*.CSV')":                        "{a/*.CSV CSV  0 0}",
		"stream x with (connector='file', path='a', partition_by='K') as select k from s": "{a JSON k 67108864 60000000}",
		"stream x with (connector='postgres', url='postgres://h') as select k from s":     "{postgres://h x}",
		"stream x (a int) with (connector='datagen', 'fields.A'='1..5')":                  "{1000 0 0 7000 map[a:1..5]}",
		"stream x (a int) with (connector='datagen', rows=5, seed=-1)":                    "{1000 5 -1 1767225600000000 map[]}",
	} {
		o := mustPlan(t, c, "create "+text).relation.Connector
		got := strings.Trim(strings.ReplaceAll(fmt.Sprint(o.Postgres, o.Datagen), "<nil>", ""), " &")
		if f := o.File; f != nil {
			got = fmt.Sprintf("{%s %s %s %d %d}", f.Path, f.Format, f.PartitionBy, f.RollBytes, f.RollInterval)
		}
		if k := o.Kafka; k != nil {
			got = fmt.Sprintf("{%s %s %s %d %d}", k.Topic, k.KeyFormat, k.ValueFormat, k.Partitions, k.Replicas)
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
	if got := aggregateOf(mustPlan(t, c, "create table x with (state_ttl='1h') as select count(*) from s").query).TTL; got != types.Hour {
		t.Errorf("got a TTL of %d", got)
	}
	retained := mustPlan(t, c, "create table x as select count(*) from s window session (1 second, retention 2 days)")
	if got := retained.relation.Retention; got != 2*types.Day {
		t.Errorf("got a retention of %d", got)
	}
}

func TestParamTypes(t *testing.T) {
	c := newCatalog(t)
	for text, want := range map[string]string{
		"select $1, $3 + 1, $4::date from s where ts > $5 and $6 limit $7": "[VARCHAR VARCHAR INTEGER DATE TIMESTAMP BOOLEAN BIGINT]",
		"select 1 from s where v in ($1, 2) and k like $2 and d > $3":      "[INTEGER VARCHAR DECIMAL]",
		"insert into s (ts, v, rowtime) values ($1, $2, $3)":               "[TIMESTAMP INTEGER BIGINT]",
	} {
		if got := fmt.Sprint(mustPlan(t, c, text).ParamTypes()); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestInsertValues(t *testing.T) {
	text := "insert into s (d, v, ts, rowtime) values (1.005, 2.5, now(), 3)" + strings.Repeat(", ('1', -1, null, null)", batch.DefaultRows)
	batches := mustPlan(t, newCatalog(t), text).batches
	var got []string
	for _, b := range batches {
		got = append(got, fmt.Sprint(b.Len, b.Cols[0].Get(0), b.Cols[1].Get(0), b.Cols[2].Get(0), b.Cols[3].Get(0), b.Time[0]))
	}
	want := []string{"1024 NULL 3 1.01 1970-01-01 00:00:00.007+00 3000", fmt.Sprint("1 NULL -1 1.00 NULL ", batch.NoTime)}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// errorCase has a » in its text where the error must point.
type errorCase struct {
	text string
	code sqlerr.Code
	says string
}

var errorCases = []errorCase{
	{"select 1 from »total", "42P01", `"totals"`},
	{"select 1 from »queries", "42P01", "chronos.queries"},
	{"select »s.k from s x", "42P01", `"x"`},
	{"select »window_stert from totals", "42703", "window_start"},
	{`select 1 from s where k = »"pending"`, "42703", "single quotes"},
	{"select »window_start from s", "42703", "WINDOW"},
	{"select count(*) n from s having »n > 1", "42703", "Repeat"},
	{"select k, 1.5 + »v from s group by k", "42803", "GROUP BY"},
	{"select »rowtime, count(*) from s window session (1 day)", "42803", "window_start"},
	{"select 1 from s where »sum(v) > 1", "42803", "HAVING"},
	{"select sum(»max(v)) from s", "42803", "argument"},
	{"select count(*) from s group by »1", "42803", "GROUP BY"},
	{"select »summ(v) from s", "42883", `"sum"`},
	{"select k »+ 1 from s", "42883", "operator"},
	{"select date »'soon'", "22007", "soon"},
	{"select 1 from s where »v", "42804", "BOOLEAN"},
	{"select k from s order by »2", "42P10", "position 2"},
	{"select distinct k from s order by »v", "42P10", "DISTINCT"},
	{"select k from s emit changes order by »k", "0A000", "ORDER BY"},
	{"select count(*) from s »emit final", "42P20", "WINDOW"},
	{"select count(*) from totals window tumbling (size 1 day) »emit changes", "0A000", "table"},
	{"select 1 from »chronos.queries emit changes", "42809", "view"},
	{"select 1 from »sunk", "42809", "sink"},
	{"select k from s »window session (1 day)", "42P20", "aggregate"},
	{"select count(*) from s window session (1 day) where »windowend > 0", "42P20", "HAVING"},
	{"select count(*) from s window session (»0 seconds)", "22023", "more than zero"},
	{"select count(*) from s window session (»1.5 milliseconds)", "22023", "whole"},
	{"select count(*) from s window session (»400000 days)", "22023", "at most"},
	{"select count(*) from s window hopping (size 1 second, advance by »2 seconds)", "22023", "SIZE"},
	{"select count(*) from s window hopping (size 2 days, advance by »1 second)", "54000", "172800"},
	{"create table x as »select k from s", "42P17", "CREATE STREAM"},
	{"create stream x as »select count(*) from s", "42P17", "EMIT FINAL"},
	{"create stream x as select k, v »k from s", "42701", `"k"`},
	{"create stream x as select k from s limit »1", "0A000", "LIMIT"},
	{"create table x with (retention=»'1 hour') as select count(*) from topic window session (1 second)", "22023", "grace"},
	{"create table x with (»retention='1 hour') as select count(*) from s", "22023", "STATE_TTL"},
	{"create stream »t as select id from topic", "42P17", "own output"},
	{"create stream »chronos.x (a int)", "42501", "system"},
	{"create stream x (a int) with (»kafka_topik='a')", "22023", "KAFKA_TOPIC"},
	{"create stream x (a int) with (connector='file', »paht='a')", "22023", "PATH"},
	{"create stream »x (a int) with (connector='file')", "42P17", "PATH"},
	{"create stream x (a int) with (retention=»7)", "22023", "unit"},
	{"create stream x (a int) with (on_error='skip', »ON_ERROR='fail')", "42601", "more than once"},
	{"create stream x (a int) with (kafka_topic='a', value_format=»'parquet')", "0A000", "PARQUET"},
	{"create stream »x (a int key, b int key) with (kafka_topic='a')", "42P17", "JSON"},
	{"create stream x (a int) with (timestamp=»'a')", "42804", "BIGINT"},
	{"insert into »totals values (1)", "42809", "table"},
	{"insert into s (v) values (»'x')", "22P02", `column "v"`},
	{"insert into s (v) values (»3000000000)", "22003", "range"},
	{"insert into s (v, k) values (»1)", "42601", "more target columns"},
	{"insert into s values ('a', 1), (»'b')", "42601", "same length"},
	{"insert into s select * from »s", "42P17", "own output"},
	{"insert into s (v) select »day from topic", "42804", `column "v"`},
}

func TestErrors(t *testing.T) {
	c := newCatalog(t)
	for _, test := range slices.Concat(errorCases, windowErrorCases, relationalErrorCases) {
		before, after, _ := strings.Cut(test.text, "»")
		_, err := planText(c, before+after)
		if err == nil {
			t.Errorf("%s: no error", test.text)
			continue
		}
		e := sqlerr.From(err)
		if e.Code != test.code || int(e.Pos) != len(before)+1 || !strings.Contains(e.Message+e.Detail+e.Hint, test.says) {
			t.Errorf("%s: got %#v", test.text, e)
		}
	}
}

func TestLargeQueries(t *testing.T) {
	c := newCatalog(t)
	var list, chain strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&list, "'%d',", i)
	}
	for i := range 10_000 {
		fmt.Fprintf(&chain, " or v = %d", i)
	}
	if got := len(scanOf(mustPlan(t, c, "select n from totals where k in ("+list.String()+"'0')").query).Keys); got != 100_000 {
		t.Errorf("got %d key ranges", got)
	}
	mustPlan(t, c, "select v from s group by v having false"+chain.String())

	doubling := strings.Repeat("(", 60) + "v > 0" + strings.Repeat(") between true and true", 60)
	if _, err := planText(c, "select 1 from s where "+doubling); err == nil || sqlerr.From(err).Code != sqlerr.StatementTooComplex {
		t.Errorf("got %v for a condition that doubles at every level", err)
	}
}

func TestUnits(t *testing.T) {
	const refused = -1
	check := func(parse func(string) (int64, error), cases map[string]int64) {
		for text, want := range cases {
			got, err := parse(text)
			if err != nil {
				got = refused
			}
			if got != want {
				t.Errorf("%q: got %d, want %d", text, got, want)
			}
		}
	}
	check(ParseDuration, map[string]int64{
		"500ms": 500_000, "10 SECONDS": 10_000_000, "0": 0, "7": refused, "-1s": refused, "1 month": refused, "": refused,
	})
	check(ParseSize, map[string]int64{
		"256MiB": 256 << 20, "1.5 gb": 1_500_000_000, "12": 12, "2G": 2e9, "512Mi": 512 << 20, "MiB": refused, "-1": refused, "1x": refused, "9999999TiB": refused,
	})
}

// FuzzPlan checks that whatever is planned can be explained, and that each reference fits its node's input.
func FuzzPlan(f *testing.F) {
	for _, text := range slices.Concat(definitions, windowDefinitions, slices.Sorted(maps.Keys(explainCases)), slices.Sorted(maps.Keys(windowExplainCases))) {
		f.Add(text)
	}
	for _, function := range slices.Sorted(maps.Keys(samePlans)) {
		f.Add("select * from (select k, window_time from " + function + " group by k, window_start, window_end order by count(*))")
	}
	for _, test := range slices.Concat(errorCases, windowErrorCases, relationalErrorCases) {
		f.Add(strings.Replace(test.text, "»", "", 1))
	}
	for _, text := range slices.Concat(relationalDefinitions, slices.Sorted(maps.Keys(shapes)), slices.Sorted(maps.Keys(joinTimes))) {
		f.Add(text)
	}
	for _, text := range []string{
		"select k, (select max(v) from s i where i.k = o.k) from s o where exists (select from totals where n > o.v) and v in (select v from s)",
		"select array(select v from s order by v limit 2), 1 < all (select v from s), v = any (array[1, 2]) from s",
		"select * from s, lateral (select n from totals where totals.k = s.k offset 1) t, generate_series(1, v) with ordinality g (i, j)",
		"select distinct on (k) k, rank() over (partition by k order by v), (_pg_expandarray(array[v])).x from s order by k",
		"(select k from s intersect all select k from totals) except select string_agg(k, ',' order by v desc) from s",
		"select length(repeat(k, 100000) || repeat('x', 100000)) from s where k operator(pg_catalog.~) 'a' collate \"C\"",
	} {
		f.Add(text)
	}
	c := newCatalog(f)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := planText(c, text)
		if err != nil {
			if e := sqlerr.From(err); e.Code == sqlerr.InternalError || e.Pos == 0 {
				t.Fatalf("bad error %#v", e)
			}
			return
		}
		if p.query != nil {
			checkPlan(t, p.query)
		}
	})
}

// checkPlan checks what the runtime relies on of any plan.
func checkPlan(t testing.TB, q *Query) {
	t.Helper()
	text, id := strings.Join(Explain(q), "\n"), 0
	for n := range q.Root.All {
		fits := func(columns []types.Column, list ...*plan.Expr) {
			for _, e := range list {
				if e != nil && reads(e, func(leaf *plan.Expr) bool {
					return leaf.Kind == plan.ColumnRef && columns[leaf.Column].Type != leaf.Type
				}) {
					t.Fatalf("node %d reads a column of the wrong type:\n%s", n.ID, text)
				}
			}
		}
		for _, e := range expressionsOf(n) {
			if n.Join != nil {
				fits(n.Columns, *e)
			} else {
				fits(n.Input.Columns, *e)
			}
		}
		if j := n.Join; j != nil {
			fits(n.Input.Columns, append(slices.Clip(j.Left.Keys), j.Left.Until, j.Left.Time)...)
			fits(n.Right.Columns, append(slices.Clip(j.Right.Keys), j.Right.Until, j.Right.Time)...)
		}
		if id++; n.ID != id || !q.Push && n.Changes != plan.Appends && producer(n).Scan == nil {
			t.Fatalf("node %d is out of order, or changes in a pull query:\n%s", n.ID, text)
		}
	}
}

func BenchmarkInsertValues(b *testing.B) {
	c := newCatalog(b)
	text := "insert into s values ('', 0, 0, null)" + strings.Repeat(", ('key', -12, 3.25, '2026-01-01 00:00:00')", 100_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		mustPlan(b, c, text)
	}
}
