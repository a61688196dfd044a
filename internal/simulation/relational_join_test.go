package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func (d dice) seconds(low, high int64) int64 { return d.between(low, high) * second }

// joinKind says which sides keep their rows that meet nothing.
type joinKind struct {
	word        string
	left, right bool
}

var joinKinds = []joinKind{{"INNER", false, false}, {"LEFT", true, false}, {"RIGHT", false, true}, {"FULL", true, true}}

// match is a part of ON, over the sides l and r.
type match struct {
	sql   string
	holds func(l, r row) bool
}

func equate(left, right string) match {
	return match{fmt.Sprintf("l.%s = r.%s", left, right), func(l, r row) bool { return equal(l[left], r[right]) }}
}

// extraMatches returns no further condition, or one that is no equality.
func extraMatches(d dice) []match {
	return pick(d, nil, nil, nil,
		[]match{{"l.v < r.v", func(l, r row) bool { return less(l["v"], r["v"]) }}},
		[]match{{"l.v < 4", func(l, _ row) bool { return less(l["v"], number(4)) }}},
		[]match{{"r.v > 1", func(_, r row) bool { return less(number(1), r["v"]) }}})
}

func allHold(on []match, l, r row) bool {
	return !slices.ContainsFunc(on, func(m match) bool { return !m.holds(l, r) })
}

func (kind joinKind) sql(left, right string, on []match) string {
	var parts []string
	for _, m := range on {
		parts = append(parts, m.sql)
	}
	return fmt.Sprintf("FROM %s %s JOIN %s ON %s", left, kind.word, right, strings.Join(parts, " AND "))
}

// pairs joins by nested loops. The side that a padded row lacks is nil.
func (kind joinKind) pairs(left, right []row, on []match, output func(l, r row) row) (rows []row) {
	met := make([]bool, len(right))
	for _, l := range left {
		before := len(rows)
		for i, r := range right {
			if allHold(on, l, r) {
				rows, met[i] = append(rows, output(l, r)), true
			}
		}
		if kind.left && len(rows) == before {
			rows = append(rows, output(l, nil))
		}
	}
	for i, r := range right {
		if kind.right && !met[i] {
			rows = append(rows, output(nil, r))
		}
	}
	return rows
}

// A join that keeps all rows shows both sides' id.
const keyedPairList = "SELECT l.id AS id, r.id AS k, coalesce(r.v, l.v) AS v, coalesce(l.s, r.s) AS s "

func keyedPair(l, r row) row {
	return row{"id": l["id"], "k": r["id"], "v": cmp.Or(r["v"], l["v"]), "s": cmp.Or(l["s"], r["s"])}
}

// joined is a join with no bound in time.
func joined(d dice, left, right relation) relation {
	kind, columns := pick(d, joinKinds...), pick(d, [2]string{"id", "id"}, [2]string{"k", "id"}, [2]string{"id", "k"}, [2]string{"k", "k"})
	for i, side := range []relation{left, right} {
		// A stream would look a table up by its whole key, and not follow it.
		if left.changes != right.changes && len(side.key) == 1 && side.key[0] == columns[i] {
			columns[i] = "v"
		}
	}
	on := append(extraMatches(d), equate(columns[0], columns[1]))
	out := relation{
		selection: keyedPairList + kind.sql(left.from()+" l", right.from()+" r", on),
		changes:   left.changes || right.changes || kind.left || kind.right,
		rows:      func(f *facts) []row { return kind.pairs(left.rows(f), right.rows(f), on, keyedPair) },
	}
	if left.key != nil && right.key != nil && left.changes && right.changes {
		out.triggers = []string{everySecond}
	}
	byID := slices.Equal(left.key, []string{"id"}) && slices.Equal(right.key, left.key)
	switch hasKey := func(r relation) bool { return r.key != nil || r.opaque || r.ranked }; {
	case byID && columns[1] == "id" && !kind.right:
		out.key = []string{"id"}
	case byID && columns[0] == "id" && !kind.left:
		out.key = []string{"k"}
	case byID && (!kind.left || !kind.right):
		out.key = []string{"id", "k"}
	default:
		out.opaque = hasKey(left) && hasKey(right)
	}
	return out
}

// A join in time keeps the key, for another join to use.
const timedPairList = "SELECT l.id AS id, coalesce(l.k, r.k) AS k, r.id AS v, r.s AS s, l.ts AS ts "

func timedPair(l, r row) row {
	return row{"id": l["id"], "k": cmp.Or(l["k"], r["k"]), "v": r["id"], "s": r["s"], "ts": l["ts"], rowTimeColumn: number(max(l.time(), r.time()))}
}

func bothTimed(l, r row) bool { return l["ts"].valid && r["ts"].valid }

func notBefore(length int64) match {
	return match{"r.ts >= l.ts - " + intervalSQL(length), func(l, r row) bool { return bothTimed(l, r) && r.time() >= l.time()-length }}
}

func before(length int64) match {
	return match{"l.ts + " + intervalSQL(length) + " > r.ts", func(l, r row) bool { return bothTimed(l, r) && r.time() < l.time()+length }}
}

// timedJoin finishes a join of streams whose rows expire.
func timedJoin(kind joinKind, left, right relation, from string, on []match) relation {
	return relation{
		selection: timedPairList + from, waits: left.waits || right.waits || kind.left || kind.right, forgets: left.forgets && right.forgets,
		repeats: left.repeats,
		rows:    func(f *facts) []row { return kind.pairs(left.rows(f), right.rows(f), on, timedPair) },
	}
}

func joinedWithin(d dice, kind joinKind, left, right relation) relation {
	back, ahead, on := d.seconds(0, 20), d.seconds(0, 20), append(extraMatches(d), equate("k", "k"))
	within := fmt.Sprintf("%s r WITHIN (%s, %s)", right.from(), lengthSQL(back), lengthSQL(ahead))
	if d.oneIn(2) {
		within += " GRACE PERIOD " + lengthSQL(d.seconds(0, 10))
	}
	return timedJoin(kind, left, right, kind.sql(left.from()+" l", within, on), append(on, notBefore(back), before(ahead+1)))
}

// joinedBetween has both bounds in ON. The range need not include the row's own time.
func joinedBetween(d dice, kind joinKind, left, right relation) relation {
	back := d.seconds(-10, 20)
	on := append(extraMatches(d), notBefore(back), before(d.seconds(1, 30)-back))
	if !d.oneIn(8) {
		on = append(on, equate("k", "k"))
	}
	return timedJoin(kind, left, right, kind.sql(left.from()+" l", right.from()+" r", on), on)
}

// joinedOneSided lets only the left's rows expire, so a padded row of the right has to be withdrawn.
func joinedOneSided(d dice, kind joinKind, left, right relation) relation {
	on := append(extraMatches(d), before(d.seconds(-5, 20)), equate("k", "k"))
	out := timedJoin(kind, left, right, kind.sql(left.from()+" l", right.from()+" r", on), on)
	out.forgets, out.changes = false, kind.right
	return out
}

func joinedByWindow(d dice, kind joinKind, left, right relation) relation {
	windows := newGrid(d)
	return joinedOnBounds(d, kind, windows.assign(left), windows.assign(right))
}

func joinedOnBounds(d dice, kind joinKind, left, right relation) relation {
	on := append(extraMatches(d), equate("k", "k"), equate(windowStart, windowStart), equate(windowEnd, windowEnd))
	return timedJoin(kind, left, right, kind.sql(left.from()+" l", right.from()+" r", on), on)
}

// knownAt returns the tables as they were when the query read a stream's row.
func (f *facts) knownAt(l row) *facts {
	round, then := max(int(l[roundColumn].number), f.began), &facts{tables: map[string][]version{}}
	for name, versions := range f.tables {
		then.tables[name] = slices.DeleteFunc(slices.Clone(versions), func(v version) bool { return v.round > round })
	}
	return then
}

// versionFor returns the version of a row's key at the row's time, or the earliest if all are later.
func versionFor(versions []version, l row) []row {
	versions = slices.DeleteFunc(versions, func(v version) bool { return v.row["id"] != l["k"] })
	if len(versions) == 0 {
		return nil
	}
	slices.SortStableFunc(versions, func(a, b version) int { return cmp.Compare(a.row.time(), b.row.time()) })
	time := max(l.time(), versions[0].row.time())
	return present(slices.DeleteFunc(versions, func(v version) bool { return v.row.time() > time }))
}
