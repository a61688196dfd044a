package expr

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// rebuilder makes arrays or maps from others. It flattens the members of many
// rows into batches of a bounded size, and runs the lambdas over those.
type rebuilder struct {
	lambdas []*lambda
	// appendMember appends what one row of params and results becomes.
	appendMember    func(r *rebuilder, dst []byte, i int32) []byte
	params, results []*batch.Vector
	owners          []int32
	// encoded is the result so far for the row current, or for none if that is negative.
	encoded []byte
	current int32
}

func buildTransform(call *plan.Expr, lambdas []*lambda) builder {
	return rebuilding(call, lambdas, func(r *rebuilder, dst []byte, i int32) []byte { return appendRow(dst, r.results, i) })
}

func buildFilter(call *plan.Expr, lambdas []*lambda) builder {
	return rebuilding(call, lambdas, func(r *rebuilder, dst []byte, i int32) []byte {
		if kept := r.results[0]; kept.Nulls.Has(i) || kept.Ints[i] == 0 {
			return dst
		}
		return appendRow(dst, r.params, i)
	})
}

func appendRow(dst []byte, columns []*batch.Vector, row int32) []byte {
	for _, column := range columns {
		dst = batch.AppendElement(dst, column, row)
	}
	return dst
}

func rebuilding(call *plan.Expr, lambdas []*lambda, appendMember func(*rebuilder, []byte, int32) []byte) builder {
	r := &rebuilder{
		lambdas: lambdas, appendMember: appendMember, current: -1,
		params: batch.New(memberTypes(call.Args[0].Type)).Cols, results: make([]*batch.Vector, len(lambdas)),
	}
	return strictly(r.kernel)
}

func (r *rebuilder) kernel(c *operands) {
	for _, l := range r.lambdas {
		l.capture(c)
	}
	for _, row := range c.rows {
		c.out.Strings[row] = ""
		for rest := c.args[0].Strings[row]; rest != "" && !c.out.Nulls.Has(row); {
			if len(r.owners) == 0 {
				for _, param := range r.params {
					param.Reset(batch.DefaultRows)
				}
			}
			rest = setElements(r.params, int32(len(r.owners)), rest)
			if r.owners = append(r.owners, row); len(r.owners) == batch.DefaultRows {
				r.flush(c)
			}
		}
	}
	if len(r.owners) > 0 {
		r.flush(c)
	}
	r.moveTo(c, -1)
}

func (r *rebuilder) flush(c *operands) {
	for _, param := range r.params {
		param.Resize(len(r.owners))
	}
	for i, l := range r.lambdas {
		r.results[i] = l.eval(c, r.params, r.owners)
	}
	for i, row := range r.owners {
		if row != r.current {
			r.moveTo(c, row)
		}
		if c.out.Nulls.Has(row) {
			continue
		}
		if r.encoded = r.appendMember(r, r.encoded, int32(i)); tooLarge(r.encoded) {
			c.fail(row, types.ErrNestedTooLarge())
		}
	}
	r.owners = r.owners[:0]
}

// moveTo stores the result of the current row, and starts on another.
func (r *rebuilder) moveTo(c *operands, row int32) {
	if r.current >= 0 && !c.out.Nulls.Has(r.current) {
		if c.out.Type.Kind == types.Map {
			r.encoded = c.nested.sorter.Sort(r.encoded, 0)
		}
		c.reserve(len(r.encoded))
		c.out.Strings[r.current] = c.out.Arena.Copy(batch.View(r.encoded))
	}
	r.encoded, r.current = r.encoded[:0], row
}

// reducer folds all rows in step: the lambda runs over every row's first
// member, then over the second of those that have one, and so on.
type reducer struct {
	lambda *lambda
	// params begins with the state, and spare is where the next is copied to.
	params []*batch.Vector
	spare  *batch.Vector
	// owners are the rows still going, each with its unread members.
	owners, going []int32
	unread        []string
}

func buildReduce(call *plan.Expr, lambdas []*lambda) builder {
	params := append([]types.Type{call.Type}, memberTypes(call.Args[0].Type)...)
	r := &reducer{lambda: lambdas[0], params: batch.New(params).Cols, spare: batch.NewVector(call.Type)}
	return leniently(r.kernel)
}

func (r *reducer) kernel(c *operands) {
	r.lambda.capture(c)
	r.owners, r.unread = append(r.owners[:0], c.rows...), r.unread[:0]
	for _, row := range c.rows {
		if c.args[1].Nulls.Has(row) {
			r.unread = append(r.unread, "")
		} else {
			r.unread = append(r.unread, c.contents(0, row))
		}
	}
	state := r.params[0]
	state.Gather(c.args[1], c.rows)
	for r.retire(c, state); len(r.owners) > 0; r.retire(c, state) {
		// The state may point into what the next evaluation overwrites.
		r.params[0], r.spare = r.spare, r.params[0]
		r.params[0].Reset(0)
		r.params[0].Append(state, r.going)
		for _, param := range r.params[1:] {
			param.Reset(len(r.owners))
		}
		for i, unread := range r.unread {
			r.unread[i] = setElements(r.params[1:], int32(i), unread)
		}
		state = r.lambda.eval(c, r.params, r.owners)
	}
}

// retire stores the state of the rows that have ended. It leaves the others, with their places in state in r.going.
func (r *reducer) retire(c *operands, state *batch.Vector) {
	r.going = r.going[:0]
	for i, row := range r.owners {
		switch n := len(r.going); {
		case c.out.Nulls.Has(row): // It has failed.
		case r.unread[i] == "":
			c.out.Set(row, state.Get(int32(i)))
		default:
			r.owners[n], r.unread[n], r.going = row, r.unread[i], append(r.going, int32(i))
		}
	}
	r.owners, r.unread = r.owners[:len(r.going)], r.unread[:len(r.going)]
}
