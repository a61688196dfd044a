package expr

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// The calls out of which the planner makes the parts of a record that a query writes.
const (
	// StampFunc takes a timestamp, and fails unless a record can have it. A row that is withdrawn, or has no value, keeps its own.
	StampFunc = "record timestamp"
	// IfValuedFunc gives its argument, or NULL for a record that has no value.
	IfValuedFunc = "if valued"
)

var recordFunctions = []function{
	{names: named(StampFunc), notation: callNotation, minArgs: 1, maxArgs: 1, resolve: resolveStamp, build: leniently(stamp)},
	{names: named(IfValuedFunc), notation: callNotation, minArgs: 1, maxArgs: 1, resolve: unify, build: buildIfValued},
}

var (
	errNullStamp  = sqlerr.New(sqlerr.NotNullViolation, "the column that TIMESTAMP names is NULL")
	errEarlyStamp = sqlerr.New(sqlerr.DatetimeOverflow, "the column that TIMESTAMP names is before 1970")
)

func resolveStamp(args []*plan.Expr) (types.Type, error) {
	return types.Of(types.Timestamp), expect(args, types.Timestamp)
}

func stamp(c *operands) {
	in, given := c.frame.in, c.args[0]
	for _, row := range c.rows {
		switch c.out.Ints[row] = given.Ints[row]; {
		case in.Op(row) != batch.Put || in.Valueless.Has(row):
			if c.out.Ints[row] = in.Time[row]; in.Time[row] == batch.NoTime {
				c.out.Nulls.Add(row)
			}
		case given.Nulls.Has(row):
			c.fail(row, errNullStamp)
		case given.Ints[row] < 0:
			c.fail(row, errEarlyStamp)
		}
	}
}

func buildIfValued(_ *plan.Expr, args []node) node {
	var out batch.Vector
	var nulls batch.Bitmap
	return func(f *frame, rows []int32) *batch.Vector {
		out = *args[0](f, rows)
		nulls.Reset()
		nulls.Union(out.Nulls)
		nulls.Union(f.in.Valueless)
		out.Nulls = nulls
		return &out
	}
}
