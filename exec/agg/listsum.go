package agg

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// listSum is a sum of the elements of arrays, and is zero where there are none.
type listSum struct {
	accumulator
	elements []*batch.Vector
	groups   []int32
}

// elementsAtOnce is how many elements a listSum passes on together.
const elementsAtOnce = 128

func listSumType(arg types.Type) (types.Type, bool) {
	if arg.Kind != types.Array {
		return arg, false
	}
	return sumType(arg.Elem())
}

func newListSum(call plan.AggregateCall) accumulator {
	element := call.Args[0].Type.Elem()
	call.Args = []*plan.Expr{expr.Column(0, element)}
	s := &listSum{accumulator: newSum(call), elements: []*batch.Vector{batch.NewVector(element)}}
	s.elements[0].Reset(elementsAtOnce)
	return s
}

func (s *listSum) add(groups, rows []int32, args []*batch.Vector) {
	s.apply(accumulator.add, groups, rows, args[0].Strings)
}

func (s *listSum) retract(groups, rows []int32, args []*batch.Vector) {
	s.apply(accumulator.retract, groups, rows, args[0].Strings)
}

func (s *listSum) apply(change operation, groups, rows []int32, lists []string) {
	pass := func() {
		change(s.accumulator, s.groups, batch.All(len(s.groups)), s.elements)
		s.groups = s.groups[:0]
	}
	for i, row := range rows {
		for element := range types.Elements(lists[row]) {
			if element.Null() {
				continue
			}
			s.elements[0].SetElement(int32(len(s.groups)), element)
			if s.groups = append(s.groups, groups[i]); len(s.groups) == elementsAtOnce {
				pass()
			}
		}
	}
	pass()
	s.markChanged(groups...)
}

func (s *listSum) merge(groups []int32, from accumulator, fromGroups []int32) {
	s.accumulator.merge(groups, from.(*listSum).accumulator, fromGroups)
}

func (s *listSum) result(groups, rows []int32, out *batch.Vector, failed *expr.Failures) {
	s.accumulator.result(groups, rows, out, failed)
	for _, row := range rows {
		if out.Nulls.Has(row) && !failed.Rows.Has(row) {
			out.Nulls.Remove(row)
			out.Set(row, types.Value{Type: out.Type})
		}
	}
}
