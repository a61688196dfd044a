package operator

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// maxRepeatedBytes bounds a batch of large rows, which what follows may copy.
const maxRepeatedBytes = 32 << 20

// unnest repeats each row for each element of some arrays.
type unnest struct {
	Operator
	env    *Env
	outer  bool
	arrays *evaluator
	// unread is what remains of each array of the row in hand.
	unread       []string
	valued, rows []int32
	// repeatedBytes is the size of rows.
	repeatedBytes int64
	// repeated, elements and position, which may be nil, are the output's columns.
	repeated, elements []*batch.Vector
	position           *batch.Vector
	columns            []*batch.Vector
	// stamps has no columns. It holds all else about the output's rows.
	stamps, out batch.Batch
}

// NewUnnest returns the operator of a plan's Unnest node.
func NewUnnest(env *Env, node *plan.Node, next Operator) (Operator, error) {
	spec, width := node.Unnest, len(node.Input.Columns)
	arrays, err := newEvaluator(env, spec.Arrays)
	columns := batch.New(batch.TypesOf(node.Columns)).Cols
	u := &unnest{
		Operator: next, env: env, outer: spec.Outer, arrays: arrays, unread: make([]string, len(spec.Arrays)),
		columns: columns, repeated: columns[:width], elements: columns[width : width+len(spec.Arrays)],
	}
	if spec.Numbered {
		u.position = columns[len(columns)-1]
	}
	u.reset()
	return u, err
}

func (u *unnest) Push(b *batch.Batch) error {
	rows, err := u.arrays.evaluate(b, b.Valueless.Without(b.Sel, &u.valued), u.env)
	if err != nil {
		return err
	}
	for at, row := range rows {
		var size int64
		for _, column := range b.Cols {
			size += column.Bytes(rows[at : at+1])
		}
		more := false
		for i, array := range u.arrays.results {
			if u.unread[i] = ""; !array.Nulls.Has(row) {
				u.unread[i] = array.Strings[row]
			}
			more = more || u.unread[i] != ""
		}
		for n, padded := int64(1), u.outer && !more; more || padded && n == 1; n++ {
			more = u.add(row, n, padded)
			if u.repeatedBytes += size; len(u.rows) == u.env.BatchRows || u.repeatedBytes >= maxRepeatedBytes {
				if err := u.emit(b); err != nil {
					return err
				}
			}
		}
	}
	return u.emit(b)
}

// add gives a row the next element of each array, and reports whether any has more.
func (u *unnest) add(row int32, position int64, padded bool) (more bool) {
	at := int32(len(u.rows))
	u.rows = append(u.rows, row)
	for i, column := range u.elements {
		var e types.Element
		e, u.unread[i] = types.NextElement(u.unread[i])
		column.SetElement(at, e)
		more = more || u.unread[i] != ""
	}
	if u.position != nil {
		if u.position.Ints[at] = position; padded {
			u.position.Nulls.Add(at)
		}
	}
	return more
}

func (u *unnest) emit(b *batch.Batch) error {
	if len(u.rows) == 0 {
		return nil
	}
	defer u.reset()
	// Copying strings would copy an array once for each of its elements.
	for i, column := range u.repeated {
		column.Gather(b.Cols[i], u.rows)
	}
	for _, column := range u.columns[len(u.repeated):] {
		column.Resize(len(u.rows))
	}
	u.stamps.Append(b, u.rows)
	u.stamps.Origin.Append(b.Origin, u.rows)
	for i, op := range u.stamps.Ops {
		if op == batch.Replaced {
			u.stamps.Ops[i] = batch.Delete
		}
	}
	u.out = u.stamps
	u.out.Cols = u.columns
	return u.Operator.Push(&u.out)
}

func (u *unnest) reset() {
	u.rows, u.repeatedBytes = u.rows[:0], 0
	u.stamps.Reset(0)
	for _, column := range u.columns[len(u.repeated):] {
		column.Reset(u.env.BatchRows)
	}
}
