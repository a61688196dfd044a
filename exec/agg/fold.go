package agg

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// functionOf returns the function of a call that came from Bind, or that has a Fold.
func functionOf(call plan.AggregateCall) *function {
	if call.Fold != nil {
		return &function{build: newFolded, keepsValues: true}
	}
	return lookup(call.Func)
}

// folded is a group's state in a plan.Fold. A failure stays with the group, as an overflow does, and is that of its result.
// It is stored as two strings: the failure's text, and the accumulator.
type folded struct {
	// A group that has had a row has one of these. Saved is for a state on its way from the store.
	live    plan.Accumulator
	saved   string
	failure error
}

func (f *folded) note(err error) {
	if f.failure == nil {
		f.failure = err
	}
}

// stored returns the accumulator's stored form, which is empty if there is none.
func (f *folded) stored() []byte {
	if f.live == nil || f.failure != nil {
		return batch.BytesOf(f.saved)
	}
	saved, err := f.live.Save(nil)
	f.note(err)
	return saved
}

func newFolded(call plan.AggregateCall) accumulator {
	live := func(f *folded) plan.Accumulator {
		if f.live == nil {
			f.live = call.Fold.New()
		}
		return f.live
	}
	values := make([]types.Value, len(call.Args))
	return (&recipe[folded]{
		add: func(states []folded, groups, rows []int32, args []*batch.Vector) {
			for i, row := range rows {
				for n, arg := range args {
					values[n] = arg.Get(row)
				}
				if f := &states[groups[i]]; f.failure == nil {
					f.note(live(f).Add(values))
				}
			}
		},
		merge: func(into *folded, from folded) {
			saved := from.stored()
			if into.note(from.failure); into.failure == nil && len(saved) > 0 {
				into.note(live(into).Merge(saved))
			}
		},
		result: func(f *folded, out *batch.Vector, row int32) (bool, error) {
			if f.live == nil || f.failure != nil {
				return false, f.failure
			}
			value, err := f.live.Result()
			if err == nil {
				out.Set(row, value)
			}
			return err == nil && !value.Null, err
		},
		save: func(dst []byte, f folded) []byte {
			saved := f.stored()
			if f.failure != nil {
				return saveString(saveString(dst, f.failure.Error()), "")
			}
			return saveString(saveString(dst, ""), batch.View(saved))
		},
		load: func(src []byte) (f folded, _ []byte) {
			failure, src := loadString(src)
			if f.saved, src = loadString(src); failure != "" {
				f.failure = sqlerr.New(sqlerr.DataException, "%s", failure)
			}
			return f, src
		},
		heap: func(f *folded) int {
			if f.live == nil {
				return 0
			}
			return f.live.Bytes()
		},
	}).accumulator()
}
