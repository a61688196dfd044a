package native

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/storage"
)

// Diff passes emit, in key order, the Puts and Deletes that would give t the rows of another table, which has t's key
// and columns and perhaps more. Rows are compared by that many leading columns, and not by their time. Windows that ended
// before the given microsecond are left out. The batches are borrowed. Nothing may write either table meanwhile.
func (t *Table) Diff(to *Table, columns int, before int64, emit func(*batch.Batch) error) (err error) {
	var sides [2]*pebble.Iterator
	for i, table := range []*Table{t, to} {
		if sides[i], err = t.store.db.NewIter(&pebble.IterOptions{LowerBound: table.rows, UpperBound: table.rows.end()}); err != nil {
			return storage.Corrupt(err)
		}
		defer func() { err = cmp.Or(err, storage.Corrupt(sides[i].Close())) }()
		sides[i].First()
	}
	old, now := sides[0], sides[1]
	d := differences{table: to, before: before, codec: newRowCodec(batch.New(to.types()), to.schema.Key), emit: emit}
	compared := d.codec.rest[:columns-len(to.schema.Key)]
	for err == nil && (old.Valid() || now.Valid()) {
		order := 1
		if !now.Valid() {
			order = -1
		} else if old.Valid() {
			order = bytes.Compare(old.Key()[len(t.rows):], now.Key()[len(to.rows):])
		}
		switch {
		case order < 0:
			err = d.add(batch.Delete, old, batch.NoTime)
		case order > 0:
			err = d.add(batch.Put, now, batch.NoTime)
		case !sameValues(old.Value(), now.Value(), compared):
			// Those who order a key's versions by time must take this one for the latest.
			replaced, _ := binary.Varint(old.Value())
			err = d.add(batch.Put, now, replaced)
		}
		if order <= 0 {
			old.Next()
		}
		if order >= 0 {
			now.Next()
		}
	}
	if err != nil {
		return err
	}
	return d.flush()
}

// sameValues compares a stored row, which may lack some NULLs at its end, with the leading columns of a whole one.
func sameValues(old, whole []byte, columns []*batch.Vector) bool {
	withoutTime := func(stored []byte) []byte {
		_, size := binary.Varint(stored)
		return stored[max(size, 0):]
	}
	old, whole = withoutTime(old), withoutTime(whole)
	leading := whole[:len(whole)-len(batch.SkipRow(batch.View(whole), columns))]
	return bytes.Equal(bytes.TrimRight(old, "\x00"), bytes.TrimRight(leading, "\x00"))
}

// differences gathers a Diff's rows into batches.
type differences struct {
	table  *Table
	before int64
	codec  rowCodec
	size   int
	emit   func(*batch.Batch) error
}

func (d *differences) add(op batch.Op, row *pebble.Iterator, earliest int64) error {
	key, value, b := row.Key()[len(d.table.rows):], row.Value(), d.codec.batch
	if d.table.schema.Windowed {
		if _, end := d.table.window(key); end < d.before {
			return nil
		}
	}
	b.Ops = append(b.Ops, op)
	if err := d.codec.decode(key, value); err != nil {
		return err
	}
	b.Time[b.Len-1] = max(b.Time[b.Len-1], earliest)
	if d.size += len(key) + len(value); b.Len < batch.DefaultRows && d.size < maxBlockBytes {
		return nil
	}
	return d.flush()
}

func (d *differences) flush() error {
	b := d.codec.batch
	if b.Len == 0 {
		return nil
	}
	err := d.emit(b)
	b.Reset(0)
	d.size = 0
	return err
}
