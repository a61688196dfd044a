package simulation

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// function is an aggregate function, defined over a group's values.
type function struct {
	// format is its SQL, given the argument.
	format string
	// of is passed the values that are not NULL, in order, and never none.
	of func(sorted []value) value
	// counts is true if the result over no values is 0 and not NULL.
	counts, numeric bool
	// byTime orders the values by event time first.
	byTime bool
	// tolerance is the relative error allowed.
	tolerance float64
}

const rounding = 1e-6

var (
	count = &function{format: "count(%s)", counts: true, of: func(vs []value) value { return number(len(vs)) }}
	sum   = &function{format: "sum(%s)", numeric: true, of: total}

	functions = []*function{
		count, sum,
		{format: "count(DISTINCT %s)", counts: true, of: countDistinct},
		{format: "count(DISTINCT %s)", counts: true, of: countDistinct},
		{format: "min(%s)", of: least},
		{format: "max(%s)", of: greatest},
		{format: "avg(%s)", numeric: true, tolerance: rounding, of: mean},
	}
	metrics = []*function{
		{format: "sum(DISTINCT %s)", numeric: true, of: func(vs []value) value { return total(slices.Compact(vs)) }},
		{format: "approx_count_distinct(%s)", counts: true, tolerance: 0.04, of: countDistinct},
		{format: "earliest(%s)", byTime: true, of: least},
		{format: "latest(%s)", byTime: true, of: greatest},
		{format: "percentile_disc(0.75) WITHIN GROUP (ORDER BY %s)", of: upperQuartile},
		{format: "approx_percentile(%s, 0.75)", numeric: true, tolerance: 0.0101, of: upperQuartile},
		{format: "percentile_cont(0.5) WITHIN GROUP (ORDER BY %s)", numeric: true, tolerance: rounding, of: func(vs []value) value {
			return number((vs[(len(vs)-1)/2].number + vs[len(vs)/2].number) / 2)
		}},
		{format: "var_pop(%s)", numeric: true, tolerance: rounding, of: func(vs []value) value { return number(squares(vs) / float64(len(vs))) }},
		{format: "stddev_samp(%s)", numeric: true, tolerance: rounding, of: func(vs []value) value {
			if len(vs) == 1 {
				return value{}
			}
			return number(math.Sqrt(squares(vs) / float64(len(vs)-1)))
		}},
	}
)

func least(vs []value) value { return vs[0] }

func greatest(vs []value) value { return vs[len(vs)-1] }

func countDistinct(vs []value) value { return number(len(slices.Compact(vs))) }

func upperQuartile(vs []value) value { return vs[(3*len(vs)+3)/4-1] }

func mean(vs []value) value { return number(total(vs).number / float64(len(vs))) }

func total(vs []value) value {
	result := 0.0
	for _, v := range vs {
		result += v.number
	}
	return number(result)
}

func squares(vs []value) (result float64) {
	middle := mean(vs).number
	for _, v := range vs {
		result += (v.number - middle) * (v.number - middle)
	}
	return result
}

// comparison tests whether a column is above a constant.
type comparison struct {
	column string
	above  int
}

func (c *comparison) String() string { return fmt.Sprintf("%s > %d", c.column, c.above) }

// holds is true of every row if there is no comparison.
func (c *comparison) holds(r row) bool {
	return c == nil || r[c.column].valid && r[c.column].number > float64(c.above)
}

// call is a function applied to a column.
type call struct {
	*function
	// argument is a column's name, or * for every row.
	argument column
	filter   *comparison
	// inverts divides a constant by the argument, which fails on zero.
	inverts bool
}

const dividend = 1000

var countRows = call{function: count, argument: column{name: "*"}}

func (c call) String() string {
	argument := c.argument.name
	if c.inverts {
		argument = fmt.Sprintf("%d / %s", dividend, argument)
	}
	sql := fmt.Sprintf(c.format, argument)
	if c.filter != nil {
		sql += fmt.Sprintf(" FILTER (WHERE %s)", c.filter)
	}
	return sql
}

func (c call) fails(r row) bool { return c.inverts && r[c.argument.name] == number(0) }

func (c call) over(rows []row) value {
	type timed struct {
		time  int64
		value value
	}
	var list []timed
	for _, r := range rows {
		v := timed{value: r[c.argument.name]}
		if c.inverts && v.value.valid {
			v.value = number(dividend / int(v.value.number))
		}
		if c.byTime {
			v.time = r.time()
		}
		if (v.value.valid || c.argument.name == "*") && c.filter.holds(r) {
			list = append(list, v)
		}
	}
	if len(list) == 0 {
		return value{valid: c.counts}
	}
	// A row with no time is neither early nor late, and counts only for want of any other.
	if timeless := func(v timed) bool { return v.time == never }; slices.ContainsFunc(list, func(v timed) bool { return !timeless(v) }) {
		list = slices.DeleteFunc(list, timeless)
	}
	slices.SortFunc(list, func(a, b timed) int { return cmp.Or(cmp.Compare(a.time, b.time), compareValues(a.value, b.value)) })
	values := make([]value, len(list))
	for i := range list {
		values[i] = list[i].value
	}
	return c.of(values)
}

// condition tests whether an aggregate is above a constant.
type condition struct {
	call  call
	above int
}

func (c *condition) String() string { return fmt.Sprintf("%s > %d", c.call, c.above) }

// holds is true of every group if there is no condition.
func (c *condition) holds(rows []row) bool {
	if c == nil {
		return true
	}
	result := c.call.over(rows)
	return result.valid && result.number > float64(c.above)
}

// trigger has one of its fields set, but for joiner, which goes with parts.
type trigger struct {
	period      int64
	rows        int
	when        *condition
	onWatermark bool
	joiner      string
	parts       []*trigger
}

func (t *trigger) String() string {
	switch {
	case t.period > 0:
		return "EVERY " + lengthSQL(t.period)
	case t.rows > 0:
		return fmt.Sprintf("EVERY %d ROWS", t.rows)
	case t.when != nil:
		return fmt.Sprintf("WHEN (%s)", t.when)
	case t.onWatermark:
		return "ON WATERMARK"
	}
	var parts []string
	for _, part := range t.parts {
		parts = append(parts, part.String())
	}
	return "(" + strings.Join(parts, " "+t.joiner+" ") + ")"
}

// holds combines the answers of the simple triggers within t.
func (t *trigger) holds(simple func(*trigger) bool) bool {
	switch t.joiner {
	case "OR":
		return slices.ContainsFunc(t.parts, func(part *trigger) bool { return part.holds(simple) })
	case "AND":
		return !slices.ContainsFunc(t.parts, func(part *trigger) bool { return !part.holds(simple) })
	}
	return simple(t)
}

// mentions reports whether any simple trigger within t is one of those chosen.
func (t *trigger) mentions(chosen func(*trigger) bool) bool {
	return t != nil && (chosen(t) || slices.ContainsFunc(t.parts, func(part *trigger) bool { return part.mentions(chosen) }))
}

func isPeriodic(t *trigger) bool { return t.period > 0 }

func isOnWatermark(t *trigger) bool { return t.onWatermark }
