package native

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/exec/batch"
)

// foldOverhead is about what a key costs to fold and write, beyond its own bytes and its value's.
const foldOverhead = 96

var errOverBudget = errors.New("the rows do not fit in one batch")

// fold reduces the changes to a table to the last of each key.
type fold struct {
	table *Table
	// budget is how many more bytes it may take.
	budget int64

	index map[string]int32
	rows  []foldedRow
	arena batch.Arena

	decoder    *batch.BlockDecoder
	key, value []byte
}

type foldedRow struct {
	// value is empty if the key has no row.
	key, value string
}

func newFold(t *Table, budget int64) *fold {
	all := make([]int, len(t.schema.Columns))
	for i := range all {
		all[i] = i
	}
	return &fold{table: t, budget: budget, index: map[string]int32{}, decoder: batch.NewBlockDecoder(t.schema.Columns, all)}
}

// backwards folds from the last row, so that a superseded one costs only a look-up.
func (f *fold) backwards(blocks []block) error {
	for _, rows := range slices.Backward(blocks) {
		b, err := f.decoder.Decode(rows.data)
		if err != nil {
			return err
		}
		codec := newRowCodec(b, f.table.schema.Key)
		for row := int32(b.Len) - 1; row >= 0; row-- {
			f.key = batch.AppendKey(f.key[:0], codec.key, row)
			if _, seen := f.index[string(f.key)]; !seen {
				f.add().value = f.encode(&codec, row)
			}
		}
		if f.budget < 0 {
			return errOverBudget
		}
	}
	return nil
}

// forwards folds from the first row, and passes emit every change with the row that it replaces.
func (f *fold) forwards(blocks []block, emit func(block) error) error {
	t := f.table
	stored, err := t.store.db.NewIter(&pebble.IterOptions{LowerBound: t.rows, UpperBound: t.rows.end(), UseL6Filters: true})
	if err != nil {
		return err
	}
	defer stored.Close()
	changes := changeWriter{codec: newRowCodec(batch.New(t.schema.Columns), t.schema.Key), fold: f, emit: emit}
	for _, rows := range blocks {
		b, err := f.decoder.Decode(rows.data)
		if err != nil {
			return err
		}
		codec := newRowCodec(b, t.schema.Key)
		for _, row := range b.Sel {
			f.key = batch.AppendKey(f.key[:0], codec.key, row)
			folded, err := f.find(stored)
			if err != nil {
				return err
			}
			old := folded.value
			folded.value = f.encode(&codec, row)
			if err := changes.write(folded.key, old, folded.value); err != nil {
				return err
			}
		}
		if f.budget < 0 {
			return errOverBudget
		}
	}
	return changes.flush()
}

// add starts a row for the current key.
func (f *fold) add() *foldedRow {
	key := f.arena.Copy(batch.View(f.key))
	f.index[key] = int32(len(f.rows))
	f.rows = append(f.rows, foldedRow{key: key})
	f.budget -= int64(len(key)) + foldOverhead
	return &f.rows[len(f.rows)-1]
}

// find returns the current key's row, which starts out as the stored one.
func (f *fold) find(stored *pebble.Iterator) (*foldedRow, error) {
	if i, seen := f.index[string(f.key)]; seen {
		return &f.rows[i], nil
	}
	row := f.add()
	f.value = append(append(f.value[:0], f.table.rows...), f.key...)
	if !stored.SeekPrefixGE(f.value) {
		return row, stored.Error()
	}
	value, err := stored.ValueAndErr()
	row.value = f.keep(value)
	return row, err
}

func (f *fold) encode(codec *rowCodec, row int32) string {
	if codec.batch.Op(row) != batch.Put {
		return ""
	}
	f.value = codec.appendValue(f.value[:0], row)
	return f.keep(f.value)
}

func (f *fold) keep(value []byte) string {
	f.budget -= int64(len(value))
	return f.arena.Copy(batch.View(value))
}

// write adds the folded rows to b in key order, which a memtable takes fastest.
func (f *fold) write(b *pebble.Batch) error {
	t := f.table
	slices.SortFunc(f.rows, func(a, b foldedRow) int { return strings.Compare(a.key, b.key) })
	key := bytes.Clone(t.rows)
	for _, row := range f.rows {
		key = append(key[:len(t.rows)], row.key...)
		if row.value == "" {
			if err := b.Delete(key, nil); err != nil {
				return err
			}
			continue
		}
		if t.schema.Windowed {
			_, end := t.window(key)
			t.oldestEnd = min(t.oldestEnd, end)
		}
		if err := b.Set(key, batch.BytesOf(row.value), nil); err != nil {
			return err
		}
	}
	return nil
}

// changeWriter makes blocks of changes. A Replaced row and its Put share one.
type changeWriter struct {
	codec   rowCodec
	fold    *fold
	emit    func(block) error
	size    int
	encoded []byte
}

// write records that a key's value went from old to now. Either is empty for no row.
func (w *changeWriter) write(key, old, now string) error {
	withdrawal := batch.Replaced
	if now == "" {
		withdrawal = batch.Delete
	}
	if err := errors.Join(w.add(withdrawal, key, old), w.add(batch.Put, key, now)); err != nil {
		return err
	}
	if w.codec.batch.Len+2 > batch.DefaultRows || w.size > maxBlockBytes {
		return w.flush()
	}
	return nil
}

func (w *changeWriter) add(op batch.Op, key, value string) error {
	if value == "" {
		return nil
	}
	w.size += len(key) + len(value)
	w.codec.batch.Ops = append(w.codec.batch.Ops, op)
	return w.codec.decode(key, batch.BytesOf(value))
}

func (w *changeWriter) flush() error {
	b := w.codec.batch
	if b.Len == 0 {
		return nil
	}
	w.encoded = batch.AppendBlock(w.encoded[:0], b, b.Sel)
	w.fold.budget -= int64(len(w.encoded))
	rows := block{rows: int64(b.Len), latest: latestTime(b, b.Sel), data: w.encoded}
	b.Reset(0)
	w.size = 0
	return w.emit(rows)
}
