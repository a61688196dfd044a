package native

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
)

// Finder reads single rows of a table by their whole key, with no snapshot and no lock. It is for one goroutine.
type Finder struct {
	table  *Table
	codec  rowCodec
	wanted batch.Batch
	key    []byte
}

// NewFinder returns a finder of some of the table's columns.
func (t *Table) NewFinder(columns []int) *Finder {
	all := batch.New(t.types())
	return &Finder{table: t, codec: newRowCodec(all, t.schema.Key), wanted: batch.Batch{Cols: pick(all.Cols, columns)}}
}

// Find returns the committed row of a key, borrowed until the next call, or nil. It is
// unsure if a commit was under way or the table has failed, and a Snapshot must then answer.
func (f *Finder) Find(key []types.Value) (row *batch.Batch, sure bool, err error) {
	t, all := f.table, f.codec.batch
	all.Reset(1)
	for i, value := range key {
		f.codec.key[i].Set(0, value)
	}
	f.key = batch.AppendKey(append(f.key[:0], t.rows...), f.codec.key, 0)
	all.Reset(0)

	turn := t.turns.Load()
	value, closer, err := t.store.db.Get(f.key)
	if err == nil {
		defer closer.Close()
	}
	switch {
	case turn%2 == 1 || t.turns.Load() != turn || t.broken.Load():
		return nil, false, nil
	case errors.Is(err, pebble.ErrNotFound):
		return nil, true, nil
	case err == nil:
		err = f.codec.decode(f.key[len(t.rows):], value)
	}
	f.wanted.Len, f.wanted.Sel, f.wanted.Time = all.Len, all.Sel, all.Time
	return &f.wanted, true, storage.Corrupt(err)
}
