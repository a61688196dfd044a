package native

import (
	"cmp"
	"context"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
)

// Source returns the log as an unbounded source and a connectors.Seeker. Positions are row offsets.
func (l *Log) Source() connectors.Source { return logSource{l} }

type logSource struct{ log *Log }

func (s logSource) Bounded() bool { return false }

func (s logSource) Close() {}

func (s logSource) Partitions(context.Context) ([]connectors.Partition, error) {
	v := s.log.view()
	if v.failure != nil {
		return nil, v.failure
	}
	return []connectors.Partition{{
		Name: partitionName, Start: connectors.Position{Offset: v.start}, End: connectors.Position{Offset: v.end},
	}}, nil
}

func (s logSource) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	return s.log.newReader(options), nil
}

func (s logSource) PositionAt(ctx context.Context, partition string, micros int64) (connectors.Position, error) {
	s.log.tending.Lock()
	defer s.log.tending.Unlock()
	v := s.log.view()
	if err := cmp.Or(checkPartition(partition), v.failure); err != nil {
		return connectors.Position{}, err
	}
	found := v.end
	times := batch.NewBlockDecoder(s.log.types(), nil)
	err := s.log.entries(v.start, v.end, func(e *entry) (bool, error) {
		if e.latest < micros {
			return true, ctx.Err()
		}
		b, err := times.Decode(e.data)
		if err != nil {
			return false, err
		}
		first := max(v.start, e.start())
		i := slices.IndexFunc(b.Time[first-e.start():], func(t int64) bool { return t >= micros })
		if i >= 0 {
			found = first + int64(i)
		}
		return i < 0, nil
	})
	return connectors.Position{Offset: found}, err
}

// logReader holds one entry at most, and nothing of Pebble's, between reads.
type logReader struct {
	log     *Log
	options connectors.ReadOptions
	next    int64

	decoder *batch.BlockDecoder
	// current is the last entry loaded, with a block of our own, and decoded its rows.
	current entry
	decoded *batch.Batch
	// gathered holds a chunk that is not exactly one entry.
	gathered *batch.Batch
}

func (l *Log) newReader(options connectors.ReadOptions) *logReader {
	options.MaxRows = chunkRows(options)
	columns := l.types()
	r := &logReader{log: l, options: options, decoder: batch.NewBlockDecoder(columns, options.Columns)}
	r.gathered = batch.New(pick(columns, options.Columns))
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	l.readers[r] = struct{}{}
	return r
}

// chunkRows leaves room for one more row, so that a Replaced row is never parted from its Put.
func chunkRows(options connectors.ReadOptions) int {
	return min(cmp.Or(options.MaxRows, batch.DefaultRows), batch.MaxRows-1)
}

func pick[T any](all []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = all[position]
	}
	return picked
}

func (r *logReader) wake() {
	if r.options.Wake != nil {
		r.options.Wake()
	}
}

func (r *logReader) Assign(partition string, from connectors.Position) error {
	r.next, r.current.end = from.Offset, 0
	return checkPartition(partition)
}

func (r *logReader) Close() {
	r.log.store.mu.Lock()
	defer r.log.store.mu.Unlock()
	delete(r.log.readers, r)
}

func (r *logReader) Read(string) (connectors.Chunk, error) {
	v := r.log.view()
	if err := v.check(r.next); err != nil {
		return connectors.Chunk{}, err
	}
	chunk := connectors.Chunk{Carried: v.carried, Watermark: v.watermark}
	if from := r.next; from < v.end {
		if err := r.fill(&chunk, v.end); err != nil {
			return connectors.Chunk{}, err
		}
		setOrigin(chunk.Batch, from)
		if r.next == v.end && v.carried {
			r.wake() // The present watermark is still to be read.
		}
	}
	chunk.Next.Offset = r.next
	return chunk, nil
}

// fill reads at least one row. Entries share a chunk only if they share a
// watermark, so that what is late does not depend on how far behind the reader is.
func (r *logReader) fill(chunk *connectors.Chunk, end int64) error {
	r.gathered.Reset(0)
	chunk.Batch = r.gathered
	if r.next < r.current.end {
		chunk.Carried, chunk.Watermark = chunk.Carried || r.current.carried, r.current.watermark
		r.gather()
		return nil
	}
	size := 0
	return r.log.entries(r.next, end, func(e *entry) (more bool, err error) {
		first := size == 0
		size += len(e.data)
		if first {
			chunk.Carried, chunk.Watermark = chunk.Carried || e.carried, e.watermark
		} else if e.carried != r.current.carried || e.watermark != r.current.watermark ||
			r.gathered.Len+int(e.rows) > r.options.MaxRows || size > maxBlockBytes {
			return false, nil
		}
		if err := r.load(e); err != nil {
			return false, err
		}
		if first && r.next == e.start() && e.rows >= minBlockRows && int(e.rows) <= r.options.MaxRows {
			chunk.Batch, r.next = r.decoded, e.end
			return false, nil
		}
		r.gather()
		return r.next == e.end && r.gathered.Len < r.options.MaxRows, nil
	})
}

func (r *logReader) load(e *entry) (err error) {
	buffer := r.current.data[:0]
	r.current = *e
	r.current.data = slices.Insert(buffer, 0, e.data...)
	if r.decoded, err = r.decoder.Decode(r.current.data); err == nil && int64(r.decoded.Len) != e.rows {
		return errMalformed
	}
	return err
}

// gather copies as many of the current entry's unread rows as fit.
func (r *logReader) gather() {
	from := int(r.next - r.current.start())
	to := min(r.decoded.Len, from+r.options.MaxRows-r.gathered.Len)
	if r.decoded.Op(int32(to-1)) == batch.Replaced {
		if to-1 > from {
			to--
		} else {
			to++
		}
	}
	r.gathered.Append(r.decoded, batch.All(to)[from:])
	r.next += int64(to - from)
}

// setOrigin numbers b's rows from first.
func setOrigin(b *batch.Batch, first int64) {
	b.Origin.Partition = partitionName
	b.Origin.Positions = batch.Resize(b.Origin.Positions, b.Len)
	for i := range b.Origin.Positions {
		b.Origin.Positions[i] = first + int64(i)
	}
}
