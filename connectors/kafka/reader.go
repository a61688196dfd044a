package kafka

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// chunkBytes ends a chunk early, once it holds so much decompressed data.
const chunkBytes = 4 << 20

// reader decodes what its fetcher has queued. Batches stay compressed until their turn.
type reader struct {
	source  *source
	fetcher *fetcher
	rows    *rowDecoder
	maxRows int
	cursors map[string]*cursor
	// reads counts the calls of Read, as a clock.
	reads int64
	// spent holds the decompressed batches that only the last chunk still points into.
	spent [][]byte
}

// cursor is the reader's place in a partition.
type cursor struct {
	feed *feed
	next connectors.Position
	// segments were taken from the feed. The first batch of the first is being read.
	segments []segment
	// inflated holds that batch's records, if they came compressed.
	inflated []byte
	lastRead int64
	err      error
}

func (s *source) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	var schemas *registry.Watcher
	if s.cluster.Registry != nil {
		schemas = s.cluster.Registry.Watch(options.Wake)
	}
	rows, err := newRowDecoder(s.relation, options.Columns, schemas)
	if err != nil {
		return nil, err
	}
	f, err := startFetcher(s.cluster, s.topic, options.Wake)
	if err != nil {
		return nil, err
	}
	return &reader{source: s, fetcher: f, rows: rows, maxRows: options.MaxRows, cursors: map[string]*cursor{}}, nil
}

func (r *reader) Close() { r.fetcher.close() }

func (r *reader) Assign(partition string, from connectors.Position) error {
	number, err := r.source.partitionNumber(partition)
	if err != nil {
		return err
	}
	if r.cursors[partition] != nil {
		return sqlerr.New(sqlerr.InternalError, "partition %s of Kafka topic %q is assigned twice", partition, r.source.topic)
	}
	r.cursors[partition] = &cursor{feed: r.fetcher.add(number, from), next: from, lastRead: r.reads}
	return nil
}

func (r *reader) Read(partition string) (connectors.Chunk, error) {
	c := r.cursors[partition]
	if c == nil {
		return connectors.Chunk{}, sqlerr.New(sqlerr.InternalError, "partition %s of Kafka topic %q is not assigned", partition, r.source.topic)
	}
	for _, buffer := range r.spent {
		buffers.PutDecompressBytes(buffer)
	}
	clear(r.spent)
	r.spent = r.spent[:0]
	previousRead := c.lastRead
	r.reads++
	c.lastRead = r.reads

	held := len(c.segments)
	status := r.fetcher.take(c.feed, &c.segments)
	for i := held; i < len(c.segments); i++ {
		c.segments[i].received = time.Now()
	}
	c.next.Identity = status.identity
	if len(c.segments) == 0 {
		if status.full {
			r.evict(previousRead)
		}
		return connectors.Chunk{Next: c.next, Outage: status.outage}, status.err
	}

	from := c.next.Offset
	r.rows.start(partition, r.maxRows)
	var pending *registry.Pending
	if c.err == nil {
		pending, c.err = r.decode(c)
	}
	if pending != nil && c.next.Offset == from {
		// The registry's client wakes the reader.
		return connectors.Chunk{Next: c.next, Outage: pending.Outage}, nil
	}
	if c.err != nil && c.next.Offset == from {
		return connectors.Chunk{Next: c.next}, c.err
	}
	rows, bad := r.rows.finish()
	if rows == nil {
		// Whoever finds no rows waits to be woken, and more may be queued already.
		r.fetcher.wake()
	}
	return connectors.Chunk{Batch: rows, Bad: bad, Next: c.next}, nil
}

// decode moves the cursor over a chunk's worth of records, or up to one whose schema has yet to come.
func (r *reader) decode(c *cursor) (*registry.Pending, error) {
	// The fetcher counts what the cursor holds, and is told the difference once.
	grown, inflated := 0, 0
	defer func() { r.fetcher.charge(c.feed, grown) }()
	var rec record
	for len(c.segments) > 0 && !r.rows.full() && inflated < chunkBytes {
		s := &c.segments[0]
		b := &s.batches[0]
		if r.rows.schemas != nil {
			r.rows.schemas.Received = s.received
		}
		if b.codec != kgo.CodecNone {
			data, err := r.fetcher.inflate(b)
			if err != nil {
				return nil, r.errDamaged(c, b, err)
			}
			b.data, b.codec, c.inflated = data, kgo.CodecNone, data
			grown += cap(data)
			inflated += cap(data)
		}
		for b.remaining > 0 {
			if r.rows.full() {
				return nil, nil
			}
			unread := b.data
			if !b.next(&rec) {
				return nil, r.errDamaged(c, b, errMalformed)
			}
			// A fetch starts with the whole batch that holds its offset.
			if rec.offset >= c.next.Offset {
				if err := r.rows.add(&rec); err != nil {
					b.data, b.remaining = unread, b.remaining+1
					if pending, waits := errors.AsType[*registry.Pending](err); waits {
						return pending, nil
					}
					return nil, r.errUnusable(c, rec.offset, err)
				}
				c.next.Offset = rec.offset + 1
			}
		}
		c.next.Offset = max(c.next.Offset, b.end)
		if c.inflated != nil {
			grown -= cap(c.inflated)
			r.spent, c.inflated = append(r.spent, c.inflated), nil
		}
		*b = recordBatch{}
		if s.batches = s.batches[1:]; len(s.batches) == 0 {
			grown -= s.bytes
			*s = segment{}
			c.segments = c.segments[1:]
		}
	}
	return nil, nil
}

func (r *reader) errDamaged(c *cursor, b *recordBatch, cause error) error {
	return errUnreadable(r.source.topic, c.feed.number, fmt.Errorf("in the batch at offsets %d to %d: %w", b.baseOffset, b.end-1, cause))
}

func (r *reader) errUnusable(c *cursor, offset int64, cause error) error {
	return sqlerr.New(sqlerr.InvalidDefinition, "cannot read the record at offset %d of partition %d of Kafka topic %q: %v", offset, c.feed.number, r.source.topic, cause).
		WithHint("The record may be good, so it is not set aside. Mend the schema and RESUME, or pass it with ALTER QUERY … RESET TO OFFSET %d PARTITION %d.", offset+1, c.feed.number)
}

// evict makes room for a partition that has nothing, by dropping the data of those
// that were passed over since it was last read. They fetch it again when next read.
func (r *reader) evict(since int64) {
	for _, c := range r.cursors {
		if c.lastRead < since && c.err == nil {
			dropped, stillFull := r.fetcher.park(c.feed, c.next.Offset)
			if dropped {
				c.segments, c.inflated = nil, nil
			}
			if !stillFull {
				return
			}
		}
	}
	// The next Read of this partition will show which of the others are passed over.
	r.fetcher.wake()
}
