package agg

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// netExactSum is an exactSum from which values are also withdrawn. It is stored in field order.
type netExactSum struct {
	count int64
	// wraps is how often the total has wrapped upwards, less downwards. It is right whenever that is zero.
	wraps int64
	total types.Int128
}

func (s *netExactSum) merge(other netExactSum) {
	total := s.total.Add(other.total)
	if wrapped(s.total, other.total, total) {
		s.wraps += int64(other.total.Sign())
	}
	*s = netExactSum{s.count + other.count, s.wraps + other.wraps, total}
}

func netSumExactly(arg types.Type, finish func(*exactSum, *batch.Vector, int32) error) accumulator {
	change := func(sign int64) step[netExactSum] {
		return func(sums []netExactSum, groups, rows []int32, args []*batch.Vector) {
			for i, row := range rows {
				term := netExactSum{count: sign}
				if arg.Kind == types.Decimal {
					term.total = args[0].Decimals[row]
				} else {
					term.total = types.Int128From(args[0].Ints[row])
				}
				if sign < 0 {
					term.total = term.total.Neg()
				}
				sums[groups[i]].merge(term)
			}
		}
	}
	var plain exactSum
	r := recipe[netExactSum]{
		add:     change(1),
		retract: change(-1),
		merge:   (*netExactSum).merge,
		result: func(s *netExactSum, out *batch.Vector, row int32) (bool, error) {
			if plain = (exactSum{s.total, s.count}); s.wraps != 0 {
				return false, errSumOverflow
			}
			return plain.result(finish, out, row)
		},
		save: func(dst []byte, s netExactSum) []byte {
			return saveInt128(binary.AppendVarint(binary.AppendVarint(dst, s.count), s.wraps), s.total)
		},
		load: func(src []byte) (s netExactSum, rest []byte) {
			s.count, rest = loadVarint(src)
			s.wraps, rest = loadVarint(rest)
			s.total, rest = loadInt128(rest)
			return s, rest
		},
	}
	return r.accumulator()
}

// netDoubleSum totals doubles exactly, and counts those that are not finite apart. It is stored in field order.
type netDoubleSum struct {
	count int64
	// rising and falling count the infinities of each sign. A NaN is one of each.
	rising, falling int64
	finite          dyadic
}

// netSumDoubles returns a sum or, with mean, an average.
func netSumDoubles(mean bool) accumulator {
	var term dyadic
	var scratch big.Int
	change := func(sign int64) step[netDoubleSum] {
		return func(sums []netDoubleSum, groups, rows []int32, args []*batch.Vector) {
			for i, row := range rows {
				s, x := &sums[groups[i]], args[0].Floats[row]
				switch s.count += sign; {
				case s.count == 0:
					*s = netDoubleSum{}
				case isFinite(x):
					s.finite.add(term.set(x), sign, &scratch)
				case x > 0:
					s.rising += sign
				case x < 0:
					s.falling += sign
				default:
					s.rising, s.falling = s.rising+sign, s.falling+sign
				}
			}
		}
	}
	r := recipe[netDoubleSum]{
		add:     change(1),
		retract: change(-1),
		merge: func(into *netDoubleSum, from netDoubleSum) {
			into.count, into.rising, into.falling = into.count+from.count, into.rising+from.rising, into.falling+from.falling
			into.finite.add(&from.finite, 1, &scratch)
		},
		result: func(s *netDoubleSum, out *batch.Vector, row int32) (bool, error) {
			switch {
			case s.rising > 0 && s.falling > 0:
				out.Floats[row] = math.NaN()
			case s.rising > 0 || s.falling > 0:
				out.Floats[row] = math.Inf(int(s.rising - s.falling))
			case mean:
				out.Floats[row] = s.finite.over(float64(s.count), &scratch)
			default:
				out.Floats[row] = s.finite.over(1, &scratch)
			}
			return s.count > 0, nil
		},
		save: func(dst []byte, s netDoubleSum) []byte {
			return s.finite.save(binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(dst, s.count), s.rising), s.falling))
		},
		load: func(src []byte) (s netDoubleSum, rest []byte) {
			s.count, rest = loadVarint(src)
			s.rising, rest = loadVarint(rest)
			s.falling, rest = loadVarint(rest)
			rest = s.finite.load(rest)
			return s, rest
		},
		heap: func(s *netDoubleSum) int { return s.finite.heap() },
	}
	return r.accumulator()
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
