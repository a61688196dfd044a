package native

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
)

var columns = []types.Type{types.Of(types.BigInt), types.Of(types.String)}

// row is a row of those columns.
type row struct {
	op   batch.Op
	key  int64
	text string
	time int64
}

func put(key int64, text string) row { return row{batch.Put, key, text, key} }

func puts(from, to int64) (rows []row) {
	for key := from; key < to; key++ {
		rows = append(rows, put(key, fmt.Sprint("row ", key)))
	}
	return rows
}

func batchOf(rows ...row) *batch.Batch {
	b := batch.New(columns)
	for i, r := range rows {
		b.AppendValues(types.Value{Int: r.key}, types.Value{Str: r.text})
		b.Time[i], b.Ops = r.time, append(b.Ops, r.op)
	}
	return b
}

func rowsOf(b *batch.Batch) (rows []row) {
	if b == nil {
		return nil
	}
	for _, i := range b.Sel {
		rows = append(rows, row{b.Op(i), b.Cols[0].Ints[i], strings.Clone(b.Cols[1].Strings[i]), b.Time[i]})
	}
	return rows
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func equalRows(t testing.TB, got, want []row) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("row %d is %.40v, want %.40v", i, got[i], want[i])
		}
	}
	equal(t, len(got), len(want))
}

func wantError(t testing.TB, err error, code sqlerr.Code, text string) {
	t.Helper()
	if err == nil || sqlerr.From(err).Code != code || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %s with %q", err, code, text)
	}
}

// fixture is a store whose helpers fail the test.
type fixture struct {
	*Store
	t testing.TB
}

func openOn(t testing.TB, files vfs.FS) fixture {
	t.Helper()
	db, err := storage.Open("data", storage.Options{FS: files, Memory: 8 << 20, Log: slog.New(slog.DiscardHandler)})
	check(t, err)
	s, err := Open(db)
	check(t, err)
	return fixture{s, t}
}

// newFixture closes its database when the test ends, which fails if a snapshot or iterator has leaked.
func newFixture(t testing.TB, files vfs.FS) fixture {
	f := openOn(t, files)
	t.Cleanup(f.close)
	return f
}

func (f fixture) close() { check(f.t, f.db.Close()) }

func (f fixture) log(id uint64) *Log {
	l, err := f.Log(id, columns)
	check(f.t, err)
	return l
}

func (f fixture) tableOf(id uint64, columns []types.Type, r plan.Relation) *Table {
	r.ID, r.Name = id, "totals"
	for _, t := range columns {
		r.Columns = append(r.Columns, plan.Column{Column: types.Column{Type: t}})
	}
	table, err := f.Table(&r)
	check(f.t, err)
	return table
}

func (f fixture) table(id uint64) *Table { return f.tableOf(id, columns, plan.Relation{Key: []int{0}}) }

func (f fixture) spool(batches ...*batch.Batch) []*Spool {
	s := f.NewSpool(1 << 20)
	for _, b := range batches {
		check(f.t, s.Add(b))
	}
	return []*Spool{s}
}

func (f fixture) deliver(d Delivery, rows ...row) {
	f.t.Helper()
	d.Spools = f.spool(batchOf(rows...))
	check(f.t, f.Commit(nil, d))
}

// alter commits a batch that change fills.
func (f fixture) alter(change func(*pebble.Batch) error) {
	f.t.Helper()
	b := f.db.NewBatch()
	defer b.Close()
	check(f.t, change(b))
	check(f.t, f.Commit(b))
}

// stored counts the keys with a prefix.
func (f fixture) stored(prefix keyspace) (count int) {
	check(f.t, scan(f.db, prefix, prefix.end(), func(_, _ []byte) (bool, error) {
		count++
		return true, nil
	}))
	return count
}

func bounds(t testing.TB, source connectors.Source) connectors.Partition {
	t.Helper()
	partitions, err := source.Partitions(context.Background())
	check(t, err)
	return partitions[0]
}

func newReader(t testing.TB, source connectors.Source, from int64, o connectors.ReadOptions) connectors.Reader {
	t.Helper()
	if o.Columns == nil {
		o.Columns = []int{0, 1}
	}
	r, err := source.NewReader(o)
	check(t, err)
	check(t, r.Assign(partitionName, connectors.Position{Offset: from}))
	return r
}

func read(t testing.TB, r connectors.Reader) connectors.Chunk {
	t.Helper()
	chunk, err := r.Read(partitionName)
	check(t, err)
	return chunk
}

// drain reads until there are no more rows for now.
func drain(t testing.TB, r connectors.Reader) (rows []row) {
	t.Helper()
	for {
		chunk := read(t, r)
		rows = append(rows, rowsOf(chunk.Batch)...)
		if chunk.Batch == nil || chunk.End {
			return rows
		}
	}
}

// readAll reads a source from its start, and closes it.
func readAll(t testing.TB, source connectors.Source) []row {
	t.Helper()
	defer source.Close()
	r := newReader(t, source, bounds(t, source).Start.Offset, connectors.ReadOptions{MaxRows: 300})
	defer r.Close()
	return drain(t, r)
}
