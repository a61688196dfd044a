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
	// implicit lists the arguments that Bind adds at the end.
	implicit []*plan.Expr
	// wantsDouble is true where any number is first cast to DOUBLE.
	wantsDouble bool
	// tail is nil for a function of one argument.
	tail *tail
	// keepsNulls is true where a NULL value does not skip its row.
	keepsNulls bool
	// ignoresRepeats is true where DISTINCT changes nothing.
	ignoresRepeats bool
	// ordered is true where the result depends on which row brought a value, so that none can be withdrawn.
	ordered bool
	// keepsValues is true where the state holds every row's value.
	keepsValues bool
}

const (
	countName     = "count"
	arrayAggName  = "array_agg"
	stringAggName = "string_agg"
)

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
		result: only(types.Double), build: newApproxPercentile, wantsDouble: true, tail: fractionTail,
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
			Name: "earliest_by_offset", Signature: "earliest_by_offset(value [, n] [, ignore_nulls])",
			Summary: "The first value in its partition; of several partitions' first values, the one with the earliest event time. With n, an array of n.",
		},
		result: sameType, build: least.newByOffset, tail: offsetTail, implicit: byOffset, ordered: true, ignoresRepeats: true,
	},
	{
		Doc:    expr.Doc{Name: "latest", Signature: "latest(value)", Summary: "The value with the latest event time; of several, the greatest."},
		result: sameType, build: greatest.newPick, implicit: byTime, ordered: true, ignoresRepeats: true,
	},
	{
		Doc: expr.Doc{
			Name: "latest_by_offset", Signature: "latest_by_offset(value [, n] [, ignore_nulls])",
			Summary: "The last value in its partition; of several partitions' last values, the one with the latest event time. With n, an array of n.",
		},
		result: sameType, build: greatest.newByOffset, tail: offsetTail, implicit: byOffset, ordered: true, ignoresRepeats: true,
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
		result: only(types.Double, types.Interval), build: newContinuous, wantsDouble: true, tail: fractionTail, keepsValues: true,
	},
	{
		Doc: expr.Doc{
			Name: "percentile_disc", Signature: "percentile_disc(fraction) WITHIN GROUP (ORDER BY value)",
			Summary: "The first value, in order, by which that fraction of the values is reached. It keeps every value.",
		},
		result: sameType, build: newDiscrete, tail: fractionTail, keepsValues: true,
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
	{
		Doc: expr.Doc{
			Name: "any_value", Signature: "any_value(value)",
			Summary: "One of the values that are not NULL.",
		},
		result: sameType, build: least.newExtreme, ignoresRepeats: true,
	},
	{
		Doc: expr.Doc{
			Name: "arg_max", Signature: "arg_max(value, key)",
			Summary: "The value of the row with the greatest key; of several, the least.",
		},
		synonym: "max_by", result: sameType, build: greatest.newArgExtreme, tail: keyTail, ignoresRepeats: true,
	},
	{
		Doc: expr.Doc{
			Name: "arg_min", Signature: "arg_min(value, key)",
			Summary: "The value of the row with the least key; of several, the least.",
		},
		synonym: "min_by", result: sameType, build: least.newArgExtreme, tail: keyTail, ignoresRepeats: true,
	},
	{
		Doc: expr.Doc{
			Name: arrayAggName, Signature: "array_agg(value)",
			Summary: "Up to 100,000 values, NULLs too, in order of arrival or, with DISTINCT, ascending. NULL for no rows.",
		},
		result: arrayType, implicit: byOffset, keepsNulls: true, keepsValues: true, build: newList, ordered: true,
	},
	{
		Doc: expr.Doc{
			Name: "attr", Signature: "attr(value)",
			Summary: "The value that every row has, or NULL if they differ.",
		},
		result: sameType, build: newAttr, keepsNulls: true, ignoresRepeats: true,
	},
	{
		Doc: expr.Doc{
			Name: "collect_list", Signature: "collect_list(value)",
			Summary: "As array_agg, but empty for no rows, and ascending where rows are updated or leave a frame.",
		},
		result: arrayType, implicit: byOffset, keepsNulls: true, keepsValues: true, build: newList,
	},
	{
		Doc: expr.Doc{
			Name: "collect_set", Signature: "collect_set(value)",
			Summary: "As collect_list, with only the first of equal values.",
		},
		result: arrayType, implicit: byOffset, keepsNulls: true, keepsValues: true, build: newUniqueList, ignoresRepeats: true,
	},
	{
		Doc: expr.Doc{
			Name: "corr", Signature: "corr(y, x)",
			Summary: "The correlation coefficient, or NULL if either number never varies.",
		},
		result: only(types.Double), wantsDouble: true, build: statistic(correlation).build, tail: pairTail,
	},
	{
		Doc: expr.Doc{
			Name: "correlation", Signature: "correlation(x, y)",
			Summary: "As corr, but NaN in place of NULL.",
		},
		result: only(types.Double), wantsDouble: true, build: statistic(correlationOrNaN).build, tail: pairTail,
	},
	{
		Doc: expr.Doc{
			Name: "covar_pop", Signature: "covar_pop(y, x)",
			Summary: "The population covariance, as a DOUBLE.",
		},
		result: only(types.Double), wantsDouble: true, build: covariance(0).build, tail: pairTail,
	},
	{
		Doc: expr.Doc{
			Name: "covar_samp", Signature: "covar_samp(y, x)",
			Summary: "The sample covariance, as a DOUBLE.",
		},
		result: only(types.Double), wantsDouble: true, build: covariance(1).build, tail: pairTail,
	},
	{
		Doc: expr.Doc{
			Name: "histogram", Signature: "histogram(value)",
			Summary: "A map from each of up to 100,000 values to the number of its rows.",
		},
		result: countsType, build: newValueCounts, keepsValues: true,
	},
	{
		Doc: expr.Doc{
			Name: "stddev_sample", Signature: "stddev_sample(number)",
			Summary: "As stddev_samp, but 0 for fewer than two values.",
		},
		result: only(types.Double), wantsDouble: true, build: spread{lostDegrees: 1, root: true, orZero: true}.build,
	},
	{
		Doc: expr.Doc{
			Name: stringAggName, Signature: "string_agg(text, separator)",
			Summary: "Up to 100,000 texts, in order of arrival or, with DISTINCT, ascending. Each but the first follows its separator.",
		},
		result: only(types.String, types.Bytes), build: newJoined, tail: separatorTail, implicit: byOffset, ordered: true, keepsValues: true,
	},
	{
		Doc: expr.Doc{
			Name: "sum_list", Signature: "sum_list(array)",
			Summary: "The total of the elements of all the arrays, or 0 if there are none.",
		},
		result: listSumType, build: newListSum,
	},
	{
		Doc: expr.Doc{
			Name: "topk", Signature: "topk(value [, column, ...], k)",
			Summary: "The k greatest values, descending. With columns, each is a struct of sort_col, col0, col1 and so on, and of equal values the earlier row's comes first.",
		},
		result: arrayType, build: newTop, tail: columnsTail, implicit: byOffset[:2], keepsValues: true,
	},
	{
		Doc: expr.Doc{
			Name: "topkdistinct", Signature: "topkdistinct(value, k)",
			Summary: "The k greatest different values, descending.",
		},
		result: arrayType, build: newTopDistinct, tail: lengthTail, ignoresRepeats: true, keepsValues: true,
	},
}

func arrayType(arg types.Type) (types.Type, bool) { return types.ArrayOf(arg), true }

func countsType(arg types.Type) (types.Type, bool) {
	return types.MapOf(arg, types.Of(types.BigInt)), true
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
		f.Category, f.Example = "Aggregates", exampleOf(f.Name)
		docs = append(docs, f.Doc)
		if f.synonym != "" {
			signature := strings.Replace(f.Signature, f.Name, f.synonym, 1)
			docs = append(docs, expr.Doc{
				Name: f.synonym, Signature: signature, Summary: "The same as " + f.Name + ".",
				Category: f.Category, Example: strings.Replace(f.Example, f.Name, f.synonym, 1), SynonymOf: f.Name,
			})
		}
	}
	slices.SortFunc(docs, func(a, b expr.Doc) int { return strings.Compare(a.Name, b.Name) })
	return docs
}
