package exec

import (
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/watermark"
	"github.com/chronos-sql/chronos/window"
)

// rowClock gives a source task's rows their event times and watermarks, before
// any filter, and pushes them down the chain.
type rowClock struct {
	source *sourceTask
	// alone is true if no other task reads the source, so this one's watermark is the query's.
	alone     bool
	eventTime *expr.Program
	// timer is the input's Timer, whose operators end in timed.
	timer operator.Operator
	timed timedRows
	// key holds the columns in which a NULL sets a row aside.
	key []int
	// watched is set if the query's output depends on where among the rows a window ends.
	watched *window.Grid
	// flushed is the last watermark known to have gone ahead of later rows. An exchange may hold back any since.
	flushed int64

	failed expr.Failures
	keyed  []int32
	kept   []int32
	stamps []int64
	rows   batch.Batch
}

func (c *rowClock) compile() (err error) {
	if s := c.source; s.scan.Timer != nil {
		c.timed = timedRows{Operator: s.chain, clock: c}
		c.timer, err = s.scan.Timer(&Site{Env: s.env, t: s.task}, &c.timed)
		return err
	}
	c.key = requiredKey(c.source.scan)
	for n := range c.source.q.config.Root.All {
		if n.Aggregate == nil {
			continue
		}
		if c.alone && operator.WatchesWindowEnds(n.Aggregate) {
			grid, err := window.NewGrid(*n.Aggregate.Window)
			if c.watched = &grid; err != nil {
				return err
			}
		}
		break
	}
	if scan := c.source.scan.spec; scan.EventTime != nil && !scan.ProcessingTime {
		c.eventTime, err = expr.Compile(scan.EventTime, c.source.Now)
	}
	return err
}

// process handles a chunk, and returns how many records it had.
func (c *rowClock) process(p *partition, chunk *connectors.Chunk) (records int64, err error) {
	s, scan := c.source, c.source.scan.spec
	pastStop := func(position int64) bool { return s.scan.stopsAtPresentEnd() && position >= p.stop }
	if scan.Follow && !scan.ProcessingTime && c.timer == nil {
		carried := chunk.Carried || s.scan.written.Load()
		p.carried.Store(carried)
		if chunk.Carried {
			p.raise(watermark.Behind(chunk.Watermark, scan.Delay))
		} else if !carried {
			p.raise(p.own)
		}
	}
	for _, bad := range chunk.Bad {
		if pastStop(bad.Position) {
			break
		}
		records++
		if err := s.setAside(reject{p.name, bad.Position, bad.Record, operator.Decode, bad.Err}); err != nil {
			return 0, err
		}
	}
	if chunk.Batch == nil {
		return records, nil
	}
	c.rows = *chunk.Batch
	b := &c.rows
	b.Origin.Partition = p.name
	for !scan.Follow && len(b.Sel) > 0 && len(b.Origin.Positions) > 0 && pastStop(b.Origin.Positions[b.Sel[len(b.Sel)-1]]) {
		b.Sel = b.Sel[:len(b.Sel)-1]
	}
	records += int64(len(b.Sel))
	if err := c.dropKeyless(b); err != nil {
		return records, err
	}
	if err := c.setTimes(p, b); err != nil || len(b.Sel) == 0 {
		return records, err
	}
	if !s.scan.unitsChecked.Load() {
		s.scan.checkUnits(b)
	}
	if !scan.Follow {
		return records, s.chain.Push(b)
	}
	if c.timed.from = p; c.timer != nil {
		return records, c.timer.Push(b)
	}
	c.stamp(p, b)
	return records, c.push(p, b)
}

var errNullKey = sqlerr.New(sqlerr.NotNullViolation, "a FULL JOIN cannot take a row with NULL in its primary key").
	WithHint("Its result could not be told from that of such a row on the other side.")

// requiredKey returns where a scan's output has a key that must not be NULL. A topic or a file can
// hold such a key, but the planner trusts that a declared one tells apart the rows of a full join.
func requiredKey(s *scan) (columns []int) {
	if !s.spec.Follow || !s.spec.Changelog || s.Relation.Derived {
		return nil
	}
	for n := range s.q.config.Root.All {
		if n.Join == nil || !n.Join.Left.Preserved || !n.Join.Right.Preserved {
			continue
		}
		for under := range n.All {
			if under.ID == s.node {
				for _, column := range s.Relation.Key {
					columns = append(columns, slices.Index(s.spec.Read, column))
				}
				return columns
			}
		}
	}
	return nil
}

func (c *rowClock) dropKeyless(b *batch.Batch) error {
	if c.key == nil {
		return nil
	}
	c.keyed = c.keyed[:0]
	for _, row := range b.Sel {
		if !slices.ContainsFunc(c.key, func(column int) bool { return b.Cols[column].Nulls.Has(row) }) {
			c.keyed = append(c.keyed, row)
		} else if err := c.source.Reject(b, row, operator.Decode, errNullKey); err != nil {
			return err
		}
	}
	b.Sel = c.keyed
	return nil
}

func (c *rowClock) setTimes(p *partition, b *batch.Batch) error {
	if c.source.scan.spec.ProcessingTime {
		now := max(c.source.Now(), p.watermark.Load())
		for _, row := range b.Sel {
			b.Time[row] = now
		}
	}
	if c.eventTime == nil {
		return nil
	}
	defer c.failed.Reset()
	operator.SetTimes(b.Time, c.eventTime.Eval(b, b.Sel, &c.failed), b.Sel)
	for _, failure := range c.failed.List {
		if err := c.source.Reject(b, failure.Row, operator.Decode, failure.Err); err != nil {
			return err
		}
	}
	b.Sel = c.failed.Rows.Without(b.Sel, &c.kept)
	return nil
}

// stamp sets each row's watermark and moves the partition's.
func (c *rowClock) stamp(p *partition, b *batch.Batch) {
	reached := b.Time
	if c.source.scan.Punctuated {
		reached = b.Watermarks
	}
	c.stamps = batch.Resize(c.stamps, b.Len)
	b.Watermarks = c.stamps
	delay, now := c.source.scan.spec.Delay, c.source.Now()
	if c.source.scan.spec.ProcessingTime {
		delay = 0
	}
	for rows := b.Sel; len(rows) > 0; {
		some := rows
		if len(p.marks) > 0 {
			p.reachMarks(b.Origin.Positions[rows[0]])
			if at := slices.IndexFunc(rows, func(row int32) bool {
				return len(p.marks) > 0 && b.Origin.Positions[row] >= p.marks[0].offset
			}); at >= 0 {
				some = rows[:at]
			}
		}
		if p.carried.Load() {
			p.own = watermark.Stamp(p.own, delay, now, reached, some, c.stamps)
			for _, row := range some {
				c.stamps[row] = p.watermark.Load()
			}
		} else {
			p.raise(watermark.Stamp(p.watermark.Load(), delay, now, reached, some, c.stamps))
		}
		rows = rows[len(some):]
	}
}

// push passes stamped rows on. Where it matters, it stops to announce the watermark
// part-way, so that the output does not depend on how rows fall into batches.
func (c *rowClock) push(p *partition, b *batch.Batch) error {
	s := c.source
	if c.watched == nil {
		return s.chain.Push(b)
	}
	others := batch.EndOfTime
	if other := s.holding.firstBut(p); other != nil {
		others = other.watermark.Load()
	}
	rows, from := b.Sel, 0
	for i, row := range rows {
		reached := min(b.Watermarks[row], others)
		if reached <= c.flushed || !c.endsBetween(c.flushed, reached, b.Time[row]) {
			continue
		}
		if b.Sel = rows[from:i]; i > from {
			if err := s.chain.Push(b); err != nil {
				return err
			}
		}
		s.announced, c.flushed, from = reached, reached, i
		if err := s.chain.Advance(reached); err != nil {
			return err
		}
		if err := s.chain.Flush(); err != nil {
			return err
		}
	}
	b.Sel = rows[from:]
	return s.chain.Push(b)
}

// endsBetween reports whether a window may have ended between two watermarks, for a row at time t.
func (c *rowClock) endsBetween(from, to, t int64) bool {
	if c.watched.Kind == window.Session {
		return t < to
	}
	return c.watched.FirstUnended(from) != c.watched.FirstUnended(to)
}
