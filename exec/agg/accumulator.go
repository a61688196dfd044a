package agg

import (
	"encoding/binary"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
)

// accumulator is the state of one call, for every group.
type accumulator interface {
	// resize adds empty groups up to n, or with n == 0 drops them all.
	resize(n int)
	// empty makes groups as they were before their first row.
	empty(groups []int32)
	// add takes in the arguments' values at rows, at none of which the first is null.
	add(groups, rows []int32, args []*batch.Vector)
	// retract undoes add. Only the accumulator of a Retracting call need support it.
	retract(groups, rows []int32, args []*batch.Vector)
	// merge takes in groups of an accumulator of the same call, possibly itself, in order.
	merge(groups []int32, from accumulator, fromGroups []int32)
	result(groups, rows []int32, out *batch.Vector, failed *expr.Failures)
	// save appends a group's stored form, which load merges into a group. Load returns the rest of src.
	save(dst []byte, group int32) []byte
	load(src []byte, group int32) []byte
	bytes() int64
	// savedBytes estimates the part of a group's stored form that is alike for all groups.
	savedBytes() int64
	// unsavedBytes estimates the rest, in total, for the groups that are due for a checkpoint.
	unsavedBytes() int64
	// markChanged makes groups due for a checkpoint, as any change does, and markSaved undoes that.
	markChanged(groups ...int32)
	markSaved(group int32)
}

// operation is add or retract.
type operation func(a accumulator, groups, rows []int32, args []*batch.Vector)

// step applies rows to the states of their groups.
type step[S any] func(states []S, groups, rows []int32, args []*batch.Vector)

// recipe defines an aggregate whose state for a group is one S, empty at its zero value.
type recipe[S any] struct {
	add, retract step[S]
	// merge copies what it keeps of from, which may point into a stored form.
	merge func(into *S, from S)
	// result sets a row of out, or reports false for NULL.
	result func(state *S, out *batch.Vector, row int32) (bool, error)
	save   func(dst []byte, state S) []byte
	load   func(src []byte) (S, []byte)
	// heap, if set, returns the bytes that a state points to.
	heap func(state *S) int
}

// array runs a recipe.
type array[S any] struct {
	*recipe[S]
	states []S
	// owned holds the last heap size of each state, which add up to ownedTotal.
	// It is negative, and counts in unsavedTotal too, until a checkpoint has the state.
	owned                    []int
	ownedTotal, unsavedTotal int
}

func (r *recipe[S]) accumulator() accumulator { return &array[S]{recipe: r} }

func (a *array[S]) resize(n int) {
	a.states = extend(a.states, n)
	if a.heap != nil {
		a.owned = extend(a.owned, n)
		if n == 0 {
			clear(a.states[:cap(a.states)])
			a.ownedTotal, a.unsavedTotal = 0, 0
		}
	}
}

func (a *array[S]) empty(groups []int32) {
	for _, group := range groups {
		clear(a.states[group : group+1])
	}
	a.markChanged(groups...)
}

func (a *array[S]) add(groups, rows []int32, args []*batch.Vector) {
	a.recipe.add(a.states, groups, rows, args)
	a.markChanged(groups...)
}

func (a *array[S]) retract(groups, rows []int32, args []*batch.Vector) {
	a.recipe.retract(a.states, groups, rows, args)
	a.markChanged(groups...)
}

func (a *array[S]) merge(groups []int32, from accumulator, fromGroups []int32) {
	source := from.(*array[S]).states
	for i, group := range groups {
		a.recipe.merge(&a.states[group], source[fromGroups[i]])
	}
	a.markChanged(groups...)
}

func (a *array[S]) result(groups, rows []int32, out *batch.Vector, failed *expr.Failures) {
	for i, row := range rows {
		ok, err := a.recipe.result(&a.states[groups[i]], out, row)
		if a.heap != nil {
			a.remeasure(groups[i]) // a result may rearrange the state
		}
		if !ok {
			out.Nulls.Add(row)
		}
		if err != nil && !failed.Rows.Has(row) {
			failed.Rows.Add(row)
			failed.List = append(failed.List, expr.Failure{Row: row, Err: err})
		}
	}
}

func (a *array[S]) save(dst []byte, group int32) []byte { return a.recipe.save(dst, a.states[group]) }

func (a *array[S]) load(src []byte, group int32) []byte {
	state, rest := a.recipe.load(src)
	a.recipe.merge(&a.states[group], state)
	a.markChanged(group)
	return rest
}

func (a *array[S]) bytes() int64 {
	var state S
	return int64(cap(a.states)*int(unsafe.Sizeof(state)) + 8*cap(a.owned) + a.ownedTotal)
}

func (a *array[S]) savedBytes() int64 {
	var state S
	return int64(unsafe.Sizeof(state)) / 2
}

func (a *array[S]) unsavedBytes() int64 { return int64(a.unsavedTotal) }

func (a *array[S]) markSaved(group int32) {
	if a.heap != nil && a.owned[group] < 0 {
		a.unsavedTotal += a.owned[group]
		a.owned[group] = -a.owned[group]
	}
}

// remeasure updates a group's size, and leaves it as due for a checkpoint as it was.
func (a *array[S]) remeasure(group int32) {
	saved := a.owned[group] >= 0
	if a.markChanged(group); saved {
		a.markSaved(group)
	}
}

func (a *array[S]) markChanged(groups ...int32) {
	if a.heap == nil {
		return
	}
	for _, group := range groups {
		size, was := a.heap(&a.states[group]), a.owned[group]
		a.ownedTotal += size - max(was, -was)
		a.unsavedTotal += size - max(-was, 0)
		a.owned[group] = -size
	}
}

// extend returns s with length n, with any new elements zero.
func extend[T any](s []T, n int) []T {
	had := min(len(s), n)
	s = batch.Resize(s, n)
	clear(s[had:])
	return s
}

func loadVarint(src []byte) (int64, []byte) {
	value, size := binary.Varint(src)
	return value, src[size:]
}

func saveString(dst []byte, s string) []byte {
	return append(binary.AppendVarint(dst, int64(len(s))), s...)
}

// loadString returns a view of src.
func loadString(src []byte) (string, []byte) {
	size, src := loadVarint(src)
	return batch.View(src[:size]), src[size:]
}
