package native

import (
	"cmp"
	"math"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/exec/batch"
)

// Compaction prepares what TrimTo is to other logs for one of a table's changes. Of the whole entries before offset it keeps
// each key's last row, unless that deletes it, and moves those rows up to end where the entries did. Nothing changes until
// apply is called, when no reader may be before offset, and nothing else may have shortened the log.
//
// It waits until that would pass over as many new rows as it last kept, and holds what it keeps in memory.
func (l *Log) Compaction(offset int64, key []int) (apply func() error, _ error) {
	nothing := func() error { return nil }
	l.tending.Lock()
	defer l.tending.Unlock()
	v := l.view()
	if offset = min(offset, v.end); v.failure != nil || offset-v.start <= 2*l.compacted {
		return nothing, v.failure
	}
	last := map[string]int64{}
	through, err := l.eachKey(v.start, offset, key, func(b *batch.Batch, row int32, name []byte, at int64) {
		if b.Op(row) == batch.Delete {
			delete(last, string(name))
		} else {
			last[string(name)] = at
		}
	}, func(*batch.Batch) error { return nil })
	if err != nil {
		return nil, err
	}
	if l.compacted = int64(len(last)); through.start-l.compacted <= v.start {
		return nothing, nil
	}
	kept := l.store.NewSpool(math.MaxInt64)
	var rows []int32
	if _, err := l.eachKey(v.start, offset, key, func(_ *batch.Batch, row int32, name []byte, at int64) {
		if latest, present := last[string(name)]; present && latest == at {
			rows = append(rows, row)
		}
	}, func(b *batch.Batch) error {
		some := *b
		some.Sel, rows = rows, rows[:0]
		return kept.Add(&some)
	}); err != nil {
		return nil, err
	}
	kept.seal()
	return func() error { return l.replaceStart(v.start, through, kept) }, nil
}

// eachKey visits the rows of the whole entries between two offsets, calling done after each entry. It returns where they end.
func (l *Log) eachKey(from, to int64, key []int, visit func(b *batch.Batch, row int32, name []byte, at int64), done func(*batch.Batch) error) (through tail, _ error) {
	decoder := wholeDecoder(l.types())
	var name []byte
	err := l.entries(from, to, func(e *entry) (bool, error) {
		if e.end > to {
			return false, nil
		}
		b, err := decoder.Decode(e.data)
		if err != nil {
			return false, err
		}
		keys := pick(b.Cols, key)
		for _, row := range b.Sel {
			name = batch.AppendKey(name[:0], keys, row)
			visit(b, row, name, e.start()+int64(row))
		}
		through = tail{start: e.end, bytes: e.bytesBefore + int64(len(e.data))}
		return true, done(b)
	})
	return through, err
}

// replaceStart puts fewer rows in place of those from the log's start up to a later one.
func (l *Log) replaceStart(start int64, through tail, rows *Spool) error {
	l.tending.Lock()
	defer l.tending.Unlock()
	if err := cmp.Or(l.view().failure, l.store.db.CheckSpace(rows.heldBytes)); err != nil {
		return err
	}
	b := l.store.db.NewBatch()
	defer b.Close()
	keys := l.keys.tag(entryTag)
	if err := deleteRange(l.store.db, b, keys.at(start+1), keys.at(through.start+1)); err != nil {
		return err
	}
	t := tail{start: through.start - rows.rows, bytes: through.bytes - rows.heldBytes}
	if err := l.append(b, &head{end: t.start, bytes: t.bytes, stamp: batch.NoTime}, rows.held...); err != nil {
		return err
	}
	if err := b.Set(l.keys.tag(tailTag), appendNumbers(nil, t.start, t.bytes), nil); err != nil {
		return err
	}
	if err := b.Commit(pebble.NoSync); err != nil {
		return err
	}
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	l.tail = t
	return nil
}
