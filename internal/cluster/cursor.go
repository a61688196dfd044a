package cluster

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/exec/batch"
)

// cursor reads some partitions of a source, for one goroutine. It waits out outages.
type cursor struct {
	reader connectors.Reader
	wake   signal
	// names lists the partitions, and positions says how far each has been read.
	names     []string
	positions map[string]connectors.Position
	// turn is the partition being read.
	turn int
}

func (n *Node) newCursor(source connectors.Source, columns int, from map[string]connectors.Position) (_ *cursor, err error) {
	c := &cursor{wake: make(signal, 1), names: slices.Sorted(maps.Keys(from)), positions: from}
	options := connectors.ReadOptions{MaxRows: batch.DefaultRows, Wake: c.wake.send, Now: n.runtime.Now}
	for column := range columns {
		options.Columns = append(options.Columns, column)
	}
	if c.reader, err = source.NewReader(options); err != nil {
		return nil, err
	}
	for name, position := range from {
		if err := c.reader.Assign(name, position); err != nil {
			c.close()
			return nil, err
		}
	}
	return c, nil
}

func (c *cursor) close() { c.reader.Close() }

// poll returns the next chunk that moves a position, if there is one now. It drains a partition before it turns to the next.
func (c *cursor) poll() (chunk connectors.Chunk, moved bool, err error) {
	for range c.names {
		if chunk, moved, err = c.pollSame(); moved || err != nil {
			break
		}
		c.turn = (c.turn + 1) % len(c.names)
	}
	return chunk, moved, err
}

// pollSame is poll for the partition of the last chunk alone.
func (c *cursor) pollSame() (chunk connectors.Chunk, moved bool, err error) {
	name := c.partition()
	if chunk, err = c.reader.Read(name); err != nil || chunk.Next.Offset == c.positions[name].Offset {
		return chunk, false, err
	}
	c.positions[name] = chunk.Next
	return chunk, true, nil
}

func (c *cursor) partition() string { return c.names[c.turn] }

// next is poll, but waits.
func (c *cursor) next(ctx context.Context) (connectors.Chunk, error) { return c.await(ctx, c.poll) }

func (c *cursor) await(ctx context.Context, poll func() (connectors.Chunk, bool, error)) (connectors.Chunk, error) {
	for ctx.Err() == nil {
		if chunk, moved, err := poll(); moved || err != nil {
			return chunk, err
		}
		select {
		case <-c.wake:
		case <-ctx.Done():
		}
	}
	return connectors.Chunk{}, context.Cause(ctx)
}

// record is a record of one of the cluster's topics. Its value is nil for a deletion.
type record struct {
	offset int64
	key    string
	value  []byte
}

// follow passes take the committed records of one partition from an offset on, some at a
// time and with the offset that it has reached, until take wants no more. They are borrowed.
func (n *Node) follow(ctx context.Context, topic string, partition int, from int64, take func(records []record, reached int64) (more bool, err error)) error {
	c, err := n.newCursor(n.kafka.Records(topic), 2, map[string]connectors.Position{strconv.Itoa(partition): {Offset: from}})
	if err != nil {
		return err
	}
	defer c.close()
	var records []record
	for more := true; more && err == nil; {
		var chunk connectors.Chunk
		if chunk, err = c.next(ctx); err == nil {
			records = appendRecords(records[:0], chunk.Batch)
			more, err = take(records, chunk.Next.Offset)
		}
	}
	return err
}

func appendRecords(records []record, b *batch.Batch) []record {
	if b == nil {
		return records
	}
	for _, row := range b.Sel {
		r := record{offset: b.Origin.Positions[row], value: b.Origin.Records[row]}
		if keys := b.Cols[kafka.KeyColumn]; !keys.Nulls.Has(row) {
			r.key = keys.Strings[row]
		}
		records = append(records, r)
	}
	return records
}
