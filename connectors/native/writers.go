package native

import (
	"maps"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/exec/batch"
)

// logWriter is a query that writes a log. The log carries the least watermark of its writers.
type logWriter struct {
	log *Log
	id  uint64
}

// Watermark returns the least watermark of the log's writers, or batch.NoTime
// if it has none, and the offset at which that holds: the log's end.
func (l *Log) Watermark() (watermark, end int64) {
	v := l.view()
	return v.watermark, v.end
}

// leastWatermark needs Store.mu.
func (l *Log) leastWatermark(h *head) int64 {
	if len(l.writers) == 0 {
		return batch.NoTime
	}
	least := batch.EndOfTime
	for writer := range l.writers {
		watermark, heard := h.watermarks[writer]
		if !heard {
			return batch.NoTime
		}
		least = min(least, watermark)
	}
	return least
}

// AddWriter adds a writer's registration to b. The writer holds the watermark
// back at once, until its first Delivery. If it was registered, nothing changes.
func (l *Log) AddWriter(b *pebble.Batch, writer uint64) error {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	if l.failure != nil {
		return l.failure
	}
	l.writers[writer] = struct{}{}
	delete(l.store.leaving, logWriter{l, writer})
	return b.Set(l.writerKey(writer), nil, nil)
}

// RemoveWriter adds a writer's removal to b. The writer counts until b is
// committed. Readers that are waiting hear of it at the end of the next Store.Commit.
func (l *Log) RemoveWriter(b *pebble.Batch, writer uint64) error {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	l.store.leaving[logWriter{l, writer}] = unseen
	return b.Delete(l.writerKey(writer), nil)
}

func (l *Log) writerKey(writer uint64) []byte { return l.keys.tag(writerTag).at(int64(writer)) }

// unseen marks a removal that has not been found in Pebble yet.
const unseen = -1

// settleWriters lets go of the writers whose removal has reached Pebble, once
// any rows that were committed with it are visible. It needs Store.mu.
func (s *Store) settleWriters() {
	for w, begun := range s.leaving {
		if begun == unseen {
			// After an error the writer goes on holding the watermark back, which is safe.
			if found, err := get(s.db, w.log.writerKey(w.id), func([]byte) error { return nil }); found || err != nil {
				continue
			}
			begun = w.log.begun
			s.leaving[w] = begun
		}
		if w.log.published >= min(begun, w.log.begun) {
			delete(s.leaving, w)
			delete(w.log.writers, w.id)
			w.log.wake()
		}
	}
}

// advance records a writer's watermark in h, and forgets those of writers that have left.
func (l *Log) advance(h *head, writer uint64, watermark int64) {
	h.watermarks = maps.Clone(h.watermarks)
	h.watermarks[writer] = watermark
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	maps.DeleteFunc(h.watermarks, func(writer uint64, _ int64) bool {
		_, registered := l.writers[writer]
		return !registered
	})
}
