package simulation

import (
	"fmt"
	"slices"
)

const windowStart, windowEnd = "window_start", "window_end"

// grid is windows that tumble or hop.
type grid struct{ size, advance int64 }

func newGrid(d dice) grid {
	advance := d.seconds(1, 40)
	return grid{advance * pick[int64](d, 1, 1, 3), advance}
}

// assign repeats each row for each window that holds its ts.
func (g grid) assign(in relation) relation {
	out := in
	if out.name = fmt.Sprintf("TUMBLE(TABLE %s, DESCRIPTOR(ts), %s)", in.from(), intervalSQL(g.size)); g.advance != g.size {
		out.name = fmt.Sprintf("HOP(TABLE %s, DESCRIPTOR(ts), %s, %s)", in.from(), intervalSQL(g.advance), intervalSQL(g.size))
	}
	out.rows, out.repeats = func(f *facts) []row { return g.spread(in.rows(f), "ts") }, g.advance != g.size
	return out
}

func (g grid) spread(rows []row, timeColumn string) (placed []row) {
	for _, r := range rows {
		time := int64(r[timeColumn].number)
		for start := time / g.advance * g.advance; start+g.size > time; start -= g.advance {
			placed = append(placed, r.with(windowStart, number(start)).with(windowEnd, number(start+g.size)))
		}
	}
	return placed
}

// aggregate groups by key and window: of ts or, with the clause, of the event time.
func (g grid) aggregate(d dice, in relation, clause bool) relation {
	ofV, ofS, timeColumn := pick(d, numberMeasures...), pick(d, textMeasures...), "ts"
	from := g.assign(in).from() + " x GROUP BY x.k, window_start, window_end"
	if clause {
		timeColumn = rowTimeColumn
		from = fmt.Sprintf("%s x WINDOW HOPPING (SIZE %s, ADVANCE BY %s) GROUP BY x.k", in.from(), lengthSQL(g.size), lengthSQL(g.advance))
	}
	return relation{
		selection: fmt.Sprintf("SELECT x.k AS id, count(*) AS k, %s AS v, %s AS s, window_start AS ts, window_start, window_end FROM %s", ofV.sql(""), ofS.sql(""), from),
		waits:     true, forgets: in.forgets, final: true,
		rows: func(f *facts) (rows []row) {
			for _, members := range byGroup(g.spread(in.rows(f), timeColumn), []string{"k", windowStart}) {
				first := members[0]
				rows = append(rows, first.with("id", first["k"]).with("k", number(len(members))).
					with("v", ofV.over(members)).with("s", ofS.over(members)).with("ts", first[windowStart]))
			}
			return rows
		},
	}
}

// rankedByWindow ranks rows that have their windows.
func rankedByWindow(d dice, in relation) relation {
	out := newRanking(d, pick(d, []string{windowStart, windowEnd}, []string{"k", windowStart, windowEnd})...).over(in)
	return relation{selection: out.selection, rows: out.rows, waits: true, forgets: in.forgets, repeats: in.repeats}
}

// merged is UNION ALL of streams, with their times.
func merged(first, second relation) relation {
	return relation{
		selection: fmt.Sprintf("SELECT %s, ts FROM %s UNION ALL SELECT %[1]s, ts FROM %[3]s", valueList, first.from(), second.from()),
		forgets:   first.forgets && second.forgets, waits: first.waits || second.waits,
		rows: func(f *facts) []row { return slices.Concat(first.rows(f), second.rows(f)) },
	}
}

// deduplicated keeps each key's first or last row, by event time or by arrival.
func deduplicated(in relation, byArrival, last bool) relation {
	r := ranking{partition: []string{"k"}, order: []string{"ts"}, limit: 1}
	written := r
	if byArrival {
		r.order, written.order = []string{"id"}, []string{"proctime()"}
	}
	if last {
		r.order, written.order = []string{r.order[0] + " DESC"}, []string{written.order[0] + " DESC"}
	}
	out := r.over(in)
	if out.selection = written.sql(in.from()); byArrival && !last {
		out.changes, out.key, out.triggers = false, nil, nil
	}
	return out
}

// frame is the rows that a running aggregate sees.
type frame struct {
	sql string
	// holds reports whether the frame of row i, among those of its key in order, has row j.
	holds func(rows []row, i, j int) bool
}

func newFrame(d dice) frame {
	count, length := d.IntN(5), d.seconds(0, 40)
	upToPeers := func(rows []row, i, j int) bool { return rows[j].time() <= rows[i].time() }
	return pick(d,
		frame{"", upToPeers},
		frame{" RANGE UNBOUNDED PRECEDING", upToPeers},
		frame{" ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW", func(_ []row, i, j int) bool { return j <= i }},
		frame{fmt.Sprintf(" ROWS %d PRECEDING", count), func(_ []row, i, j int) bool { return j <= i && j >= i-count }},
		frame{fmt.Sprintf(" RANGE BETWEEN %s PRECEDING AND CURRENT ROW", intervalSQL(length)), func(rows []row, i, j int) bool {
			return upToPeers(rows, i, j) && rows[j].time() >= rows[i].time()-length
		}})
}

func (f frame) of(rows []row, i int) (seen []row) {
	for j, r := range rows {
		if f.holds(rows, i, j) {
			seen = append(seen, r)
		}
	}
	return seen
}

// running has a lag and two running aggregates, whose frames may differ.
func running(d dice, in relation) relation {
	partition, over := []string{"k"}, " OVER (PARTITION BY x.k ORDER BY ts"
	if d.oneIn(5) {
		partition, over = nil, " OVER (ORDER BY ts"
	}
	ofV, ofS, frameOfV, offset, otherwise := pick(d, numberMeasures...), pick(d, textMeasures...), newFrame(d), 1+d.IntN(3), pick(d, value{}, number(-1))
	frameOfS := pick(d, frameOfV, newFrame(d))
	return relation{
		selection: fmt.Sprintf("SELECT id, lag(id, %d, %s)%s) AS k, %s AS v, %s AS s, ts FROM %s x",
			offset, otherwise, over, ofV.sql(over+frameOfV.sql+")"), ofS.sql(over+frameOfS.sql+")"), in.from()),
		waits: true,
		rows: func(f *facts) (rows []row) {
			for _, members := range byGroup(in.rows(f), partition) {
				slices.SortStableFunc(members, by("ts"))
				for i, r := range members {
					lagged := otherwise
					if i >= offset {
						lagged = members[i-offset]["id"]
					}
					rows = append(rows, r.with("k", lagged).with("v", ofV.over(frameOfV.of(members, i))).with("s", ofS.over(frameOfS.of(members, i))))
				}
			}
			return rows
		},
	}
}
