package native

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
)

// Finder reads single rows of a table by their whole key, with no snapshot. It is for one goroutine.
type Finder struct {
	table *Table
	rowPicker
	encoder keyEncoder
	key     []byte
}

// NewFinder returns a finder of some of the table's columns.
func (t *Table) NewFinder(columns []int) *Finder {
	return &Finder{table: t, rowPicker: t.newRowPicker(columns), encoder: t.newKeyEncoder()}
}

// Find returns the committed row of a key, borrowed until the next call, or nil. It is
// unsure if a commit was under way or the table has failed, and a Snapshot must then answer.
func (f *Finder) Find(key []types.Value) (row *batch.Batch, sure bool, err error) {
	t := f.table
	f.key = f.encoder.append(f.key[:0], key)
	f.codec.batch.Reset(0)

	turn := t.turns.Load()
	value, closer, err := t.store.db.Get(f.key)
	if err == nil {
		defer closer.Close()
	}
	switch {
	case turn%2 == 1 || t.turns.Load() != turn || t.check() != nil:
		return nil, false, nil
	case errors.Is(err, pebble.ErrNotFound):
		return nil, true, nil
	case err == nil:
		err = f.codec.decode(f.key[len(t.rows):], value)
	}
	return f.picked(), true, storage.Corrupt(err)
}
