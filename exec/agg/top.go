package agg

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// best returns a bag of a call's arguments, in order of the first from the wanted end
// and then ascending by the rest. Unless rows are withdrawn, it keeps only k.
func (want direction) best(call plan.AggregateCall, k int64, once bool) *bag[string] {
	b := &bag[string]{layout: stringLayout, value: tuples(0, len(call.Args))}
	if want == greatest {
		b.less = func(x, y string) bool {
			xFirst, xRest := types.NextElement(x)
			yFirst, yRest := types.NextElement(y)
			return xFirst > yFirst || (xFirst == yFirst && xRest < yRest)
		}
	}
	if !call.Retracting {
		b.keepFirst(k, once)
	}
	return b
}

func newTop(call plan.AggregateCall) accumulator { return top(call, false) }

func newTopDistinct(call plan.AggregateCall) accumulator { return top(call, true) }

func top(call plan.AggregateCall, once bool) accumulator {
	k, l := call.Params[0].Int, listingOf(call)
	b := greatest.best(call, k, once)
	if len(call.Args) > 1 {
		fields := len(call.Type.Elem().Fields())
		b.less, l.write = earlierFirst(fields), func(dst []byte, tuple string, _ int) []byte {
			own, _ := cutElements(tuple, fields)
			return types.AppendNestedElement(dst, own)
		}
	}
	b.read = l.readFirst(k, once)
	return b.accumulator()
}

// earlierFirst orders tuples of some fields, and perhaps then their row's time and place: by the first descending,
// then by the time and place, and then by the other fields.
func earlierFirst(fields int) func(x, y string) bool {
	return func(x, y string) bool {
		xFirst, _ := types.NextElement(x)
		if yFirst, _ := types.NextElement(y); xFirst != yFirst {
			return xFirst > yFirst
		}
		_, xPlace := cutElements(x, fields)
		_, yPlace := cutElements(y, fields)
		return xPlace < yPlace || xPlace == yPlace && x < y
	}
}

func cutElements(tuple string, n int) (first, rest string) {
	for rest = tuple; n > 0; n-- {
		_, rest = types.NextElement(rest)
	}
	return tuple[:len(tuple)-len(rest)], rest
}

// newArgExtreme takes the key first, and then the value.
func (want direction) newArgExtreme(call plan.AggregateCall) accumulator {
	b := want.best(call, 1, false)
	b.read = func(m *multiset[string], out *batch.Vector, row int32) (bool, error) {
		if m.len() == 0 {
			return false, nil
		}
		_, value := types.NextElement(m.at(1, least))
		out.SetElement(row, types.Element(value))
		return true, nil
	}
	return b.accumulator()
}

func newAttr(call plan.AggregateCall) accumulator {
	b := bag[string]{layout: stringLayout, value: tuples(1, 2)}
	if !call.Retracting {
		b.keepFirst(2, true)
	}
	b.read = func(m *multiset[string], out *batch.Vector, row int32) (bool, error) {
		if m.different != 1 {
			return false, nil
		}
		out.SetElement(row, types.Element(m.at(1, least)))
		return true, nil
	}
	return b.accumulator()
}
