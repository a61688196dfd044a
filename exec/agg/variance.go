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

// spread is a variance or, with root, a standard deviation.
type spread struct {
	// lostDegrees is 1 for a sample and 0 for a population.
	lostDegrees int64
	root        bool
}

func (s spread) build(plan.AggregateCall) accumulator {
	r := recipe[moments]{
		add: func(states []moments, groups, rows []int32, args []*batch.Vector) {
			values := args[0].Floats
			for i, row := range rows {
				// The product is NaN for an infinity or NaN, and so is the result, as in PostgreSQL.
				states[groups[i]].merge(moments{1, values[row], math.Abs(values[row]) * 0})
			}
		},
		merge: (*moments).merge,
		result: func(m *moments, out *batch.Vector, row int32) (bool, error) {
			if out.Floats[row] = m.squares / float64(m.count-s.lostDegrees); s.root {
				out.Floats[row] = math.Sqrt(out.Floats[row])
			}
			return m.count > s.lostDegrees, nil
		},
		save: func(dst []byte, m moments) []byte {
			return saveDouble(saveDouble(binary.AppendVarint(dst, m.count), m.mean), m.squares)
		},
		load: func(src []byte) (m moments, rest []byte) {
			m.count, rest = loadVarint(src)
			m.mean, rest = loadDouble(rest)
			m.squares, rest = loadDouble(rest)
			return m, rest
		},
	}
	return r.accumulator()
}
