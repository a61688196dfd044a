package operator

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/state"
)

// unpacker builds the output of an operator with a shelf, and pushes it a batch at a time.
// Its strings are views, so it is flushed before the input batch is given back.
type unpacker struct {
	env   *Env
	next  Operator
	scope *state.Scope
	b     *batch.Batch
	// shown is how many of the columns are pushed. The rest are the operator's own.
	shown int
	rows  int
	// watermark is the last passed on. Rows are stamped with it, so that one behind it is late for what follows.
	watermark int64
	failed    failures
	// arena holds the strings whose source changes before the next flush.
	arena batch.Arena
	out   batch.Batch
}

func newUnpacker(env *Env, scope *state.Scope, columns []types.Type, shown int, next Operator) *unpacker {
	return &unpacker{env: env, next: next, scope: scope, b: batch.New(columns), shown: shown, watermark: batch.NoTime}
}

// makeRoom flushes if the batch is full. After it, two rows can be added that must stay together.
func (u *unpacker) makeRoom() error {
	if u.rows < u.env.BatchRows {
		return nil
	}
	return u.flush()
}

// add adds a row whose columns are to be set.
func (u *unpacker) add(op batch.Op, time, stamp int64) int32 {
	b := u.b
	if u.rows == 0 {
		room := u.env.BatchRows + 2
		b.Reset(room)
		u.arena.Reset()
		b.Watermarks = batch.Resize(b.Watermarks, room)
	}
	row := u.rows
	u.rows++
	b.Time[row], b.Watermarks[row] = time, max(stamp, u.watermark)
	if op != batch.Put || len(b.Ops) > 0 {
		for len(b.Ops) < row {
			b.Ops = append(b.Ops, batch.Put)
		}
		b.Ops = append(b.Ops, op)
	}
	return int32(row)
}

// take returns the rows added so far, and starts again.
func (u *unpacker) take() *batch.Batch {
	for _, c := range u.b.Cols {
		c.Resize(u.rows)
	}
	u.out = *u.b
	u.out.Cols, u.out.Len, u.out.Sel, u.rows = u.b.Cols[:u.shown], u.rows, batch.All(u.rows), 0
	u.out.Time, u.out.Watermarks = u.out.Time[:u.out.Len], u.out.Watermarks[:u.out.Len]
	return &u.out
}

// flush pushes the rows so far, provided that every read behind them succeeded.
func (u *unpacker) flush() (err error) {
	if err := u.scope.Release(); err != nil || u.rows == 0 {
		return err
	}
	b := u.take()
	if b.Sel, err = u.failed.without(b.Sel, b, u.env); err != nil || len(b.Sel) == 0 {
		return err
	}
	return u.next.Push(b)
}
