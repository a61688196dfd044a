package native

import (
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/exec/batch"
)

// foldOverhead is about what a key costs to fold and write, beyond its own bytes and its value's.
const foldOverhead = 64

var errOverBudget = errors.New("the rows do not fit in one batch")

// fold reduces the changes to a table to the last of each key.
type fold struct {
	table *Table
	// last has an empty value for a key that is left with no row.
	last rowMap
	// budget is how many bytes it may take, and emitted how many it has passed on as changes.
	budget, emitted int64

	decoder    *batch.BlockDecoder
	key, value []byte
}

func newFold(t *Table, budget int64) *fold {
	return &fold{table: t, budget: budget, decoder: wholeDecoder(t.types())}
}

// room returns what is left of the budget.
func (f *fold) room() int64 {
	return f.budget - f.emitted - int64(len(f.last.text)+foldOverhead*len(f.last.rows))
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
			if folded, added := f.last.find(f.key); added {
				folded.value = f.encode(&codec, row)
			}
		}
		if f.room() < 0 {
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
	changes := changeWriter{codec: newRowCodec(batch.New(t.types()), t.schema.Key), emit: func(rows block) error {
		if f.emitted += int64(len(rows.data)); f.room() < 0 {
			return errOverBudget
		}
		return emit(rows)
	}}
	for _, rows := range blocks {
		b, err := f.decoder.Decode(rows.data)
		if err != nil {
			return err
		}
		codec := newRowCodec(b, t.schema.Key)
		for _, row := range b.Sel {
			f.key = batch.AppendKey(append(f.key[:0], t.rows...), codec.key, row)
			key := f.key[len(t.rows):]
			folded, added := f.last.find(key)
			old := f.last.bytes(folded.value)
			if added && stored.SeekPrefixGE(f.key) {
				old = stored.Value()
			}
			if err := stored.Error(); err != nil {
				return err
			}
			folded.value = f.encode(&codec, row)
			if err := changes.write(key, old, f.last.bytes(folded.value)); err != nil {
				return err
			}
		}
		if f.room() < 0 {
			return errOverBudget
		}
	}
	return changes.flush()
}

func (f *fold) encode(codec *rowCodec, row int32) extent {
	if codec.batch.Op(row) != batch.Put {
		return extent{}
	}
	f.value = codec.appendValue(f.value[:0], row)
	return f.last.keep(f.value)
}

// write adds the folded rows to b in key order, which a memtable takes fastest.
func (f *fold) write(b *pebble.Batch) error {
	t := f.table
	f.last.sort()
	for _, row := range f.last.rows {
		f.key = append(append(f.key[:0], t.rows...), f.last.bytes(row.key)...)
		value := f.last.bytes(row.value)
		if len(value) == 0 {
			if err := b.Delete(f.key, nil); err != nil {
				return err
			}
			continue
		}
		if t.schema.Windowed {
			_, end := t.window(f.key)
			t.oldestEnd = min(t.oldestEnd, end)
		}
		if err := b.Set(f.key, value, nil); err != nil {
			return err
		}
	}
	return nil
}

// changeWriter makes blocks of changes. A Replaced row and its Put share one.
type changeWriter struct {
	codec   rowCodec
	emit    func(block) error
	size    int
	encoded []byte
}

// write records that a key's value went from old to now. Either is empty for no row.
func (w *changeWriter) write(key, old, now []byte) error {
	withdrawal := batch.Replaced
	if len(now) == 0 {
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

func (w *changeWriter) add(op batch.Op, key, value []byte) error {
	if len(value) == 0 {
		return nil
	}
	w.size += len(key) + len(value)
	w.codec.batch.Ops = append(w.codec.batch.Ops, op)
	return w.codec.decode(key, value)
}

func (w *changeWriter) flush() error {
	b := w.codec.batch
	if b.Len == 0 {
		return nil
	}
	w.encoded = batch.AppendBlock(w.encoded[:0], b, b.Sel)
	rows := block{rows: int64(b.Len), latest: latestTime(b, b.Sel), data: w.encoded}
	b.Reset(0)
	w.size = 0
	return w.emit(rows)
}
