package expr

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Failures collects the rows of one batch on which expressions failed, each
// with its first error. Several programs may add to it.
type Failures struct {
	Rows batch.Bitmap
	List []Failure
}

// Failure is why one row failed.
type Failure struct {
	Row int32
	Err error
}

// Reset empties f for the next batch.
func (f *Failures) Reset() {
	f.Rows.Reset()
	f.List = f.List[:0]
}

// Program is a compiled expression with the memory that it works in.
type Program struct {
	root     node
	result   types.Type
	frame    frame
	selected []int32
}

// Compile prepares an expression that Bind, Cast or Assign has typed.
// If it reads the clock, now is asked for the time in microseconds, once in each Eval.
func Compile(e *plan.Expr, now func() int64) (*Program, error) {
	root, err := compile(e)
	if err != nil {
		return nil, err
	}
	return &Program{root: root, result: e.Type, frame: frame{now: now}}, nil
}

// Eval computes the given rows of in. The result is in.Len long, holds anything
// at other rows, and is borrowed until the next call or until in changes.
func (p *Program) Eval(in *batch.Batch, rows []int32, failed *Failures) *batch.Vector {
	p.frame.in, p.frame.report, p.frame.time = in, failed, batch.NoTime
	p.frame.failed.Reset()
	out := p.evalRoot(rows)
	if p.frame.failed.Any() {
		// COALESCE, IS NULL and their like will have taken a failure for a null.
		out.Nulls.Union(p.frame.failed)
	}
	return out
}

// Select returns those of rows for which a BOOLEAN expression is true. The
// list is borrowed until the next call.
func (p *Program) Select(in *batch.Batch, rows []int32, failed *Failures) []int32 {
	p.selected = trueRows(p.selected, p.Eval(in, rows, failed), rows)
	return p.selected
}

// trueRows overwrites dst, which may be rows, with the rows at which v is true.
func trueRows(dst []int32, v *batch.Vector, rows []int32) []int32 {
	dst = batch.Resize(dst, len(rows))
	n, truth := 0, v.Ints
	for _, row := range v.Nulls.Without(rows, &dst) {
		dst[n] = row
		n += int(truth[row])
	}
	return dst[:n]
}

// frame is what the nodes share during one Eval.
type frame struct {
	in     *batch.Batch
	report *Failures
	// failed holds this program's own failures, where report may hold others'.
	failed batch.Bitmap
	now    func() int64
	// time is what now returned, once it has been asked.
	time int64
	// hold, if set, is asked for memory.
	hold func(bytes int64) error
}

// node computes one subexpression at rows. Its result follows the rules of Eval.
type node func(f *frame, rows []int32) *batch.Vector

func compile(e *plan.Expr) (node, error) {
	n, err := compileForEachRow(e)
	if err == nil && e.Kind == plan.Call && isFixed(e) {
		n = computedOnce(e, n)
	}
	return n, err
}

func compileForEachRow(e *plan.Expr) (node, error) {
	switch e.Kind {
	case plan.ColumnRef:
		return func(f *frame, _ []int32) *batch.Vector { return f.in.Cols[e.Column] }, nil
	case plan.Constant:
		return constant(e), nil
	case plan.RowTime:
		return rowTime(), nil
	case plan.Clock:
		return wallClock(), nil
	case plan.RowPosition:
		return rowOrigin(e.Type, func(out *batch.Vector, from *batch.Origin, row int32) { out.Ints[row] = from.Positions[row] }), nil
	case plan.RowPartition:
		return rowOrigin(e.Type, func(out *batch.Vector, from *batch.Origin, row int32) { out.Strings[row] = from.Partition }), nil
	}
	switch fn := functionsByName[e.Func]; {
	case fn != nil && fn.overMembers != nil:
		return compileLambdaCall(e, fn)
	case e.Func == castFunc && e.Type.Nested() && e.Args[0].Type.Nested():
		return compileNestedCast(e)
	}
	build := builderOf(e)
	if build == nil {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "the plan calls %s(%s), which this release does not have", e.Func, typeList(e.Args))
	}
	args, err := compileAll(e.Args)
	if err != nil {
		return nil, err
	}
	return build(e, args), nil
}

func compileAll(list []*plan.Expr) (nodes []node, err error) {
	nodes = make([]node, len(list))
	for i := 0; err == nil && i < len(list); i++ {
		nodes[i], err = compile(list[i])
	}
	return nodes, err
}

// builder makes the node for a call from those of its arguments.
type builder func(call *plan.Expr, args []node) node

func builderOf(call *plan.Expr) builder {
	if call.Func == castFunc {
		return buildCast
	}
	if call.Routine != nil {
		return buildRoutine
	}
	fn := functionsByName[call.Func]
	if fn == nil {
		return nil
	}
	if fn.build != nil {
		return fn.build
	}
	if o := fn.choose(call.Args); o != nil {
		return strictly(o.kernel)
	}
	return nil
}

// constant repeats its value down a column, once, so that kernels need no
// variants for constant operands.
func constant(e *plan.Expr) node {
	out := batch.Vector{Type: e.Type}
	filled := 0
	return func(f *frame, _ []int32) *batch.Vector {
		out.Resize(f.in.Len)
		if f.in.Len > filled {
			filled = f.in.Len
			for _, row := range batch.All(filled) {
				if e.Type.Layout() == types.Strings && !e.Value.Null {
					out.Strings[row] = e.Value.Str // Set would copy it for each row
				} else {
					out.Set(row, *e.Value)
				}
			}
		}
		return &out
	}
}

func rowTime() node {
	out := batch.NewVector(types.Of(types.Timestamp))
	return func(f *frame, rows []int32) *batch.Vector {
		out.Nulls.Reset()
		out.Ints = f.in.Time[:f.in.Len]
		for _, row := range rows {
			if out.Ints[row] == batch.NoTime {
				out.Nulls.Add(row)
			}
		}
		return out
	}
}

// rowOrigin reads part of where each row came from, or gives NULL if that is no longer known.
func rowOrigin(t types.Type, read func(out *batch.Vector, from *batch.Origin, row int32)) node {
	out := batch.NewVector(t)
	return func(f *frame, rows []int32) *batch.Vector {
		out.Reset(f.in.Len)
		for _, row := range rows {
			if len(f.in.Origin.Positions) == 0 {
				out.Nulls.Add(row)
			} else {
				read(out, &f.in.Origin, row)
			}
		}
		return out
	}
}

func wallClock() node {
	out := batch.NewVector(types.Of(types.Timestamp))
	return func(f *frame, rows []int32) *batch.Vector {
		if f.time == batch.NoTime {
			f.time = f.now()
		}
		out.Reset(f.in.Len)
		for _, row := range rows {
			out.Ints[row] = f.time
		}
		return out
	}
}
