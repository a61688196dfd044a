package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// results holds rows by group, each group's in the order in which they came.
type results map[string][]row

func byGroup(rows []row, columns []string) results {
	grouped := results{}
	for _, r := range rows {
		grouped[r.show(columns)] = append(grouped[r.show(columns)], r)
	}
	return grouped
}

func withdraws(r row) bool { return r[opColumn].text == "delete" || r[opColumn].text == "retract" }

// shown returns changes as a consumer gets them, which with retractions includes each replaced row.
func shown(changes []change, retractions bool) (rows []row) {
	for _, c := range changes {
		if c.before != nil && (c.after == nil || retractions) {
			withdrawn := maps.Clone(c.before)
			withdrawn[opColumn] = text("delete")
			rows = append(rows, withdrawn)
		}
		if c.after != nil {
			rows = append(rows, c.after)
		}
	}
	return rows
}

// sameValues reports whether two rows of a group have the same results and, with kinds, the same emit_kind.
func (q *query) sameValues(got, want row, kinds bool) bool {
	for i, c := range q.calls {
		if !near(got[q.callName(i)], want[q.callName(i)], c.tolerance) {
			return false
		}
	}
	return !kinds || !q.showsKind || got[kindColumn] == want[kindColumn]
}

func (q *query) describe(rows []row, at int) string {
	if at >= len(rows) {
		return "nothing"
	}
	var columns []string
	for i := range q.calls {
		columns = append(columns, q.callName(i))
	}
	if q.showsKind {
		columns = append(columns, kindColumn)
	}
	if withdraws(rows[at]) {
		return "withdrawal of " + rows[at].show(columns)
	}
	return rows[at].show(columns)
}

// maxDifferences keeps a report small.
const maxDifferences = 5

// diff describes the first few groups whose rows differ, or returns "".
func (q *query) diff(got, want results, kinds bool) string {
	groups := maps.Clone(got)
	maps.Copy(groups, want)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		g, w, at := got[name], want[name], 0
		for at < min(len(g), len(w)) && withdraws(g[at]) == withdraws(w[at]) && q.sameValues(g[at], w[at], kinds) {
			at++
		}
		if at < max(len(g), len(w)) {
			lines = append(lines, fmt.Sprintf("%s, row %d:\n   got %s\n  want %s", name, at+1, q.describe(g, at), q.describe(w, at)))
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d groups differ\n%s", len(lines), len(groups), strings.Join(lines[:min(len(lines), maxDifferences)], "\n"))
}

// fold applies changes in order. It fails on any that a consumer could not apply.
func (q *query) fold(rows []row, retractions bool) (results, error) {
	table := results{}
	for _, r := range rows {
		name := r.show(q.identity())
		switch old := table[name]; {
		case withdraws(r) && (old == nil || !q.sameValues(r, old[0], true)):
			return nil, fmt.Errorf("%s had %s, and then came the %s", name, q.describe(old, 0), q.describe([]row{r}, 0))
		case withdraws(r):
			delete(table, name)
		case old != nil && (q.final || retractions):
			return nil, fmt.Errorf("%s had %s, and then %s too", name, q.describe(old, 0), q.describe([]row{r}, 0))
		default:
			table[name] = []row{r}
		}
	}
	return table, nil
}

// totals adds up the count of rows by key and, but for sessions, by window.
func (q *query) totals(groups results) map[string]float64 {
	columns := q.identity()
	if q.window.kind == session {
		columns = q.keys
	}
	totals := map[string]float64{}
	for _, rows := range groups {
		for _, r := range rows {
			totals[r.show(columns)] += r[q.callName(0)].number
		}
	}
	return totals
}
