package operator

import (
	"cmp"
	"math"
	"slices"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
)

// slider puts overlapping windows together at a cost that does not grow with
// the overlap. It is the two-stack queue, applied to every key at once.
//
// The back holds, by key, the merge of the panes admitted since the last flip.
// The front holds, for each key in each older pane, the merge of that pane and
// all that outlast it. A window is one front entry and the back. When a pane
// in the back expires, every pane is flipped into the front. It is all derived
// from the panes, and is never stored.
type slider struct {
	calls []plan.AggregateCall
	back  *groups
	// By key: whether the back has it, and its front entry that expires first, or none.
	inBack []bool
	head   []int32
	front  *agg.Set
	links  []link
	// validThrough is the last window that every pane in the back counts in.
	validThrough int64

	window                  *agg.Set
	keys, from, into, outer []int32
}

// link is a front entry: the last window that it counts in, and the entry that then takes over.
type link struct {
	last int64
	next int32
}

const none = -1

func newSlider(calls []plan.AggregateCall) *slider {
	s := &slider{calls: calls}
	s.release()
	return s
}

// invalidate notes that a window was emitted without the slider.
func (s *slider) invalidate() { s.validThrough = math.MinInt64 }

// release frees the slider's memory.
func (s *slider) release() {
	if s.back != nil {
		*s = slider{calls: s.calls}
	}
	s.invalidate()
}

func (s *slider) bytes() int64 {
	if s.back == nil {
		return 0
	}
	return s.back.bytes() + s.front.Bytes() + s.window.Bytes() + int64(cap(s.inBack)+4*cap(s.head)+16*cap(s.links))
}

// emit emits window n of the active panes, of which those from known on are new.
func (s *slider) emit(active []*pane, known int, n int64, w bounds, out *emitter) error {
	if n > s.validThrough {
		s.reset()
		known = 0
		// An entry for each pane would hold a kept value many times over, so those are merged afresh.
		if !s.front.Unbounded() {
			s.flip(active, out.limit)
			known = len(active)
		}
	}
	for _, p := range active[known:] {
		s.admit(p, out.limit)
	}
	if len(s.links) == 0 {
		return out.addAllFinal(s.back, w)
	}
	for from := 0; from < s.back.len(); from += out.limit {
		s.assemble(from, min(from+out.limit, s.back.len()), n)
		describe := func(i int) (string, bounds) { return s.back.index.Key(s.keys[i]), w }
		if err := out.addFinal(s.window, batch.All(len(s.keys)), describe); err != nil {
			return err
		}
	}
	return nil
}

func (s *slider) reset() {
	if s.back == nil {
		s.back, s.front, s.window = newGroups(s.calls), agg.NewSet(s.calls), agg.NewSet(s.calls)
	}
	s.back.reset()
	s.front.Reset()
	s.inBack, s.head, s.links, s.validThrough = s.inBack[:0], s.head[:0], s.links[:0], math.MaxInt64
}

// eachChunk sets s.from to some of a pane's groups and s.keys to their keys here, and calls visit.
func (s *slider) eachChunk(p *pane, size int, visit func()) {
	if p.groups == nil {
		return
	}
	for from := 0; from < p.len(); from += size {
		s.from, s.keys = sequence(s.from, from, min(from+size, p.len())), s.keys[:0]
		for _, id := range s.from {
			s.keys = append(s.keys, s.back.number(p.index.Key(id)))
		}
		s.back.accs.Grow(s.back.len())
		for len(s.head) < s.back.len() {
			s.head, s.inBack = append(s.head, none), append(s.inBack, false)
		}
		visit()
	}
}

func (s *slider) admit(p *pane, size int) {
	s.validThrough = min(s.validThrough, p.span.Last)
	s.eachChunk(p, size, func() {
		s.back.accs.Merge(s.keys, p.accs, s.from)
		for _, key := range s.keys {
			s.inBack[key] = true
		}
	})
}

func (s *slider) flip(active []*pane, size int) {
	longestFirst := slices.SortedStableFunc(slices.Values(active), func(a, b *pane) int { return cmp.Compare(b.span.Last, a.span.Last) })
	for _, p := range longestFirst {
		s.eachChunk(p, size, func() {
			s.into = sequence(s.into, len(s.links), len(s.links)+len(s.keys))
			s.front.Grow(len(s.links) + len(s.keys))
			s.front.Merge(s.into, p.accs, s.from)
			s.into, s.outer = s.into[:0], s.outer[:0]
			for _, key := range s.keys {
				entry, next := int32(len(s.links)), s.head[key]
				if next != none {
					s.into, s.outer = append(s.into, entry), append(s.outer, next)
				}
				s.links, s.head[key] = append(s.links, link{p.span.Last, next}), entry
			}
			s.front.Merge(s.into, s.front, s.outer)
		})
	}
}

// assemble sets s.keys to those in a range that window n has, and s.window to their results.
func (s *slider) assemble(from, to int, n int64) {
	s.keys, s.into, s.outer = s.keys[:0], s.into[:0], s.outer[:0]
	for key := from; key < to; key++ {
		entry := s.head[key]
		for entry != none && s.links[entry].last < n {
			entry = s.links[entry].next
		}
		if s.head[key] = entry; entry != none {
			s.into, s.outer = append(s.into, int32(len(s.keys))), append(s.outer, entry)
		}
		if entry != none || s.inBack[key] {
			s.keys = append(s.keys, int32(key))
		}
	}
	s.window.Reset()
	s.window.Grow(len(s.keys))
	s.window.Merge(s.into, s.front, s.outer)
	s.window.Merge(batch.All(len(s.keys)), s.back.accs, s.keys)
}
