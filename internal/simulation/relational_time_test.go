package simulation

import (
	"fmt"
	"slices"
)

// windowed aggregates by key and tumbling window: of ts or, with the clause, of the event time.
func windowed(d dice, in relation, clause bool) relation {
	size, ofV, ofS, timeColumn := d.between(1, 40), pick(d, numberMeasures...), pick(d, textMeasures...), "ts"
	from := tumbled(in, size).from() + " x GROUP BY x.k, window_start, window_end"
	if clause {
		from, timeColumn = fmt.Sprintf("%s x WINDOW TUMBLING (SIZE %s) GROUP BY x.k", in.from(), lengthSQL(size)), rowTimeColumn
	}
	return relation{
		selection: fmt.Sprintf("SELECT x.k AS id, count(*) AS k, %s AS v, %s AS s, window_start AS ts FROM %s", ofV.sql(""), ofS.sql(""), from),
		waits:     true, forgets: in.forgets,
		rows: func(f *facts) (rows []row) {
			for _, members := range byGroup(inWindows(in.rows(f), timeColumn, size), []string{"k", windowStart}) {
				rows = append(rows, row{
					"id": members[0]["k"], "k": number(len(members)), "v": ofV.over(members), "s": ofS.over(members), "ts": members[0][windowStart],
				})
			}
			return rows
		},
	}
}

func rankedByWindow(d dice, in relation) relation {
	out := newRanking(d, pick(d, []string{windowStart, windowEnd}, []string{"k", windowStart, windowEnd})...).over(tumbled(in, d.between(1, 60)))
	return relation{selection: out.selection, rows: out.rows, waits: true, forgets: in.forgets}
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
	count, length := d.IntN(5), d.between(0, 40)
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
