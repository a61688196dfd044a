package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	// The wall clock starts after all ordinary rows, and never gets near those from the future.
	// It is about to turn an hour, which is when state with a time to live changes hands.
	startOfClock = time.Date(2030, time.January, 1, 0, 59, 56, 0, time.UTC).UnixMilli()
	future       = time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	afterAll     = time.Date(2200, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMilli()

	inputColumns = []column{
		{"k", "VARCHAR"}, {"g", "BIGINT"}, {"b", "BOOLEAN"}, {"d", "DECIMAL(8,2)"}, {"x", "DOUBLE"}, {"v", "INTEGER"}, {"s", "VARCHAR"},
	}
)

// clockChanges are days of 2026 on which a zone's clocks go forward or back.
var clockChanges = []struct {
	zone  string
	month time.Month
	day   int
}{
	{"Europe/Berlin", time.March, 29}, {"Europe/Berlin", time.October, 25}, {"America/New_York", time.March, 8}, {"America/New_York", time.November, 1},
}

// dice makes the choices of a seed.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) between(low, high int64) int64 { return low + d.Int64N(high-low+1) }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// workload is some records and what is asked of them.
type workload struct {
	// queries has one query, or two of which the second reads the first.
	queries []*query
	// rows are in the order in which they were made. One that is nil cannot be decoded.
	rows []row
	// delay is that of the declared watermark, if there is one.
	delay             int64
	declaresWatermark bool
	// unit is the scale of times: most lengths are small multiples of it.
	unit, start int64
	zone        *time.Location
	// orderly is true if disorder stays within delay plus grace.
	orderly bool
}

// needsEnd reports whether the workload is refused unless its input is bounded.
func (w *workload) needsEnd() bool { return w.last().final && w.last().window.kind == unwindowed }

func (w *workload) last() *query { return w.queries[len(w.queries)-1] }

// newWorkload returns a workload with no rows yet.
func newWorkload(t *testing.T, d dice) *workload {
	w := &workload{unit: pick[int64](d, 1, 10, second), declaresWatermark: !d.oneIn(6), orderly: d.oneIn(3)}
	// Starting just before 1970 gives times of both signs.
	w.start = pick(d, -20*w.unit, time.Date(2026, time.May, 4, 9, 0, 0, 0, time.UTC).UnixMilli())
	if d.oneIn(8) {
		change := pick(d, clockChanges...)
		zone, err := time.LoadLocation(change.zone)
		if err != nil {
			t.Fatal(err)
		}
		w.zone, w.start, w.unit = zone, time.Date(2026, change.month, change.day-3, 0, 0, 0, 0, time.UTC).UnixMilli(), 3*hour
	}
	if w.declaresWatermark {
		w.delay = pick[int64](d, 0, 0, 1, 3, 10) * w.unit
	}
	first := w.newQuery(d, inputColumns, "a", d.oneIn(4))
	if w.queries = []*query{first}; first.feeds {
		w.queries = append(w.queries, w.newQuery(d, first.outputColumns(), "c", false))
		// What sessions hold must not depend on the order of fetching if another query is to be checked on them.
		w.orderly = w.orderly || first.window.kind == session
	}
	return w
}

// outputColumns returns the columns whose values the model knows exactly.
func (q *query) outputColumns() []column {
	var columns []column
	for _, c := range inputColumns {
		if slices.Contains(q.keys, c.name) {
			columns = append(columns, c)
		}
	}
	for i, c := range q.calls {
		if c.tolerance == 0 && c.counts {
			columns = append(columns, column{q.callName(i), "BIGINT"})
		} else if c.tolerance == 0 {
			columns = append(columns, column{q.callName(i), c.argument.sqlType})
		}
	}
	return columns
}

func (w *workload) newQuery(d dice, columns []column, prefix string, feeds bool) *query {
	q := &query{prefix: prefix, feeds: feeds, final: feeds || d.IntN(5) < 2}
	numbers := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !c.numeric() })
	newComparison := func() *comparison { return &comparison{pick(d, numbers...).name, d.IntN(6) - 3} }
	newCondition := func() *condition {
		if d.oneIn(2) {
			return &condition{countRows, d.IntN(4)}
		}
		return &condition{call{function: sum, argument: pick(d, numbers...)}, d.IntN(8) - 2}
	}

	kinds := []windowKind{tumbling, hopping, hopping, cumulating, session, session}
	if len(w.queries) > 0 {
		kinds = append(kinds, regrouping)
	}
	if !q.final || len(w.queries) == 0 && !feeds {
		kinds = append(kinds, unwindowed)
	}
	q.window.kind = pick(d, kinds...)
	if q.final = q.final || q.window.kind == regrouping; !q.final {
		q.firing, q.showsKind = pick(d, "", "", discarding, retracting), d.oneIn(3)
		if !d.oneIn(3) {
			q.trigger = newTrigger(d, 2, q.window.kind != unwindowed, newCondition)
		}
	}
	w.shapeWindow(d, q)

	for _, i := range d.Perm(len(columns))[:min(pick(d, 0, 1, 1, 1, 2, 3), len(columns))] {
		q.keys = append(q.keys, columns[i].name)
	}
	if d.oneIn(4) {
		q.where = newComparison()
	}
	if d.oneIn(4) {
		q.having = newCondition()
	}
	// The first call always counts the rows, so that none can go astray unseen.
	q.calls = []call{countRows}
	// A call that nothing reads need not be evaluated, and one over single rows' windows fails in each of them.
	mayFail := !feeds && len(w.queries) == 0 && !q.window.perRow
	for range d.IntN(5) {
		c := call{function: pick(d, pick(d, functions, functions, metrics)...), argument: pick(d, columns...)}
		if c.numeric || c.argument.sqlType == "BOOLEAN" {
			c.argument = pick(d, numbers...)
		}
		if c.inverts = c.argument.name == "v" && mayFail && d.oneIn(3); !c.inverts && d.oneIn(4) {
			c.filter = newComparison()
		}
		q.calls = append(q.calls, c)
	}
	return q
}

func (w *workload) shapeWindow(d dice, q *query) {
	win := &q.window
	if win.kind == unwindowed || win.kind == regrouping {
		return
	}
	win.asFunction = win.kind == cumulating || d.oneIn(5)
	win.perRow = win.asFunction && win.kind != session && d.oneIn(3)
	win.advance = d.between(1, 8) * w.unit
	switch win.size = win.advance; win.kind {
	case session:
		if win.gap, win.size, win.advance = win.advance, 0, 0; !win.asFunction && q.firing != discarding && d.oneIn(2) {
			win.maxDuration = d.between(1, 20) * w.unit
		}
	case cumulating:
		win.size *= d.between(1, 6)
	case hopping:
		if win.size += d.between(1, 16) * w.unit; d.oneIn(6) && len(w.queries) == 0 {
			win.size, win.advance = d.between(30, 100)*w.unit, w.unit
		}
	}
	if win.kind != session && d.oneIn(3) {
		win.offset = d.between(-win.advance/w.unit+1, win.advance/w.unit-1) * w.unit
	}
	if win.kind != session && !win.asFunction {
		win.zone = w.zone
	}
	switch win.statesGrace = !win.asFunction && !d.oneIn(4); {
	case win.statesGrace:
		win.grace = pick[int64](d, 0, 1, 4, 15) * w.unit
	case w.declaresWatermark || len(w.queries) > 0:
		// No row of a closed window can be late, so a query that reads them has no grace either.
	case q.final:
		win.grace = 5 * second
	default:
		win.grace = max(day-win.size-win.gap, 0)
	}
}

// periods all divide idleTimeout.
var periods = []int64{second, 2 * second, 5 * second}

func newTrigger(d dice, depth int, windowed bool, newCondition func() *condition) *trigger {
	switch {
	case depth > 0 && d.IntN(5) < depth+1:
		t := &trigger{joiner: pick(d, "OR", "OR", "AND")}
		for range d.between(2, 3) {
			t.parts = append(t.parts, newTrigger(d, depth-1, windowed, newCondition))
		}
		return t
	case windowed && d.oneIn(3):
		return &trigger{onWatermark: true}
	case d.oneIn(3):
		return &trigger{when: newCondition()}
	case d.oneIn(2):
		return &trigger{rows: 1 + d.IntN(5)}
	}
	return &trigger{period: pick(d, periods...)}
}

func (w *workload) addRows(d dice, sizes ...int) {
	win := &w.queries[0].window
	rows := pick(d, sizes...)
	if win.advance > 0 {
		rows = min(rows, max(3000, 4*rows)/int(win.size/win.advance))
	}
	variety, perUnit := pick(d, 2, 5, 40, 400), pick(d, 1, 3, 10, 50)
	allowed := w.delay + min(win.grace, 20*w.unit)
	highest := w.start
	for range rows {
		if d.oneIn(perUnit) {
			highest += pick(d, w.unit, w.unit, d.between(1, 2*w.unit))
		}
		if d.oneIn(100) {
			highest += d.between(5, 40) * w.unit
		}
		behind := pick(d, 0, allowed, d.between(0, allowed))
		if !w.orderly && d.oneIn(4) {
			behind = allowed + d.between(1, (win.size+win.gap)/w.unit+2)*w.unit
		}
		r := newRow(d, variety)
		switch r["ts"] = number(highest - behind); d.IntN(150) {
		case 0, 1:
			r = nil
		case 2:
			r["ts"] = value{}
		case 3:
			if w.zone == nil {
				r["ts"] = number(future + behind)
			}
		}
		w.rows = append(w.rows, r)
	}
}

func newRow(d dice, variety int) row {
	r := row{
		"k": text(strings.TrimPrefix(fmt.Sprint(d.IntN(variety)), "0")),
		"g": number(d.IntN(variety) - 1),
		"b": boolean(d.oneIn(2)),
		"d": number(float64(d.IntN(variety)-2) / 4),
		"x": number(float64(d.IntN(variety)-2) / 8),
		"v": number(d.IntN(15) - 6),
		"s": text(fmt.Sprint(strings.Repeat("long", d.IntN(2)*10), d.IntN(variety))),
	}
	for _, c := range inputColumns {
		if d.oneIn(12) {
			r[c.name] = value{}
		}
	}
	return r
}
