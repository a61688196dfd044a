package sql

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func parse(text string) (ast.Statement, error) { return Parse(Statement{Text: text}, Options{}) }

func TestSplit(t *testing.T) {
	script := "\uFEFF-- a; b\r\nselect ';', $q$;$q$, \"a;\" /* ; /* ; */ ; */, E'\\';';;\r\n\\clock +10s \r\n flush"
	got, err := Split(script)
	if err != nil {
		t.Fatal(err)
	}
	want := []Statement{
		{Text: `select ';', $q$;$q$, "a;" /* ; /* ; */ ; */, E'\';'`}, {Text: `\clock +10s`, Directive: true}, {Text: "flush"},
	}
	for i := range want {
		want[i].Offset = strings.Index(script, want[i].Text)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	got, err = Split("flush; select 'open; flush")
	if len(got) != 1 || err == nil || sqlerr.From(err).Pos != 15 {
		t.Errorf("after a lexical error got %+v, %#v", got, err)
	}
}

func TestPositionsCountFromTheScript(t *testing.T) {
	script := "flush;\nselect a,\n  b + + from t"
	statements, _ := Split(script)
	_, err := Parse(statements[1], Options{})
	if got, want := int(sqlerr.From(err).Pos), strings.Index(script, "from")+1; got != want {
		t.Errorf("got position %d, want %d", got, want)
	}
}

var expressionCases = [][2]string{
	{"a + b || c * d ^ e", "((a + b) || (c * (d ^ e)))"},
	{"-a ^ 2", "((- a) ^ 2)"},
	{"2 ^ -a::int::text", "(2 ^ (- cast(cast(a as INTEGER) as VARCHAR)))"},
	{"-2147483648 - -1.5e3", "((-2147483648) - (-1.5e3))"},
	{"1 --x", "1"},
	{"a<-1", "(a < (-1))"},
	{"a != b is not true", "(not ((a <> b) is true))"},
	{"not a = b or c and d and e or f", "((not (a = b)) or (c and d and e) or f)"},
	{"a not ilike b || '%' escape '!' = c", "((not (a ilike (b || '%') escape '!')) = c)"},
	{"a is not distinct from b = c", "(not (a is distinct from (b = c)))"},
	{"a not between 1 and 2 and b not in (1, $2)", "((not (a between 1 and 2)) and (not (b in (1, $2))))"},
	{"case when a then 1 else 2 end + case a when 1 then 2 end", "(case when a then 1 else 2 end + case a when 1 then 2 end)"},
	{"COUNT(*) filter (where a) - sum(distinct b) + now()", "((count(*) filter (where a) - sum(distinct b)) + now())"},
	{"percentile_disc(0.5) within group (order by a + 1 desc nulls last) filter (where b)", "percentile_disc((a + 1), 0.5, true) filter (where b)"},
	{"current_user || current_schema()", "(current_user() || current_schema())"},
	{"cast(a + 1 as numeric(10, 2))", "cast((a + 1) as DECIMAL(10,2))"},
	{"a::timestamp(3) with time zone", "cast(a as TIMESTAMP)"},
	{"extract(YEAR from ts)", "date_part('year', ts)"},
	{"timestamp '2026-01-01' - interval 5 second", "(cast('2026-01-01' as TIMESTAMP) - cast('5 second' as INTERVAL))"},
	{"interval '5' minutes + interval '1s'", "(cast('5 minutes' as INTERVAL) + cast('1s' as INTERVAL))"},
	{"f(value, key, user, time, timestamp, date, size, count, partition, position, offset, window, interval)",
		"f(value, key, user, time, timestamp, date, size, count, partition, position, offset, window, interval)"},
	{"a not in ((select b) union (select c)) or a in ((select b), c)", "((not (a in (any(select *)))) or (a in ((select b), c)))"},
	{"a < all (select b) and exists (values (1)) and ((select c) + 1).d", "((a < all(select b)) and exists(select *) and ((select c) + 1)->d)"},
	{"pg_catalog.left(`A``b`, \"Cd\", T.End, chronos.queries.name, public.t.a)", "left(A`b, Cd, t.end, chronos.queries.name, t.a)"},
	{`E'\x41\101\u00e9\ud83d\ude00\'\q' || $$'$$ || 'a'` + "\n'b'", "(('AAé😀''q' || '''') || 'ab')"},
	{"-a[i + 1]->b::int ^ s->*", "((- cast(a[(i + 1)]->b as INTEGER)) ^ s->*)"},
	{"array[array[], map('a':=-1), struct(end := a or b)]", "array[array[], map['a'] [(-1)], struct[end] [(a or b)]]"},
	{"f(a, x => x + 1, (k, v) => g(k, y => v), (b))", "f(a, [x] => (x + 1), [k v] => g(k, [y] => v), b)"},
	{"a::map<string, array<struct<b t[], c row(d struct<>)>>>>b", "(cast(a as map<VARCHAR, struct<b t[], c struct<d struct<>>>[]>) > b)"},
	{"position(a || b in c) + substring(a for 2) + substring(a, 1)", "((strpos(c, (a || b)) + substr(a, 1, 2)) + substring(a, 1))"},
	{"trim(leading 'x' from a) || trim(b) || trim('y' from c)", "((ltrim(a, 'x') || trim(b)) || btrim(c, 'y'))"},
	{"a + b at time zone z::text at time zone 'UTC' * 2", "(a + (timezone('UTC', timezone(cast(z as VARCHAR), b)) * 2))"},
	{"a || b !~* c = d", "((not ((a || b) ~* c)) = d)"},
	{"a + 1 = any(b) or a <> all(c)", "(((a + 1) = any b) or (not (a = any c)))"},
	{"timestampadd(MILLISECONDS, days, t)", "timestampadd('milliseconds', days, t)"},
	{strings.Repeat("9", 200), strings.Repeat("9", 200)},
}

func TestExpressions(t *testing.T) {
	for _, c := range expressionCases {
		s, err := parse("select " + c[0])
		if err != nil {
			t.Errorf("%s: %v", c[0], err)
		} else if got := render(s.(*ast.Select).Items[0].Expr); got != c[1] {
			t.Errorf("%s:\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

var (
	positions  = regexp.MustCompile(`"\w*Pos":\d+,?|"\w+":(null|false|""|0\b),?|"`)
	emptyParts = regexp.MustCompile(`\w+:\{\},?`)
)

// outline shows a statement without its positions and zero fields.
func outline(t *testing.T, s ast.Statement) string {
	encoded, err := json.Marshal(s)
	if err != nil {
		t.Fatal(err)
	}
	text := emptyParts.ReplaceAllString(positions.ReplaceAllString(string(encoded), ""), "")
	return reflect.TypeOf(s).Elem().Name() + strings.NewReplacer(",}", "}", "Text:", "").Replace(text)
}

var statementCases = [][2]string{
	{"create stream if not exists S (key int8 key, watermark for ts as ts - interval '5' second) with (Format='JSON', 'a.b'=-1)",
		"CreateStream{Name:{s},IfNotExists:true,Columns:[{Name:{key},Type:{Scalar:{Kind:3}},Key:true}]," +
			"Watermark:{Column:{ts},Delay:{Micros:5000000}},With:[{Name:{Format},Value:JSON},{Name:{a.b},Value:-1}]}"},
	{"create table t as (select a b from public.s x)",
		"CreateAs{Table:true,Name:{t},Query:{Items:[{Expr:{Name:a},Alias:{b}}],From:{Relation:{s},Alias:{x}}}}"},
	{"select * from s where a window hopping (size 2 seconds, advance by 1 millisecond, grace period 1 day) limit $1 emit final",
		"Select{Items:[{}],From:{Relation:{s}},Window:{Kind:2,Size:{Micros:2000000},Advance:{Micros:1000},Grace:{Micros:86400000000}}," +
			"Where:{Name:a},Emit:2,Limit:{Number:1}}"},
	{"select distinct a from s group by b having c order by d desc, e nulls first offset 2",
		"Select{Distinct:true,Items:[{Expr:{Name:a}}],From:{Relation:{s}},GroupBy:[{Name:b}],Having:{Name:c}," +
			"OrderBy:[{Expr:{Name:d},Descending:true,NullsFirst:true},{Expr:{Name:e},NullsFirst:true}],Offset:{Kind:2,2}}"},
	{"insert into s (a) values (-1), (1 + $1)",
		"InsertValues{Target:{s},Columns:[{a}],Rows:[[{Kind:2,-1}],[{Name:+,Args:[{Kind:2,1},{Number:1}]}]]}"},
	{"explain insert into s (select a)", "Explain{Statement:{Target:{s},Query:{Items:[{Expr:{Name:a}}]}}}"},
	{"select a from s window tumbling (time zone 'UTC', offset interval '-1' second, size interval '2' second)",
		"Select{Items:[{Expr:{Name:a}}],From:{Relation:{s}},Window:{Kind:1,Size:{Micros:2000000},Offset:{Micros:-1000000},Zone:{UTC}}}"},
	{"select a emit changes every 2 rows or when (b) and (on watermark or every 1 second) retracting",
		"Select{Items:[{Expr:{Name:a}}],Emit:1,Trigger:{Kind:5,Of:[{Kind:2,N:2},{Kind:6,Of:[{Kind:3,Condition:{Name:b}}," +
			"{Kind:5,Of:[{Kind:4},{Kind:1,N:1000000}]}]}]},Firing:2}"},
	{"with c as (select a) select b from table(session(table (select d) partition by e, f, descriptor(g), interval '1' second)) x",
		"Select{With:[{Name:{c},Query:{Items:[{Expr:{Name:a}}]}}],Items:[{Expr:{Name:b}}],From:{Alias:{x},Query:{Items:[{Expr:{Name:d}}]}," +
			"Function:{Window:{Kind:3,Size:{Micros:1000000}},Time:{g},PartitionBy:[{e},{f}]}}}"},
	{"select a from hop(data => table s, size => '2s', slide => '1s', timecol => descriptor(proctime()))",
		"Select{Items:[{Expr:{Name:a}}],From:{Relation:{s},Function:{Window:{Kind:2,Size:{Micros:2000000},Advance:{Micros:1000000}}}}}"},
	{"create stream s (p as proctime())", "CreateStream{Name:{s},Columns:[{Name:{p},Type:{},ProcessingTime:true}]}"},
	{"alter stream s advance watermark to timestamp '1970-01-01 00:00:01'", "AdvanceWatermark{Stream:{s},To:1000000}"},
	{"alter query q accept duplicates", "AcceptDuplicates{Query:{q}}"},
	{"set session characteristics as transaction isolation level read uncommitted", "Set{Name:{transaction_isolation},Value:read committed}"},
	{"select a from b, (c full join d within (1 second, 2 seconds) grace period 3 seconds using (e)) left join f for system_time as of g h on i",
		"Select{Items:[{Expr:{Name:a}}],From:{Join:{Left:{Relation:{b}},Right:{Join:{Left:{Join:{Left:{Relation:{c}},Right:{Relation:{d}}," +
			"KeepsLeft:true,KeepsRight:true,Using:[{e}],Within:{Before:{Micros:1000000},After:{Micros:2000000},Grace:{Micros:3000000}}}}," +
			"Right:{Relation:{f},Alias:{h},AsOf:{Name:g}},KeepsLeft:true,On:{Name:i}}}}}}"},
	{"select a union select b union all select c emit changes",
		"Select{Items:[{}],From:{Union:[{Distinct:true,Items:[{}],From:{Union:[{Items:[{Expr:{Name:a}}]},{Items:[{Expr:{Name:b}}]}]}}," +
			"{Items:[{Expr:{Name:c}}]}]},Emit:1}"},
	{"select * from ((select a) union all (select b) order by c) d",
		"Select{Items:[{}],From:{Alias:{d},Query:{Items:[{}],From:{Union:[{Items:[{Expr:{Name:a}}]},{Items:[{Expr:{Name:b}}]}]}," +
			"OrderBy:[{Expr:{Name:c}}]}}}"},
	{"select * from (values (a, b), (c, d)) t(x) partition by e",
		"Select{Items:[{}],From:{Alias:{t},Columns:[{x},{column2}]," +
			"Unnest:{Arrays:[{Elements:[{Name:a},{Name:c}]},{Elements:[{Name:b},{Name:d}]}]}},PartitionBy:[{Name:e}]}"},
	{"select f() over (partition by a order by b desc rows between c preceding and current row)",
		"Select{Items:[{Expr:{Name:f,Args:[],Over:{PartitionBy:[{Name:a}],OrderBy:[{Expr:{Name:b},Descending:true,NullsFirst:true}]," +
			"ByRows:true,Preceding:{Name:c}}}}]}"},
	{"create table t (a x, h y header('H'), primary key (a) not enforced)",
		"CreateTable{Name:{t},Columns:[{Name:{a},Type:{Name:{x}}},{Name:{h},Type:{Name:{y}},Headers:true,HeaderName:H}],PrimaryKey:[{a}]}"},
	{"create or replace view v as  select a ;", "CreateView{Name:{v},Replace:true,Query:{Items:[{Expr:{Name:a}}]},select a}"},
	{"update t x set a = b where c", "Update{Target:{t},Alias:{x},Set:[{Column:{a},Value:{Name:b}}],Where:{Name:c}}"},
	{"delete from t", "Delete{Target:{t}}"},
	{"drop type if exists t", "DropType{Name:{t},IfExists:true}"},
	{"explain q", "Explain{Query:{q}}"},
	{"drop table if exists t", "Drop{Table:true,Name:{t},IfExists:true}"},
	{"describe CHRONOS.Queries", "Describe{Name:{chronos.queries}}"},
	{"list streams", "Show{What:streams}"},
	{"show transaction isolation level", "ShowSetting{Name:{transaction_isolation}}"},
	{"set 'auto.offset.reset'='latest'", "Set{Name:{auto.offset.reset},Value:latest}"},
	{"set session DateStyle to ISO, 'MDY'", "Set{Name:{datestyle},Value:iso, MDY}"},
	{"set time zone default", "Reset{Name:{timezone}}"},
	{"pause query", "ControlQuery{Action:PAUSE,Query:{query}}"},
	{"terminate query all", "ControlQuery{Action:TERMINATE}"},
	{"alter query q reset to timestamp '1970-01-01 00:00:01' partition 3", "ResetQuery{Query:{q},To:2,Value:1000000,Partition:{3}}"},
	{"alter query q skip record", "SkipRecord{Query:{q}}"},
	{"backup to 'file:///b' every 1 minute keep 3", "Backup{URL:file:///b,Every:60000000,Keep:3}"},
	{"drop backup schedule", "DropBackupSchedule{}"},
	{"declare c no scroll cursor with hold for select a", "Declare{Cursor:{c},Hold:true,Query:{Items:[{Expr:{Name:a}}]}}"},
	{"fetch next", "Fetch{Cursor:{next},Count:1}"},
	{"fetch forward 5 with (timeout='1s') from c", "Fetch{Cursor:{c},Count:5,Timeout:{Micros:1000000}}"},
	{"fetch all c with (timeout='2ms')", "Fetch{Cursor:{c},All:true,Timeout:{Micros:2000}}"},
	{"copy s (a) from stdin with csv header delimiter as ';' null 'x'",
		"CopyFrom{Target:{s},Columns:[{a}],Options:{CSV:true,Header:true,Delimiter:59,Null:x}}"},
	{"copy s to stdout (format csv, header off)", "CopyTo{Query:{Items:[{}],From:{Relation:{s}}},Options:{CSV:true,Header:false}}"},
	{"start transaction isolation level read committed, read only", "Begin{ReadOnly:on}"},
	{"abort work", "Rollback{}"},
	{"deallocate prepare all", "Deallocate{}"},
}

func TestStatements(t *testing.T) {
	for _, c := range statementCases {
		s, err := parse(c[0])
		if err != nil {
			t.Errorf("%s: %v", c[0], err)
		} else if got := outline(t, s); got != c[1] {
			t.Errorf("%s:\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestUpperCase(t *testing.T) {
	s, err := Parse(Statement{Text: `select Sum(a + "b") from chronos.queries`}, Options{UpperCase: true})
	if err != nil {
		t.Fatal(err)
	}
	q := s.(*ast.Select)
	if got := render(q.Items[0].Expr) + " " + q.From.Relation.Text; got != "sum((A + b)) chronos.queries" {
		t.Errorf("got %s", got)
	}
}

// In each case » marks where the error must point.
var errorCases = []struct {
	text string
	code sqlerr.Code
	says string
}{
	{"»selec 1", "42601", `at or near "selec"`},
	{"select a, »from t", "42601", "Remove the comma"},
	{"select »from t", "42601", `"from"`},
	{"select (1 + 2»", "42601", "end of input"},
	{"select case when a »from t", "42601", `"from"`},
	{"select case when a then b»", "42601", "end of input"},
	{"select a between 1 »or 2", "42601", `"or"`},
	{"select a in »1", "42601", `"1"`},
	{"select a < b »< c", "42601", `"<"`},
	{"select a like b »like c", "42601", `"like"`},
	{"select a »escape b", "42601", `"escape"`},
	{"select a »== b", "42601", `written "="`},
	{"select a »<=> b", "42883", "<=>"},
	{"select cast(a»)", "42601", "Expected AS"},
	{"select »1x", "42601", "trailing junk"},
	{"select »$0", "42P02", "$0"},
	{"select »E'\\xff'", "22021", "UTF8"},
	{"select '»\xff'", "22021", "0xff"},
	{"select 1 »/* /* */", "42601", "unterminated"},
	{"select 1 from t »select 2", "42601", "semicolon"},
	{"describe t »flush", "42601", "semicolon"},
	{"select 1 from t group by a »window session (1 second)", "42601", "in this order"},
	{"select 1 from t »tumbling (size 1 second)", "42601", "WINDOW TUMBLING"},
	{"select 1 from t window tumbling (size 5»)", "42601", "SECONDS"},
	{"select 1 from t window hopping (size 5 seconds»)", "42601", "ADVANCE BY"},
	{"select 1 from t emit»", "42601", "CHANGES or FINAL"},
	{"select 1 from a »natural join b", "0A000", "USING"},
	{"select 1 from a join b»", "42601", "ON or USING"},
	{"select 1 from a join b on c »within 1 hour", "42601", "before ON"},
	{"select 1 from table(»series(a))", "0A000", "table function"},
	{"select a + »any(b)", "42601", "any"},
	{"select string_agg(a order by c »limit 1)", "42601", "limit"},
	{"values (1), (»2, 3)", "42601", "same length"},
	{"create table t (a int primary key, »primary key (a))", "42P17", "only one"},
	{"create table t (a int »key)", "0A000", "PRIMARY KEY"},
	{"create type »int as bigint", "42P17", "built-in"},
	{"select 1 from »tumble(table s)", "42601", "TIMECOL"},
	{"select 1 from hop(table s, descriptor(t), »step => '1s')", "42601", "slide, size [, offset]"},
	{"select 1 from session(table s, descriptor(t), '1s', »'1s')", "42601", "no such argument"},
	{"select 1 from t window session (1 second, »offset 1 second)", "42601", "MAX DURATION"},
	{"select 1 from t window tumbling (size 1 day, »size 1 day)", "42601", "TIME ZONE"},
	{"select 1 from t window tumbling (size »-1 day)", "22023", "negative"},
	{"select sum(a) »within group (order by b)", "42601", "percentile_cont"},
	{"select percentile_cont(1) within group (order by a», b)", "42601", `Expected )`},
	{"select »percentile_cont(1, 2) within group (order by a)", "42883", "only a fraction"},
	{"set transaction read only, »isolation level serializable", "0A000", "READ COMMITTED"},
	{"create stream s (a »as b + 1)", "0A000", "PROCTIME"},
	{"select a in (select 1 »1)", "42601", "1"},
	{"select 1 limit 1 »union select 2", "42601", "parentheses"},
	{"»with recursive a as (select 1) select 2", "0A000", "RECURSIVE"},
	{"with a as (select 1), »a as (select 1) select 2", "42601", "more than once"},
	{"select sum(a) over (rows between 1 preceding and »1 following)", "0A000", "CURRENT ROW"},
	{"select 1 from t emit final »every 1 second", "42601", "EMIT CHANGES"},
	{"select 1 from t emit changes every »0 rows", "22023", "whole number"},
	{"select 1 from t emit changes on watermark or »discarding", "42601", "EVERY, WHEN"},
	{"create stream s (a »uuid)", "0A000", "UUID"},
	{"create stream s (a decimal(»39, 2))", "22023", "38"},
	{"create stream s (»order int)", "42601", "reserved"},
	{"create stream s (a int, watermark for a as »b)", "42P17", "own column"},
	{"copy s from »'/data.csv'", "0A000", `\copy`},
	{"copy s from stdin (delimiter »'ab')", "22023", "single"},
}

func TestErrors(t *testing.T) {
	for _, c := range errorCases {
		before, after, _ := strings.Cut(c.text, "»")
		_, err := parse(before + after)
		if err == nil {
			t.Errorf("%s: no error", c.text)
			continue
		}
		e := sqlerr.From(err)
		if e.Code != c.code || int(e.Pos) != len(before)+1 || !strings.Contains(e.Message+e.Hint, c.says) {
			t.Errorf("%s: got %#v", c.text, e)
		}
	}
}

func TestLimits(t *testing.T) {
	const n = 100_000
	for name, c := range map[string]struct {
		text string
		code sqlerr.Code
	}{
		"ors":         {"select a" + strings.Repeat(" or a = 1", n/2), ""},
		"in":          {"select a in (1" + strings.Repeat(", -1", n) + ")", ""},
		"values":      {"insert into s values (1, 'a')" + strings.Repeat(", (-1, timestamp '2026-01-01')", n), ""},
		"sum":         {"select 1" + strings.Repeat(" + 1", n), sqlerr.StatementTooComplex},
		"parentheses": {"select " + strings.Repeat("(", n), sqlerr.StatementTooComplex},
		"subqueries":  {strings.Repeat("select a from (", n), sqlerr.StatementTooComplex},
		"joins":       {"select 1 from a" + strings.Repeat(" cross join a, a", n), sqlerr.StatementTooComplex},
		"inputs":      {"select 1 from " + strings.Repeat("(", n), sqlerr.StatementTooComplex},
		"arrays":      {"select " + strings.Repeat("array[", n), sqlerr.StatementTooComplex},
		"types":       {"select a::" + strings.Repeat("array<", n), sqlerr.StatementTooComplex},
		"triggers":    {"select a emit changes " + strings.Repeat("(", n), sqlerr.StatementTooComplex},
		"signs":       {"select " + strings.Repeat("+-", n) + "a", sqlerr.StatementTooComplex},
		"casts":       {"select a" + strings.Repeat("::int", n), sqlerr.StatementTooComplex},
		"cases":       {"select " + strings.Repeat("case when a then ", 1000) + "1" + strings.Repeat(" end", 1000), sqlerr.StatementTooComplex},
		"tokens":      {"select 1" + strings.Repeat(",1", MaxQueryTokens), sqlerr.StatementTooComplex},
		"name":        {"select " + strings.Repeat("a", MaxNameBytes+1), sqlerr.NameTooLong},
		"bytes":       {strings.Repeat(" ", MaxStatementBytes+1), sqlerr.LimitExceeded},
	} {
		var got sqlerr.Code
		if _, err := parse(c.text); err != nil {
			got = sqlerr.From(err).Code
		}
		if got != c.code {
			t.Errorf("%s: got code %q, want %q", name, got, c.code)
		}
	}
}

func TestConcurrentParses(t *testing.T) {
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { TestExpressions(t) })
	}
	group.Wait()
}

func FuzzParse(f *testing.F) {
	for _, c := range expressionCases {
		f.Add("select " + c[0])
	}
	for _, c := range statementCases {
		f.Add(c[0])
	}
	for _, c := range errorCases {
		f.Add(strings.Replace(c.text, "»", "", 1))
	}
	// The golden scripts have every kind of statement.
	goldens, err := filepath.Glob("../testdata/*/*.sql")
	if err != nil || len(goldens) == 0 {
		f.Fatalf("no golden scripts: %v", err)
	}
	for _, path := range goldens {
		script, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for text := range strings.SplitSeq(string(script), ";\n") {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, script string) {
		// An error near a secret has no position, since psql would print the line.
		placed := !regexp.MustCompile("(?i)connection|password").MatchString(script)
		check := func(err error) {
			if e := sqlerr.From(err); e.Code == sqlerr.InternalError || placed && e.Pos < 1 || int(e.Pos) > len(script)+1 {
				t.Fatalf("bad error %#v", e)
			}
		}
		statements, err := Split(script)
		if err != nil {
			check(err)
		}
		for _, s := range statements {
			tree, err := Parse(s, Options{})
			if err != nil {
				check(err)
			} else if q, ok := tree.(*ast.Select); ok {
				for _, item := range q.Items {
					render(item.Expr) // It panics at a hole in the tree.
				}
			}
		}
	})
}

func FuzzQuoteIdentifier(f *testing.F) {
	for _, name := range []string{"a", "A", "select", `a"b`, "a b", "1", "é", "a.b", "key"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if name == "" || len(name) > MaxNameBytes || checkText(Statement{Text: name}) != nil {
			return
		}
		s, err := parse("describe " + QuoteIdentifier(name))
		if err != nil || s.(*ast.Describe).Name.Text != name {
			t.Fatalf("%q came back as %+v, %v", name, s, err)
		}
	})
}

func BenchmarkInsertValues(b *testing.B) {
	var text strings.Builder
	text.WriteString("insert into s values (0, '', 0, null)")
	for i := range 100_000 {
		fmt.Fprintf(&text, ", (%d, 'user-%d', -1.5, '2026-01-01 00:00:00')", i, i)
	}
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		if _, err := parse(text.String()); err != nil {
			b.Fatal(err)
		}
	}
}
