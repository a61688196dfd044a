package agg

import (
	"encoding/binary"
	"math"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
)

// moments keeps squared distances from the mean, not from zero, so that values
// far from zero and close to each other lose no digits. It is stored in field order.
type moments struct {
	count         int64
	mean, squares float64
}

func (m *moments) merge(other moments) {
	switch {
	case m.count == 0:
		*m = other
	case other.count > 0:
		count := m.count + other.count
		gap, share := other.mean-m.mean, float64(other.count)/float64(count)
		*m = moments{count, m.mean + gap*share, m.squares + other.squares + gap*share*gap*float64(m.count)}
	}
}

// momentsOf returns those of one value. Its squares are NaN for an infinity or NaN, and so is a result, as in PostgreSQL.
func momentsOf(x float64) moments { return moments{1, x, math.Abs(x) * 0} }

func saveMoments(dst []byte, m moments) []byte {
	return saveDouble(saveDouble(binary.AppendVarint(dst, m.count), m.mean), m.squares)
}

func loadMoments(src []byte) (m moments, rest []byte) {
	m.count, rest = loadVarint(src)
	m.mean, rest = loadDouble(rest)
	m.squares, rest = loadDouble(rest)
	return m, rest
}

// spread is a variance or, with root, a standard deviation.
type spread struct {
	// lostDegrees is 1 for a sample and 0 for a population.
	lostDegrees int64
	root        bool
	// orZero gives 0, and not NULL, for too few values.
	orZero bool
}

func (s spread) of(m moments) (float64, bool) {
	if m.count <= s.lostDegrees {
		return 0, s.orZero
	}
	variance := m.squares / float64(m.count-s.lostDegrees)
	if s.root {
		return math.Sqrt(variance), true
	}
	return variance, true
}

func (s spread) build(call plan.AggregateCall) accumulator {
	if call.Retracting {
		return netStatistic(1, func(c comoments) (float64, bool) { return s.of(c.x) })
	}
	r := recipe[moments]{
		add: func(states []moments, groups, rows []int32, args []*batch.Vector) {
			values := args[0].Floats
			for i, row := range rows {
				states[groups[i]].merge(momentsOf(values[row]))
			}
		},
		merge: (*moments).merge,
		result: func(m *moments, out *batch.Vector, row int32) (ok bool, _ error) {
			out.Floats[row], ok = s.of(*m)
			return ok, nil
		},
		save: saveMoments,
		load: loadMoments,
	}
	return r.accumulator()
}
