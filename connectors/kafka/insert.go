package kafka

import (
	"context"
	"iter"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
)

// Produce appends rows, which have every column of r, to r's topic, and returns
// once all in-sync replicas have them. A bad row stores nothing, but a failure
// of the broker may leave some rows stored. A row with no time gets the present.
func (c *Cluster) Produce(ctx context.Context, r *plan.Relation, rows iter.Seq2[*batch.Batch, error]) error {
	encoder, err := newRowEncoder(ctx, r, c.Registry)
	if err != nil {
		return err
	}
	out, err := c.newOutput(ctx, encoder)
	if err != nil {
		return err
	}
	var all gathering
	for b, err := range rows {
		if err == nil {
			err = out.write(ctx, &all, b)
		}
		if err != nil {
			return err
		}
	}
	topic := r.Connector.Kafka.Topic
	p, err := c.borrowProducer(ctx, topic)
	if err != nil {
		return c.explain(err, "write to", topic)
	}
	p.gathering = all
	if err := p.flush(ctx); err != nil {
		p.close()
		return c.explain(out.blame(err), "write to", topic)
	}
	c.returnProducer(topic, p)
	return nil
}

type idleProducer struct {
	*producer
	since time.Time
}

// borrowProducer spares a run of small inserts a connection and a producer id each.
// One that has been idle for long will not do, since brokers forget its sequences.
func (c *Cluster) borrowProducer(ctx context.Context, topic string) (*producer, error) {
	c.mu.Lock()
	p, found := c.idle[topic]
	delete(c.idle, topic)
	c.mu.Unlock()
	if found && time.Since(p.since) < linger {
		return p.producer, nil
	}
	if found {
		p.close()
	}
	return c.newProducer(ctx, nil, 0)
}

func (c *Cluster) returnProducer(topic string, p *producer) {
	c.mu.Lock()
	keep := !c.closed && c.idle[topic].producer == nil
	if keep {
		c.idle[topic] = idleProducer{p, time.Now()}
		c.noteUse()
	}
	c.mu.Unlock()
	if !keep {
		p.close()
	}
}
