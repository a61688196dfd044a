package simulation

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/storage"
)

func TestRelationalQueries(t *testing.T) {
	for i, family := range []struct {
		name  string
		ask   func(*scenario)
		seeds uint64
	}{
		{"changes", askOfChanges, 30}, {"two streams", askOfTwoStreams, 15}, {"over a join", askOverJoin, 8},
		{"over windows", askOverWindows, 6}, {"versions", askOfVersions, 8}, {"present rows", askOfPresentRows, 6}, {"in order", askInOrder, 15},
	} {
		t.Run(family.name, func(t *testing.T) {
			eachSeed(t, family.seeds, func(t *testing.T, seed uint64) { try(t, newScenario(newDice(seed, uint64(i)), family.ask)) })
		})
	}
}

// trial is one scenario as it runs.
type trial struct {
	*run
	c *scenario
	// written is all the input so far, and logs the streams' part of it by name and partition.
	written facts
	logs    map[string][][]row
	// created counts the definitions that have been made for good.
	created int
	// round is the present one, and declared that in which the cursor was.
	round, declared int
}

func try(t *testing.T, c *scenario) {
	goroutines := runtime.NumGoroutine()
	r := &trial{run: newEmptyRun(t, c.dice, c.setup), c: c, logs: map[string][][]row{}}
	r.written = facts{streams: map[string][]row{}, tables: map[string][]version{}}
	r.statements = func() []string {
		return slices.Concat(r.inputsSQL(), c.derived, []string{c.push.selection + c.emit, fmt.Sprint("-- created in rounds ", c.begins, ", with files for ", c.filed)})
	}
	r.playRounds()
	r.checkGoroutines(goroutines)
}

func (r *trial) playRounds() {
	if r.source == kafka {
		defer r.startKafka(slices.Concat(r.c.streams, r.c.tables)...)()
	}
	r.open()
	defer r.close()
	for _, name := range r.c.filed {
		r.writeFiles(name, make([][]row, r.partitions))
	}
	for _, definition := range r.inputsSQL() {
		r.durably(func() { r.query(definition) })
	}
	for r.round = range r.c.rounds {
		r.note("round %d", r.round)
		r.playRound(r.c.rounds[r.round])
		if r.settle(); !r.c.push.waits {
			r.checkResults()
		}
		if r.persistent && r.begun() && r.c.orderly && r.happens(2*r.restartOdds) {
			r.startOver()
		}
	}
	r.note("last watermark")
	for _, name := range r.c.streams {
		if !slices.Contains(r.c.filed, name) {
			r.durably(func() { r.query(fmt.Sprintf("ALTER STREAM %s ADVANCE WATERMARK TO %s", name, timestampSQL(afterAll))) })
		}
	}
	r.settle()
	r.checkResults()
	// One last restart shows that the results were durable, and are not given again.
	if r.disk.disarm(); r.persistent {
		r.reopen()
		r.flush()
		r.checkResults()
	}
	if !r.c.byArrival {
		r.expectRows("the pull query", r.query(r.c.pull.selection), r.c.pull.rows(&r.written))
	}
	if r.close(); r.c.push.forgets {
		r.checkRowsAreForgotten()
	}
}

func (r *trial) playRound(writes []write) {
	tables := slices.DeleteFunc(slices.Clone(writes), func(w write) bool { return w.versions == nil })
	streams := writes[len(tables):]
	// A query that starts in this round may find the streams' backlog older than the tables' rows.
	backlog := r.round <= slices.Max(r.c.begins) && r.dice.oneIn(2) || r.round == 0 && len(r.c.filed) > 0
	if backlog {
		r.writeAll(streams)
	}
	r.writeAll(tables)
	r.clock.Store(r.c.startOf(r.round + 1))
	r.durably(func() { r.start() })
	if !backlog {
		r.writeAll(streams)
	}
}

// durably does something until no crash undoes it.
func (r *trial) durably(do func()) {
	for do(); r.disk.crashed(); do() {
		r.reopen()
	}
}

func (r *trial) begun() bool { return r.round >= slices.Max(r.c.begins) }

// start creates the queries that are due, and the cursors that are missing.
func (r *trial) start() {
	definitions := r.c.derived
	if r.persistent {
		definitions = append(slices.Clip(definitions), createSQL(resultName, r.c.push, r.c.emit))
	}
	for i := r.created; i < len(definitions) && r.c.begins[i] <= r.round; i++ {
		if r.awaitLookedUp(); r.query(definitions[i]) == nil && !r.disk.crashed() {
			r.created = i + 1
		}
	}
	r.awaitLookedUp()
	declare := func(selection string) *cursor {
		r.cursors++
		c := &cursor{name: fmt.Sprint("cursor_", r.cursors)}
		r.query(fmt.Sprintf("DECLARE %s CURSOR FOR %s", c.name, selection))
		return c
	}
	if r.begun() && r.push && r.cursor == nil {
		r.cursor, r.declared = declare(r.c.push.selection+r.c.emit), r.round
	}
	if r.begun() && r.persistent && r.c.push.changes && r.subscriber == nil && r.dice.oneIn(2) {
		r.subscriber = declare("SELECT * FROM " + resultName + " EMIT CHANGES")
	}
}

// awaitLookedUp brings a derived table up to date, since a stream waits only for the rows that the table has.
func (r *trial) awaitLookedUp() {
	if r.c.lead > 0 {
		r.flush()
	}
}

// settle returns once all the input has had its effect, and every period has ended.
func (r *trial) settle() {
	if r.happens(r.restartOdds) {
		r.interrupt()
	}
	r.durably(func() {
		r.start()
		if r.flush(); strings.Contains(r.c.emit, everySecond) {
			r.clock.Add(second)
			r.flush()
		}
	})
}

// startOver has the persistent query read its input again, which must lead to the same result.
func (r *trial) startOver() {
	if r.c.push.changes && len(r.c.derived) == 0 && r.dice.oneIn(2) {
		r.note("reset")
		r.durably(func() { r.query("ALTER QUERY " + resultName + " RESET TO EARLIEST") })
	} else {
		r.note("drop")
		r.query("CLOSE ALL")
		r.cursor, r.subscriber = nil, nil
		r.durably(func() { r.query("DROP " + kindSQL(r.c.push.changes) + " IF EXISTS " + resultName) })
		r.created = len(r.c.derived)
		r.c.begins[r.created] = r.round
	}
	r.settle()
}

func (r *trial) inputsSQL() (list []string) {
	const columns = "k BIGINT, v INTEGER, s VARCHAR, ts TIMESTAMP"
	connector := func(name string) string {
		if slices.Contains(r.c.filed, name) {
			return fmt.Sprintf("CONNECTOR='file', PATH='%s*%s'", name, fileSuffix)
		} else if r.source == native {
			return "CONNECTOR='native'"
		}
		return fmt.Sprintf("KAFKA_TOPIC='%s', FORMAT='JSON', IDLE_TIMEOUT='%d seconds'", name, idleTimeout/second)
	}
	for _, name := range r.c.streams {
		list = append(list, fmt.Sprintf("CREATE STREAM IF NOT EXISTS %s (id BIGINT, %s, WATERMARK FOR ts AS ts - %s) WITH (%s)",
			name, columns, intervalSQL(r.c.delay), connector(name)))
	}
	for _, name := range r.c.tables {
		with := connector(name)
		if r.c.timedTables {
			with += ", TIMESTAMP='ts'"
		}
		list = append(list, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (id BIGINT PRIMARY KEY, %s) WITH (%s)", name, columns, with))
	}
	return list
}

func (r *trial) writeAll(writes []write) {
	for _, w := range writes {
		// A native table's versions take their time from the clock.
		r.clock.Store(max(r.clock.Load(), w.time))
		before := r.contents(w.to)
		switch r.remember(w); {
		case slices.Contains(r.c.filed, w.to):
			r.writeFiles(w.to, r.logs[w.to])
		case r.source == kafka:
			r.produceWrite(w)
		default:
			r.store(w, before)
		}
	}
}

func (r *trial) writeFiles(name string, partitions [][]row) {
	for p, rows := range partitions {
		var content []byte
		for _, each := range rows {
			content = append(append(content, r.encode(each)...), '\n')
		}
		r.must(os.WriteFile(filepath.Join(r.folder, fmt.Sprint(name, p, fileSuffix)), content, 0o600))
	}
}

func (r *trial) contents(name string) []row {
	return slices.Concat(r.written.streams[name], present(r.written.tables[name]))
}

func (r *trial) remember(w write) {
	if w.versions != nil {
		r.written.tables[w.to] = append(r.written.tables[w.to], w.versions...)
	} else if r.logs[w.to] == nil {
		r.logs[w.to] = make([][]row, r.partitions)
	}
	for _, each := range w.records {
		r.written.streams[w.to] = append(r.written.streams[w.to], each.row)
		r.logs[w.to][each.partition] = append(r.logs[w.to][each.partition], each.row)
	}
}

func (w write) rows() (rows []row) {
	for _, each := range w.records {
		rows = append(rows, each.row)
	}
	for _, v := range w.versions {
		rows = append(rows, v.row)
	}
	return rows
}

// store makes a write to a native relation, which after a crash must have all of it or none.
func (r *trial) store(w write, before []row) {
	statement := w.sql
	if statement == "" {
		var tuples []string
		for _, each := range w.rows() {
			time := "NULL"
			if each["ts"].valid {
				time = timestampSQL(each.time())
			}
			tuples = append(tuples, fmt.Sprintf("(%s, %s, %s, %s, %s)", each["id"], each["k"], each["v"], each["s"], time))
		}
		statement = fmt.Sprintf("INSERT INTO %s VALUES %s", w.to, strings.Join(tuples, ", "))
	}
	again := false
	r.durably(func() {
		if !again || difference(r.query("SELECT * FROM "+w.to), before) == "" {
			r.query(statement)
		}
		if again {
			r.expectRows(w.to+" after a crash", r.query("SELECT * FROM "+w.to), r.contents(w.to))
		}
		again = true
	})
}

func (r *trial) produceWrite(w write) {
	var list []*kgo.Record
	for _, each := range w.records {
		list = append(list, &kgo.Record{Topic: w.to, Partition: int32(each.partition), Value: r.encode(each.row)})
	}
	for _, v := range w.versions {
		id := v.row["id"]
		change := &kgo.Record{Topic: w.to, Partition: int32(id.number) % int32(r.partitions), Key: []byte(id.String()), Timestamp: time.UnixMilli(w.time)}
		if list = append(list, change); !v.deleted {
			change.Value = r.encode(v.row)
		}
	}
	r.must(r.producer.ProduceSync(r.ctx, list...).FirstErr())
}

func (r *trial) checkResults() {
	q := r.c.push
	if r.cursor != nil {
		want := q.rows(r.takenBy(r.cursor.name, r.declared))
		r.expectRows("the push query", r.foldChanges("the push query", r.cursor.rows, q.key), want)
	}
	if !r.persistent || !r.begun() {
		return
	}
	rows := r.query("SELECT * FROM " + resultName)
	r.expectRows("the persistent query", rows, q.rows(r.takenBy(resultName, slices.Max(r.c.begins))))
	if r.subscriber != nil {
		r.expectRows("the subscriber", r.foldChanges("the subscriber", r.subscriber.rows, q.key), rows)
	}
}

// takenBy returns the input without the rows that a query has set aside, each of which must have been behind its partition's watermark.
func (r *trial) takenBy(queryName string, began int) *facts {
	taken := &facts{streams: maps.Clone(r.written.streams), tables: r.written.tables, began: began}
	for _, found := range r.query("SELECT * FROM chronos.rejects") {
		name, position := found["source"].text, int(found["position"].number)
		partition, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(found["partition"].text, name), fileSuffix))
		if slices.Contains(r.c.filed, name) {
			position-- // Lines count from 1.
		}
		if err != nil || r.c.orderly || found["reason"].text != "late" {
			r.fail("a row was set aside: %v", found)
		}
		if found["query"].text != queryName {
			continue
		}
		log := r.logs[name][partition]
		late := log[position]
		at := slices.IndexFunc(taken.streams[name], func(each row) bool { return maps.Equal(each, late) })
		if at < 0 || !slices.ContainsFunc(log[:position], func(earlier row) bool { return earlier.time()-r.c.delay > late.time() }) {
			r.fail("a row was set aside twice, or was not late: %v", found)
		}
		taken.streams[name] = slices.Delete(slices.Clone(taken.streams[name]), at, at+1)
	}
	return taken
}

var comparedColumns = append(slices.Clip(resultColumns), copiesColumn)

// foldChanges applies changes in order, and fails on any that a consumer could not apply.
func (r *trial) foldChanges(name string, changes []row, key []string) (rows []row) {
	identity, held := key, results{}
	if key == nil {
		identity = comparedColumns
	}
	for _, change := range changes {
		id := change.show(identity)
		switch old := held[id]; {
		case withdraws(change) && (!r.c.push.changes || len(old) == 0 || old[0].show(comparedColumns) != change.show(comparedColumns)):
			r.fail("%s withdrew %s, and had %v", name, change.show(comparedColumns), old)
		case withdraws(change):
			held[id] = old[1:]
		case key == nil || !r.c.push.changes || change[opColumn].text == "insert":
			held[id] = append(old, change)
		default:
			held[id] = []row{change}
		}
	}
	return slices.Concat(slices.Collect(maps.Values(held))...)
}

func (r *run) expectRows(name string, got, want []row) {
	if diff := difference(got, want); diff != "" {
		r.fail("%s has %d rows, want %d:\n%s", name, len(got), len(want), diff)
	}
}

// difference describes the first few rows of which two multisets have different numbers, or returns "".
func difference(got, want []row) string {
	gotten, wanted := byGroup(got, comparedColumns), byGroup(want, comparedColumns)
	all := maps.Clone(gotten)
	maps.Copy(all, wanted)
	var lines []string
	for _, shown := range slices.Sorted(maps.Keys(all)) {
		if g, w := len(gotten[shown]), len(wanted[shown]); g != w && len(lines) < maxDifferences {
			lines = append(lines, fmt.Sprintf("  got %d, want %d of %s", g, w, shown))
		}
	}
	return strings.Join(lines, "\n")
}

// checkRowsAreForgotten looks in the closed data directory, where operators may have nothing but their watermarks.
func (r *trial) checkRowsAreForgotten() {
	db, err := storage.Open(dataDir, storage.Options{FS: r.disk.memory})
	r.must(err)
	defer func() { r.must(db.Close()) }()
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: []byte{storage.StatePrefix}, UpperBound: []byte{storage.StatePrefix + 1}})
	r.must(err)
	defer func() { r.must(it.Close()) }()
	for ok := it.First(); ok; ok = it.Next() {
		key := it.Key()
		_, query := binary.Uvarint(key[1:])
		if _, operator := binary.Uvarint(key[1+query:]); key[1+query+operator] != 'w' {
			r.fail("operator state is left behind: %q", key)
		}
	}
}
