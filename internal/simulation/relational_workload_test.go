package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// roundLength is how much event time passes in each round of writes.
const roundLength = 100 * second

// scenario is a query, the stored relations that it reads, and the writes to them.
type scenario struct {
	dice  dice
	setup *setup

	// push is the query's meaning with EMIT, and pull without. There is no pull if it has no selection.
	push, pull relation
	emit       string
	// streams and tables name the inputs, and derived holds the statements that make the relations between them and the query.
	streams, tables, derived []string

	// filed names the streams that are files, and so end after the first round.
	filed []string

	// delay is that of the streams' watermarks. Rows keep within it if orderly.
	delay   int64
	orderly bool
	// byArrival is true if the result depends on the order of one partition.
	byArrival bool
	// uniqueTimes gives no two rows of a stream the same time.
	uniqueTimes bool
	// nullTimes leaves some rows of streams without one.
	nullTimes bool
	// timedTables takes the time of a table's version from its row, so that versions can come out of order.
	timedTables bool
	// staysDeleted never brings a deleted key back.
	staysDeleted bool
	// lead is how far the streams' times are ahead of the tables'.
	lead int64

	keys   int64
	rounds [][]write
	// begins is the round in which each derived relation is created, and last the query.
	begins []int
}

// write is one statement's worth of input.
type write struct {
	to string
	// records are for a stream. Versions are for a table, and written when the clock shows time.
	records  []record
	versions []version
	time     int64
	// sql is the UPDATE or DELETE that makes the versions, if any does.
	sql string
}

func newScenario(d dice, ask func(*scenario)) *scenario {
	s := &setup{
		source: pick(d, native, kafka), partitions: 1, persistent: !d.oneIn(5),
		batchRows: pick(d, 1, 3, 16, 0), parallelism: pick(d, 1, 2, 3, 5), memoryLimit: pick[int64](d, 4<<10, 12<<10, tinyMemory, 256<<20),
	}
	if s.push = !s.persistent || d.oneIn(2); s.source == kafka {
		s.partitions = pick(d, 1, 2, 3, 5)
	}
	if s.persistent {
		s.restartOdds = pick(d, 0, 3)
		for range pick(d, 0, 2, 5) {
			s.crashes = append(s.crashes, d.IntN(pick(d, 10, 40, 150)))
		}
	}
	c := &scenario{dice: d, setup: s, emit: " EMIT CHANGES", delay: pick[int64](d, 0, 3, 30) * second, orderly: true}
	ask(c)
	for _, name := range c.streams {
		if d.oneIn(6) && !c.byArrival {
			c.filed = append(c.filed, name)
		}
	}
	c.orderly = c.orderly || c.push.repeats
	size := pick(d, 10, 40, 40, 100, 200)
	// More than a batch of rows, where the result cannot be many times that.
	if c.push.forgets && c.push.waits && d.oneIn(15) {
		size = 1200
	}
	c.keys = max(int64(size/pick(d, 2, 6)), 2)
	c.addRounds(int(d.between(1, 5)), size)
	for range len(c.derived) + 1 {
		c.begins = append(c.begins, pick(d, 0, d.IntN(len(c.rounds))))
	}
	slices.Sort(c.begins)
	return c
}

// asks sets a query that means the same with EMIT as without.
func (c *scenario) asks(r relation) {
	if r.changes && (r.opaque || r.key == nil && c.setup.persistent) {
		r = tallied(r)
	}
	if r.final {
		c.emit = " EMIT FINAL"
	}
	if c.push, c.pull = r, r; len(r.triggers) > 0 && c.dice.oneIn(3) {
		c.emit += pick(c.dice, r.triggers...)
	}
}

func (c *scenario) stream(name string) relation {
	if !slices.Contains(c.streams, name) {
		c.streams = append(c.streams, name)
	}
	return stream(name)
}

func (c *scenario) table(name string) relation {
	if !slices.Contains(c.tables, name) {
		c.tables = append(c.tables, name)
	}
	return table(name)
}

func createSQL(name string, r relation, emit string) string {
	return fmt.Sprintf("CREATE %s IF NOT EXISTS %s WITH (CONNECTOR='native') AS %s%s", kindSQL(r.changes), name, r.selection, emit)
}

// stored has a persistent query keep a relation.
func (c *scenario) stored(r relation) relation {
	r.name, r.triggers = fmt.Sprint("derived_", len(c.derived)), nil
	c.derived = append(c.derived, createSQL(r.name, r, map[bool]string{true: " EMIT FINAL"}[r.final]))
	return r
}

// anyOrder returns a relation whose rows do not depend on the order in which its inputs are read.
func (c *scenario) anyOrder(depth int) relation {
	d := c.dice
	switch {
	case depth > 0:
	case d.oneIn(3):
		return c.stream(pick(d, "a", "b"))
	case d.oneIn(10):
		windows := newGrid(d).aggregate(d, c.stream("a"), d.oneIn(2))
		return c.stored(relation{selection: windows.selection, rows: windows.rows, changes: true, opaque: true})
	default:
		return c.table(pick(d, "t", "u"))
	}
	input := func(depth int) relation {
		in := c.anyOrder(depth)
		if in.name == "" && (!in.changes || len(in.key) > 0 || in.opaque) && d.oneIn(3) {
			return c.stored(in)
		}
		return in
	}
	switch first := input(depth - 1); d.IntN(12) {
	case 0:
		return filtered(d, first)
	case 1:
		return distinct(first)
	case 2:
		return united(first, input(d.IntN(depth)))
	case 3, 4:
		return grouped(d, first)
	case 5, 6:
		return newRanking(d, pick(d, []string{"k"}, []string{"k"}, []string{"s"}, nil)...).over(first)
	case 7:
		return summarized(d, first)
	case 8:
		return joinedToItself(d, first)
	default:
		return joined(d, first, input(d.IntN(depth)))
	}
}

// joinedToItself reads one common table expression twice.
func joinedToItself(d dice, in relation) relation {
	shared := in
	shared.name = "shared"
	out := joined(d, shared, shared)
	out.selection = fmt.Sprintf("SELECT * FROM (WITH shared AS (SELECT %s FROM %s) %s)", valueList, in.from(), out.selection)
	return out
}

func askOfChanges(c *scenario) { c.asks(c.anyOrder(pick(c.dice, 1, 1, 2, 2, 3))) }

func askOfTwoStreams(c *scenario) {
	d := c.dice
	left, right := c.stream("a"), c.stream(pick(d, "a", "b", "b", "b"))
	// A reject does not say which side of a self-join set it aside.
	c.orderly = left.name == right.name || d.oneIn(2)
	join := pick(d, joinedWithin, joinedByWindow)
	if c.nullTimes = d.oneIn(2); c.nullTimes {
		join = pick(d, joinedBetween, joinedOneSided)
	}
	c.asks(join(d, pick(d, joinKinds...), left, right))
}

// askOverJoin puts something that goes by time on top of a join or a union of streams.
func askOverJoin(c *scenario) {
	d := c.dice
	kind := pick(d, joinKinds...)
	pairs := pick(d, joinedWithin, joinedBetween)(d, kind, c.stream("a"), c.stream("b"))
	if d.oneIn(4) {
		pairs = merged(c.stream("a"), c.stream("b"))
	}
	switch choice := d.IntN(4); {
	case kind.right || choice == 0:
		if d.oneIn(3) {
			pairs = c.stored(pairs)
		}
		c.asks(newGrid(d).aggregate(d, pairs, true))
	case choice == 1:
		c.asks(newGrid(d).aggregate(d, pairs, false))
	case choice == 2:
		c.asks(rankedByWindow(d, newGrid(d).assign(pairs)))
	default:
		c.asks(joinedBetween(d, pick(d, joinKinds...), pairs, c.stream(pick(d, "a", "c"))))
	}
}

// askOverWindows ranks or joins the results of windows.
func askOverWindows(c *scenario) {
	d := c.dice
	windows := newGrid(d)
	totals := func(name string) relation {
		r := windows.aggregate(d, c.stream(name), d.oneIn(2))
		if d.oneIn(3) {
			return c.stored(r)
		}
		return r
	}
	if first := totals("a"); d.oneIn(2) {
		c.asks(rankedByWindow(d, first))
	} else {
		c.asks(joinedOnBounds(d, pick(d, joinKinds...), first, totals(pick(d, "a", "b"))))
	}
}

func askOfVersions(c *scenario) {
	c.timedTables = c.dice.oneIn(2)
	// Once the watermark has passed a deletion, the key's next version is its earliest.
	c.staysDeleted = true
	c.push, c.pull = c.stream("a"), c.stream("a")
	for _, name := range pick(c.dice, []string{"t"}, []string{"t"}, []string{"t", "u"}, []string{"t", "t"}) {
		c.lookUp(c.table(name), func(f *facts, l row) []row { return versionFor(f.knownAt(l).tables[name], l) })
	}
	if c.dice.oneIn(4) {
		windows, seed := newGrid(c.dice), c.dice.Uint64()
		c.push, c.pull = windows.aggregate(newDice(seed, 0), c.push, true), windows.aggregate(newDice(seed, 0), c.pull, true)
		c.emit = " EMIT FINAL"
	}
}

func (c *scenario) keyedByID() relation {
	for {
		r := pick(c.dice, grouped, filtered, func(d dice, in relation) relation { return joined(d, in, c.table("u")) })(c.dice, c.table("t"))
		if slices.Equal(r.key, []string{"id"}) {
			return r
		}
	}
}

// askOfPresentRows looks up a derived table, all of whose versions are older than the stream.
func askOfPresentRows(c *scenario) {
	looked := c.stored(c.keyedByID())
	if c.lead = roundLength + c.delay; c.dice.oneIn(3) {
		looked = filtered(c.dice, looked)
	}
	c.push, c.pull = c.stream("a"), c.stream("a")
	c.lookUp(looked, func(f *facts, l row) []row { return looked.rows(f.knownAt(l)) })
}

// lookUp joins the query so far to a table by the table's key. For a row of the stream, seen gives the rows that it can meet.
func (c *scenario) lookUp(looked relation, seen func(f *facts, l row) []row) {
	kind, on := pick(c.dice, joinKinds[:2]...), append(extraMatches(c.dice), equate("k", "id"))
	join := func(in relation, seen func(f *facts, l row) []row) relation {
		return relation{
			selection: "SELECT l.id AS id, coalesce(r.k, l.k) AS k, r.v AS v, r.s AS s, l.ts AS ts " + kind.sql(in.from()+" l", looked.from()+" r", on),
			rows: func(f *facts) (rows []row) {
				for _, l := range in.rows(f) {
					rows = append(rows, kind.pairs([]row{l}, seen(f, l), on, func(l, r row) row {
						return l.with("k", cmp.Or(r["k"], l["k"])).with("v", r["v"]).with("s", r["s"])
					})...)
				}
				return rows
			},
		}
	}
	c.push, c.pull = join(c.push, seen), join(c.pull, func(f *facts, _ row) []row { return looked.rows(f) })
}

func askInOrder(c *scenario) {
	d, in := c.dice, c.stream("a")
	c.orderly = d.oneIn(2)
	switch d.IntN(6) {
	case 0:
		c.asks(rankedByWindow(d, newGrid(d).assign(in)))
	case 1:
		c.uniqueTimes, c.byArrival = true, c.setup.partitions == 1 && d.oneIn(2)
		c.asks(deduplicated(in, c.byArrival, d.oneIn(2)))
	case 2:
		c.uniqueTimes = true
		first := deduplicated(in, false, false)
		c.asks(relation{selection: first.selection, rows: first.rows, waits: true, final: true})
	default:
		c.uniqueTimes = c.setup.partitions > 1
		c.asks(running(d, in))
	}
}

func (c *scenario) newValues(id, time int64) row {
	d := c.dice
	r := row{"id": number(id), "ts": number(time), "k": number(d.Int64N(c.keys)), "v": number(d.IntN(7))}
	r["s"] = text(strings.Repeat(pick(d, "p", "q", "r"), pick(d, 1, 1, 40)))
	if d.oneIn(4) {
		r[pick(d, "k", "v", "s")] = value{}
	}
	return r
}

// addRounds makes about so many writes to each input. In each round the tables come first.
func (c *scenario) addRounds(rounds, size int) {
	histories, used := map[string][]version{}, map[string]bool{}
	for round := range rounds {
		var writes []write
		start := c.startOf(round)
		for i := range 4 * len(c.tables) {
			name := pick(c.dice, c.tables...)
			w := c.changeTable(name, histories[name], start+int64(i)*roundLength/int64(4*len(c.tables)), 1+size/rounds/2)
			for i := range w.versions {
				w.versions[i].round = round
			}
			if histories[name] = append(histories[name], w.versions...); len(w.versions) > 0 {
				writes = append(writes, w)
			}
		}
		for _, name := range c.streams {
			if round > 0 && slices.Contains(c.filed, name) {
				continue
			}
			for records := range slices.Chunk(c.newRecords(name, round, size/rounds, used), pick(c.dice, size, 1+size/rounds/3)) {
				writes = append(writes, write{to: name, records: records})
			}
		}
		c.rounds = append(c.rounds, writes)
	}
}

func (c *scenario) startOf(round int) int64 { return startOfClock + int64(round)*(roundLength+c.lead) }

func (c *scenario) newRecords(name string, round, count int, used map[string]bool) (records []record) {
	d, start := c.dice, c.startOf(round)+c.lead
	for i := range count {
		time := start + int64(i*roundLength/count/second*second) - d.seconds(0, c.delay/second)
		if !c.orderly && d.oneIn(6) {
			time -= d.seconds(0, roundLength/second)
		}
		if moment := fmt.Sprint(name, time); !c.uniqueTimes || !used[moment] {
			r := c.newValues(int64(round*count+i), time)
			if c.nullTimes && d.oneIn(20) {
				r["ts"] = value{}
			}
			r[roundColumn], r[rowTimeColumn], used[moment] = number(round), r["ts"], true
			if records = append(records, record{r, d.IntN(c.setup.partitions)}); !c.uniqueTimes && d.oneIn(10) {
				records = append(records, record{r, d.IntN(c.setup.partitions)})
			}
		}
	}
	return records
}

// deletedAt returns when a deletion takes effect. If versions have their time in a column, that is just after the key's latest.
func (c *scenario) deletedAt(id value, history []version, now int64) int64 {
	if !c.timedTables {
		return now
	}
	latest := int64(never)
	for _, v := range history {
		if v.row["id"] == id {
			latest = max(latest, v.row.time())
		}
	}
	return latest + 1
}

// changeTable returns an INSERT, an UPDATE or a DELETE.
func (c *scenario) changeTable(name string, history []version, time int64, most int) write {
	d, w := c.dice, write{to: name, time: time}
	divisor, choice := d.between(1, 5), d.IntN(5)
	chosen := where(present(history), func(r row) bool { return remainder(r["id"], divisor) == number(0) })
	switch choice {
	case 0:
		w.sql = fmt.Sprintf("DELETE FROM %s WHERE id %% %d = 0", name, divisor)
		for _, r := range chosen {
			w.versions = append(w.versions, version{row: row{"id": r["id"], "ts": number(c.deletedAt(r["id"], history, time))}, deleted: true})
		}
	case 1:
		column, to := pick(d, "k", "v"), number(d.Int64N(c.keys))
		w.sql = fmt.Sprintf("UPDATE %s SET %s = %s, ts = %s WHERE id %% %d = 0", name, column, to, timestampSQL(time), divisor)
		for _, r := range chosen {
			changed := maps.Clone(r)
			changed[column], changed["ts"] = to, number(time)
			w.versions = append(w.versions, version{row: changed})
		}
	default:
		for range 1 + d.IntN(most) {
			r := c.newValues(d.Int64N(c.keys), time)
			if c.timedTables {
				r["ts"] = number(time + d.seconds(-roundLength/second, roundLength/second))
			}
			if !c.staysDeleted || !slices.ContainsFunc(history, func(v version) bool { return v.deleted && v.row["id"] == r["id"] }) {
				w.versions = append(w.versions, version{row: r})
			}
		}
	}
	return w
}
