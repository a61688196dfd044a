package agg

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
)

// bag defines an aggregate whose state is a multiset.
type bag[T any] struct {
	layout[T]
	// value returns what is kept of a row. It need last only until the next call.
	value func(args []*batch.Vector, row int32) T
	// put, if set, replaces plain adding where no row is withdrawn, to keep only what a result can need.
	put  func(m *multiset[T], value T, n int64)
	read func(m *multiset[T], out *batch.Vector, row int32) (bool, error)
}

func (b *bag[T]) change(m *multiset[T], value T, n int64) { m.change(&b.layout, value, n) }

func (b *bag[T]) accumulator() accumulator { return b.recipe().accumulator() }

func (b *bag[T]) recipe() *recipe[multiset[T]] {
	if b.put == nil {
		b.put = b.change
	}
	change := func(n int64) step[multiset[T]] {
		return func(sets []multiset[T], groups, rows []int32, args []*batch.Vector) {
			for i, row := range rows {
				b.put(&sets[groups[i]], b.value(args, row), n)
			}
		}
	}
	return &recipe[multiset[T]]{
		add:     change(1),
		retract: change(-1),
		merge: func(into *multiset[T], from multiset[T]) {
			if into.root != 0 && from.root != 0 && into.node(1) == from.node(1) {
				from.nodes = slices.Clone(from.nodes)
			}
			from.each(func(value T, count int64) bool {
				b.put(into, value, count)
				return true
			})
		},
		result: b.read,
		save:   b.saveMultiset,
		load:   b.loadMultiset,
		heap:   (*multiset[T]).heap,
	}
}

// keepFirst makes the bag keep only its first k values or, with once, one each of its first k different values.
func (b *bag[T]) keepFirst(k int64, once bool) {
	b.put = func(m *multiset[T], value T, n int64) {
		if m.len() == k && !b.less(value, m.at(1, greatest)) {
			return
		}
		if once {
			if m.find(&b.layout, value) != nil {
				return
			}
			n = 1
		}
		for b.change(m, value, n); m.len() > k; {
			b.change(m, m.at(1, greatest), k-m.len())
		}
	}
}

// ranked returns the accumulator whose result is picked from all the values of its argument, or is NULL if there are none.
func ranked[T any](l layout[T], pick func(*multiset[T]) T) accumulator {
	b := bag[T]{
		layout: l,
		value:  func(args []*batch.Vector, row int32) T { return l.values(args[0])[row] },
		read: func(m *multiset[T], out *batch.Vector, row int32) (bool, error) {
			if m.len() > 0 {
				l.values(out)[row] = pick(m)
			}
			return m.len() > 0, nil
		},
	}
	return b.accumulator()
}

// tuples returns a function that encodes a row of args[from:to] as one element after another.
// Byte order is then SQL order. Each call overwrites the last one's result.
func tuples(from, to int) func(args []*batch.Vector, row int32) string {
	var tuple []byte
	return func(args []*batch.Vector, row int32) string {
		tuple = tuple[:0]
		for _, arg := range args[from:to] {
			tuple = batch.AppendElement(tuple, arg, row)
		}
		return batch.View(tuple)
	}
}
