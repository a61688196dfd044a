package operator

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/window"
)

// final is EMIT FINAL on a grid, or with no window. A row updates one pane
// however many windows it falls in, and a window is put together when it closes.
//
// A pane never changes once its first window has closed: any later row is late for
// that window, and so goes to a pane with a later first window.
type final struct {
	*panes
	// active holds the panes of the last window emitted that count in the next too.
	active []*pane
	// next is the first window not yet emitted.
	next    int64
	slider  *slider
	spilled spilledWindows
}

func newFinal(ps *panes) *final {
	f := &final{panes: ps, next: ps.timeline.firstOpen(ps.progress.Watermark), slider: newSlider(ps.spec.Calls)}
	f.spilled.panes = ps
	for len(f.waiting) > 0 && f.waiting[0].at < f.next {
		f.active = append(f.active, f.waiting.pop().value)
	}
	return f
}

func (f *final) Push(b *batch.Batch) error {
	for _, bucket := range f.split.bySpans(b, f.timeline.windowed) {
		p := f.get(bucket.span)
		ids := f.resolve(p, b, bucket.rows)
		p.add(b, bucket.rows, ids)
		f.changedGroups(p, ids)
	}
	return f.finish(nil)
}

func (f *final) Advance(watermark int64) error {
	if watermark <= f.progress.Watermark {
		return f.passWatermark(nil)
	}
	f.progress.Watermark = watermark
	if watermark == batch.EndOfTime && !f.timeline.windowed && len(f.spec.Keys) == 0 {
		f.resolveKey(f.get(window.Span{}), "") // the aggregates of no rows are a row too
	}
	for open := f.timeline.firstOpen(watermark); len(f.active) > 0 || len(f.waiting) > 0; f.next++ {
		n := f.next
		if len(f.active) == 0 {
			n = f.waiting[0].at
		}
		if n >= open {
			break
		}
		f.next = n
		if err := f.emit(n); err != nil {
			return f.finish(err)
		}
	}
	return f.passWatermark(nil)
}

// emit emits window n, and drops the panes that count in no later one.
func (f *final) emit(n int64) (err error) {
	known := len(f.active)
	for f.waiting.due(n) {
		f.active = append(f.active, f.waiting.pop().value)
	}
	w := f.timeline.bounds(n)
	switch {
	case len(f.active) == 1 && f.layered && f.active[0].partial:
		f.slider.invalidate()
		err = f.emitLayers(f.active[0], w)
	case len(f.active) == 1:
		f.slider.invalidate()
		err = f.eachChunk(f.active[0], func(g *pane) error { return f.out.addAllFinal(g.groups, w) })
	case f.spilled.bringBack(f.active):
		err = f.slider.emit(f.active, known, n, w, f.out)
	default:
		f.slider.invalidate()
		err = f.spilled.emit(f.active, w)
	}
	f.active = slices.DeleteFunc(f.active, func(p *pane) bool {
		if p.span.Last <= n {
			f.drop(p)
		}
		return p.span.Last <= n
	})
	if len(f.active) == 0 {
		f.slider.release()
	}
	return err
}

func (f *final) Usage() Usage {
	usage := f.panes.Usage()
	usage.Memory += f.slider.bytes()
	switch {
	case !f.timeline.windowed:
	case len(f.active) > 0:
		usage.Awaits = f.timeline.grid.ClosesAt(f.next)
	case len(f.waiting) > 0:
		usage.Awaits = f.timeline.grid.ClosesAt(f.waiting[0].at)
	}
	return usage
}

func (f *final) Evict() {
	f.panes.Evict()
	f.slider.release()
	f.spilled.noRoom = false
}
