package agg

import (
	"encoding/binary"
	"math"
	"math/big"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
)

// netMoments holds exact sums of powers, from which rows can be withdrawn. It is
// stored as the two counts and, unless the first is zero, the sums.
type netMoments struct {
	// count is of all rows, and wild of those with an infinity or NaN, which the sums leave out.
	count, wild int64
	// sums is nil with no rows. Otherwise it has those of x and x² and, for two arguments, of y, y² and xy.
	sums []dyadic
}

const (
	sumX = iota
	sumXX
	sumY
	sumYY
	sumXY
)

// powerSums works on the netMoments of one call.
type powerSums struct {
	// size is the number of sums in each.
	size       int
	x, y, term dyadic
	scratch    big.Int
}

// count changes the number of rows, and reports whether any are left.
func (p *powerSums) count(m *netMoments, by int64) bool {
	if m.count += by; m.count == 0 {
		*m = netMoments{}
	} else if m.sums == nil {
		m.sums = make([]dyadic, p.size)
	}
	return m.count != 0
}

func (p *powerSums) change(sign int64) step[netMoments] {
	return func(states []netMoments, groups, rows []int32, args []*batch.Vector) {
		last := args[len(args)-1]
		for i, row := range rows {
			m, x, y := &states[groups[i]], args[0].Floats[row], last.Floats[row]
			if last.Nulls.Has(row) || !p.count(m, sign) {
				continue
			}
			if !isFinite(x) || !isFinite(y) {
				m.wild += sign
				continue
			}
			m.sums[sumX].add(p.x.set(x), sign, &p.scratch)
			m.sums[sumXX].add(p.term.product(&p.x, &p.x), sign, &p.scratch)
			if p.size > sumY {
				m.sums[sumY].add(p.y.set(y), sign, &p.scratch)
				m.sums[sumYY].add(p.term.product(&p.y, &p.y), sign, &p.scratch)
				m.sums[sumXY].add(p.term.product(&p.x, &p.y), sign, &p.scratch)
			}
		}
	}
}

// centred returns Σab - ΣaΣb/n. The difference is taken before any rounding, so it loses no digits.
func (p *powerSums) centred(m *netMoments, a, b, ab int) float64 {
	switch {
	case m.count == 0:
		return 0
	case m.wild > 0:
		return math.NaN()
	}
	n := float64(m.count)
	p.term.product(p.x.set(n), &m.sums[ab])
	p.term.add(p.y.product(&m.sums[a], &m.sums[b]), -1, &p.scratch)
	return p.term.over(n, &p.scratch)
}

// netStatistic returns the accumulator of a Retracting statistic of one or two arguments.
func netStatistic(arguments int, finish statistic) accumulator {
	p := &powerSums{size: sumXX + 1}
	if arguments == 2 {
		p.size = sumXY + 1
	}
	r := recipe[netMoments]{
		add:     p.change(1),
		retract: p.change(-1),
		merge: func(into *netMoments, from netMoments) {
			if p.count(into, from.count) {
				into.wild += from.wild
				for i := range from.sums {
					into.sums[i].add(&from.sums[i], 1, &p.scratch)
				}
			}
		},
		result: func(m *netMoments, out *batch.Vector, row int32) (ok bool, _ error) {
			c := comoments{x: moments{count: m.count, squares: p.centred(m, sumX, sumX, sumXX)}}
			if arguments == 2 {
				c.y = moments{count: m.count, squares: p.centred(m, sumY, sumY, sumYY)}
				c.products = p.centred(m, sumX, sumY, sumXY)
			}
			out.Floats[row], ok = finish(c)
			return ok, nil
		},
		save: func(dst []byte, m netMoments) []byte {
			dst = binary.AppendVarint(binary.AppendVarint(dst, m.count), m.wild)
			for i := range m.sums {
				dst = m.sums[i].save(dst)
			}
			return dst
		},
		load: func(src []byte) (m netMoments, rest []byte) {
			count, rest := loadVarint(src)
			p.count(&m, count)
			m.wild, rest = loadVarint(rest)
			for i := range m.sums {
				rest = m.sums[i].load(rest)
			}
			return m, rest
		},
		heap: func(m *netMoments) (total int) {
			for i := range m.sums {
				total += int(unsafe.Sizeof(dyadic{})) + m.sums[i].heap()
			}
			return total
		},
	}
	return r.accumulator()
}
