package expr

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
)

// Limit has the program ask hold before it takes more memory for the text, arrays and maps that it
// builds. A refusal fails every row of that Eval, and the program must not be used again.
func (p *Program) Limit(hold func(bytes int64) error) { p.frame.hold = hold }

// refusal unwinds an Eval whose memory was refused, so that no kernel has to test for it.
type refusal struct{ error }

// reserve asks for the memory to keep n more bytes.
func (c *operands) reserve(n int) {
	if chunk := c.out.Arena.ChunkFor(n); chunk > c.reserved {
		c.reserveChunk(chunk)
	}
}

func (c *operands) reserveChunk(size int) {
	if hold := c.frame.hold; hold != nil {
		// The earlier chunks, or the scratch space, take as much again.
		if err := hold(2 * int64(size-c.reserved)); err != nil {
			panic(refusal{err})
		}
	}
	c.reserved = size
}

// evalRoot runs the program's nodes.
func (p *Program) evalRoot(rows []int32) (out *batch.Vector) {
	if p.frame.hold != nil {
		defer func() {
			cause := recover()
			if refused, ok := cause.(refusal); ok {
				out = failAll(newOperands(p.result), &p.frame, rows, refused.error)
			} else if cause != nil {
				panic(cause)
			}
		}()
	}
	return p.root(&p.frame, rows)
}

func failAll(c *operands, f *frame, rows []int32, err error) *batch.Vector {
	c.frame = f
	c.out.Reset(f.in.Len)
	for _, row := range rows {
		c.fail(row, err)
	}
	return &c.out
}

// foldingLimit refuses to fold a call whose result is much larger than its arguments,
// since nothing counts the memory of a plan. Such a call is left to computedOnce.
func foldingLimit(call *plan.Expr) func(int64) error {
	const least, conversion = 16 << 10, 8
	var left int64
	for _, arg := range call.Args {
		if left += 2 * int64(len(arg.Value.Str)); arg.Type != call.Type {
			left += 2 * conversion * int64(len(arg.Value.Str))
		}
	}
	left += least
	return func(bytes int64) error {
		if left -= bytes; left < 0 {
			return errStringTooLong
		}
		return nil
	}
}

// isFixed reports whether an expression has one value, or one failure, for every row.
func isFixed(e *plan.Expr) bool {
	if e.Kind != plan.Call {
		return e.Kind == plan.Constant
	}
	fn := functionsByName[e.Func]
	return e.Routine == nil && (fn == nil || !fn.volatile) && !slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return !isFixed(arg) })
}

// computedOnce runs the node of a fixed expression when a row first needs it, and repeats the outcome.
func computedOnce(e *plan.Expr, inner node) node {
	var repeat node
	return func(f *frame, rows []int32) *batch.Vector {
		if repeat != nil {
			return repeat(f, rows)
		}
		failing := newOperands(e.Type)
		if len(rows) == 0 {
			return failAll(failing, f, nil, nil)
		}
		value, err := (&Program{root: inner, result: e.Type, frame: frame{hold: f.hold}}).evalAlone()
		if repeat = constant(&plan.Expr{Type: e.Type, Value: &value}); err != nil {
			repeat = func(f *frame, rows []int32) *batch.Vector { return failAll(failing, f, rows, err) }
		}
		return repeat(f, rows)
	}
}
