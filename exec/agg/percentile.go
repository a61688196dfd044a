package agg

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// cut is every value of a group, split into two heaps at the wanted rank. Adding
// only appends, and a result places just the values added since the last, so
// one after each row costs a logarithm. It is stored as a count and the values, in any order.
type cut[T any] struct {
	// front has the value at the rank on top, and back[:placed] has the one after it.
	// The rest of back is yet to be placed.
	front, back []T
	placed      int
	// pointedTo is the bytes that the values point to.
	pointedTo int
}

func (c *cut[T]) len() int { return len(c.front) + len(c.back) }

// order says whether a comes before b.
type order[T any] func(a, b T) bool

func (o order[T]) reversed() order[T] { return func(a, b T) bool { return o(b, a) } }

// push adds to a heap whose top comes first.
func (o order[T]) push(heap []T, value T) []T {
	at := len(heap)
	heap = append(heap, value)
	for ; at > 0 && o(value, heap[(at-1)/2]); at = (at - 1) / 2 {
		heap[at] = heap[(at-1)/2]
	}
	heap[at] = value
	return heap
}

// pop removes the top of a heap.
func (o order[T]) pop(heap []T) []T {
	last, at := len(heap)-1, 0
	for child := 1; child < last; at, child = child, 2*child+1 {
		if child+1 < last && o(heap[child+1], heap[child]) {
			child++
		}
		heap[at] = heap[child]
	}
	o.push(heap[:at], heap[last])
	return heap[:last]
}

// cutter moves the values of cuts to their sides.
type cutter[T any] struct {
	forward, backward order[T]
	// rank returns how many of n values belong in front.
	rank func(n int) int
}

// settle places the values that wait. It evens out the sides each time that
// they double, so that most values of a large lot land on the right side at once.
func (k *cutter[T]) settle(c *cut[T]) {
	// The heap grows into the room that the waiting values leave.
	back, waiting := c.back[:c.placed], c.back[c.placed:]
	for len(waiting) > 0 {
		lot := min(len(waiting), len(c.front)+len(back)+1)
		for _, value := range waiting[:lot] {
			if len(c.front) > 0 && k.forward(value, c.front[0]) {
				c.front = k.backward.push(c.front, value)
			} else {
				back = k.forward.push(back, value)
			}
		}
		waiting = waiting[lot:]
		rank := k.rank(len(c.front) + len(back))
		for len(c.front) < rank {
			c.front = k.backward.push(c.front, back[0])
			back = k.forward.pop(back)
		}
		// The rank never falls, so the front has no more to give back than this lot brought it.
		for len(c.front) > rank {
			back = k.forward.push(back, c.front[0])
			c.front = k.backward.pop(c.front)
		}
	}
	c.back, c.placed = back, len(back)
}

// percentile returns the accumulator whose result is read from a cut, settled at rank.
func percentile[T any](l layout[T], q quantile, rank func(n int) int, read func(*cut[T]) T) accumulator {
	k := cutter[T]{forward: l.less, backward: order[T](l.less).reversed(), rank: rank}
	if q.descending {
		k.forward, k.backward = k.backward, k.forward
	}
	keep := func(c *cut[T], value T) {
		if l.heap != nil {
			value = l.own(value)
			c.pointedTo += l.heap(value)
		}
		c.back = append(c.back, value)
	}
	r := recipe[cut[T]]{
		add: func(cuts []cut[T], groups, rows []int32, args []*batch.Vector) {
			values := l.values(args[0])
			for i, row := range rows {
				keep(&cuts[groups[i]], values[row])
			}
		},
		merge: func(into *cut[T], from cut[T]) {
			into.back = slices.Grow(into.back, from.len())
			for _, side := range [...][]T{from.front, from.back} {
				for _, value := range side {
					keep(into, value)
				}
			}
		},
		result: func(c *cut[T], out *batch.Vector, row int32) (bool, error) {
			if c.len() == 0 {
				return false, nil
			}
			k.settle(c)
			l.values(out)[row] = read(c)
			return true, nil
		},
		save: func(dst []byte, c cut[T]) []byte {
			dst = binary.AppendVarint(dst, int64(c.len()))
			for _, side := range [...][]T{c.front, c.back} {
				for _, value := range side {
					dst = l.save(dst, value)
				}
			}
			return dst
		},
		load: func(src []byte) (c cut[T], rest []byte) {
			count, rest := loadVarint(src)
			c.back = make([]T, count)
			for i := range c.back {
				c.back[i], rest = l.load(rest)
			}
			return c, rest
		},
		heap: func(c *cut[T]) int {
			var value T
			return (cap(c.front)+cap(c.back))*int(unsafe.Sizeof(value)) + c.pointedTo
		},
	}
	return r.accumulator()
}

func newDiscrete(call plan.AggregateCall) accumulator {
	switch q := quantileOf(call); call.Type.Layout() {
	case types.Ints:
		return discrete(intLayout, q, call.Retracting)
	case types.Floats:
		return discrete(doubleLayout, q, call.Retracting)
	case types.Decimals:
		return discrete(decimalLayout, q, call.Retracting)
	default:
		return discrete(stringLayout, q, call.Retracting)
	}
}

func discrete[T any](l layout[T], q quantile, retracting bool) accumulator {
	if retracting {
		return ranked(l, func(m *multiset[T]) T { return m.at(int64(q.discreteRank(int(m.len()))), q.start()) })
	}
	return percentile(l, q, q.discreteRank, func(c *cut[T]) T { return c.front[0] })
}

func newContinuous(call plan.AggregateCall) accumulator {
	return quantileOf(call).interpolate(call)
}

func newMedian(call plan.AggregateCall) accumulator {
	return quantile{fraction: 0.5}.interpolate(call)
}

func (q quantile) interpolate(call plan.AggregateCall) accumulator {
	if call.Type.Kind == types.Interval {
		return continuous(intLayout, q, call.Retracting, betweenIntervals)
	}
	return continuous(doubleLayout, q, call.Retracting, betweenDoubles)
}

func continuous[T any](l layout[T], q quantile, retracting bool, between func(from, to T, part float64) T) accumulator {
	if retracting {
		return ranked(l, func(m *multiset[T]) T {
			rank := int64(q.continuousRank(int(m.len())))
			if part := q.beyondRank(int(m.len())); part > 0 {
				return between(m.at(rank, q.start()), m.at(rank+1, q.start()), part)
			}
			return m.at(rank, q.start())
		})
	}
	return percentile(l, q, q.continuousRank, func(c *cut[T]) T {
		if part := q.beyondRank(c.len()); part > 0 {
			return between(c.front[0], c.back[0], part)
		}
		return c.front[0]
	})
}

// betweenDoubles rounds the product, which some processors would otherwise fuse with the sum.
func betweenDoubles(from, to, part float64) float64 { return from + float64(part*(to-from)) }

// betweenIntervals takes the distance unsigned, since it may need all 64 bits.
func betweenIntervals(from, to int64, part float64) int64 {
	step := int64(uint64(math.RoundToEven(part * float64(uint64(max(from, to)-min(from, to))))))
	if to < from {
		return from - step
	}
	return from + step
}
