package planner

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const minutely = "select k, window_start a, window_end b, window_time t, count(*) n, max(d) m from s window tumbling (size 1 minute) group by k"

var windowDefinitions = []string{
	"create stream raw (k varchar, ts timestamp, other timestamp, p as proctime()) with (idle_timeout='1s', when_idle='advance')",
	"create table closed as " + minutely + " emit final",
	"create stream minutes as " + minutely + " emit final",
	"create stream copied as select * from raw",
}

// samePlans pairs a table function with the WINDOW clause that means the same.
var samePlans = map[string]string{
	"tumble(table s, descriptor(ts), interval '1' hour, interval '-15' minute)":      "s window tumbling (size 1 hour, offset 45 minutes)",
	"table(hop(table s, descriptor(rowtime), interval '1' hour, interval '2' hour))": "s window hopping (advance by 1 hour, size 2 hours)",
	"session(table s partition by k, descriptor(ts), interval '1' hour)":             "s window session (1 hour)",
	"tumble(table closed, descriptor(t), interval '1' hour)":                         "closed window tumbling (size 1 hour)",
	"tumble(table (" + minutely + "), descriptor(t), interval '1' hour)":             "(" + minutely + ") window tumbling (size 1 hour)",
}

func TestFunctionsPlanAsClauses(t *testing.T) {
	c := newCatalog(t)
	const query = "select window_start a, window_end, count(*) from %s where k <> '' and k < 'z' group by %s emit final"
	for function, clause := range samePlans {
		got := mustPlan(t, c, fmt.Sprintf(query, function, "window_end, k, 1, window_time")).query
		if want := mustPlan(t, c, fmt.Sprintf(query, clause, "k")).query; !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n%s\nwant:\n%s", function, strings.Join(Explain(got), "\n"), strings.Join(Explain(want), "\n"))
		}
	}
}

var windowExplainCases = map[string]string{
	`select count(*) n, emit_kind from s window tumbling (size 1 day, time zone 'Europe/Berlin', offset -1 hour) group by k
	 emit changes every 1 row and (when (n > max(v)) or on watermark) or every 30 seconds retracting`: `
Push query: inserts and retracts
-> Project count(*) AS n, emit_kind
  -> Aggregate count(*), max(v)
       group by: k
       window: tumbling, size 1 day, offset 23 hours, time zone Europe/Berlin
       grace: 0 seconds
       emit: changes, retracting
       trigger: (every 1 row and (when (count(*) > max(v)) or on watermark)) or every 30 seconds
    -> Scan stream s (native)
         columns: k, v, ts
         event time: ts
         watermark delay: 2 seconds`,
	"with m as (" + minutely + ") select b, max(n), emit_kind from m group by a, b emit changes": `
Push query: appends
-> Project b, max(n) AS max, 'on_time' AS emit_kind
  -> Aggregate max(n)
       group by: a, b
       window: tumbling, size 1 millisecond
       grace: 0 seconds
       emit: final
    -> Project window_start AS a, window_end AS b, count(*) AS n
      -> Aggregate count(*)
           group by: k
           window: tumbling, size 1 minute
           grace: 0 seconds
           emit: final
        -> Scan stream s (native)
             columns: k, ts
             event time: ts
             watermark delay: 2 seconds`,
	`select max(rowtime) from cumulate(table raw, descriptor(ts), '1 hour', '1 day')
	 where window_end > other and k = 'a' group by window_start, window_end emit final`: `
Push query: appends
-> Project max(unix_timestamp(rowtime)) AS max
  -> Aggregate max(unix_timestamp(rowtime))
       group by: window_start, window_end
       window: tumbling, size 1 millisecond
       grace: 5 seconds
       emit: final
    -> Filter window_end > other
      -> Windows
           window: cumulating, size 1 day, step 1 hour
           grace: 5 seconds
        -> Project other, event_time AS rowtime
          -> Filter k = 'a'
            -> Scan stream raw (native)
                 columns: k, ts, other
                 event time: ts
                 when idle: advance after 1 second`,
	"select now(), count(*) from tumble(table (select p q from raw), descriptor(q), '1s') group by window_start, window_end emit changes discarding": `
Push query: appends
-> Project proctime() AS now, count(*) AS count
  -> Aggregate count(*)
       window: tumbling, size 1 second
       grace: 0 seconds
       emit: changes, discarding
    -> Scan stream raw (native)
         columns: none
         event time: the wall clock
         when idle: advance after 1 second`,
}

func TestWindowedRelations(t *testing.T) {
	c := newCatalog(t)
	for text, want := range map[string]string{
		"table x as select b, sum(n) from minutes group by a, b, t":                                                         "key [2 0], size 1 minute, appends",
		"table x as select sum(n) from closed group by b, k, a":                                                             "key [1 2 3], size 1 minute, appends",
		"table x as select n from closed where n > 1":                                                                       "key [1 2 3], size 1 minute, appends",
		"table x as select n from (" + minutely + " emit changes) where n > 1":                                              "key [1 2 3], size 1 minute, upserts and deletes",
		"table x as select count(*) from s window tumbling (size 1 day) emit changes retracting":                            "key [1 2], size 1 day, upserts",
		"table x as select count(*) from s window tumbling (size 1 day) emit changes discarding":                            "key [1 2], size 1 day, upserts",
		"table x as select max(window_end) from hop(table s, descriptor(ts), '1h', '2h') group by window_start, window_end": "key [1 2], size 2 hours, upserts",
	} {
		r := mustPlan(t, c, "create "+text).relation
		if got := fmt.Sprintf("key %v, size %s, %s", r.Key, formatDuration(r.Window.Size), changesNames[r.Changes]); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestFilterOverSubqueryGetsOldRows(t *testing.T) {
	c := newCatalog(t)
	for condition, want := range map[string]plan.Changes{"k = 'a'": plan.Upserts, "n > 1": plan.Deletes} {
		root := mustPlan(t, c, "select k from (select k, count(*) n from s group by k) where "+condition+" emit changes").query.Root
		if a := producer(root).Aggregate; root.Changes != want || a.EmitReplaced != (want == plan.Deletes) {
			t.Errorf("%s: got changes %d and %+v", condition, root.Changes, a)
		}
	}
}

func TestChainOfCommonTablesIsBounded(t *testing.T) {
	text := "with c0 as (select k from s)"
	for i := range 1000 {
		text += fmt.Sprintf(", c%d as (select k from c%d)", i+1, i)
	}
	if _, err := planText(newCatalog(t), text+" select k from c1000"); err == nil || sqlerr.From(err).Code != sqlerr.StatementTooComplex {
		t.Errorf("got %v", err)
	}
}

var windowErrorCases = []errorCase{
	{"select count(*) from s window tumbling (size 1 day, time zone »'Mars')", "22023", "Europe/Berlin"},
	{"select 1 from cumulate(table s, descriptor(ts), »'2h', '3h')", "22023", "multiple"},
	{"select k from s »emit changes every 1 second", "42803", "aggregate"},
	{"select »emit_kind from s emit changes", "42803", "aggregate"},
	{"select count(*) from s where »emit_kind = 'late'", "42803", "HAVING"},
	{"select count(*) from s emit changes »on watermark", "42P20", "window"},
	{"select count(*) from s emit changes when (»v > 1)", "42803", "GROUP BY"},
	{"select count(*) from s emit changes »every 0 seconds", "22023", "more than zero"},
	{"select count(*) from s emit changes " + strings.Repeat("when (true) or ", 64) + "»when (true)", "54000", "64"},
	{"select count(*) from s window session (1 second, max duration 1 hour) »emit changes discarding", "0A000", "MAX DURATION"},
	{"create stream x as select count(*) from s »emit changes retracting", "42P17", "DISCARDING"},
	{"select sum(n) from minutes group by a, b »emit changes every 1 row", "42P20", "EMIT FINAL"},
	{"select 1 from tumble(table s, descriptor(»v), '1s')", "42P20", "DESCRIPTOR(ts)"},
	{"select 1 from tumble(table minutes, descriptor(»a), '1s') emit changes", "42P20", "DESCRIPTOR(t)"},
	{"select 1 from tumble(table copied, descriptor(»ts), '1s') emit changes", "42P20", "DESCRIPTOR(ROWTIME)"},
	{"select 1 from tumble(table closed, descriptor(»proctime()), '1s') emit changes", "42P20", "processing time"},
	{"select 1 from »session(table s, descriptor(ts), '1s')", "0A000", "window_start"},
	{"select 1 from »session(table s, descriptor(ts), '1s') group by k, window_start, window_end", "42P20", "PARTITION BY"},
	{"select »window_end from tumble(table s, descriptor(ts), '1s') group by window_start", "42803", "window_end"},
	{"select 1 from tumble(table s, descriptor(ts), '1s') group by window_start »emit final", "42P20", "both bounds"},
	{"select count(*) from (select count(*) from s) »window tumbling (size 1 day)", "42P20", "event time"},
	{"select sum(n) from (select count(*) n from s group by k) »emit final", "42P20", "EMIT CHANGES"},
	{"select »k from (select count(*) from s group by k)", "42703", `"k"`},
	{"select »k from (select k, v k from s)", "42702", "ambiguous"},
	{"select k from (select k from s limit »1) emit changes", "0A000", "outermost"},
	{"create stream x as »select k from totals", "42P17", "CREATE TABLE"},
	{"insert into s with c as (select * from »s) select * from c", "42P17", "own output"},
	{"insert into raw (»p) values (now())", "42P10", "PROCTIME"},
	{"insert into »chronos.queries values ('q')", "42501", "system"},
	{"create stream x (t timestamp, watermark for t as t) with (timestamp=»'PROCTIME()')", "42P17", "WATERMARK"},
	{"create stream x with (»when_idle='advance') as select k from s", "22023", "stream that is read"},
}
