package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

var relationalDefinitions = []string{
	"create stream a (id bigint key, x int, ts timestamp, expires timestamp, tags numbers, watermark for ts as ts)",
	"create stream b (id int, y int, ts timestamp, watermark for ts as ts)",
	"create table users (id bigint primary key, name string, team int)",
	"create table teams (id int, label string, primary key (id)) with (kafka_topic='teams')",
	"create view named as select id, name from users where team > 0",
	"create view twice as select * from named union all select * from named",
}

// shape writes a plan on one line, with the width of what each node stores and without projections.
func shape(n *plan.Node) string {
	var words []string
	flag := func(word string, set bool) {
		if set {
			words = append(words, word)
		}
	}
	switch {
	case n.Project != nil:
		return shape(n.Input)
	case n.Scan != nil:
		flag("lookup", n.Scan.Keys != nil)
		flag("changelog", n.Scan.Changelog)
		return strings.Join(append(words, n.Scan.Relation), " ")
	case n.Join != nil:
		flag("temporal", n.Join.Temporal)
		flag("bounded", n.Join.Left.Until != nil || n.Join.Right.Until != nil)
		flag(fmt.Sprint(len(n.Input.Columns), "+", len(n.Right.Columns)), true)
	case n.Rank != nil:
		flag("bykey", n.Rank.ByKey)
		flag("final", n.Rank.Final)
		flag("retracting", n.Rank.Retracting)
		flag("numbered", n.Rank.Numbered)
		flag("every", n.Rank.Every > 0)
		flag(fmt.Sprint("top", n.Rank.Limit), true)
	case n.Aggregate != nil:
		flag("retracting", n.Aggregate.Retracting)
		flag("replacing", n.Aggregate.EmitReplaced)
	}
	title, _ := explainNode(n, nil)
	text := strings.Join(append(words, strings.ToLower(strings.Fields(title)[0])), " ") + "(" + shape(n.Input)
	if n.Right != nil {
		text += ", " + shape(n.Right)
	}
	return text + ")"
}

const (
	counts = "(select x, window_start s, window_end e, count(*) n from a window tumbling (size 1 minute) group by x)"
	ranked = " from (select *, row_number() over (partition by id order by "
)

var shapes = map[string]string{
	"select x from a, b where a.id = b.id and y > 0 emit changes":                                                                 "appends: 2+1 join(a, filter(b))",
	"select x from a left join b on a.id = b.id and x > 0 and y > 0 where a.id > 1 emit changes":                                  "upserts and deletes: 2+1 join(filter(a), filter(b))",
	"select x from a left join b on a.id = b.id where y is null":                                                                  "appends: filter(2+2 join(a, b))",
	"select x from a left join b on b.ts >= a.ts emit changes":                                                                    "upserts and deletes: 2+1 join(a, b)",
	"select * from (select x, y from a join b within 1 second using (id)) where y > 0 emit changes":                               "appends: bounded 3+3 join(a, filter(b))",
	"select name from a join users u on a.id = u.id where team > 0 emit changes":                                                  "appends: temporal 1+3 join(a, changelog users)",
	"select name from named u right join b using (id) emit changes":                                                               "appends: temporal 1+2 join(b, filter(bykey top1 rank(changelog users)))",
	"select name from a join users u on a.id = u.id where u.id = 1":                                                               "appends: retime(2+2 join(a, filter(lookup users)))",
	"select name from a join users u on x = team emit changes":                                                                    "upserts and deletes of whole rows: 1+2 join(a, bykey top1 rank(changelog users))",
	"select label from teams where id = 1":                                                                                        "appends: filter(bykey final top1 rank(changelog teams))",
	"select label from users u join teams t on team = t.id emit changes every 1 second":                                           "upserts and deletes: retracting every top1 rank(2+2 join(bykey top1 rank(changelog users), bykey top1 rank(changelog teams)))",
	"select n, count(*) from (select count(*) n from a group by x) group by n emit changes":                                       "upserts and deletes: retracting aggregate(replacing aggregate(a))",
	"create table t as select n from totals where n > 1":                                                                          "upserts and deletes: filter(bykey top1 rank(changelog totals))",
	"select distinct x from a emit changes":                                                                                       "appends: top1 rank(a)",
	"select distinct n from totals emit changes":                                                                                  "upserts and deletes: retracting aggregate(totals)",
	"select * from (select x from a union all select id from a) where x > 0":                                                      "appends: union(filter(a), filter(a))",
	"select x from (select x from a order by x limit 2)":                                                                          "appends: sort(final top2 rank(a))",
	"select x" + ranked + "x desc) r from a) where r = 1 emit changes":                                                            "upserts: top1 rank(a)",
	"select x" + ranked + "x desc) r from a) where 3 > r and id > 0 emit changes":                                                 "upserts and deletes: top2 rank(filter(a))",
	"select x" + ranked + "x desc) r from a) where r between 2 and 3 emit changes":                                                "upserts and deletes: filter(numbered top3 rank(a))",
	"select x" + ranked + "proctime()) r from a) where r = 1 emit changes":                                                        "appends: top1 rank(a)",
	"select x" + ranked + "ts) r from a) where r = 1 emit changes":                                                                "upserts: top1 rank(a)",
	"create stream t as select x" + ranked + "ts) r from a) where r = 1":                                                          "appends: filter(over(a))",
	"select lag(x) over (order by ts), sum(x) over (order by ts), max(x) over (order by ts rows 1 preceding) from a emit changes": "appends: over(over(a))",
	"select count(*) over (), row_number() over (order by x) from a":                                                              "appends: final numbered top-1 rank(retime(over(retime(a))))",
	"select x from (select *, row_number() over (partition by s, e order by n) r from " + counts + ") where r < 3 emit final":     "appends: final top2 rank(aggregate(a))",
	"select explode(tags), explode(explode(array[tags])) from a":                                                                  "appends: unnest(unnest(a))",
	"select t, n from a, unnest(tags) with ordinality u(t, n) where x > 0 and t > 0 emit changes":                                 "appends: filter(unnest(filter(a)))",
	"update users set name = name || '!' where id = 1":                                                                            "appends: filter(lookup users)",
}

func TestShapes(t *testing.T) {
	c := newCatalog(t)
	for text, want := range shapes {
		root := mustPlan(t, c, text).query.Root
		if got := changesNames[root.Changes] + ": " + shape(root); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

const byMinute = "select count(*) from tumble(table (select a.ts from a join b within 1 second using (id)), descriptor(ts), '1m') group by window_start, window_end emit final"

// joinTimes gives each side's Until and Grace, and then the Holdback. Lengths are in milliseconds.
var joinTimes = map[string]string{
	"select x from a join b within (1 second, 2 seconds) using (id) emit changes":                "a.rowtime + INTERVAL '00:00:02' 2000, b.rowtime + INTERVAL '00:00:01' 1000, 2000",
	"select x from a left join b within 2 seconds grace period 1 second using (id) emit changes": "a.rowtime + INTERVAL '00:00:02' 3000, b.rowtime + INTERVAL '00:00:02' 1000, 3000",
	"select x from a join b on b.ts between a.ts and expires emit changes":                       "a.expires 0, b.ts 0, 0",
	"select x from a, b where b.ts - interval '1' second < expires emit changes":                 "a.expires + INTERVAL '00:00:01' 0, none 0, 0",
	"select day from topic t full join raw r within 1 second on true emit changes":               "t.rowtime + INTERVAL '00:00:01' 5000, r.rowtime + INTERVAL '00:00:01' 5000, 6000",
	"select day from topic t join raw r within 1 hour on true emit changes":                      "t.rowtime + INTERVAL '01:00:00' 82800000, r.rowtime + INTERVAL '01:00:00' 82800000, 82800000",
	"select day from topic t join users using (id) emit changes":                                 "none 86400000, none 0, 0",
	"select 1 from " + counts + " l join " + counts + " r on l.e = r.e and l.s = r.s emit final": "l.e - INTERVAL '00:00:00.001' 0, r.e - INTERVAL '00:00:00.001' 0, 0",
	byMinute: "a.rowtime + INTERVAL '00:00:01' 1000, b.rowtime + INTERVAL '00:00:01' 1000, 2000",
}

func TestJoinTimes(t *testing.T) {
	c := newCatalog(t)
	for text, want := range joinTimes {
		var got string
		for n := range mustPlan(t, c, text).query.Root.All {
			if n.Join == nil {
				continue
			}
			for i, side := range []plan.JoinSide{n.Join.Left, n.Join.Right} {
				until := "none"
				if side.Until != nil {
					until = expr.Format(side.Until, n.Columns[i*len(n.Input.Columns):])
				}
				got += fmt.Sprint(until, " ", side.Grace/1000, ", ")
			}
			got += fmt.Sprint(n.Join.Holdback / 1000)
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestKeyOfFullJoinsGrowsSlowly(t *testing.T) {
	text := "create table t as select 1 n from totals"
	for i := range 50 {
		text += fmt.Sprintf(" full join totals t%d on t%[1]d.k = totals.k", i)
	}
	if got := len(mustPlan(t, newCatalog(t), text).relation.Key); got != 51*4+50 {
		t.Errorf("the key has %d columns", got)
	}
}

func TestViews(t *testing.T) {
	c := newCatalog(t)
	if got := c["twice"].Uses; !slices.Equal(got, []string{"named"}) {
		t.Errorf("the view uses %v", got)
	}
	for i := range 100 {
		last := "twice"
		if i > 0 {
			last = fmt.Sprint("v", i-1)
		}
		p, err := planText(c, fmt.Sprintf("create view v%d as select * from %s union all select * from %[2]s", i, last))
		if err != nil {
			if sqlerr.From(err).Code != sqlerr.StatementTooComplex {
				t.Error(err)
			}
			return
		}
		c[p.relation.Name] = p.relation
	}
	t.Error("a plan doubled at every view")
}

var relationalErrorCases = []errorCase{
	{"select »id from a, b", "42702", "relation's name"},
	{"select 1 from a join »a on true", "42712", "AS"},
	{"select 1 from a join b using (»x)", "42703", "right table"},
	{"select 1 from a join users within »1 hour using (id) emit changes", "42P17", "two streams"},
	{"select 1 from a join users for system_time as of »ts on x = team emit changes", "0A000", "whole"},
	{"select 1 from a join users for system_time as of »expires using (id) emit changes", "42P10", "event time"},
	{"create table t as »select name from a join users on x = team", "42P17", "whole key"},
	{"create stream t as »select x from a left join b using (id)", "42P17", "WITHIN"},
	{"select 1 from tumble(table (select a.ts from a join b using (id)), descriptor(»ts), '1m') emit changes", "42P20", "ROWTIME"},
	{"»select max(now()) from users emit changes", "0A000", "withdrawn"},
	{"select x from a union all select »ts from a", "42804", "UNION"},
	{"select x from a union all »select 1, 2", "42601", "number of columns"},
	{"select x from a where »row_number() over () = 1", "42P20", "subquery"},
	{"select sum(x) »over (order by x) from a emit changes", "42P20", "ORDER BY ts"},
	{"select lag(team) »over (order by id) from users emit changes", "0A000", "updated"},
	{"select »rank() over (order by x) from a emit changes", "0A000", "row_number"},
	{"select * from users emit changes »every 2 rows", "0A000", "ROWS"},
	{"select »explode(x) from a", "42804", "ARRAY"},
	{"select 1 from a »left join unnest(tags) t on t > 0 emit changes", "0A000", "ON true"},
	{"create or replace view named as select * from »twice", "42P17", "itself"},
	{"create table »t (a int)", "42P17", "PRIMARY KEY"},
	{"create table t (a int primary key) with (connector='file', path='p', format='json', »retention='1 day')", "22023", "native streams"},
	{"create stream t (»h int header('h')) with (kafka_topic='t')", "42804", "BYTES"},
	{"create stream t (a »strnig)", "42704", "SHOW TYPES"},
	{"create table t as select * from users partition by »name", "42P17", "key"},
	{"insert into users (name) values (»'x')", "23502", `"id"`},
	{"update users set »id = 1", "0A000", "DELETE"},
	{"delete from »teams", "42809", "native"},
}
