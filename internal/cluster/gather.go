package cluster

import (
	"context"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec/batch"
)

// gatherer spools a table's changes in whole transactions. A partition has one writer
// at a time, and the end of a transaction takes up an offset, so a gap shows where that is.
type gatherer struct {
	cursor *cursor
	keyed  bool
	spool  *native.Spool
	// reached holds how far each partition has been spooled, and changes the offset after the last row of any.
	reached map[string]connectors.Position
	changes int64
	// begun is the rest of the cursor's last chunk, which is part of a transaction.
	begun batch.Batch
}

// gather waits for a transaction, and goes on until there is no other at hand or the spool has enough for a commit.
func (g *gatherer) gather(ctx context.Context) (err error) {
	c := g.cursor
	for ended := false; !ended || g.spool.Bytes() < mirrorBytes; {
		var chunk connectors.Chunk
		var moved bool
		switch {
		case len(g.begun.Sel) > 0:
			if err = g.add(g.begun); err == nil {
				chunk, err = c.await(ctx, c.pollSame)
			}
		case ended:
			if chunk, moved, err = c.poll(); !moved {
				return err
			}
		default:
			chunk, err = c.next(ctx)
		}
		if err == nil {
			ended, err = g.take(chunk)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// take spools a chunk up to the end of its last transaction, and reports whether any ends in it.
func (g *gatherer) take(chunk connectors.Chunk) (ended bool, err error) {
	var whole batch.Batch
	if chunk.Batch != nil {
		whole = *chunk.Batch
	}
	cut, end := len(whole.Sel), chunk.Next
	for cut > 0 && whole.Origin.Positions[whole.Sel[cut-1]]+1 == end.Offset {
		cut, end.Offset = cut-1, end.Offset-1
	}
	g.begun = whole
	if whole.Sel, g.begun.Sel = whole.Sel[:cut], whole.Sel[cut:]; cut == 0 && len(g.begun.Sel) > 0 {
		return false, nil
	}
	g.reached[g.cursor.partition()] = end
	return true, g.add(whole)
}

// add spools some rows, with those that are Valueless as Deletes.
func (g *gatherer) add(b batch.Batch) error {
	if len(b.Sel) == 0 {
		return nil
	}
	g.changes = b.Origin.Positions[b.Sel[len(b.Sel)-1]] + 1
	if g.keyed && b.Valueless.Any() {
		b.Ops = slices.Repeat([]batch.Op{batch.Put}, b.Len)
		for _, row := range b.Sel {
			if b.Valueless.Has(row) {
				b.Ops[row] = batch.Delete
			}
		}
		b.Valueless = batch.Bitmap{}
	}
	return g.spool.Add(&b)
}
