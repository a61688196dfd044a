package agg

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// sequence lists tuples in the order of their rows. Each partition's rows stay in
// order of position, and of the partitions' next rows the picker takes one by
// event time. So the order does not depend on how the rows came together.
//
// Its state is a multiset of arrivals: by partition, and then from the wanted end or, if unique, by tuple.
type sequence struct {
	picker[string]
	listing
	// length is how many rows it lists, and so needs of each partition.
	length int64
	// unique is true where only the first row of each tuple counts.
	unique bool
	order  layout[arrival[string]]
}

// everyRow is a length that reaches just far enough to show that a list is too long.
const everyRow = maxCollected + 1

func newList(call plan.AggregateCall) accumulator { return collect(call, 1, false) }

func newUniqueList(call plan.AggregateCall) accumulator { return collect(call, 1, true) }

func newJoined(call plan.AggregateCall) accumulator { return collect(call, 0, false) }

// collect lists a call's own arguments, from the given one on. Where a tuple
// stands for no single row, it has no place in their order, and tuples ascend.
func collect(call plan.AggregateCall, from int, unique bool) accumulator {
	to := len(call.Args)
	l := listingOf(call)
	if call.Distinct || call.Retracting {
		b := bag[string]{layout: stringLayout, value: tuples(from, to), read: l.readFirst(everyRow, unique)}
		return b.accumulator()
	}
	s := &sequence{picker: picker[string]{stringLayout, least}, listing: l, length: everyRow, unique: unique}
	return s.accumulator(from, to-len(byOffset), s.readList)
}

func (want direction) newByOffset(call plan.AggregateCall) accumulator {
	length, keepsNulls := offsetOptions(call.Params)
	if length == 0 && !keepsNulls {
		return want.newPick(call)
	}
	s := &sequence{picker: picker[string]{stringLayout, want}, listing: listingOf(call), length: max(length, 1)}
	to := len(call.Args) - len(byOffset)
	if length == 0 {
		return s.accumulator(to-1, to, s.readOne)
	}
	return s.accumulator(to-1, to, s.readList)
}

// accumulator takes its tuples from the arguments from:to, which those of byOffset follow.
func (s *sequence) accumulator(from, to int, read func(*multiset[arrival[string]], *batch.Vector, int32) (bool, error)) accumulator {
	s.order = layout[arrival[string]]{
		less: s.before, save: s.saveArrival, load: s.loadArrival,
		own: func(a arrival[string]) arrival[string] {
			a.value = strings.Clone(a.value)
			return a
		},
		heap: func(a arrival[string]) int { return len(a.value) },
	}
	tuple := tuples(from, to)
	var names partitionNames
	b := bag[arrival[string]]{
		layout: s.order, put: s.put, read: read,
		value: func(args []*batch.Vector, row int32) arrival[string] {
			return arrivalAt(tuple(args, row), args[to-1:], row, &names)
		},
	}
	return b.accumulator()
}

func (s *sequence) before(a, b arrival[string]) bool {
	switch {
	case a.partition != b.partition:
		return a.partition < b.partition
	case s.unique:
		return a.value < b.value
	default:
		return s.supersedes(a, b)
	}
}

func (s *sequence) put(m *multiset[arrival[string]], a arrival[string], n int64) {
	if s.unique {
		if kept := m.find(&s.order, a); kept != nil {
			if s.supersedes(a, *kept) {
				kept.position, kept.time = a.position, a.time
			}
			return
		}
	}
	if m.len()+n <= s.length {
		m.change(&s.order, a, n)
		return
	}
	start := m.countWhile(func(b arrival[string]) bool { return b.partition < a.partition })
	end := m.countWhile(func(b arrival[string]) bool { return b.partition <= a.partition })
	if end-start == s.length && !s.before(a, m.at(end, least)) {
		return
	}
	m.change(&s.order, a, n)
	for end += n; end-start > s.length; {
		had := m.len()
		m.change(&s.order, m.at(end, least), s.length-(end-start))
		end -= had - m.len()
	}
}

// queued is a row, with the one that decides its turn: the least preferred in its partition up to itself.
type queued struct {
	arrival[string]
	turn timed[string]
}

// byPreference turns a strict order into a comparison.
func byPreference[T any](prefers func(a, b T) bool, a, b T) int {
	switch {
	case prefers(a, b):
		return -1
	case prefers(b, a):
		return 1
	default:
		return 0
	}
}

// line returns the first rows from the wanted end, in the draft's memory.
func (s *sequence) line(m *multiset[arrival[string]], d *draft) []queued {
	rows := d.rows[:0]
	m.each(func(a arrival[string], count int64) bool {
		for range count {
			rows = append(rows, queued{a, a.timed})
		}
		return true
	})
	if d.rows = rows; len(rows) == 0 {
		return nil
	}
	if s.unique {
		slices.SortFunc(rows, func(a, b queued) int {
			if a.partition != b.partition {
				return cmp.Compare(a.partition, b.partition)
			}
			return byPreference(s.supersedes, a.arrival, b.arrival)
		})
	}
	if rows[0].partition != rows[len(rows)-1].partition {
		for i := 1; i < len(rows); i++ {
			if rows[i].partition == rows[i-1].partition && s.beats(rows[i].turn, rows[i-1].turn) {
				rows[i].turn = rows[i-1].turn
			}
		}
		slices.SortStableFunc(rows, func(a, b queued) int { return byPreference(s.beats, a.turn, b.turn) })
		if s.unique {
			rows = slices.DeleteFunc(rows, func(r queued) bool {
				_, repeated := d.seen[r.value]
				d.seen[r.value] = struct{}{}
				return repeated
			})
			clear(d.seen)
		}
	}
	return rows[:min(int64(len(rows)), s.length)]
}

func (s *sequence) readList(m *multiset[arrival[string]], out *batch.Vector, row int32) (bool, error) {
	if s.length == everyRow && !s.unique && m.len() > maxCollected {
		return false, s.tooLarge()
	}
	d := s.begin()
	rows := s.line(m, d)
	for i := range rows {
		d.add(rows[s.want.nth(i, len(rows))].value, 1)
	}
	return d.finish(out, row)
}

func (s *sequence) readOne(m *multiset[arrival[string]], out *batch.Vector, row int32) (bool, error) {
	best := timed[string]{value: string(types.NullElement)}
	first := true
	m.each(func(a arrival[string], _ int64) bool {
		if first || s.beats(a.timed, best) {
			best, first = a.timed, false
		}
		return true
	})
	out.SetElement(row, types.Element(best.value))
	return true, nil
}
