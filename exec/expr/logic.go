package expr

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// AND, OR, CASE and COALESCE evaluate each argument only at the rows that
// those before it left open, so that an earlier one can guard a later.

// buildConnective builds OR, which a true argument decides, or AND, which a false one does.
func buildConnective(decidedBy bool) builder {
	decisive := bit(decidedBy)
	return func(call *plan.Expr, args []node) node {
		out := batch.NewVector(call.Type)
		var open []int32
		return func(f *frame, rows []int32) *batch.Vector {
			out.Reset(f.in.Len)
			open = batch.Resize(open, len(rows))
			for i := 0; i < len(args) && len(rows) > 0; i++ {
				rows = connect(out, args[i](f, rows), decisive, rows, open)
			}
			return out
		}
	}
}

// connect folds one argument into out, and lists the rows that it leaves undecided in open, which may be rows.
func connect(out, arg *batch.Vector, decisive int64, rows, open []int32) []int32 {
	n, truth, result := 0, arg.Ints, out.Ints
	if !arg.Nulls.Any() && !out.Nulls.Any() {
		for _, row := range rows {
			result[row], open[n] = truth[row], row
			n += int(truth[row] ^ decisive)
		}
		return open[:n]
	}
	for _, row := range rows {
		result[row] = truth[row]
		if arg.Nulls.Has(row) {
			out.Nulls.Add(row)
		} else if truth[row] == decisive {
			out.Nulls.Remove(row)
			continue
		}
		open[n] = row
		n++
	}
	return open[:n]
}

// resolveCase takes pairs of a condition and a value, and perhaps a last value for ELSE.
func resolveCase(args []*plan.Expr) (types.Type, error) {
	var places []int
	var results []*plan.Expr
	for i, arg := range args {
		if i%2 == 1 || i == len(args)-1 {
			places, results = append(places, i), append(results, arg)
		} else if _, err := resolveConditions(args[i : i+1]); err != nil {
			return types.Type{}, err
		}
	}
	common, err := unify(results)
	for i, place := range places {
		args[place] = results[i]
	}
	return common, err
}

func buildCase(call *plan.Expr, args []node) node {
	if len(args)%2 == 0 {
		args = append(args, constant(Const(types.NullOf(call.Type))))
	}
	out := batch.NewVector(call.Type)
	var open, chosen []int32
	take := func(f *frame, branch node, rows []int32) {
		if len(rows) == 0 {
			return
		}
		v := branch(f, rows)
		copyRows(out, v, rows)
		if v.Nulls.Any() {
			for _, row := range rows {
				if v.Nulls.Has(row) {
					out.Nulls.Add(row)
				}
			}
		}
	}
	return func(f *frame, rows []int32) *batch.Vector {
		out.Reset(f.in.Len)
		open, chosen = batch.Resize(open, len(rows)), batch.Resize(chosen, len(rows))
		for i := 0; i+1 < len(args) && len(rows) > 0; i += 2 {
			var taken []int32
			taken, rows = split(args[i](f, rows), rows, chosen, open)
			take(f, args[i+1], taken)
		}
		take(f, args[len(args)-1], rows)
		return out
	}
}

// split sorts rows by whether condition is true. The lists have room for them all, and no may be rows.
func split(condition *batch.Vector, rows, yes, no []int32) (_, _ []int32) {
	n, truth, nulls := 0, condition.Ints, condition.Nulls
	for i, row := range rows {
		yes[n], no[i-n] = row, row
		n += int(truth[row] & bit(!nulls.Has(row)))
	}
	return yes[:n], no[:len(rows)-n]
}

func buildCoalesce(call *plan.Expr, args []node) node {
	out := batch.NewVector(call.Type)
	var open []int32
	return func(f *frame, rows []int32) *batch.Vector {
		out.Reset(f.in.Len)
		for i := 0; i < len(args) && len(rows) > 0; i++ {
			v := args[i](f, rows)
			copyRows(out, v, rows)
			if !v.Nulls.Any() {
				return out
			}
			open = open[:0]
			for _, row := range rows {
				if v.Nulls.Has(row) {
					open = append(open, row)
				}
			}
			rows = open
		}
		for _, row := range rows {
			out.Nulls.Add(row)
		}
		return out
	}
}

func not(c *operands) {
	a, out := c.args[0].Ints, c.out.Ints
	for _, row := range c.rows {
		out[row] = a[row] ^ 1
	}
}

func resolveNullTest([]*plan.Expr) (types.Type, error) { return types.Of(types.Bool), nil }

// isNull builds IS NULL or, if wanted is false, IS NOT NULL.
func isNull(wanted bool) builder {
	return leniently(func(c *operands) {
		nulls, out := c.args[0].Nulls, c.out.Ints
		for _, row := range c.rows {
			out[row] = bit(nulls.Has(row) == wanted)
		}
	})
}

// isTruth builds IS TRUE or IS FALSE.
func isTruth(wanted bool) builder {
	return leniently(func(c *operands) {
		a, out := c.args[0], c.out.Ints
		for _, row := range c.rows {
			out[row] = bit(!a.Nulls.Has(row) && a.Ints[row] == bit(wanted))
		}
	})
}
