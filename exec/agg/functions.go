package agg

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// function is one row of the table of aggregates.
type function struct {
	expr.Doc
	// synonym is another name for the function. Plans hold only Name.
	synonym string
	// result returns the type of a call, or false if the function does not take arg.
	result func(arg types.Type) (types.Type, bool)
	build  func(call plan.AggregateCall) accumulator
	// implicit lists the arguments that Bind adds after the first.
	implicit []*plan.Expr
	// wantsDouble is true where any number is first cast to DOUBLE.
	wantsDouble   bool
	takesFraction bool
	// ignoresRepeats is true where DISTINCT changes nothing.
	ignoresRepeats bool
	// ordered is true where the result depends on which row brought a value, so that none can be withdrawn.
	ordered bool
	// keepsValues is true where the state holds every row's value.
	keepsValues bool
}

const countName = "count"

var functions = []function{
	{
		Doc: expr.Doc{
			Name: "approx_count_distinct", Signature: "approx_count_distinct(value)",
			Summary: "The number of distinct values: exact up to 1,024, then with a standard error of 0.81%, in 16 KiB.",
		},
		synonym: "count_distinct", result: countType, build: newCardinality, ignoresRepeats: true,
	},
	{
		Doc: expr.Doc{
			Name: "approx_percentile", Signature: "approx_percentile(number, fraction)",
			Summary: "A DOUBLE within 1% of percentile_disc, in under 3 KiB for each factor of ten that the values cover.",
		},
		result: only(types.Double), build: newApproxPercentile, wantsDouble: true, takesFraction: true,
	},
	{
		Doc:    expr.Doc{Name: "avg", Signature: "avg(number)", Summary: "The mean: a DECIMAL for decimals, otherwise a DOUBLE."},
		result: avgType, build: newAvg,
	},
	{
		Doc:     expr.Doc{Name: "bool_and", Signature: "bool_and(boolean)", Summary: "Whether every value is true."},
		synonym: "every", result: only(types.Bool), build: least.newExtreme, ignoresRepeats: true,
	},
	{
		Doc:    expr.Doc{Name: "bool_or", Signature: "bool_or(boolean)", Summary: "Whether any value is true."},
		result: only(types.Bool), build: greatest.newExtreme, ignoresRepeats: true,
	},
	{
		Doc:    expr.Doc{Name: countName, Signature: "count(*), count(value)", Summary: "The number of rows, or of values that are not NULL."},
		result: countType, build: newCount,
	},
	{
		Doc:    expr.Doc{Name: "earliest", Signature: "earliest(value)", Summary: "The value with the earliest event time; of several, the least."},
		result: sameType, build: least.newPick, implicit: byTime, ordered: true, ignoresRepeats: true,
	},
	{
		Doc: expr.Doc{
			Name: "earliest_by_offset", Signature: "earliest_by_offset(value)",
			Summary: "The first value in its partition; of several partitions' first values, the one with the earliest event time.",
		},
		result: sameType, build: least.newPick, implicit: byOffset, ordered: true, ignoresRepeats: true,
	},
	{
		Doc:    expr.Doc{Name: "latest", Signature: "latest(value)", Summary: "The value with the latest event time; of several, the greatest."},
		result: sameType, build: greatest.newPick, implicit: byTime, ordered: true, ignoresRepeats: true,
	},
	{
		Doc: expr.Doc{
			Name: "latest_by_offset", Signature: "latest_by_offset(value)",
			Summary: "The last value in its partition; of several partitions' last values, the one with the latest event time.",
		},
		result: sameType, build: greatest.newPick, implicit: byOffset, ordered: true, ignoresRepeats: true,
	},
	{
		Doc:    expr.Doc{Name: "max", Signature: "max(value)", Summary: "The greatest value."},
		result: sameType, build: greatest.newExtreme, ignoresRepeats: true,
	},
	{
		Doc:    expr.Doc{Name: "median", Signature: "median(number)", Summary: "The same as percentile_cont at 0.5."},
		result: only(types.Double, types.Interval), build: newMedian, wantsDouble: true, keepsValues: true,
	},
	{
		Doc:    expr.Doc{Name: "min", Signature: "min(value)", Summary: "The least value."},
		result: sameType, build: least.newExtreme, ignoresRepeats: true,
	},
	{
		Doc: expr.Doc{
			Name: "percentile_cont", Signature: "percentile_cont(fraction) WITHIN GROUP (ORDER BY number)",
			Summary: "The exact percentile, interpolated between the nearest values. It keeps every value.",
		},
		result: only(types.Double, types.Interval), build: newContinuous, wantsDouble: true, takesFraction: true, keepsValues: true,
	},
	{
		Doc: expr.Doc{
			Name: "percentile_disc", Signature: "percentile_disc(fraction) WITHIN GROUP (ORDER BY value)",
			Summary: "The first value, in order, by which that fraction of the values is reached. It keeps every value.",
		},
		result: sameType, build: newDiscrete, takesFraction: true, keepsValues: true,
	},
	{
		Doc:    expr.Doc{Name: "stddev_pop", Signature: "stddev_pop(number)", Summary: "The population standard deviation, as a DOUBLE."},
		result: only(types.Double), build: spread{root: true}.build, wantsDouble: true,
	},
	{
		Doc:     expr.Doc{Name: "stddev_samp", Signature: "stddev_samp(number)", Summary: "The sample standard deviation, as a DOUBLE."},
		synonym: "stddev", result: only(types.Double), build: spread{lostDegrees: 1, root: true}.build, wantsDouble: true,
	},
	{
		Doc:    expr.Doc{Name: "sum", Signature: "sum(number)", Summary: "The total: BIGINT for INTEGER, and DECIMAL for BIGINT and DECIMAL."},
		result: sumType, build: newSum,
	},
	{
		Doc:    expr.Doc{Name: "var_pop", Signature: "var_pop(number)", Summary: "The population variance, as a DOUBLE."},
		result: only(types.Double), build: spread{}.build, wantsDouble: true,
	},
	{
		Doc:     expr.Doc{Name: "var_samp", Signature: "var_samp(number)", Summary: "The sample variance, as a DOUBLE."},
		synonym: "variance", result: only(types.Double), build: spread{lostDegrees: 1}.build, wantsDouble: true,
	},
}

func sameType(arg types.Type) (types.Type, bool) { return arg, true }

func countType(types.Type) (types.Type, bool) { return types.Of(types.BigInt), true }

// only is sameType for just the given kinds.
func only(kinds ...types.Kind) func(types.Type) (types.Type, bool) {
	return func(arg types.Type) (types.Type, bool) { return arg, slices.Contains(kinds, arg.Kind) }
}

func lookup(name string) *function {
	at := slices.IndexFunc(functions, func(f function) bool {
		return strings.EqualFold(f.Name, name) || (f.synonym != "" && strings.EqualFold(f.synonym, name))
	})
	if at < 0 {
		return nil
	}
	return &functions[at]
}

// Exists reports whether name is an aggregate function.
func Exists(name string) bool { return lookup(name) != nil }

// Functions describes the aggregate functions and their synonyms, in order of name.
func Functions() []expr.Doc {
	var docs []expr.Doc
	for _, f := range functions {
		docs = append(docs, f.Doc)
		if f.synonym != "" {
			signature := strings.Replace(f.Signature, f.Name, f.synonym, 1)
			docs = append(docs, expr.Doc{Name: f.synonym, Signature: signature, Summary: "The same as " + f.Name + "."})
		}
	}
	slices.SortFunc(docs, func(a, b expr.Doc) int { return strings.Compare(a.Name, b.Name) })
	return docs
}
