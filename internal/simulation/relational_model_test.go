package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Every relation here has the same columns, so that any can be the input of any other. Those with event time also have ts.
const valueList = "id, k, v, s"

var (
	valueColumns  = strings.Split(valueList, ", ")
	resultColumns = append(slices.Clip(valueColumns), "ts")
)

// The model's rows also carry these, which no query selects.
const (
	// rowTimeColumn is the event time, which for a pair is the later of its rows'.
	rowTimeColumn = "rowtime"
	// roundColumn is the round in which a stream's row was written.
	roundColumn = "round"
)

// relation is some SQL, and what it means.
type relation struct {
	// name is set if it is stored. Otherwise selection computes it.
	name, selection string
	rows            func(f *facts) []row
	// key is the columns by which an upsert finds the row that it replaces, if it has such.
	key []string
	// changes is true if rows can be replaced or deleted. If opaque, they are replaced by a key that is not among the columns.
	changes, opaque bool
	// ranked is true if rows have a place, which as a table they are keyed by.
	ranked bool
	// waits is true if some rows come only once the watermark has passed, and forgets if no state is left by then.
	waits, forgets bool
	// final is true if it must be EMIT FINAL, and repeats if a row can be late for some of its windows only.
	final, repeats bool
	// triggers lists those that it can have as the outermost query.
	triggers []string
}

func (r relation) from() string { return cmp.Or(r.name, "("+r.selection+")") }

// facts is the input so far, as one query knows it.
type facts struct {
	streams map[string][]row
	tables  map[string][]version
	// began is the round in which the query started.
	began int
}

// version is a change to a table. Its row has only the key and the time if it is a deletion.
type version struct {
	row     row
	deleted bool
	round   int
}

// present returns the rows that a table has after some changes.
func present(versions []version) []row {
	byKey := map[value]row{}
	for _, v := range versions {
		if byKey[v.row["id"]] = v.row; v.deleted {
			delete(byKey, v.row["id"])
		}
	}
	return slices.SortedFunc(maps.Values(byKey), by("id"))
}

func stream(name string) relation {
	return relation{name: name, forgets: true, rows: func(f *facts) []row { return f.streams[name] }}
}

func table(name string) relation {
	return relation{name: name, key: []string{"id"}, changes: true, rows: func(f *facts) []row { return present(f.tables[name]) }}
}

// by orders rows as ORDER BY does, with NULL above all else.
func by(items ...string) func(a, b row) int {
	return func(a, b row) int {
		for _, item := range items {
			name, descending := strings.CutSuffix(item, " DESC")
			order := cmp.Or(compareValues(boolean(!a[name].valid), boolean(!b[name].valid)), compareValues(a[name], b[name]))
			if descending {
				order = -order
			}
			if order != 0 {
				return order
			}
		}
		return 0
	}
}

func equal(a, b value) bool { return a.valid && a == b }

func less(a, b value) bool { return a.valid && b.valid && compareValues(a, b) < 0 }

func (r row) with(name string, v value) row {
	changed := maps.Clone(r)
	changed[name] = v
	return changed
}

func (r row) untimed() row { return r.with("ts", value{}) }

func where(rows []row, holds func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !holds(r) })
}

func each(rows []row, change func(row) row) (changed []row) {
	for _, r := range rows {
		changed = append(changed, change(r))
	}
	return changed
}

func filtered(d dice, in relation) relation {
	limit, out := number(d.between(2, 6)), in
	out.name, out.selection = "", fmt.Sprintf("SELECT %s FROM %s WHERE v < %s", valueList, in.from(), limit)
	out.rows = func(f *facts) []row {
		return each(where(in.rows(f), func(r row) bool { return less(r["v"], limit) }), row.untimed)
	}
	out.triggers = nil
	return out
}

func united(first, second relation) relation {
	return relation{
		selection: fmt.Sprintf("SELECT %s FROM %s UNION ALL SELECT %[1]s FROM %[3]s", valueList, first.from(), second.from()),
		changes:   first.changes || second.changes,
		rows:      func(f *facts) []row { return each(slices.Concat(first.rows(f), second.rows(f)), row.untimed) },
	}
}

func distinct(in relation) relation {
	return relation{
		selection: "SELECT DISTINCT id % 3 AS id, k, v, s FROM " + in.from(), key: valueColumns, changes: in.changes,
		rows: func(f *facts) (rows []row) {
			for _, same := range byGroup(each(in.rows(f), func(r row) row { return r.with("id", remainder(r["id"], 3)) }), valueColumns) {
				rows = append(rows, same[0].untimed())
			}
			return rows
		},
	}
}

func remainder(v value, divisor int64) value {
	if v.valid {
		return number(int64(v.number) % divisor)
	}
	return v
}

// measure is an aggregate of one column, with a place for OVER.
type measure struct {
	format, column string
	// of gets the values that are not NULL, in order. Unless counts, it is NULL if there are none.
	of     func(sorted []value) value
	counts bool
}

var (
	countValues    = measure{"count(v)%s", "v", func(vs []value) value { return number(len(vs)) }, true}
	numberMeasures = []measure{
		countValues, {"sum(v)%s", "v", total, false}, {"min(v)%s", "v", least, false}, {"max(v)%s", "v", greatest, false},
		{"CAST(floor(avg(v)%s) AS BIGINT)", "v", func(vs []value) value { return number(int64(mean(vs).number)) }, false},
		{"count(DISTINCT v)%s", "v", countDistinct, true},
		{"sum(DISTINCT v)%s", "v", func(vs []value) value { return total(slices.Compact(vs)) }, false},
	}
	textMeasures = []measure{{"min(s)%s", "s", least, false}, {"max(s)%s", "s", greatest, false}}
)

func (m measure) sql(over string) string { return fmt.Sprintf(m.format, over) }

func (m measure) over(rows []row) value {
	var values []value
	for _, r := range rows {
		if r[m.column].valid {
			values = append(values, r[m.column])
		}
	}
	if slices.SortFunc(values, compareValues); len(values) == 0 && !m.counts {
		return value{}
	}
	return m.of(values)
}

const everySecond = " EVERY 1 SECOND"

func grouped(d dice, in relation) relation {
	key, ofV, ofS, above := pick(d, "k", "k", "v", "id"), pick(d, numberMeasures...), pick(d, textMeasures...), pick(d, 0, 0, 1, 2)
	out := relation{key: []string{"id"}, changes: true, triggers: []string{everySecond, " EVERY 3 ROWS OR" + everySecond, " RETRACTING"}}
	out.selection = fmt.Sprintf("SELECT x.%s AS id, count(*) AS k, %s AS v, %s AS s FROM %s x GROUP BY x.%[1]s", key, ofV.sql(""), ofS.sql(""), in.from())
	if above > 0 {
		out.selection += fmt.Sprint(" HAVING count(*) > ", above)
	}
	out.rows = func(f *facts) (rows []row) {
		for _, members := range byGroup(in.rows(f), []string{key}) {
			if len(members) > above {
				rows = append(rows, row{"id": members[0][key], "k": number(len(members)), "v": ofV.over(members), "s": ofS.over(members)})
			}
		}
		return rows
	}
	return out
}

// summarized has one group, and no row while that is empty.
func summarized(d dice, in relation) relation {
	ofV, ofS := pick(d, numberMeasures...), pick(d, textMeasures...)
	return relation{
		selection: fmt.Sprintf("SELECT count(*) %% 3 AS id, count(*) AS k, %s AS v, %s AS s FROM %s x HAVING count(*) > 0", ofV.sql(""), ofS.sql(""), in.from()),
		key:       []string{}, changes: true, triggers: []string{everySecond},
		rows: func(f *facts) (rows []row) {
			if members := in.rows(f); len(members) > 0 {
				rows = append(rows, row{"id": number(len(members) % 3), "k": number(len(members)), "v": ofV.over(members), "s": ofS.over(members)})
			}
			return rows
		},
	}
}

const copiesColumn = "copies"

// tallied gives any rows a key, by counting the copies of each.
func tallied(in relation) relation {
	return relation{
		selection: fmt.Sprintf("SELECT %s, count(*) AS %s FROM %s GROUP BY %[1]s", valueList, copiesColumn, in.from()),
		key:       valueColumns, changes: true, waits: in.waits,
		rows: func(f *facts) (rows []row) {
			for _, same := range byGroup(in.rows(f), valueColumns) {
				rows = append(rows, same[0].untimed().with(copiesColumn, number(len(same))))
			}
			return rows
		},
	}
}

// ranking keeps each group's first rows. If it is numbered, v becomes the place.
type ranking struct {
	partition, order []string
	limit            int
	numbered         bool
}

// newRanking orders by every column, so that rows that tie are alike.
func newRanking(d dice, partition ...string) ranking {
	order := []string{pick(d, "v", "v DESC", "s DESC"), pick(d, "id", "id DESC"), "k", "v", "s"}
	return ranking{partition, order, pick(d, 1, 2, 3, 10), d.oneIn(2)}
}

func (r ranking) sql(from string) string {
	partition, v := "", "v"
	if len(r.partition) > 0 {
		partition = "PARTITION BY " + strings.Join(r.partition, ", ")
	}
	if r.numbered {
		v = "place AS v"
	}
	return fmt.Sprintf("SELECT id, k, %s, s FROM (SELECT *, row_number() OVER (%s ORDER BY %s) AS place FROM %s) WHERE place <= %d",
		v, partition, strings.Join(r.order, ", "), from, r.limit)
}

func (r ranking) of(rows []row) (kept []row) {
	for _, members := range byGroup(rows, r.partition) {
		slices.SortStableFunc(members, by(r.order...))
		for i, member := range members[:min(len(members), r.limit)] {
			if r.numbered {
				member = member.with("v", number(i+1))
			}
			kept = append(kept, member.untimed())
		}
	}
	return kept
}

func (r ranking) over(in relation) relation {
	out := relation{selection: r.sql(in.from()), changes: true, ranked: true, rows: func(f *facts) []row { return r.of(in.rows(f)) }}
	switch out.triggers = []string{everySecond}; {
	case r.limit == 1:
		out.key = append([]string{}, r.partition...)
	case r.numbered:
		out.key = append(slices.Clip(r.partition), "v")
	}
	return out
}
