package agg

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// direction is the end of the order that an extreme keeps.
type direction bool

const (
	least    direction = false
	greatest direction = true
)

// optional is a value that may not be there yet. It is stored as a byte 0, or a byte 1 and the value.
type optional[T any] struct {
	value T
	set   bool
}

func (want direction) newExtreme(call plan.AggregateCall) accumulator {
	switch call.Type.Layout() {
	case types.Ints:
		return numberExtreme(intLayout, want, call.Retracting)
	case types.Floats:
		return numberExtreme(doubleLayout, want, call.Retracting)
	case types.Decimals:
		return anyExtreme(decimalLayout, want, call.Retracting)
	default:
		return anyExtreme(stringLayout, want, call.Retracting)
	}
}

func anyExtreme[T any](l layout[T], want direction, retracting bool) accumulator {
	if retracting {
		return ranked(l, func(m *multiset[T]) T { return m.at(1, want) })
	}
	return extreme(l, want).accumulator()
}

// numberExtreme is anyExtreme with the comparison inlined in the loop.
func numberExtreme[T int64 | float64](l layout[T], want direction, retracting bool) accumulator {
	if retracting {
		return anyExtreme(l, want, retracting)
	}
	r := extreme(l, want)
	r.add = func(states []optional[T], groups, rows []int32, args []*batch.Vector) {
		values := l.values(args[0])
		for i, row := range rows {
			best, value := &states[groups[i]], values[row]
			low, high := value, best.value
			if want == greatest {
				low, high = high, low
			}
			if !best.set || numberLess(low, high) {
				*best = optional[T]{value, true}
			}
		}
	}
	return r.accumulator()
}

func extreme[T any](l layout[T], want direction) *recipe[optional[T]] {
	offer := func(best *optional[T], value T) {
		low, high := value, best.value
		if want == greatest {
			low, high = high, low
		}
		if !best.set || l.less(low, high) {
			*best = optional[T]{l.own(value), true}
		}
	}
	r := &recipe[optional[T]]{
		add: func(states []optional[T], groups, rows []int32, args []*batch.Vector) {
			values := l.values(args[0])
			for i, row := range rows {
				offer(&states[groups[i]], values[row])
			}
		},
		merge: func(into *optional[T], from optional[T]) {
			if from.set {
				offer(into, from.value)
			}
		},
		result: func(best *optional[T], out *batch.Vector, row int32) (bool, error) {
			l.values(out)[row] = best.value
			return best.set, nil
		},
		save: l.saveOptional,
		load: l.loadOptional,
	}
	if l.heap != nil {
		r.heap = func(best *optional[T]) int { return l.heap(best.value) }
	}
	return r
}

func (l layout[T]) saveOptional(dst []byte, o optional[T]) []byte {
	if !o.set {
		return append(dst, 0)
	}
	return l.save(append(dst, 1), o.value)
}

func (l layout[T]) loadOptional(src []byte) (o optional[T], rest []byte) {
	if o.set, rest = src[0] == 1, src[1:]; o.set {
		o.value, rest = l.load(rest)
	}
	return o, rest
}
