package agg

import (
	"math"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
)

// comoments is the moments of two arguments, and the total product of their
// distances from their means. It is stored in field order.
type comoments struct {
	x, y     moments
	products float64
}

func (c *comoments) merge(other comoments) {
	if c.products += other.products; c.x.count > 0 && other.x.count > 0 {
		weight := float64(c.x.count) * float64(other.x.count) / float64(c.x.count+other.x.count)
		c.products += (other.x.mean - c.x.mean) * weight * (other.y.mean - c.y.mean)
	}
	c.x.merge(other.x)
	c.y.merge(other.y)
}

// statistic works out a result from comoments, or reports false for NULL. It does not use their means.
type statistic func(comoments) (float64, bool)

func covariance(lostDegrees int64) statistic {
	return func(c comoments) (float64, bool) {
		return c.products / float64(c.x.count-lostDegrees), c.x.count > lostDegrees
	}
}

func correlation(c comoments) (float64, bool) {
	// One root is more often exact than two, but the product under it may be out of range.
	scale := math.Sqrt(c.x.squares * c.y.squares)
	if scale < 1e-150 || math.IsInf(scale, 0) {
		scale = math.Sqrt(c.x.squares) * math.Sqrt(c.y.squares)
	}
	return max(-1, min(c.products/scale, 1)), scale != 0
}

func correlationOrNaN(c comoments) (float64, bool) {
	if r, ok := correlation(c); ok {
		return r, true
	}
	return math.NaN(), true
}

// build returns an accumulator of the rows at which neither of two arguments is null.
func (finish statistic) build(call plan.AggregateCall) accumulator {
	if call.Retracting {
		return netStatistic(2, finish)
	}
	r := recipe[comoments]{
		add: func(states []comoments, groups, rows []int32, args []*batch.Vector) {
			for i, row := range rows {
				if !args[1].Nulls.Has(row) {
					x, y := momentsOf(args[0].Floats[row]), momentsOf(args[1].Floats[row])
					states[groups[i]].merge(comoments{x, y, x.squares + y.squares})
				}
			}
		},
		merge: (*comoments).merge,
		result: func(c *comoments, out *batch.Vector, row int32) (ok bool, _ error) {
			out.Floats[row], ok = finish(*c)
			return ok, nil
		},
		save: func(dst []byte, c comoments) []byte {
			return saveDouble(saveMoments(saveMoments(dst, c.x), c.y), c.products)
		},
		load: func(src []byte) (c comoments, rest []byte) {
			c.x, rest = loadMoments(src)
			c.y, rest = loadMoments(rest)
			c.products, rest = loadDouble(rest)
			return c, rest
		},
	}
	return r.accumulator()
}
