package native

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Log is an ordered sequence of rows, numbered from 0, that grows at its end and is trimmed at its start.
type Log struct {
	store   *Store
	id      uint64
	keys    keyspace
	columns atomic.Pointer[[]types.Type]

	// appending orders commits. It is let go before the sync, so that they can share one.
	appending sync.Mutex
	// written is the head in Pebble, durable or not.
	written head
	// lastCommit is closed once the last commit to write is visible.
	lastCommit <-chan struct{}

	// tending orders the writes that are not commits.
	tending sync.Mutex
	// compacted is how many rows Compaction last kept. Tending guards it.
	compacted int64

	// Store.mu guards the rest.
	visible head
	tail    tail
	writers map[uint64]struct{}
	readers map[*logReader]struct{}
	failure error
	// begun counts the commits that were not abandoned, and published those of them that are visible.
	begun, published int64
}

// head is a log's end. Its map is never changed once a commit has written it.
type head struct {
	// end counts the rows ever appended, and bytes their blocks' size.
	end, bytes int64
	// stamp is the watermark in the last entry.
	stamp      int64
	watermarks map[uint64]int64
}

// tail is a log's start: the rows and the bytes that were trimmed.
type tail struct{ start, bytes int64 }

func (s *Store) newLog(id uint64, keys keyspace, columns []types.Type) *Log {
	empty := head{stamp: batch.NoTime, watermarks: map[uint64]int64{}}
	l := &Log{
		store: s, id: id, keys: keys, written: empty, visible: empty,
		writers: map[uint64]struct{}{}, readers: map[*logReader]struct{}{},
	}
	l.columns.Store(&columns)
	return l
}

func (l *Log) load() error {
	db := l.store.db
	if _, err := get(db, l.keys.tag(headTag), l.written.decode); err != nil {
		return err
	}
	l.visible = l.written
	if _, err := get(db, l.keys.tag(tailTag), func(value []byte) error {
		_, err := readNumbers(value, &l.tail.start, &l.tail.bytes)
		return err
	}); err != nil {
		return err
	}
	writers := l.keys.tag(writerTag)
	return scan(db, writers, writers.end(), func(key, _ []byte) (bool, error) {
		l.writers[uint64(lastNumber(key))] = struct{}{}
		return true, nil
	})
}

func (h *head) encode() []byte {
	value := appendNumbers(nil, h.end, h.bytes, h.stamp)
	for writer, watermark := range h.watermarks {
		value = appendNumbers(value, int64(writer), watermark)
	}
	return value
}

func (h *head) decode(value []byte) error {
	value, err := readNumbers(value, &h.end, &h.bytes, &h.stamp)
	for len(value) > 0 {
		var writer, watermark int64
		value, err = readNumbers(value, &writer, &watermark)
		h.watermarks[uint64(writer)] = watermark
	}
	return err
}

// Bounds returns the offset of the first row, and the one after the last.
func (l *Log) Bounds() (start, end int64) {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	return l.tail.start, l.visible.end
}

// Bytes returns the size of the log's blocks, before compression.
func (l *Log) Bytes() int64 {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	return l.visible.bytes - l.tail.bytes
}

// Reach returns the offset that about that many bytes from the log's start lead to. It is past the start if there are rows.
func (l *Log) Reach(bytes int64) (int64, error) {
	offset, end := l.Bounds()
	if l.Bytes() <= bytes {
		return end, nil
	}
	err := l.entries(offset, end, func(e *entry) (bool, error) {
		offset, bytes = e.end, bytes-int64(len(e.data))
		return bytes > 0, nil
	})
	return offset, err
}

// logView is a log as readers see it at one moment.
type logView struct {
	start, end int64
	carried    bool
	watermark  int64
	failure    error
}

func (l *Log) view() logView {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	l.store.settleWriters()
	return logView{l.tail.start, l.visible.end, len(l.writers) > 0, l.leastWatermark(&l.visible), l.failure}
}

// wake needs Store.mu.
func (l *Log) wake() {
	for r := range l.readers {
		r.wake()
	}
}

// append adds blocks to b as entries after h, and advances h.
func (l *Log) append(b *pebble.Batch, h *head, blocks ...block) error {
	l.store.mu.Lock()
	carried, watermark := len(l.writers) > 0, l.leastWatermark(h)
	l.store.mu.Unlock()
	entries := l.keys.tag(entryTag)
	for _, rows := range blocks {
		// Rows can follow the end of time, from a later writer, so it holds only at the log's end.
		if watermark != batch.EndOfTime {
			h.stamp = watermark
		}
		e := entry{block: rows, end: h.end + rows.rows, bytesBefore: h.bytes, carried: carried, watermark: h.stamp}
		op := b.SetDeferred(len(entries)+8, entryHeader+len(e.data))
		appendNumbers(append(op.Key[:0], entries...), e.end)
		e.encode(op.Value)
		if err := op.Finish(); err != nil {
			return err
		}
		h.end, h.bytes = e.end, h.bytes+int64(len(e.data))
	}
	return nil
}

// entries passes visit the entries that hold any of the rows from offset from
// up to offset to, until it returns false. Their blocks are borrowed.
func (l *Log) entries(from, to int64, visit func(*entry) (more bool, err error)) error {
	if from >= to {
		return nil
	}
	keys := l.keys.tag(entryTag)
	var e entry
	next, stopped := from, false
	err := scan(l.store.db, keys.at(from+1), keys.end(), func(key, value []byte) (more bool, err error) {
		if e, err = decodeEntry(key, value); err != nil || e.start() > next {
			return false, err
		}
		more, err = visit(&e)
		next, stopped = e.end, !more
		return more && next < to, err
	})
	if err != nil || stopped || next >= to {
		return err
	}
	// A trim or a drop is made known before it deletes anything.
	if err := l.view().check(next); err != nil {
		return err
	}
	return sqlerr.New(sqlerr.DataCorrupted, "the stored row at offset %d of the stream is missing", next)
}

// check fails unless the log can be read from offset.
func (v logView) check(offset int64) error {
	switch {
	case v.failure != nil:
		return v.failure
	case offset < v.start:
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "offsets %d to %d of the stream were removed before they were read", offset, v.start-1)
	case offset > v.end:
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "offset %d is past the end of the stream, which is at %d", offset, v.end)
	}
	return nil
}

// Unexpired returns the offset after the leading entries whose rows are all older than before, or limit if that is less.
func (l *Log) Unexpired(before, limit int64) (int64, error) {
	l.tending.Lock()
	defer l.tending.Unlock()
	offset, end := l.Bounds()
	err := l.entries(offset, min(end, limit), func(e *entry) (bool, error) {
		if e.latest < before {
			offset = e.end
		}
		return e.latest < before, nil
	})
	return min(offset, limit), err
}

// TrimTo removes the rows before offset. A crash may bring them back.
func (l *Log) TrimTo(offset int64) error {
	l.tending.Lock()
	defer l.tending.Unlock()
	l.store.mu.Lock()
	old, h, failure := l.tail, l.visible, l.failure
	l.store.mu.Unlock()
	t := tail{start: min(offset, h.end), bytes: h.bytes}
	if failure != nil || t.start <= old.start {
		return failure
	}
	if err := l.entries(t.start, h.end, func(e *entry) (bool, error) {
		t.bytes = e.bytesBefore
		return false, nil
	}); err != nil {
		return err
	}
	b := l.store.db.NewBatch()
	defer b.Close()
	keys := l.keys.tag(entryTag)
	if err := deleteRange(l.store.db, b, keys.at(old.start+1), keys.at(t.start+1)); err != nil {
		return err
	}
	if err := b.Set(l.keys.tag(tailTag), appendNumbers(nil, t.start, t.bytes), nil); err != nil {
		return err
	}
	l.store.mu.Lock()
	l.tail = t
	l.store.mu.Unlock()
	return b.Commit(pebble.NoSync)
}

// Note returns what SetNote last stored, or nil.
func (l *Log) Note() (note []byte, err error) {
	_, err = get(l.store.db, l.keys.tag(noteTag), func(value []byte) error {
		note = bytes.Clone(value)
		return nil
	})
	return note, err
}

// SetNote durably stores a few bytes that are dropped with the log.
func (l *Log) SetNote(note []byte) error {
	l.tending.Lock()
	defer l.tending.Unlock()
	if err := l.view().failure; err != nil {
		return err
	}
	return l.store.db.Set(l.keys.tag(noteTag), note, pebble.Sync)
}

// drop waits for the writes under way and refuses all further use.
func (l *Log) drop(reason error) {
	l.appending.Lock()
	defer l.appending.Unlock()
	l.tending.Lock()
	defer l.tending.Unlock()
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	l.fail(reason)
}

// fail needs Store.mu.
func (l *Log) fail(reason error) {
	l.failure = reason
	l.wake()
}
