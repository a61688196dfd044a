package agg

import (
	"math"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// quantile is the place, in the order of a group's values, that a percentile asks for.
type quantile struct {
	fraction   float64
	descending bool
}

// bindQuantile returns a call's Params: the fraction as a DOUBLE and, if the order is descending, TRUE.
func bindQuantile(name string, args []*plan.Expr) ([]types.Value, error) {
	fraction, err := expr.Assign(args[0], types.Of(types.Double))
	if err != nil {
		return nil, err
	}
	const hint = "The fraction for the 95th percentile is 0.95."
	if fraction.Kind != plan.Constant {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the fraction of %s must be a constant", name).WithHint(hint)
	}
	value := *fraction.Value
	if !value.Null && (value.Float < 0 || value.Float > 1 || math.IsNaN(value.Float)) {
		return nil, sqlerr.New(sqlerr.NumericOutOfRange, "percentile value %s is not between 0 and 1", value).WithHint(hint)
	}
	if len(args) > 1 && args[1].Value.Int == 1 {
		return []types.Value{value, *args[1].Value}, nil
	}
	return []types.Value{value}, nil
}

func quantileOf(call plan.AggregateCall) quantile {
	return quantile{fraction: call.Params[0].Float, descending: len(call.Params) > 1}
}

// start returns the end from which ranks count.
func (q quantile) start() direction { return direction(q.descending) }

// discreteRank returns which of n values, counting from 1, is the first to reach the fraction.
func (q quantile) discreteRank(n int) int { return max(int(math.Ceil(q.fraction*float64(n))), 1) }

// continuousRank returns which of n values, counting from 1, the fraction lies at or after.
func (q quantile) continuousRank(n int) int { return int(q.fraction*float64(n-1)) + 1 }

// beyondRank returns how far the fraction lies from that value towards the next.
func (q quantile) beyondRank(n int) float64 {
	_, part := math.Modf(q.fraction * float64(n-1))
	return part
}
