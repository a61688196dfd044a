package expr

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// buildIn builds x IN (list) as one lookup among the constants, OR a
// comparison with each other item. It evaluates x once.
func buildIn(call *plan.Expr, args []node) node {
	var x *batch.Vector
	loaded := func(*frame, []int32) *batch.Vector { return x }
	constants := batch.NewVector(call.Args[0].Type)
	tests := []node{nil}
	hasNull := false
	for i, item := range call.Args[1:] {
		if v, ok := literal(item); ok {
			addMember(constants, v)
		} else if item.Kind == plan.Constant {
			hasNull = true
		} else {
			tests = append(tests, strictly(equal.kernel)(call, []node{loaded, args[i+1]}))
		}
	}
	tests[0] = strictly(lookupKernel(constants, hasNull))(call, []node{loaded})
	anyTest, operand := tests[0], args[0]
	if len(tests) > 1 {
		anyTest = buildConnective(true)(call, tests)
	}
	return func(f *frame, rows []int32) *batch.Vector {
		x = operand(f, rows)
		return anyTest(f, rows)
	}
}

// addMember appends v, unless it is a decimal that no value of the members' type can equal.
func addMember(members *batch.Vector, v types.Value) {
	if t := members.Type; t.Kind == types.Decimal {
		d, err := types.RescaleDecimal(v.Decimal, int(v.Type.Scale), t)
		if err != nil || types.CompareDecimal(d, int(t.Scale), v.Decimal, int(v.Type.Scale)) != 0 {
			return
		}
		v.Decimal = d
	}
	n := members.Len()
	members.Resize(n + 1)
	members.Set(int32(n), v)
}

func lookupKernel(members *batch.Vector, hasNull bool) kernel {
	switch members.Type.Layout() {
	case types.Ints:
		return lookup(members.Ints, hasNull)
	case types.Floats:
		return lookup(members.Floats, hasNull)
	case types.Decimals:
		return lookup(members.Decimals, hasNull)
	default:
		return lookup(members.Strings, hasNull)
	}
}

func lookup[T element](members []T, hasNull bool) kernel {
	set := make(map[T]struct{}, len(members))
	hasNaN := false
	for _, member := range members {
		set[member] = struct{}{}
		hasNaN = hasNaN || isNaN(member)
	}
	return func(c *operands) {
		x, out := values[T](c.args[0]), c.out.Ints
		for _, row := range c.rows {
			_, found := set[x[row]]
			found = found || hasNaN && isNaN(x[row])
			if out[row] = bit(found); hasNull && !found {
				c.out.Nulls.Add(row)
			}
		}
	}
}
