package operator

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// settle turns pairs of old and new rows into what a consumer is promised.
type settle struct {
	Operator
	changes plan.Changes
	settler batch.Settler
	out     batch.Batch
}

// NewSettle returns an operator whose rows are Puts and, if changes allows them, Deletes.
// Unless changes is Retracts or Rewrites, a row that a Put replaces is left out.
func NewSettle(changes plan.Changes, next Operator) Operator {
	return &settle{Operator: next, changes: changes}
}

func (s *settle) Push(b *batch.Batch) error {
	if len(b.Ops) == 0 {
		return s.Operator.Push(b)
	}
	s.out = s.settler.Settle(b, s.changes >= plan.Deletes, s.changes >= plan.Retracts)
	if len(s.out.Sel) == 0 {
		return nil
	}
	return s.Operator.Push(&s.out)
}

// OpColumn is the last column of a push query that can withdraw rows.
var OpColumn = types.Column{Name: "_op", Type: types.Of(types.String)}

type nameOps struct {
	Operator
	put, withdraw string
	names         *batch.Vector
	cols          []*batch.Vector
	out           batch.Batch
}

// NewNameOps returns an operator that adds OpColumn to settled rows.
func NewNameOps(changes plan.Changes, next Operator) Operator {
	n := &nameOps{Operator: next, put: "upsert", withdraw: "delete", names: batch.NewVector(OpColumn.Type)}
	if changes == plan.Retracts {
		n.put, n.withdraw = "insert", "retract"
	}
	return n
}

func (n *nameOps) Push(b *batch.Batch) error {
	n.names.Reset(b.Len)
	for _, row := range b.Sel {
		n.names.Strings[row] = n.put
		if b.Op(row) != batch.Put {
			n.names.Strings[row] = n.withdraw
		}
	}
	n.cols = append(append(n.cols[:0], b.Cols...), n.names)
	n.out = *b
	n.out.Cols, n.out.Ops = n.cols, nil
	return n.Operator.Push(&n.out)
}

type unpair struct {
	Operator
	ops []batch.Op
	out batch.Batch
}

// NewUnpair returns an operator that makes each Replaced row a Delete, for a result with no key to overwrite by.
func NewUnpair(next Operator) Operator { return &unpair{Operator: next} }

func (u *unpair) Push(b *batch.Batch) error {
	u.ops = u.ops[:0]
	for _, op := range b.Ops {
		u.ops = append(u.ops, max(op, batch.Delete))
	}
	u.out = *b
	u.out.Ops = u.ops
	return u.Operator.Push(&u.out)
}
