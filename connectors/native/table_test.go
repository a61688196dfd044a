package native

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
	"github.com/chronos-sql/chronos/window"
)

var everyLayout = []types.Type{types.Of(types.Double), types.Of(types.Bytes), types.DecimalOf(38, 0), types.Of(types.BigInt), types.Of(types.String)}

func layoutsBatch() *batch.Batch {
	b := batch.New(everyLayout)
	null := types.Value{Null: true}
	b.AppendValues(types.Value{Float: math.Copysign(0, -1)}, types.Value{Str: "\x00\x01"}, types.Value{Decimal: types.Int128{Hi: -5, Lo: 1 << 63}},
		types.Value{Int: math.MinInt64}, types.Value{Str: "text"})
	b.AppendValues(null, null, null, null, null)
	return b
}

func TestTableKeepsEveryLayoutAndNulls(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	want := layoutsBatch()
	for id, key := range [][]int{{1}, {3, 2}, nil} {
		table := f.tableOf(uint64(id), everyLayout, plan.Relation{Key: key})
		if key == nil {
			want.Sel = want.Sel[:1]
		}
		check(t, f.Commit(nil, Delivery{Spools: f.spool(want), Table: table}))
		source := table.Snapshot(nil)
		wanted := []int{4, 0, 1, 2, 3}
		got := read(t, newReader(t, source, 0, connectors.ReadOptions{Columns: wanted})).Batch
		equal(t, got.Len, len(want.Sel))
		for _, row := range got.Sel {
			for i, position := range wanted {
				equal(t, fmt.Sprintf("%#v", got.Cols[i].Get(row)), fmt.Sprintf("%#v", want.Cols[position].Get(row)))
			}
		}
		source.Close()
	}
}

func FuzzDecodeRow(f *testing.F) {
	seed := newRowCodec(layoutsBatch(), nil)
	f.Add(seed.appendValue(nil, 0))
	f.Add(seed.appendValue(nil, 1))
	f.Fuzz(func(t *testing.T, value []byte) {
		c := newRowCodec(batch.New(everyLayout), nil)
		if c.decode(nil, value) != nil {
			return
		}
		again := c.appendValue(nil, 0)
		check(t, c.decode(nil, again))
		equal(t, string(c.appendValue(nil, 1)), string(again))
	})
}

func TestSnapshotIsOneState(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	table := f.table(1)
	f.deliver(Delivery{Table: table}, puts(0, 1000)...)
	source := table.Snapshot(nil)
	defer source.Close()
	r := newReader(t, source, 0, connectors.ReadOptions{MaxRows: 10})
	first := read(t, r)
	equal(t, first.Next.Offset < bounds(t, source).End.Offset, true)
	rows := rowsOf(first.Batch)
	f.deliver(Delivery{Table: table}, put(500, "changed"), row{op: batch.Delete, key: 600}, put(2000, "new"))
	equalRows(t, append(rows, drain(t, r)...), puts(0, 1000))
	equal(t, read(t, r).Next, bounds(t, source).End)
}

var windowedColumns = []types.Type{types.Of(types.String), types.Of(types.Timestamp), types.Of(types.Timestamp)}

type windowRow struct {
	group      string
	start, end int64
}

func (f fixture) windowedTable(id uint64, columns []types.Type, rows ...windowRow) *Table {
	table := f.tableOf(id, columns, plan.Relation{Key: []int{0, 1, 2}, Window: &window.Spec{}})
	spool := f.NewSpool(1 << 20)
	for _, r := range rows {
		b := batch.New(columns)
		b.AppendValues(types.Value{Str: r.group}, types.Value{Int: r.start}, types.Value{Int: r.end})
		check(f.t, spool.Add(b))
	}
	check(f.t, f.Commit(nil, Delivery{Spools: []*Spool{spool}, Table: table}))
	return table
}

func windowsOf(t *testing.T, source connectors.Source) (rows []windowRow) {
	defer source.Close()
	r := newReader(t, source, 0, connectors.ReadOptions{Columns: []int{0, 1, 2}, MaxRows: 2})
	for chunk := (connectors.Chunk{}); !chunk.End; {
		if chunk = read(t, r); chunk.Batch != nil {
			c := chunk.Batch.Cols
			for _, i := range chunk.Batch.Sel {
				rows = append(rows, windowRow{strings.Clone(c[0].Strings[i]), c[1].Ints[i], c[2].Ints[i]})
			}
		}
	}
	return rows
}

func TestSnapshotByKey(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	all := []windowRow{{"a", -10, 0}, {"a", 0, 10}, {"a", 10, 20}, {"ab", 0, 10}, {"b", 0, 10}}
	table := f.windowedTable(1, windowedColumns, all...)
	group := func(name string) []types.Value { return []types.Value{types.StringValue(name)} }
	at := func(micros int64) *types.Value { return new(types.IntValue(types.Timestamp, micros)) }
	for _, c := range []struct {
		keys []plan.KeyRange
		want []windowRow
	}{
		{[]plan.KeyRange{{Prefix: group("a")}}, all[:3]},
		{[]plan.KeyRange{{Prefix: group("b")}, {Prefix: group("zz")}, {Prefix: group("ab")}}, all[3:]},
		{[]plan.KeyRange{{Prefix: group("a"), Low: at(0)}}, all[1:3]},
		{[]plan.KeyRange{{Prefix: group("a"), High: at(0)}}, all[:2]},
		{[]plan.KeyRange{{Prefix: group("a"), Low: at(10), High: at(0)}}, nil},
		{[]plan.KeyRange{{Prefix: append(group("a"), *at(0), *at(10))}}, all[1:2]},
		{[]plan.KeyRange{{Low: &group("aa")[0]}}, all[3:]},
	} {
		equal(t, fmt.Sprint(windowsOf(t, table.Snapshot(c.keys))), fmt.Sprint(c.want))
	}
}

func TestExpireAgreesWithAFilter(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	r := rand.New(rand.NewPCG(1, 1))
	var want []windowRow
	for group := range 600 {
		for start := r.Int64N(500) - 300; start < 500; start += 1 + r.Int64N(50) {
			want = append(want, windowRow{fmt.Sprintf("%03d", group), start, start + r.Int64N(100)})
		}
	}
	table := f.windowedTable(1, windowedColumns, want...)
	for _, before := range []int64{-1000, -250, -249, 300, 301, 450} {
		check(t, table.Expire(before))
		want = slices.DeleteFunc(want, func(w windowRow) bool { return w.end < before })
		equal(t, slices.Equal(windowsOf(t, table.Snapshot(nil)), want), true)
		// This is what spares the next call a scan.
		equal(t, table.oldestEnd, slices.MinFunc(want, func(a, b windowRow) int { return int(a.end - b.end) }).end)
	}
	f.windowedTable(1, windowedColumns, windowRow{"late", 0, 10})
	check(t, table.Expire(450))
	equal(t, slices.Equal(windowsOf(t, table.Snapshot(nil)), want), true)

	millis := []types.Type{types.Of(types.String), types.Of(types.BigInt), types.Of(types.BigInt)}
	table = f.windowedTable(2, millis, windowRow{"a", 0, 1}, windowRow{"a", 1, 2})
	check(t, table.Expire(1500))
	equal(t, fmt.Sprint(windowsOf(t, table.Snapshot(nil))), "[{a 1 2}]")
}

func TestSubscriberSeesEveryChangeWithItsOldRow(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	table := f.table(1)
	f.deliver(Delivery{Table: table}, put(1, "a"), put(2, "b"))
	source := table.Subscribe()
	defer source.Close()
	woken := false
	r := newReader(t, source, 0, connectors.ReadOptions{Wake: func() { woken = true }})
	f.deliver(Delivery{Table: table}, put(1, "c"), put(1, "d"), row{op: batch.Delete, key: 2}, row{op: batch.Delete, key: 9}, put(2, "e"))
	equal(t, woken, true)
	equalRows(t, drain(t, r), []row{
		put(1, "a"), put(2, "b"),
		{batch.Replaced, 1, "a", 1}, put(1, "c"), {batch.Replaced, 1, "c", 1}, put(1, "d"), {batch.Delete, 2, "b", 2}, put(2, "e"),
	})
	equal(t, read(t, r).Next, bounds(t, source).End)

	later := table.Subscribe()
	defer later.Close()
	other, err := later.NewReader(connectors.ReadOptions{})
	check(t, err)
	wantError(t, other.Assign(partitionName, bounds(t, source).End), sqlerr.ObjectNotInRequiredState, "not kept")
}

// follow folds a subscription until it has the row with key -1, checking each old row against what it has.
func follow(t *testing.T, table *Table, maxRows int) map[int64]row {
	source := table.Subscribe()
	defer source.Close()
	wake := make(chan struct{}, 1)
	r := newReader(t, source, 0, connectors.ReadOptions{MaxRows: maxRows, Wake: func() {
		select {
		case wake <- struct{}{}:
		default:
		}
	}})
	defer r.Close()
	state := map[int64]row{}
	for {
		rows := rowsOf(read(t, r).Batch)
		if _, last := state[-1]; rows == nil && last {
			return state
		} else if rows == nil {
			<-wake
		}
		for i, change := range rows {
			old, present := state[change.key]
			old.op = change.op
			if present == (change.op == batch.Put) || present && old != change {
				t.Errorf("got %v with %v present", change, old)
			}
			if change.op == batch.Replaced && (i+1 == len(rows) || rows[i+1].key != change.key) {
				t.Errorf("%v was parted from its Put", change)
			}
			foldInto(state, rows[i:i+1])
		}
	}
}

func TestSubscribersJoinAtAnyMoment(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	f.limits.batchBytes = 16 << 10
	table := f.table(1)
	r := rand.New(rand.NewPCG(2, 2))
	want := map[int64]row{}
	states := make([]map[int64]row, 6)
	var subscribers sync.WaitGroup
	for step := range 60 {
		if i := step / 10; step%10 == 5 {
			subscribers.Go(func() { states[i] = follow(t, table, []int{1, 2, 3, 50, 1024, 5000}[i]) })
		}
		rows := randomRows(r, []int{1, 20, 900}[r.IntN(3)])
		if step == 59 {
			rows = append(rows, put(-1, "last"))
		}
		f.deliver(Delivery{Table: table}, rows...)
		foldInto(want, rows)
	}
	subscribers.Wait()
	for _, state := range states {
		equal(t, maps.Equal(state, want), true)
	}
	f.deliver(Delivery{Table: table}, put(1, "unwatched"))
	equal(t, f.stored(keyspace{storage.ChangesPrefix}.at(1).tag(entryTag)), 0)
}

func TestAStalledSubscriberIsCutOffAlone(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	f.limits.lagBytes = 2 << 20
	table := f.table(1)
	stalled, keen := table.Subscribe(), table.Subscribe()
	defer stalled.Close()
	defer keen.Close()
	r := newReader(t, keen, 0, connectors.ReadOptions{})
	changes := 0
	for range 40 {
		f.deliver(Delivery{Table: table}, put(1, strings.Repeat("x", 100<<10)))
		changes += len(drain(t, r))
	}
	equal(t, changes, 79)
	equal(t, table.changes.Bytes() < maxBlockBytes, true)
	_, err := newReader(t, stalled, 0, connectors.ReadOptions{}).Read(partitionName)
	wantError(t, err, sqlerr.LimitExceeded, "more than 2 MiB behind")
}
