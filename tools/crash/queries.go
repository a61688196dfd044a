package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// row is a result's values, with times in epoch milliseconds, as text.
type row string

func rowOf(values ...int64) row { return row(fmt.Sprint(values)) }

// query is run into every sink. Its answer is computed here, in the plainest way.
type query struct {
	name string
	// table is true if rows replace those with the same user and window.
	table bool
	// columns names the results. The first is the user, which Kafka holds in the key.
	columns string
	// sql reads events, or what another query has written to a sink, as #_query_sink.
	sql    string
	answer func([]event) []row
	// history, if set, gives every version of every row, for the sinks that keep them all.
	history func([]event) []row
}

func (q *query) columnNames() []string { return strings.Split(q.columns, ", ") }

// Windows are in milliseconds.
const (
	tumbleSize = 10_000
	hopSize    = 30_000
	hopAdvance = 20_000
	sessionGap = 3000
	joinWithin = 1000
)

var queries = []*query{
	{
		name: "copies", columns: "who, id, doubled",
		sql: "SELECT who, id, amount * 2 AS doubled FROM events WHERE item <> 0",
		answer: func(events []event) (rows []row) {
			for _, e := range copied(events) {
				rows = append(rows, rowOf(e.user, e.id, e.amount*2))
			}
			return rows
		},
	},
	{
		name: "counts", table: true, columns: countColumns,
		sql: `SELECT who, window_start, window_end, count(*) AS n
			FROM events WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY who EMIT CHANGES`,
		answer: tumblingCounts,
		history: func(events []event) (rows []row) {
			for g, members := range hopping(events, tumbleSize, tumbleSize) {
				for i := range members {
					rows = append(rows, rowOf(g.user, g.start, g.end, int64(i+1)))
				}
			}
			return rows
		},
	},
	{
		name: "hops", columns: summaryColumns,
		sql:    summarySelect + "WINDOW HOPPING (SIZE 30 SECONDS, ADVANCE BY 20 SECONDS) GROUP BY who EMIT FINAL",
		answer: func(events []event) []row { return summarize(hopping(events, hopSize, hopAdvance)) },
	},
	{
		// These two count on the watermark that the first query carries to its readers.
		name: "via_topic", columns: countColumns, sql: fmt.Sprintf(recountSelect, "#_copies_kafka"), answer: recount,
	},
	{
		name: "via_native", columns: countColumns, sql: fmt.Sprintf(recountSelect, "#_copies_native"), answer: recount,
	},
	{
		name: "closed_sessions", columns: summaryColumns,
		sql:    summarySelect + "WINDOW SESSION (3 SECONDS) GROUP BY who EMIT FINAL",
		answer: func(events []event) []row { return summarize(sessions(events)) },
	},
	{
		name: "live_sessions", table: true, columns: summaryColumns,
		sql:    summarySelect + "WINDOW SESSION (3 SECONDS) GROUP BY who EMIT CHANGES",
		answer: func(events []event) []row { return summarize(sessions(events)) },
	},
	{
		name: "pairs", columns: "who, earlier, later",
		sql: "SELECT a.who AS who, a.id AS earlier, b.id AS later FROM events a JOIN events b WITHIN 1 SECOND ON a.who = b.who WHERE a.id < b.id",
		answer: func(events []event) (rows []row) {
			for user, members := range byUser(events) {
				for i, a := range members {
					for _, b := range members[i+1:] {
						if max(a.time-b.time, b.time-a.time) <= joinWithin {
							rows = append(rows, rowOf(user, a.id, b.id))
						}
					}
				}
			}
			return rows
		},
	},
	{
		// This one's state only grows, so that a small memory limit makes it spill.
		name: "totals", table: true, columns: "who, ids, most",
		sql: "SELECT who, count(DISTINCT id) AS ids, max(amount) AS most FROM events GROUP BY who EMIT CHANGES",
		answer: func(events []event) (rows []row) {
			for user, members := range byUser(events) {
				most := slices.MaxFunc(members, func(a, b event) int { return cmp.Compare(a.amount, b.amount) })
				rows = append(rows, rowOf(user, int64(len(members)), most.amount))
			}
			return rows
		},
	},
}

const (
	summaryColumns = "who, window_start, window_end, n, total, items"
	summarySelect  = "SELECT who, window_start, window_end, count(*) AS n, sum(amount) AS total, count(DISTINCT item) AS items FROM events "

	countColumns  = "who, window_start, window_end, n"
	recountSelect = "SELECT who, window_start, window_end, count(*) AS n FROM %s WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY who EMIT FINAL"
)

func copied(events []event) []event {
	return slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.item == 0 })
}

func recount(events []event) []row { return tumblingCounts(copied(events)) }

func tumblingCounts(events []event) (rows []row) {
	for g, members := range hopping(events, tumbleSize, tumbleSize) {
		rows = append(rows, rowOf(g.user, g.start, g.end, int64(len(members))))
	}
	return rows
}

// group is one user's window.
type group struct{ user, start, end int64 }

func summarize(groups map[group][]event) (rows []row) {
	for g, members := range groups {
		total, distinct := int64(0), map[int64]bool{}
		for _, e := range members {
			total, distinct[e.item] = total+e.amount, true
		}
		rows = append(rows, rowOf(g.user, g.start, g.end, int64(len(members)), total, int64(len(distinct))))
	}
	return rows
}

func byUser(events []event) map[int64][]event {
	groups := map[int64][]event{}
	for _, e := range events {
		groups[e.user] = append(groups[e.user], e)
	}
	return groups
}

func hopping(events []event, size, advance int64) map[group][]event {
	groups := map[group][]event{}
	for _, e := range events {
		for start := e.time - e.time%advance; start+size > e.time; start -= advance {
			g := group{e.user, start, start + size}
			groups[g] = append(groups[g], e)
		}
	}
	return groups
}

func sessions(events []event) map[group][]event {
	groups := map[group][]event{}
	for user, members := range byUser(events) {
		slices.SortFunc(members, func(a, b event) int { return cmp.Compare(a.time, b.time) })
		first := 0
		for i, e := range members {
			if i+1 == len(members) || members[i+1].time-e.time > sessionGap {
				groups[group{user, members[first].time, e.time + sessionGap}] = members[first : i+1]
				first = i + 1
			}
		}
	}
	return groups
}
