package storage

import (
	"bytes"
	"context"

	"github.com/cockroachdb/pebble/v2"
)

// DeletedRanges returns the ranges of keys that a batch deletes. Call it before the batch is committed.
func DeletedRanges(b *pebble.Batch) (ranges []pebble.KeyRange, err error) {
	for reader := b.Reader(); ; {
		kind, start, end, ok, err := reader.Next()
		if !ok {
			return ranges, err
		}
		if kind == pebble.InternalKeyKindRangeDelete {
			ranges = append(ranges, pebble.KeyRange{Start: bytes.Clone(start), End: bytes.Clone(end)})
		}
	}
}

// Reclaim frees the space of ranges whose deletion has been committed. That holds whatever happens here, so a failure is only logged.
func (db *DB) Reclaim(ranges []pebble.KeyRange) {
	// Space comes back only after a flush, which would otherwise wait some seconds.
	_, err := db.AsyncFlush()
	// Tables that hold other keys too are rewritten as more is written, which a full disk prevents.
	for full := db.CheckSpace(0) != nil; full && err == nil && len(ranges) > 0; ranges = ranges[1:] {
		err = db.Compact(context.Background(), ranges[0].Start, ranges[0].End, false)
	}
	if err != nil {
		db.events.backgroundError(err)
	}
}
