package expr

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// kernel is the loop of a function that is null whenever an argument is. It
// sets out at each of rows, where no argument is null, or fails the row.
type kernel func(c *operands)

// operands is what a kernel works on. Each call in a program has its own.
type operands struct {
	frame *frame
	args  []*batch.Vector
	rows  []int32
	out   batch.Vector
	// text is scratch space for building one string.
	text []byte
	// reserved is the largest chunk of out's arena that has been asked for.
	reserved int
	// pattern is the LIKE pattern that was last used.
	pattern *likePattern
	memos   memos
	notNull []int32
	nested  nestedScratch
}

func (c *operands) fail(row int32, err error) {
	c.out.Nulls.Add(row)
	c.frame.failed.Add(row)
	if report := c.frame.report; !report.Rows.Has(row) {
		report.Rows.Add(row)
		report.List = append(report.List, Failure{Row: row, Err: err})
	}
}

// keep copies text into the result's memory, and holds on to it as scratch space.
func (c *operands) keep(text []byte) string {
	c.reserve(len(text))
	c.text = text[:0]
	return c.out.Arena.Copy(batch.View(text))
}

// run applies k to those of rows at which none of c.args is null.
func (c *operands) run(k kernel, f *frame, rows []int32) *batch.Vector {
	c.out.Reset(f.in.Len)
	for _, arg := range c.args {
		c.out.Nulls.Union(arg.Nulls)
	}
	c.frame, c.rows = f, c.out.Nulls.Without(rows, &c.notNull)
	k(c)
	return &c.out
}

// load evaluates every argument at rows.
func (c *operands) load(f *frame, args []node, rows []int32) {
	c.args = c.args[:0]
	for _, arg := range args {
		c.args = append(c.args, arg(f, rows))
	}
}

func newOperands(result types.Type) *operands { return &operands{out: batch.Vector{Type: result}} }

// strictly builds calls that run k.
func strictly(k kernel) builder {
	return func(call *plan.Expr, args []node) node {
		c := newOperands(call.Type)
		return func(f *frame, rows []int32) *batch.Vector {
			c.load(f, args, rows)
			return c.run(k, f, rows)
		}
	}
}

// leniently builds calls that run k on null arguments too.
func leniently(k kernel) builder {
	return func(call *plan.Expr, args []node) node {
		c := newOperands(call.Type)
		return func(f *frame, rows []int32) *batch.Vector {
			c.load(f, args, rows)
			c.out.Reset(f.in.Len)
			c.frame, c.rows = f, rows
			k(c)
			return &c.out
		}
	}
}

// element is the Go type of a layout.
type element interface {
	int64 | float64 | types.Int128 | string
}

// values returns the slice of v that holds T.
func values[T element](v *batch.Vector) []T {
	for _, field := range [...]any{&v.Ints, &v.Floats, &v.Decimals, &v.Strings} {
		if slice, ok := field.(*[]T); ok {
			return *slice
		}
	}
	return nil
}

// The adapters below make a kernel of a function on single values, at the cost
// of a call for each row. Arithmetic and comparison have loops of their own.

func unary[A, R element](f func(A) R) kernel {
	return func(c *operands) {
		a, out := values[A](c.args[0]), values[R](&c.out)
		for _, row := range c.rows {
			out[row] = f(a[row])
		}
	}
}

func binary[A, B, R element](f func(A, B) R) kernel {
	return func(c *operands) {
		a, b, out := values[A](c.args[0]), values[B](c.args[1]), values[R](&c.out)
		for _, row := range c.rows {
			out[row] = f(a[row], b[row])
		}
	}
}

func tryUnary[A, R element](f func(*operands, A) (R, error)) kernel {
	return func(c *operands) {
		a, out := values[A](c.args[0]), values[R](&c.out)
		for _, row := range c.rows {
			var err error
			if out[row], err = f(c, a[row]); err != nil {
				c.fail(row, err)
			}
		}
	}
}

func tryBinary[A, B, R element](f func(*operands, A, B) (R, error)) kernel {
	return func(c *operands) {
		a, b, out := values[A](c.args[0]), values[B](c.args[1]), values[R](&c.out)
		for _, row := range c.rows {
			var err error
			if out[row], err = f(c, a[row], b[row]); err != nil {
				c.fail(row, err)
			}
		}
	}
}

// eachRow suits functions that take more arguments, or a varying number.
func eachRow[R element](f func(c *operands, row int32) (R, error)) kernel {
	return func(c *operands) {
		out := values[R](&c.out)
		for _, row := range c.rows {
			var err error
			if out[row], err = f(c, row); err != nil {
				c.fail(row, err)
			}
		}
	}
}

// swapped runs k with its two arguments exchanged.
func swapped(k kernel) kernel {
	return func(c *operands) {
		c.args[0], c.args[1] = c.args[1], c.args[0]
		k(c)
	}
}

// identity is the kernel that returns its argument.
func identity(c *operands) { copyRows(&c.out, c.args[0], c.rows) }

// copyRows copies the values at rows, but not whether they are null. Strings stay borrowed.
func copyRows(dst, src *batch.Vector, rows []int32) {
	switch dst.Type.Layout() {
	case types.Ints:
		copyAt(dst.Ints, src.Ints, rows)
	case types.Floats:
		copyAt(dst.Floats, src.Floats, rows)
	case types.Decimals:
		copyAt(dst.Decimals, src.Decimals, rows)
	case types.Strings:
		copyAt(dst.Strings, src.Strings, rows)
	}
}

func copyAt[T element](dst, src []T, rows []int32) {
	for _, row := range rows {
		dst[row] = src[row]
	}
}

// bit is a truth value as a column holds it. It compiles to no branch.
func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
