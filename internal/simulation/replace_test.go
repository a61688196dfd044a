package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A query is replaced a few times while rows arrive, and must end as its last version would have from the start.

// edition is one choice of the things that a replacement changes.
type edition struct {
	// extras is how many columns have been added. The others are zero unless the query's past rows may change.
	extras, least, having, size int
	grace                       int
}

// family is a query whose versions can replace one another.
type family struct {
	name  string
	table bool
	// key identifies a row of the result, and base lists the other columns that every version has.
	key, base []string
	sql       func(v edition) string
}

var (
	byKey    = []string{"k"}
	byWindow = []string{"k", startColumn, endColumn}
)

// totals returns a version's select list. The first column to be added is listed before the count.
func (v edition) totals() string {
	return []string{"count(*) AS n", "sum(v) AS total, count(*) AS n", "sum(v) AS total, count(*) AS n, count(*) * 2 AS twice"}[v.extras]
}

func (v edition) carried() string {
	return []string{"", ", a.v AS total", ", a.v AS total, a.v * 2 AS twice"}[v.extras]
}

func (v edition) grouped(from, emit string) string {
	having := ""
	if v.having > 0 {
		having = fmt.Sprint(" HAVING count(*) > ", v.having)
	}
	return fmt.Sprintf("FROM %s WHERE v >= %d GROUP BY k%s EMIT %s", from, v.least, having, emit)
}

func overWindows(window, emit string) func(edition) string {
	return func(v edition) string {
		return fmt.Sprintf("SELECT k, window_start AS %s, window_end AS %s, %s ", startColumn, endColumn, v.totals()) +
			v.grouped(fmt.Sprintf("events WINDOW %s%d SECONDS, GRACE PERIOD %d SECONDS)", window, 4+2*v.size, v.grace), emit)
	}
}

func overPairs(kind string) func(edition) string {
	return func(v edition) string {
		return fmt.Sprintf("SELECT a.id AS k, b.id AS n%s FROM events a %s JOIN events b ON a.k = b.k AND a.id <> b.id AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '2' SECOND", v.carried(), kind)
	}
}

var families = []family{
	{"running", true, byKey, []string{"n"}, func(v edition) string { return "SELECT k, " + v.totals() + " " + v.grouped("events", "CHANGES") }},
	{"changing windows", true, byWindow, []string{"n"}, overWindows("TUMBLING (SIZE ", "CHANGES")},
	{"changing sessions", true, byWindow, []string{"n"}, overWindows("SESSION (", "CHANGES")},
	{"final table", true, byWindow, []string{"n"}, overWindows("TUMBLING (SIZE ", "FINAL")},
	{"over a table", true, byKey, []string{"n"}, func(v edition) string { return "SELECT k, " + v.totals() + " " + v.grouped("latest", "CHANGES") }},
	{"over a join", true, byKey, []string{"n"}, func(v edition) string {
		return "SELECT k, " + v.totals() + " " + v.grouped("(SELECT a.k AS k, b.v AS v FROM events a JOIN events b WITHIN 1 SECOND ON a.k = b.k)", "CHANGES")
	}},
	{"final windows", false, byWindow, []string{"n"}, overWindows("TUMBLING (SIZE ", "FINAL")},
	{"final sessions", false, byWindow, []string{"n"}, overWindows("SESSION (", "FINAL")},
	{"projection", false, byKey, nil, func(v edition) string { return "SELECT a.id AS k" + v.carried() + " FROM events a" }},
	{"pairs", false, []string{"k", "n"}, nil, overPairs("INNER")},
	{"padded pairs", false, []string{"k", "n"}, nil, overPairs("LEFT")},
	{"running totals", false, byKey, []string{"n"}, func(v edition) string {
		return "SELECT a.id AS k, count(*) OVER (PARTITION BY a.k ORDER BY ts) AS n" + v.carried() + " FROM events a"
	}},
}

// replacing is a run in which a query of one family is replaced.
type replacing struct {
	*run
	family
	// sent counts the input rows.
	sent int
}

func newReplacing(t *testing.T, d dice, f family, s *setup) *replacing {
	r := &replacing{run: newEmptyRun(t, d, s), family: f}
	r.statements = func() []string { return nil }
	return r
}

func TestReplacedQueryEndsAsItsLastVersionWould(t *testing.T) {
	for i, f := range families {
		t.Run(f.name, func(t *testing.T) {
			eachSeed(t, 3, func(t *testing.T, seed uint64) {
				d := newDice(seed, uint64(i))
				s := &setup{
					source: pick(d, native, native, kafka), partitions: 3, batchRows: pick(d, 3, 0), parallelism: pick(d, 1, 3),
					memoryLimit: pick[int64](d, tinyMemory, 256<<20), restartOdds: 4,
				}
				for range d.IntN(4) {
					s.crashes = append(s.crashes, d.IntN(120))
				}
				r := newReplacing(t, d, f, s)
				if s.source == kafka {
					defer r.startKafka(inputName)()
				}
				r.playVersions()
			})
		})
	}
}

func (r *replacing) playVersions() {
	d, v := r.dice, edition{}
	r.begin(v)
	defer r.close()
	for range 3 {
		r.send(d.IntN(40))
		quiet := d.oneIn(2)
		var before []row
		if quiet {
			r.settle()
			before = r.readSink()
		}
		v.extras, v.grace = min(v.extras+d.IntN(2), 2), pick(d, v.grace, 0, 7)
		if r.table && !d.oneIn(4) {
			v.least, v.having, v.size = pick(d, v.least, 0, 3), pick(d, v.having, 0, 2), pick(d, v.size, 0, 1)
		}
		r.surely(r.definition(resultName, v))
		if quiet {
			r.settle()
			r.checkOnlyDifference(before)
		}
	}
	r.send(d.IntN(40))
	r.surely(fmt.Sprintf("ALTER STREAM events ADVANCE WATERMARK TO %s", timestampSQL(int64(r.sent+1000)*second)))
	r.settle()
	r.checkAgainstFresh(v)
}

// TestF7WithACrashAtEveryWrite replaces a running count again and again, with its crash one write later each time.
func TestF7WithACrashAtEveryWrite(t *testing.T) {
	for writes := 0; ; writes++ {
		r := newReplacing(t, newDice(1, uint64(writes)), families[0], &setup{source: native, parallelism: 1, memoryLimit: tinyMemory})
		r.begin(edition{})
		r.insertOnce("(0, 'a', 1, '2026-01-01'), (1, 'a', 10, '2026-01-01')", 2)
		r.settle()
		r.disk.arm(writes)
		r.surely(r.definition(resultName, edition{extras: 1}))
		r.settle()
		crashesLeft := r.disk.disarm()
		r.insertOnce("(2, 'a', 100, '2026-01-01')", 3)
		r.settle()
		columns, sunk := []string{"k", "n", "total"}, r.readSink()
		want := []string{"k=a n=2 total=NULL", "k=a n=2 total=11", "k=a n=3 total=111"}
		if got := showAll(sunk[1:], columns); !slices.Equal(got, want) {
			r.fail("after a crash at write %d the sink has %q", writes, got)
		}
		for _, table := range []string{resultName, "follower"} {
			if got := showAll(r.query("SELECT * FROM "+table), columns[:2]); !slices.Equal(got, []string{"k=a n=3"}) {
				r.fail("after a crash at write %d %s has %q", writes, table, got)
			}
		}
		r.checkAgainstFresh(edition{extras: 1})
		if r.close(); crashesLeft > 0 {
			t.Logf("crashed before each of %d writes", writes)
			return
		}
	}
}

// arm has the disk crash after some more writes.
func (d *disk) arm(writes int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.crashes = []int{writes}
}

func (r *replacing) definition(name string, v edition) string {
	with := "CONNECTOR='native'"
	if name == resultName {
		with = "CONNECTOR='file', PATH='out', FORMAT='JSON'"
	}
	return fmt.Sprintf("CREATE OR REPLACE %s %s WITH (%s) AS %s", kindSQL(r.table), name, with, r.sql(v))
}

// hasFollower is true unless the result cannot be read, or its rows cannot change once a query has read them.
func (r *replacing) hasFollower() bool { return r.table && r.name != "final table" }

func (r *replacing) begin(v edition) {
	r.open()
	with := ""
	if r.source == kafka {
		with = " WITH (KAFKA_TOPIC='events', VALUE_FORMAT='JSON', IDLE_TIMEOUT='1 day')"
	}
	r.surely("CREATE OR REPLACE STREAM events (id INT, k VARCHAR, v INT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)" + with)
	r.surely("CREATE OR REPLACE TABLE latest WITH (CONNECTOR='native') AS SELECT k, id % 4 AS part, max(id) % 7 AS v FROM events GROUP BY k, id % 4")
	r.surely(r.definition(resultName, v))
	if r.hasFollower() {
		r.surely("CREATE OR REPLACE TABLE follower AS SELECT " + strings.Join(slices.Concat(r.key, r.base), ", ") + " FROM " + resultName)
	}
}

// surely runs a statement that can be repeated, until no crash undoes it.
func (r *replacing) surely(statement string) {
	r.note("%s", statement)
	for r.query(statement); r.disk.crashed(); r.query(statement) {
		r.reopen()
	}
	if r.happens(r.restartOdds) {
		r.reopen()
	}
}

func (r *replacing) settle() {
	for r.query("FLUSH"); r.disk.crashed(); r.query("FLUSH") {
		r.reopen()
	}
}

// insertOnce adds rows, after which the stream has that many.
func (r *replacing) insertOnce(values string, total int) {
	for r.query("SELECT count(*) AS n FROM events")[0]["n"] != number(total) {
		if r.query("INSERT INTO events VALUES " + values); r.disk.crashed() {
			r.reopen()
		}
	}
}

// send adds rows about a second apart, whose disorder stays within the watermark's delay.
func (r *replacing) send(rows int) {
	r.note("send %d rows", rows)
	var values []string
	for range rows {
		d, id := r.dice, r.sent
		key, v, time := pick(d, "a", "b", "c", "d", "e"), d.IntN(6), int64(id+3)*second-d.between(0, 2*second)
		if r.sent++; r.source == native {
			values = append(values, fmt.Sprintf("(%d, '%s', %d, %s)", id, key, v, timestampSQL(time)))
			continue
		}
		record := &kgo.Record{Topic: inputName, Partition: d.Int32N(3), Value: fmt.Appendf(nil, `{"id":%d,"k":%q,"v":%d,"ts":%d}`, id, key, v, time)}
		r.must(r.producer.ProduceSync(r.ctx, record).FirstErr())
	}
	if len(values) > 0 {
		r.insertOnce(strings.Join(values, ", "), r.sent)
	}
}

var extraColumns = []string{"total", "twice"}

func (r *replacing) columns() []string { return slices.Concat(r.key, r.base, extraColumns) }

func showAll(rows []row, columns []string) (shown []string) {
	for _, each := range rows {
		shown = append(shown, strings.ReplaceAll(each.show(columns), "'", ""))
	}
	return shown
}

// apply folds a change into a table, and reports whether it made any difference.
func (r *replacing) apply(table map[string]row, change row) bool {
	key := change.show(r.key)
	old, present := table[key]
	if withdraws(change) {
		delete(table, key)
		return present
	}
	table[key] = change
	return !present || old.show(r.columns()) != change.show(r.columns())
}

// checkOnlyDifference checks what the sink has had since some rows, with no input in between.
func (r *replacing) checkOnlyDifference(before []row) {
	table, touched := map[string]row{}, map[string]bool{}
	for i, change := range r.readSink() {
		key := change.show(r.key)
		if differs := r.apply(table, change); i >= len(before) {
			if !differs || touched[key] {
				r.fail("the replacement sent the sink %s needlessly", change.show(r.columns()))
			}
			touched[key] = true
		}
	}
}

// checkAgainstFresh compares every form of the result with that of a version which has run from the start.
func (r *replacing) checkAgainstFresh(v edition) {
	r.disk.disarm()
	r.surely(r.definition("fresh", v))
	r.settle()
	fresh, sunk := r.query("SELECT * FROM fresh"), r.readSink()
	same := func(what string, got []row, columns []string) {
		if a, b := slices.Sorted(slices.Values(showAll(got, columns))), slices.Sorted(slices.Values(showAll(fresh, columns))); !slices.Equal(a, b) {
			r.fail("%s has\n%s\nand a new query gives\n%s", what, strings.Join(a, "\n"), strings.Join(b, "\n"))
		}
	}
	table := map[string]row{}
	if !r.table {
		same("the sink", sunk, slices.Concat(r.key, r.base))
		// A column is NULL in the rows from before it was added, and otherwise covers all of a row's input.
		for _, each := range fresh {
			r.apply(table, each)
		}
		for _, each := range sunk {
			for _, column := range extraColumns {
				if want := table[each.show(r.key)][column]; each[column].valid && each[column] != want {
					r.fail("the sink has %s, where %s should be %s", each.show(r.columns()), column, want)
				}
			}
		}
		return
	}
	for _, change := range sunk {
		r.apply(table, change)
	}
	same("the sink", slices.Collect(maps.Values(table)), r.columns())
	same("the table", r.query("SELECT * FROM "+resultName), r.columns())
	if r.hasFollower() {
		same("its follower", r.query("SELECT * FROM follower"), slices.Concat(r.key, r.base))
	}
}
