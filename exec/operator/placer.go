package operator

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// placer finds the open windows of rows, and sets aside those that have none.
//
// It judges a row by its own partition's watermark, and runs before any
// exchange, so that no fetch order or parallelism can change what is late.
type placer struct {
	env  *Env
	spec window.Spec
	grid window.Grid
	// first and last hold each row's span. They are not set for sessions.
	first, last []int64
	kept        []int32
}

func newPlacer(env *Env, spec window.Spec) (*placer, error) {
	grid, err := window.NewGrid(spec)
	return &placer{env: env, spec: spec, grid: grid}, err
}

// place returns the rows that count in some window.
func (p *placer) place(b *batch.Batch, rows []int32) ([]int32, error) {
	p.first, p.last = batch.Resize(p.first, b.Len), batch.Resize(p.last, b.Len)
	if p.placeAlike(b, rows) {
		return rows, nil
	}
	p.kept = batch.Resize(p.kept, len(rows))
	var (
		kept    int
		stamped = len(b.Watermarks) > 0
		// The last two slices are remembered, since rows near a boundary alternate.
		slice, other cachedSlice
		// firstOpen holds from one watermark until the next close. After a join or a union, stamps can also fall.
		firstOpen, openAt, nextClose = batch.NoTime, batch.NoTime, batch.NoTime
	)
	for _, row := range rows {
		t := b.Time[row]
		var open bool
		switch {
		case t == batch.NoTime:
		case p.spec.Kind == window.Session:
			open = !stamped || b.Watermarks[row] < p.spec.SessionClosesAt(t)
		default:
			if !slice.has(t) {
				if slice, other = other, slice; !slice.has(t) {
					slice.span, slice.from, slice.to = p.grid.Containing(t)
				}
			}
			if stamped && (b.Watermarks[row] >= nextClose || b.Watermarks[row] < openAt) {
				openAt = b.Watermarks[row]
				firstOpen = p.grid.FirstOpen(openAt)
				nextClose = p.grid.ClosesAt(firstOpen)
			}
			p.first[row], p.last[row] = max(slice.span.First, firstOpen), slice.span.Last
			open = firstOpen <= slice.span.Last
		}
		if open {
			p.kept[kept] = row
			kept++
		} else if err := p.reject(b, row); err != nil {
			return nil, err
		}
	}
	return p.kept[:kept], nil
}

// placeAlike places a batch whose rows all count in the same windows, as most do, and reports whether it was one.
func (p *placer) placeAlike(b *batch.Batch, rows []int32) bool {
	if p.spec.Kind == window.Session || len(rows) == 0 || len(b.Watermarks) == 0 {
		return false
	}
	earliest, latest, stamp := batch.EndOfTime, batch.NoTime, batch.NoTime
	for _, row := range rows {
		earliest, latest, stamp = min(earliest, b.Time[row]), max(latest, b.Time[row]), max(stamp, b.Watermarks[row])
	}
	if earliest == batch.NoTime {
		return false
	}
	span, _, to := p.grid.Containing(earliest)
	if latest >= to || span.First > span.Last || p.grid.FirstOpen(stamp) > span.First {
		return false
	}
	first, last := p.first, p.last[:len(p.first)]
	for row := range first {
		first[row], last[row] = span.First, span.Last
	}
	return true
}

type cachedSlice struct {
	from, to int64
	span     window.Span
}

func (c *cachedSlice) has(t int64) bool { return c.from <= t && t < c.to }

const lateHint = "A longer GRACE PERIOD or WATERMARK delay lets such rows count."

var (
	errNoEventTime = sqlerr.New(sqlerr.NullNotAllowed, "the record has no event time, so it belongs to no window")
	errAfterEnd    = sqlerr.New(sqlerr.DataException, "the record came after its stream had ended")
)

func (p *placer) reject(b *batch.Batch, row int32) error {
	t := b.Time[row]
	switch {
	case t == batch.NoTime:
		return p.env.Reject(b, row, Decode, errNoEventTime)
	case b.Watermarks[row] == batch.EndOfTime:
		return p.env.Reject(b, row, Late, errAfterEnd)
	}
	closed := p.spec.SessionClosesAt(t) - 1
	if p.spec.Kind != window.Session {
		closed = p.grid.ClosesAt(p.last[row])
	}
	return p.env.Reject(b, row, Late, sqlerr.New(sqlerr.DataException,
		"event time %s is late: its window closed at %s and the watermark was %s",
		timestamp(t), timestamp(closed), timestamp(b.Watermarks[row])).
		WithHint(lateHint))
}

func timestamp(micros int64) types.Value { return types.IntValue(types.Timestamp, micros) }

// windows repeats each row for each of its open windows.
type windows struct {
	Operator
	placer       *placer
	valued, rows []int32
	numbers      []int64
	start, end   *batch.Vector
	copied       *batch.Batch
	out          batch.Batch
}

// NewWindows returns the operator of a plan's Windows node, whose input has the given columns.
func NewWindows(env *Env, spec window.Spec, columns []types.Type, next Operator) (Operator, error) {
	placer, err := newPlacer(env, spec)
	bound := types.Of(types.Timestamp)
	return &windows{Operator: next, placer: placer, start: batch.NewVector(bound), end: batch.NewVector(bound), copied: batch.New(columns)}, err
}

func (w *windows) Push(b *batch.Batch) error {
	rows, err := w.placer.place(b, b.Valueless.Without(b.Sel, &w.valued))
	if err != nil {
		return err
	}
	for _, row := range rows {
		for n := w.placer.first[row]; n <= w.placer.last[row]; n++ {
			w.rows, w.numbers = append(w.rows, row), append(w.numbers, n)
			if len(w.rows) == w.placer.env.BatchRows {
				if err := w.emit(b); err != nil {
					return err
				}
			}
		}
	}
	return w.emit(b)
}

func (w *windows) emit(b *batch.Batch) error {
	if len(w.rows) == 0 {
		return nil
	}
	c := w.copied
	c.Reset(0)
	c.Append(b, w.rows)
	c.Origin.Append(b.Origin, w.rows)
	w.start.Reset(c.Len)
	w.end.Reset(c.Len)
	for row, n := range w.numbers {
		w.start.Ints[row], w.end.Ints[row] = w.placer.grid.Start(n), w.placer.grid.End(n)
		c.Time[row] = w.end.Ints[row] - window.TimeBeforeEnd
	}
	w.rows, w.numbers = w.rows[:0], w.numbers[:0]
	cols := append(append(w.out.Cols[:0], c.Cols...), w.start, w.end)
	w.out = *c
	w.out.Cols = cols
	return w.Operator.Push(&w.out)
}
