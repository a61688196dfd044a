package operator

import (
	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/window"
)

// groups is a set of keys, each with its accumulators under the key's number.
type groups struct {
	index keyindex.Index
	accs  *agg.Set
}

func newGroups(calls []plan.AggregateCall) *groups { return &groups{accs: agg.NewSet(calls)} }

func (g *groups) len() int { return g.index.Len() }

func (g *groups) bytes() int64 { return g.index.Bytes() + g.accs.Bytes() }

func (g *groups) reset() {
	g.index.Reset()
	g.accs.Reset()
}

// intern returns the numbers of the keys of some keyed rows, reusing ids.
func (g *groups) intern(b *batch.Batch, rows, ids []int32) []int32 {
	ids = g.index.InternAll(b.Cols[keyColumn].Strings, b.Cols[HashColumn].Ints, rows, ids)
	g.accs.Grow(g.len())
	return ids
}

// number interns a key without making room for its accumulators.
func (g *groups) number(key string) int32 { return g.index.Intern(key, keyindex.Hash(key)) }

func (g *groups) internKey(key string) int32 {
	id := g.number(key)
	g.accs.Grow(g.len())
	return id
}

func (g *groups) has(key string) bool {
	_, found := g.index.Find(key, keyindex.Hash(key))
	return found
}

// add takes in keyed rows, raw or partial.
func (g *groups) add(b *batch.Batch, rows, ids []int32) {
	if !b.Partial {
		g.accs.Add(ids, rows, b.Cols[argsColumn:])
		return
	}
	for i, row := range rows {
		g.accs.Load(batch.BytesOf(b.Cols[argsColumn].Strings[row]), ids[i])
	}
}

// spares holds the memory of panes that have closed, which saves the next from growing their own.
type spares struct {
	list  []*groups
	bytes int64
}

// Beyond one, spares are kept only while they are few and small.
const maxSpares, maxSpareBytes = 16, 4 << 20

func (s *spares) give(g *groups) {
	if g.reset(); len(s.list) == 0 || len(s.list) < maxSpares && s.bytes+g.bytes() <= maxSpareBytes {
		s.list, s.bytes = append(s.list, g), s.bytes+g.bytes()
	}
}

func (s *spares) take(calls []plan.AggregateCall) *groups {
	last := len(s.list) - 1
	if last < 0 {
		return newGroups(calls)
	}
	g := s.list[last]
	s.list[last], s.list, s.bytes = nil, s.list[:last], s.bytes-g.bytes()
	return g
}

// sequence returns the numbers from up to to, reusing ids.
func sequence(ids []int32, from, to int) []int32 {
	ids = batch.Resize(ids, to-from)
	for i := range ids {
		ids[i] = int32(from + i)
	}
	return ids
}

// bucket is the rows of a batch that go to one pane.
type bucket struct {
	span window.Span
	rows []int32
	// places holds, where it is asked for, the position of each row in the output.
	places []int32
}

// splitter sorts rows into buckets, in order of each span's first appearance.
type splitter struct {
	buckets []bucket
	bySpan  map[window.Span]int
	recent  [2]int
	whole   [1]bucket
}

func (s *splitter) reset() {
	s.buckets, s.recent = s.buckets[:0], [2]int{}
	clear(s.bySpan)
}

func (s *splitter) bucket(span window.Span) *bucket {
	for _, at := range s.recent {
		if at < len(s.buckets) && s.buckets[at].span == span {
			return &s.buckets[at]
		}
	}
	at, ok := s.bySpan[span]
	if !ok {
		if s.bySpan == nil {
			s.bySpan = map[window.Span]int{}
		}
		at = len(s.buckets)
		s.bySpan[span] = at
		s.buckets = batch.Resize(s.buckets, at+1)
		b := &s.buckets[at]
		b.span, b.rows, b.places = span, b.rows[:0], b.places[:0]
	}
	s.recent = [2]int{at, s.recent[0]}
	return &s.buckets[at]
}

// bySpans returns the rows of a keyed batch by span.
func (s *splitter) bySpans(b *batch.Batch, windowed bool) []bucket {
	if !windowed {
		s.whole[0] = bucket{rows: b.Sel}
		return s.whole[:]
	}
	first, last := b.Cols[firstColumn].Ints, b.Cols[lastColumn].Ints
	s.reset()
	for rows := b.Sel; len(rows) > 0; {
		span, n := window.Span{First: first[rows[0]], Last: last[rows[0]]}, 1
		for n < len(rows) && first[rows[n]] == span.First && last[rows[n]] == span.Last {
			n++
		}
		into := s.bucket(span)
		into.rows, rows = append(into.rows, rows[:n]...), rows[n:]
	}
	return s.buckets
}

// byWindows pairs each row of a keyed batch with each of its windows, and passes
// the pairs to visit, at most limit at a time, by window. A pair's place is its rank in that lot.
// Rows with no window go in window only.
func (s *splitter) byWindows(b *batch.Batch, windowed bool, only int64, limit int, visit func(buckets []bucket, pairs int) error) error {
	first, last := b.Cols[firstColumn].Ints, b.Cols[lastColumn].Ints
	s.reset()
	pairs := 0
	var into *bucket
	for _, row := range b.Sel {
		span := window.Span{First: only, Last: only}
		if windowed {
			span = window.Span{First: first[row], Last: last[row]}
		}
		for n := span.First; n <= span.Last; n++ {
			if pairs == 0 || into.span.First != n {
				into = s.bucket(window.Span{First: n, Last: n})
			}
			into.rows, into.places = append(into.rows, row), append(into.places, int32(pairs))
			if pairs++; pairs == limit {
				if err := visit(s.buckets, pairs); err != nil {
					return err
				}
				s.reset()
				pairs = 0
			}
		}
	}
	if pairs == 0 {
		return nil
	}
	return visit(s.buckets, pairs)
}
