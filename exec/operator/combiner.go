package operator

import (
	"math"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

const (
	// combinerBytes keeps a combiner near the core's cache. Past it, everything is sent on.
	combinerBytes = 4 << 20
	// paneOverhead is roughly the memory of a pane with no groups.
	paneOverhead = 512
	// A partial row costs about as much as minShrink raw ones, and as much again for each rawBytes of its size.
	minShrink = 3
	rawBytes  = 4
	// After a trial that did not pay, bypassFactor times as many rows go by before the next.
	bypassFactor = 64
	trialRows    = 1 << 15
	// Between shards every row costs about that many times more, so less shrinking pays, and it is tried sooner.
	shardCost = 4
)

// combiner aggregates keyed rows before an exchange. It keeps nothing across a barrier.
type combiner struct {
	Operator
	env      *Env
	calls    []plan.AggregateCall
	timeline timeline
	panes    map[window.Span]*groups
	earliest int64
	spare    spares
	bytes    int64

	// taken rows have cost as much as sent raw ones. While bypass is positive, rows go straight on.
	taken, sent, bypass int

	split splitter
	ids   []int32
	saved []byte
	out   *batch.Batch
}

func newCombiner(env *Env, spec *plan.Aggregate, next Operator) (*combiner, error) {
	timeline, err := newTimeline(spec.Window)
	return &combiner{
		Operator: next, env: env, calls: spec.Calls, timeline: timeline, panes: map[window.Span]*groups{},
		earliest: math.MaxInt64, out: batch.New(keyedTypes(types.Of(types.Bytes))),
	}, err
}

func (c *combiner) Push(b *batch.Batch) error {
	if c.bypass > 0 {
		c.bypass -= len(b.Sel)
		return c.Operator.Push(b)
	}
	for _, bucket := range c.split.bySpans(b, c.timeline.windowed) {
		pane := c.panes[bucket.span]
		if pane == nil {
			pane = c.spare.take(c.calls)
			c.panes[bucket.span], c.earliest = pane, min(c.earliest, bucket.span.First)
			c.bytes += paneOverhead + pane.bytes()
		}
		c.bytes -= pane.bytes()
		c.ids = pane.intern(b, bucket.rows, c.ids)
		pane.add(b, bucket.rows, c.ids)
		c.bytes += pane.bytes()
	}
	c.taken += len(b.Sel)
	if c.bytes > min(combinerBytes, c.env.Budget.Limit()/16) {
		defer func() { c.spare = spares{} }()
		return c.send(math.MaxInt64)
	}
	return nil
}

func (c *combiner) Advance(watermark int64) error {
	if err := c.send(c.timeline.firstOpen(watermark)); err != nil {
		return err
	}
	return c.Operator.Advance(watermark)
}

func (c *combiner) Flush() error {
	if c.env.SendsAtBarriers {
		return c.Operator.Flush()
	}
	if err := c.send(math.MaxInt64); err != nil {
		return err
	}
	return c.Operator.Flush()
}

func (c *combiner) Barrier(b Barrier) error {
	if err := c.send(math.MaxInt64); err != nil {
		return err
	}
	return c.Operator.Barrier(b)
}

// send passes on the panes that count in a window before the one given.
func (c *combiner) send(before int64) error {
	if before <= c.earliest {
		return nil
	}
	c.earliest = math.MaxInt64
	for span, pane := range c.panes {
		if span.First >= before {
			c.earliest = min(c.earliest, span.First)
			continue
		}
		if err := c.sendPane(span, pane); err != nil {
			return err
		}
		c.bytes -= paneOverhead + pane.bytes()
		delete(c.panes, span)
		c.spare.give(pane)
	}
	if c.bypass <= 0 && c.sent > c.taken*c.rowCost() && (len(c.panes) == 0 || c.taken >= trialRows) {
		c.bypass = bypassFactor / (c.rowCost() * c.rowCost()) * c.taken
	}
	if c.bypass > 0 || c.taken >= trialRows {
		c.taken, c.sent = 0, 0
	}
	return nil
}

// rowCost returns what it costs to send a raw row, against doing so within the process.
func (c *combiner) rowCost() int {
	if c.env.SendsAtBarriers {
		return shardCost
	}
	return 1
}

func (c *combiner) sendPane(span window.Span, pane *groups) error {
	cols := c.out.Cols
	for from := 0; from < pane.len(); from += c.env.BatchRows {
		c.out.Reset(min(c.env.BatchRows, pane.len()-from))
		c.out.Partial, c.saved = true, c.saved[:0]
		for row := range c.out.Len {
			id, at := int32(from+row), len(c.saved)
			c.saved = pane.accs.Save(c.saved, id)
			key := pane.index.Key(id)
			cols[keyColumn].Strings[row], cols[HashColumn].Ints[row] = key, keyindex.Hash(key)
			cols[firstColumn].Ints[row], cols[lastColumn].Ints[row] = span.First, span.Last
			cols[argsColumn].Strings[row] = batch.View(c.saved[at:])
		}
		c.sent += (minShrink+c.rowCost()-1)*c.out.Len + len(c.saved)/rawBytes
		if err := c.Operator.Push(c.out); err != nil {
			return err
		}
	}
	return nil
}
