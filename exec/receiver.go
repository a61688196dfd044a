package exec

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
)

// input is a receiver's end of a link.
type input struct {
	link *link
	// right is true if it feeds the second input of a join.
	right     bool
	watermark int64
	// barrier is set from when the sender's arrives until every sender's has. The link is not read meanwhile.
	barrier *operator.Barrier
	// For a merge: the message being taken apart, how many of its rows have been, and the last one's time.
	head  message
	taken int
	floor int64
}

// receiver is a task that reads from the tasks of the stage before.
type receiver struct {
	*task
	// right takes the second input of a chain that starts with a join.
	right   operator.Operator
	inputs  []input
	ordered bool
	merged  *batch.Batch
}

func newReceiver(t *task, s *stage) *receiver {
	r := &receiver{task: t, ordered: s.merges}
	for side, from := range s.inputs {
		depth := max(min(linkDepth*2, int(t.q.rt.Budget.Limit()/budgetPerMessage))/from.tasks, 2)
		for range from.tasks {
			l := &link{messages: make(chan message, depth), spent: make(chan *batch.Batch, depth+2), wake: t.wake}
			r.inputs = append(r.inputs, input{link: l, right: side == 1 && s.joins, watermark: batch.NoTime, floor: batch.NoTime})
		}
	}
	return r
}

// port returns the operator that takes an input's rows.
func (r *receiver) port(in *input) operator.Operator {
	if !in.right {
		return r.chain
	}
	if r.right == nil {
		r.right = r.chain.(twoSided).Right()
	}
	return r.right
}

func (r *receiver) run() error {
	step := r.takeAny
	if r.ordered {
		step = r.takeEarliest
	}
	for {
		more, err := step()
		if !more && err == nil {
			if err = r.pushMerged(); err == nil {
				more, err = r.flush()
			}
		}
		if !more && err == nil {
			err = r.sleep()
		}
		if err != nil {
			return err
		}
	}
}

// takeAny handles a message from each input that has one.
func (r *receiver) takeAny() (took bool, err error) {
	for i := range r.inputs {
		in := &r.inputs[i]
		if in.barrier != nil || len(in.link.messages) == 0 {
			continue
		}
		m := <-in.link.messages
		if m.rows != nil {
			if err := r.port(in).Push(m.rows); err != nil {
				return false, err
			}
		}
		if err := r.finishMessage(in, m); err != nil {
			return false, err
		}
		took = true
	}
	return took, nil
}

// bound returns the earliest time that the input's next row can have.
func (in *input) bound() int64 {
	if in.head.rows != nil {
		return in.head.rows.Time[in.taken]
	}
	return max(in.watermark, in.floor)
}

// takeEarliest passes on the rows that no other input can have one before, or reads the input that holds them up.
func (r *receiver) takeEarliest() (took bool, err error) {
	var first *input
	limit := batch.EndOfTime
	for i := range r.inputs {
		in := &r.inputs[i]
		switch {
		case in.barrier != nil:
			// At a barrier every sender has had the same watermark, so this one has nothing earlier to come.
		case first == nil:
			first = in
		case in.bound() < first.bound() || in.bound() == first.bound() && first.head.rows == nil && (in.head.rows != nil || len(in.link.messages) > 0):
			first, limit = in, first.bound()
		default:
			limit = min(limit, in.bound())
		}
	}
	if first.head.rows == nil {
		if len(first.link.messages) == 0 {
			return false, nil
		}
		if first.head, first.taken = <-first.link.messages, 0; first.head.rows != nil {
			return true, nil
		}
	} else if rest, err := r.mergeUpTo(first, limit); rest || err != nil {
		return true, err
	}
	m := first.head
	first.head = message{}
	if err := r.pushMerged(); err != nil {
		return false, err
	}
	return true, r.finishMessage(first, m)
}

// mergeUpTo takes an input's rows up to a time, and reports whether its message has more.
func (r *receiver) mergeUpTo(in *input, limit int64) (rest bool, err error) {
	rows, from := in.head.rows, in.taken
	for in.taken < rows.Len && rows.Time[in.taken] <= limit {
		in.floor = rows.Time[in.taken]
		in.taken++
	}
	if r.merged == nil {
		r.merged = batch.New(rows.Types())
	}
	if r.merged.Len+in.taken-from > r.env.BatchRows {
		err = r.pushMerged()
	}
	r.merged.Append(rows, rows.Sel[from:in.taken])
	return in.taken < rows.Len, err
}

func (r *receiver) pushMerged() error {
	if r.merged == nil || r.merged.Len == 0 {
		return nil
	}
	defer r.merged.Reset(0)
	return r.chain.Push(r.merged)
}

// finishMessage handles what follows a message's rows.
func (r *receiver) finishMessage(in *input, m message) error {
	if m.rows != nil {
		select {
		case in.link.spent <- m.rows:
		default:
		}
	}
	in.watermark, in.barrier = m.watermark, m.barrier
	least, aligned := batch.EndOfTime, true
	for i := range r.inputs {
		if aligned = aligned && r.inputs[i].barrier != nil; r.inputs[i].right == in.right {
			least = min(least, r.inputs[i].watermark)
		}
	}
	if err := r.port(in).Advance(least); err != nil {
		return err
	}
	if !aligned {
		r.report()
		return nil
	}
	for i := range r.inputs {
		r.inputs[i].barrier = nil
	}
	return r.endEpoch(*m.barrier)
}
