package cluster

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// A sink outside Kafka cannot join an epoch's transaction, so the epoch commits its output to an
// outbox topic, a packed block to a record. The shard then publishes its partition of that as
// one node does its outbox: the sink stores the offset that it has reached together with the rows.

// WriterOf returns the name by which a query's sink knows one of its shards.
func WriterOf(q *catalog.Query, index int) string { return fmt.Sprintf("%s-%d", q.Writer, index) }

// publish runs until the sink refuses something.
func (s *shard) publish(ctx context.Context) error {
	target := s.target
	sink, err := s.n.host.OpenSink(target, WriterOf(s.query, s.index))
	if err != nil {
		return err
	}
	defer sink.Close()
	all := make([]int, len(target.Columns))
	for i := range all {
		all[i] = i
	}
	p := publisher{s: s, sink: sink, blocks: batch.NewBlockDecoder(target.Types(), all)}
	for failures := 0; ; failures++ {
		err := p.run(ctx)
		if sqlerr.From(err).Code == sqlerr.ObjectInUse {
			return kafka.ErrFenced
		}
		if !connectors.IsOutage(err) {
			return err
		}
		s.tell(func(r *report) { r.Trouble = sqlerr.From(err) })
		if err := sleep(ctx, connectors.Backoff(failures)); err != nil {
			return err
		}
	}
}

type publisher struct {
	s       *shard
	sink    connectors.Sink
	blocks  *batch.BlockDecoder
	trimmed time.Time
}

func (p *publisher) run(ctx context.Context) error {
	n, topic, partition := p.s.n, p.s.query.Spread.Outbox, p.s.index
	stored, err := p.sink.Recover(ctx)
	if err != nil {
		return err
	}
	c, err := n.newCursor(n.packed(topic), 1, map[string]connectors.Position{strconv.Itoa(partition): {Offset: stored}})
	if err != nil {
		return err
	}
	defer c.close()
	for reached := stored; ; {
		p.s.tell(func(r *report) { r.Published, r.Trouble = reached, nil })
		chunk, err := c.next(ctx)
		if err != nil {
			return err
		}
		if reached = chunk.Next.Offset; chunk.Batch == nil {
			continue
		}
		if err := p.sink.Publish(ctx, stored, reached, func(yield func(*batch.Batch, error) bool) { p.each(chunk.Batch, yield) }); err != nil {
			return err
		}
		if stored = reached; time.Since(p.trimmed) > trimEvery {
			p.trimmed = time.Now()
			_ = n.kafka.Trim(ctx, topic, map[int]int64{partition: stored}) // The next trim does what this does not.
		}
	}
}

// each yields the rows in some records. A row's position is that of its record.
func (p *publisher) each(records *batch.Batch, yield func(*batch.Batch, error) bool) {
	for _, record := range records.Sel {
		b, err := p.blocks.Decode(batch.BytesOf(records.Cols[0].Strings[record]))
		if err == nil {
			b.Origin.Positions = batch.Resize(b.Origin.Positions, b.Len)
			for row := range b.Origin.Positions {
				b.Origin.Positions[row] = records.Origin.Positions[record]
			}
		}
		if !yield(b, err) {
			return
		}
	}
}
