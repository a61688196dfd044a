package exec

import (
	"context"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

// State spills, but some memory cannot: a sort, the text that expressions build, one key's state, a wide row.
// Queries draw that from one pool, and a client's query that finds the pool empty ends.

const (
	// leastPool keeps the pools usable however small the budget of state is.
	leastPool = 10 << 20
	// pieceBytes is the most text that a client's query hands to an operator at once, unless one row has more.
	pieceBytes = 256 << 10
	// rowCopies is how many times over a row may be held on its way to the client.
	rowCopies = 3
	// checkBytes is how much passes through a task between looks at its memory.
	checkBytes = 4 << 20
)

// pools are what a runtime's queries share besides the budget of state.
type pools struct{ working, queues *state.Budget }

func (rt *Runtime) sharedPools() *pools {
	rt.poolsMade.Do(func() {
		limit := rt.Budget.Limit()
		rt.pools = pools{working: state.NewBudget(max(limit, leastPool)), queues: state.NewBudget(max(limit/4, leastPool))}
	})
	return &rt.pools
}

func outOfMemory(what string) *sqlerr.Error {
	return sqlerr.New(sqlerr.OutOfMemory, "out of memory for %s", what).
		WithHint("Narrow the query, run fewer at once, or raise --memory-limit.")
}

// holdIn draws on the pool of working memory, as operator.Env's Hold does.
func holdIn(account *state.Account, bytes int64, what string) error {
	if account.TryAdd(bytes) {
		return nil
	}
	return outOfMemory(what).WithDetail("Queries share %d MiB for what cannot spill to disk.", account.Limit()>>20)
}

// hold ends the query if it is refused, since a push query would otherwise set the rows aside and go on.
func (q *Query) hold(bytes int64, what string) error {
	err := holdIn(q.working, bytes, what)
	if err != nil {
		q.cancel(err)
	}
	return err
}

// pacer stands between the steps of a client's query. Rows that share their text, as those of a join do,
// can be far larger once copied, so it passes them on in pieces. And one batch can give rise to any amount
// of state with no barrier to spill it at, so it also keeps watch on that.
type pacer struct {
	operator.Operator
	t     *task
	piece batch.Batch
}

func (t *task) paced(next operator.Operator) operator.Operator {
	if t.q.persistent() {
		return next
	}
	return &pacer{Operator: next, t: t}
}

// textBytes returns the size of the rows' strings.
func textBytes(b *batch.Batch, rows []int32) (total int64) {
	for _, c := range b.Cols {
		if c != nil && len(c.Strings) >= b.Len {
			total += c.Bytes(rows)
		}
	}
	return total
}

func (p *pacer) Push(b *batch.Batch) error {
	if size := textBytes(b, b.Sel); size <= pieceBytes {
		return p.pass(b, size)
	}
	p.piece = *b
	var size int64
	from := 0
	for i, row := range b.Sel {
		width := textBytes(b, b.Sel[i:i+1])
		if err := p.t.q.admitRow(width); err != nil {
			return err
		}
		// A withdrawn row stays with the one that replaces it.
		if size += width; i+1 == len(b.Sel) || size >= pieceBytes && (b.Op(row) == batch.Put || b.Op(b.Sel[i+1]) != batch.Put) {
			p.piece.Sel = b.Sel[from : i+1]
			if err := p.pass(&p.piece, size); err != nil {
				return err
			}
			from, size = i+1, 0
		}
	}
	return nil
}

func (p *pacer) pass(b *batch.Batch, size int64) error {
	if p.t.unchecked += size + 64*int64(len(b.Sel)); p.t.unchecked >= checkBytes {
		p.t.unchecked = 0
		if err := p.t.checkMemory(); err != nil {
			return err
		}
	}
	return p.Operator.Push(b)
}

// admitRow holds memory for the widest row so far.
func (q *Query) admitRow(width int64) error {
	for widest := q.widest.Load(); width > max(widest, pieceBytes); widest = q.widest.Load() {
		if q.widest.CompareAndSwap(widest, width) {
			return q.hold(rowCopies*(width-widest), "a wide row")
		}
	}
	return nil
}

// checkMemory fails if the query has ended, or has outgrown what spilling could set right.
func (t *task) checkMemory() error {
	var memory int64
	for _, op := range t.stateful {
		memory += op.Usage().Memory + op.Scope().FilterBytes()
	}
	q := t.q
	q.account.Add(memory - t.memory)
	t.memory = memory
	// An array that doubles can overdraw the budget by as much again.
	if budget := q.rt.Budget; q.account.MustSpill() && -budget.Free() > max(budget.Limit(), 2*leastPool) {
		return outOfMemory("the state that one batch of input gives rise to")
	}
	if state.HeapIsOverrun() {
		return outOfMemory("another query: the server is past its limit")
	}
	return context.Cause(q.ctx)
}
