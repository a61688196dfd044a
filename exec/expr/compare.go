package expr

import (
	"cmp"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// comparison is one of the six operators. All follow from = and <, because
// the order is total: NaN equals itself and is above every number.
type comparison struct{ less, swap, negate bool }

var (
	equal          = comparison{}
	notEqual       = comparison{negate: true}
	less           = comparison{less: true}
	greater        = comparison{less: true, swap: true}
	lessOrEqual    = comparison{less: true, swap: true, negate: true}
	greaterOrEqual = comparison{less: true, negate: true}
)

func (op comparison) kernel(c *operands) { op.apply(c.out.Ints, c.args[0], c.args[1], c.rows) }

// apply sets out at rows, where neither a nor b is null.
func (op comparison) apply(out []int64, a, b *batch.Vector, rows []int32) {
	if op.swap {
		a, b = b, a
	}
	switch a.Type.Layout() {
	case types.Ints:
		compareOrdered(op, out, a.Ints, b.Ints, rows)
	case types.Floats:
		compareOrdered(op, out, a.Floats, b.Floats, rows)
	case types.Strings:
		compareOrdered(op, out, a.Strings, b.Strings, rows)
	case types.Decimals:
		compareDecimals(op, out, a, b, rows)
	}
}

func compareDecimals(op comparison, out []int64, a, b *batch.Vector, rows []int32) {
	wanted, flip := -int(bit(op.less)), bit(op.negate)
	aUnit, bUnit, ok := commonScale(a.Type, b.Type)
	if !ok {
		for _, row := range rows {
			order := types.CompareDecimal(a.Decimals[row], int(a.Type.Scale), b.Decimals[row], int(b.Type.Scale))
			out[row] = bit(order == wanted) ^ flip
		}
		return
	}
	for _, row := range rows {
		difference := a.Decimals[row].Mul(aUnit).Sub(b.Decimals[row].Mul(bUnit))
		if op.less {
			out[row] = bit(difference.Hi < 0) ^ flip
		} else {
			out[row] = bit(difference == types.Int128{}) ^ flip
		}
	}
}

func compareOrdered[T cmp.Ordered](op comparison, out []int64, a, b []T, rows []int32) {
	flip := bit(op.negate)
	if op.less {
		for _, row := range rows {
			x, y := a[row], b[row]
			out[row] = (bit(x < y) | bit(isNaN(y) && !isNaN(x))) ^ flip
		}
		return
	}
	for _, row := range rows {
		x, y := a[row], b[row]
		out[row] = (bit(x == y) | bit(isNaN(y) && isNaN(x))) ^ flip
	}
}

// isNaN compiles to false for integers.
func isNaN[T comparable](x T) bool { return x != x } //nolint:gocritic // only NaN differs from itself

// comparer tests pairs of columns that may hold nulls, for the functions built on comparison.
type comparer struct {
	c    *operands
	test kernel
	rows []int32
}

func newComparer(op comparison) *comparer {
	return &comparer{c: newOperands(types.Of(types.Bool)), test: op.kernel}
}

// where returns those of rows at which the comparison is true, until the next call.
func (m *comparer) where(f *frame, a, b *batch.Vector, rows []int32) []int32 {
	m.c.args = append(m.c.args[:0], a, b)
	m.rows = trueRows(m.rows, m.c.run(m.test, f, rows), rows)
	return m.rows
}

func buildIsDistinct(call *plan.Expr, args []node) node {
	same := newComparer(equal)
	return leniently(func(c *operands) {
		a, b := c.args[0], c.args[1]
		for _, row := range c.rows {
			c.out.Ints[row] = bit(!a.Nulls.Has(row) || !b.Nulls.Has(row))
		}
		for _, row := range same.where(c.frame, a, b, c.rows) {
			c.out.Ints[row] = 0
		}
	})(call, args)
}

// resolveNullIf compares its arguments as = does, and has the type of the first.
func resolveNullIf(args []*plan.Expr) (types.Type, error) {
	if _, err := resolveComparison(args); err != nil {
		return types.Type{}, err
	}
	return args[0].Type, nil
}

func buildNullIf(call *plan.Expr, args []node) node {
	same := newComparer(equal)
	return leniently(func(c *operands) {
		identity(c)
		c.out.Nulls.Union(c.args[0].Nulls)
		for _, row := range same.where(c.frame, c.args[0], c.args[1], c.rows) {
			c.out.Nulls.Add(row)
		}
	})(call, args)
}

// buildExtreme builds greatest or least, which skip nulls.
func buildExtreme(beats comparison) builder {
	return func(call *plan.Expr, args []node) node {
		better := newComparer(beats)
		var firsts []int32
		return leniently(func(c *operands) {
			identity(c)
			c.out.Nulls.Union(c.args[0].Nulls)
			for _, arg := range c.args[1:] {
				copyRows(&c.out, arg, better.where(c.frame, arg, &c.out, c.rows))
				firsts = firsts[:0]
				for _, row := range c.rows {
					if c.out.Nulls.Has(row) && !arg.Nulls.Has(row) {
						c.out.Nulls.Remove(row)
						firsts = append(firsts, row)
					}
				}
				copyRows(&c.out, arg, firsts)
			}
		})(call, args)
	}
}
