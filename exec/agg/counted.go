package agg

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// counted is DISTINCT for calls that withdraw rows or have several arguments. An inner
// accumulator has a tuple of arguments for as long as its count is above zero.
//
// It is stored as the multiset of tuples alone, from which loading works out the rest.
type counted struct {
	*array[multiset[string]]
	inner accumulator
	tuple func(args []*batch.Vector, row int32) string
	// passed holds the one row that inner is given at a time, and group its group.
	passed []*batch.Vector
	group  [1]int32
}

func newCounted(inner accumulator, call plan.AggregateCall) *counted {
	c := &counted{inner: inner, tuple: tuples(0, len(call.Args))}
	c.array = &array[multiset[string]]{recipe: (&bag[string]{layout: stringLayout}).recipe()}
	for _, arg := range call.Args {
		c.passed = append(c.passed, batch.NewVector(arg.Type))
	}
	return c
}

func (c *counted) resize(n int) {
	c.array.resize(n)
	c.inner.resize(n)
}

func (c *counted) empty(groups []int32) {
	c.array.empty(groups)
	c.inner.empty(groups)
}

func (c *counted) change(group int32, tuple string, n int64) {
	if !c.states[group].change(&stringLayout, tuple, n) {
		return
	}
	for _, v := range c.passed {
		var element types.Element
		element, tuple = types.NextElement(tuple)
		v.Reset(1)
		v.SetElement(0, element)
	}
	if c.group[0] = group; n > 0 {
		c.inner.add(c.group[:], batch.All(1), c.passed)
	} else {
		c.inner.retract(c.group[:], batch.All(1), c.passed)
	}
}

func (c *counted) changeRows(groups, rows []int32, args []*batch.Vector, n int64) {
	for i, row := range rows {
		c.change(groups[i], c.tuple(args, row), n)
	}
	c.markChanged(groups...)
}

func (c *counted) add(groups, rows []int32, args []*batch.Vector) {
	c.changeRows(groups, rows, args, 1)
}

func (c *counted) retract(groups, rows []int32, args []*batch.Vector) {
	c.changeRows(groups, rows, args, -1)
}

// absorb may be given the group's own multiset, of which it then changes only counts.
func (c *counted) absorb(group int32, from *multiset[string]) {
	from.each(func(tuple string, count int64) bool {
		c.change(group, tuple, count)
		return true
	})
	c.markChanged(group)
}

func (c *counted) merge(groups []int32, from accumulator, fromGroups []int32) {
	for i, group := range groups {
		c.absorb(group, &from.(*counted).states[fromGroups[i]])
	}
}

func (c *counted) load(src []byte, group int32) []byte {
	stored, rest := stringLayout.loadMultiset(src)
	c.absorb(group, &stored)
	return rest
}

func (c *counted) result(groups, rows []int32, out *batch.Vector, failed *expr.Failures) {
	c.inner.result(groups, rows, out, failed)
}

func (c *counted) bytes() int64 { return c.array.bytes() + c.inner.bytes() }
