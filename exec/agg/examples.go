package agg

import "strings"

// exampleRows is what every example aggregates.
const exampleRows = " FROM unnest(ARRAY[1, 3, 3, 9]) AS t(x)"

var examples = []string{
	`any_value(x) → 1`,
	`approx_count_distinct(x) → 3`,
	`approx_percentile(x, 1) → 9`,
	`arg_max(x * 10, x) → 90`,
	`arg_min(x * 10, x) → 10`,
	`array_agg(x) → {1,3,3,9}`,
	`attr(x) → NULL`,
	`avg(x) → 4`,
	`bool_and(x > 1) → f`,
	`bool_or(x > 1) → t`,
	`collect_list(x) → {1,3,3,9}`,
	`collect_set(x) → {1,3,9}`,
	`corr(2 * x, x) → 1`,
	`correlation(x, -x) → -1`,
	`count(x) → 4`,
	`covar_pop(2 * x, x)::decimal(4,2) → 18.00`,
	`covar_samp(2 * x, x)::decimal(4,2) → 24.00`,
	`earliest(x) → 1`,
	`earliest_by_offset(x) → 1`,
	`histogram(x) → {"1":1,"3":2,"9":1}`,
	`latest(x) → 9`,
	`latest_by_offset(x) → 9`,
	`max(x) → 9`,
	`median(x) → 3`,
	`min(x) → 1`,
	`percentile_cont(0.75) WITHIN GROUP (ORDER BY x) → 4.5`,
	`percentile_disc(0.75) WITHIN GROUP (ORDER BY x) → 3`,
	`stddev_pop(x)::decimal(4,2) → 3.00`,
	`stddev_samp(x) → 3.4641016151377544`,
	`stddev_sample(x) → 3.4641016151377544`,
	`string_agg(x::text, '-') → 1-3-3-9`,
	`sum(x) → 16`,
	`sum_list(ARRAY[x, 1]) → 20`,
	`topk(x, 3) → {9,3,3}`,
	`topkdistinct(x, 3) → {9,3,1}`,
	`var_pop(x)::decimal(4,2) → 9.00`,
	`var_samp(x)::decimal(4,2) → 12.00`,
}

func exampleOf(name string) string {
	for _, example := range examples {
		if strings.HasPrefix(example, name+"(") {
			return strings.Replace(example, " → ", exampleRows+" → ", 1)
		}
	}
	return ""
}
