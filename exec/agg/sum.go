package agg

import (
	"encoding/binary"
	"math"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func newCount(plan.AggregateCall) accumulator { return counting.accumulator() }

var counting = recipe[int64]{
	add: func(counts []int64, groups, _ []int32, _ []*batch.Vector) {
		for _, group := range groups {
			counts[group]++
		}
	},
	retract: func(counts []int64, groups, _ []int32, _ []*batch.Vector) {
		for _, group := range groups {
			counts[group]--
		}
	},
	merge: func(into *int64, from int64) { *into += from },
	result: func(count *int64, out *batch.Vector, row int32) (bool, error) {
		out.Ints[row] = *count
		return true, nil
	},
	save: binary.AppendVarint,
	load: loadVarint,
}

func sumType(arg types.Type) (types.Type, bool) {
	switch arg.Kind {
	case types.Int:
		return types.Of(types.BigInt), true
	case types.BigInt, types.Decimal:
		return types.DecimalOf(types.MaxPrecision, int(arg.Scale)), true
	default:
		return arg, arg.Kind == types.Double || arg.Kind == types.Interval
	}
}

// meanScale is how many fraction digits a mean of decimals has. One too large for that is an error, as a quotient is.
const meanScale = 16

func avgType(arg types.Type) (types.Type, bool) {
	switch arg.Kind {
	case types.Int, types.BigInt, types.Double:
		return types.Of(types.Double), true
	case types.Decimal:
		return types.DecimalOf(types.MaxPrecision, max(int(arg.Scale), meanScale)), true
	default:
		return arg, arg.Kind == types.Interval
	}
}

func newSum(call plan.AggregateCall) accumulator {
	arg, result := call.Args[0].Type, call.Type
	switch {
	case arg.Kind == types.Double && call.Retracting:
		return netSumDoubles(false)
	case arg.Kind == types.Double:
		return sumDoubles(func(s *doubleSum) float64 { return s.total })
	}
	return sumExactly(call, func(s *exactSum, out *batch.Vector, row int32) error {
		return setExact(out, row, s.total, result)
	})
}

func newAvg(call plan.AggregateCall) accumulator {
	arg, result := call.Args[0].Type, call.Type
	switch {
	case arg.Kind == types.Double && call.Retracting:
		return netSumDoubles(true)
	case arg.Kind == types.Double:
		return sumDoubles(func(s *doubleSum) float64 { return s.total / float64(s.count) })
	case result.Kind == types.Double:
		return sumExactly(call, func(s *exactSum, out *batch.Vector, row int32) error {
			out.Floats[row] = s.total.Float64(0) / float64(s.count)
			return nil
		})
	}
	quotient := types.DecimalOf(types.MaxPrecision, int(result.Scale))
	return sumExactly(call, func(s *exactSum, out *batch.Vector, row int32) error {
		mean, err := types.DivideDecimal(s.total, int(arg.Scale), types.Int128From(s.count), 0, quotient)
		if err != nil {
			return err
		}
		return setExact(out, row, mean, result)
	})
}

var errSumOverflow = sqlerr.New(sqlerr.NumericOutOfRange, "sum is out of range")

func setExact(out *batch.Vector, row int32, value types.Int128, t types.Type) error {
	small := int64(value.Lo)
	fitsInt := value == types.Int128From(small)
	switch {
	case t.Kind == types.Decimal && (fitsInt || value.Fits(types.MaxPrecision)):
		out.Decimals[row] = value
	case t.Kind != types.Decimal && fitsInt:
		out.Ints[row] = small
	default:
		return errSumOverflow
	}
	return nil
}

// exactSum totals integers or decimals. Its count is negative once the total has wrapped.
// Like doubleSum, it is stored as the count and then the total.
type exactSum struct {
	total types.Int128
	count int64
}

func (s *exactSum) merge(other exactSum) {
	total := s.total.Add(other.total)
	if wrapped(s.total, other.total, total) || s.count < 0 || other.count < 0 {
		s.count = -1
		return
	}
	s.total, s.count = total, s.count+other.count
}

func wrapped(a, b, sum types.Int128) bool { return (a.Hi^sum.Hi)&(b.Hi^sum.Hi) < 0 }

func (s *exactSum) result(finish func(*exactSum, *batch.Vector, int32) error, out *batch.Vector, row int32) (bool, error) {
	switch {
	case s.count == 0:
		return false, nil
	case s.count < 0:
		return false, errSumOverflow
	}
	err := finish(s, out, row)
	return err == nil, err
}

func sumExactly(call plan.AggregateCall, finish func(*exactSum, *batch.Vector, int32) error) accumulator {
	arg := call.Args[0].Type
	if call.Retracting {
		return netSumExactly(arg, finish)
	}
	add := func(sums []exactSum, groups, rows []int32, args []*batch.Vector) {
		values := args[0].Ints
		for i, row := range rows {
			// It would take 2^64 rows to wrap.
			s := &sums[groups[i]]
			s.total = s.total.Add(types.Int128From(values[row]))
			s.count++
		}
	}
	if arg.Kind == types.Decimal {
		add = func(sums []exactSum, groups, rows []int32, args []*batch.Vector) {
			values := args[0].Decimals
			for i, row := range rows {
				sums[groups[i]].merge(exactSum{values[row], 1})
			}
		}
	}
	r := recipe[exactSum]{
		add:    add,
		merge:  (*exactSum).merge,
		result: func(s *exactSum, out *batch.Vector, row int32) (bool, error) { return s.result(finish, out, row) },
		save: func(dst []byte, s exactSum) []byte {
			return saveInt128(binary.AppendVarint(dst, s.count), s.total)
		},
		load: func(src []byte) (s exactSum, rest []byte) {
			s.count, rest = loadVarint(src)
			s.total, rest = loadInt128(rest)
			return s, rest
		},
	}
	return r.accumulator()
}

type doubleSum struct {
	total float64
	count int64
}

func sumDoubles(finish func(*doubleSum) float64) accumulator {
	r := recipe[doubleSum]{
		add: func(sums []doubleSum, groups, rows []int32, args []*batch.Vector) {
			values := args[0].Floats
			for i, row := range rows {
				s := &sums[groups[i]]
				s.total += values[row]
				s.count++
			}
		},
		merge: func(into *doubleSum, from doubleSum) {
			into.total += from.total
			into.count += from.count
		},
		result: func(s *doubleSum, out *batch.Vector, row int32) (bool, error) {
			out.Floats[row] = finish(s)
			return s.count > 0, nil
		},
		save: func(dst []byte, s doubleSum) []byte { return saveDouble(binary.AppendVarint(dst, s.count), s.total) },
		load: func(src []byte) (s doubleSum, rest []byte) {
			s.count, rest = loadVarint(src)
			s.total, rest = loadDouble(rest)
			return s, rest
		},
	}
	return r.accumulator()
}

func saveInt128(dst []byte, value types.Int128) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, value.Hi), int64(value.Lo))
}

func loadInt128(src []byte) (types.Int128, []byte) {
	hi, src := loadVarint(src)
	lo, src := loadVarint(src)
	return types.Int128{Hi: hi, Lo: uint64(lo)}, src
}

func saveDouble(dst []byte, value float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(value))
}

func loadDouble(src []byte) (float64, []byte) {
	return math.Float64frombits(binary.LittleEndian.Uint64(src)), src[8:]
}
