package operator

import "github.com/chronos-sql/chronos/exec/batch"

// changes is plain EMIT CHANGES: each row emits its groups, in the order of the input.
// It keeps a pane for each window, since every row needs each window's result.
type changes struct{ *panes }

func (c *changes) Push(b *batch.Batch) error {
	c.expire()
	return c.finish(c.split.byWindows(b, c.timeline.windowed, c.currentGeneration(), c.pairsAtOnce(), func(buckets []bucket, pairs int) error {
		c.out.extend(pairs)
		for _, bucket := range buckets {
			c.update(b, bucket)
		}
		return c.finish(nil)
	}))
}

// pairsAtOnce returns how many pairs of row and window to take together, so that each pane gets a useful number.
func (ps *panes) pairsAtOnce() int {
	overlap := 1
	if grid := &ps.timeline.grid; ps.timeline.windowed {
		overlap = int(grid.Size / grid.Advance)
	}
	return min(ps.env.BatchRows*overlap, batch.MaxRows)
}

func (c *changes) update(b *batch.Batch, bucket bucket) {
	p, w := c.get(bucket.span), c.timeline.bounds(bucket.span.First)
	keys := b.Cols[keyColumn].Strings
	for i, row := range bucket.rows {
		c.out.set(bucket.places[i], keys[row], w, b.Time[row], "")
	}
	ids := c.resolve(p, b, bucket.rows)
	for from := 0; from < len(ids); {
		to := from + p.nextRun(ids[from:])
		p.add(b, bucket.rows[from:to], ids[from:to])
		c.out.setResults(p.accs, ids[from:to], bucket.places[from:to])
		from = to
	}
	c.changedGroups(p, ids)
}

func (c *changes) Advance(watermark int64) error {
	c.progress.Watermark = max(c.progress.Watermark, watermark)
	c.expire()
	return c.passWatermark(nil)
}

func (c *changes) expire() {
	for last := c.firstKept() - 1; c.waiting.due(last); {
		c.drop(c.waiting.pop().value)
	}
}
