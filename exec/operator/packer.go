package operator

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// The columns, after keyColumn and HashColumn, of the rows that pass to an operator with a shelf.
const (
	// untilColumn is batch.EndOfTime if the row has no Until, and batch.NoTime if it can match nothing.
	untilColumn = HashColumn + 1 + iota
	// rowColumn is the whole row, as batch.AppendRow encodes it.
	rowColumn
	orderColumn
)

// packing says how rows are made ready for an operator with a shelf.
type packing struct {
	keys []*plan.Expr
	// extra values are packed after the row's own.
	extra []*plan.Expr
	until *plan.Expr
	// A row is late if time, plus grace, is behind its watermark. If needsTime, one without is set aside.
	time      *plan.Expr
	grace     int64
	needsTime bool
	order     []plan.SortKey
	// nullsMatch is true if null is a key like any other.
	nullsMatch bool
	// tombstones makes a Valueless row a Delete. Otherwise it is skipped.
	tombstones bool
}

// packer is the half of a join, a ranking or a running aggregate that comes before the exchange.
type packer struct {
	Operator
	packing
	env   *Env
	exprs *evaluator

	valued, kept []int32
	whole        []*batch.Vector
	encoder      batch.KeyEncoder
	packed       []byte
	cols         []*batch.Vector
	ops          []batch.Op
	out          batch.Batch
}

func newPacker(env *Env, how packing, next Operator) (Operator, error) {
	exprs := slices.Concat(how.keys, how.extra)
	for _, e := range []*plan.Expr{how.until, how.time} {
		if e != nil {
			exprs = append(exprs, e)
		}
	}
	bytes, number := types.Of(types.Bytes), types.Of(types.BigInt)
	columns := []types.Type{bytes, number, number, bytes}
	if len(how.order) > 0 {
		columns = append(columns, bytes)
	}
	evaluator, err := newEvaluator(env, exprs)
	return &packer{Operator: next, packing: how, env: env, exprs: evaluator, cols: batch.New(columns).Cols}, err
}

func (p *packer) Push(b *batch.Batch) error {
	rows, ops := b.Sel, b.Ops
	if !p.tombstones {
		rows = b.Valueless.Without(rows, &p.valued)
	} else if b.Valueless.Any() {
		p.ops = batch.Resize(p.ops, b.Len)
		for _, row := range rows {
			if p.ops[row] = b.Op(row); b.Valueless.Has(row) {
				p.ops[row] = batch.Delete
			}
		}
		ops = p.ops
	}
	rows, err := p.exprs.evaluate(b, rows, p.env)
	if err != nil {
		return err
	}
	for _, c := range p.cols {
		c.Reset(b.Len)
	}
	if rows, err = p.setUntil(b, rows); err != nil || len(rows) == 0 {
		return err
	}
	setKeys(p.cols, p.exprs.results[:len(p.keys)], rows, &p.encoder)
	p.whole = append(append(p.whole[:0], b.Cols...), p.exprs.results[len(p.keys):][:len(p.extra)]...)
	packed := p.packed[:0]
	for _, row := range rows {
		at := len(packed)
		packed = batch.AppendRow(packed, p.whole, row)
		p.cols[rowColumn].Strings[row] = batch.View(packed[at:])
		if len(p.order) > 0 {
			at = len(packed)
			packed = appendSortKey(packed, p.order, b, row)
			p.cols[orderColumn].Strings[row] = batch.View(packed[at:])
		}
	}
	p.packed = packed
	p.out = batch.Batch{Cols: p.cols, Len: b.Len, Sel: rows, Time: b.Time, Watermarks: b.Watermarks, Ops: ops}
	return p.Operator.Push(&p.out)
}

// setUntil fills in untilColumn, and returns the rows that are not late.
func (p *packer) setUntil(b *batch.Batch, rows []int32) ([]int32, error) {
	var unmatchable batch.Bitmap
	for i := 0; !p.nullsMatch && i < len(p.keys); i++ {
		unmatchable.Union(p.exprs.results[i].Nulls)
	}
	var until, time *batch.Vector
	rest := p.exprs.results[len(p.keys)+len(p.extra):]
	if p.until != nil {
		until, rest = rest[0], rest[1:]
		unmatchable.Union(until.Nulls)
	}
	if p.time != nil {
		time = rest[0]
		unmatchable.Union(time.Nulls)
	}
	p.kept = p.kept[:0]
	for _, row := range rows {
		var err error
		switch out := &p.cols[untilColumn].Ints[row]; {
		case p.needsTime && unmatchable.Has(row):
			err = p.env.Reject(b, row, Decode, errNoEventTime)
		case unmatchable.Has(row):
			*out, p.kept = batch.NoTime, append(p.kept, row)
		case time != nil && len(b.Watermarks) > 0 && time.Ints[row]+p.grace < b.Watermarks[row]:
			err = p.env.Reject(b, row, Late, lateRow(time.Ints[row], p.grace, b.Watermarks[row]))
		case until != nil:
			*out, p.kept = until.Ints[row], append(p.kept, row)
		default:
			*out, p.kept = batch.EndOfTime, append(p.kept, row)
		}
		if err != nil {
			return nil, err
		}
	}
	return p.kept, nil
}

func lateRow(time, grace, watermark int64) error {
	if watermark == batch.EndOfTime {
		return errAfterEnd
	}
	return sqlerr.New(sqlerr.DataException, "event time %s is late: it could come until %s and the watermark was %s",
		timestamp(time), timestamp(time+grace), timestamp(watermark)).WithHint(lateHint)
}

// stampOf returns the watermark that a row came with, if any.
func stampOf(b *batch.Batch, row int32) int64 {
	if len(b.Watermarks) == 0 {
		return batch.NoTime
	}
	return b.Watermarks[row]
}
