package stream

import (
	"cmp"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/stream/internal/codec"
	"github.com/chronos-sql/chronos/stream/internal/rowmap"
)

// keyColumns counts the columns of rows on their way to a keyed step: the key, and its hash.
const keyColumns = operator.HashColumn + 1

// encoded is a column of encodings.
type encoded struct {
	*batch.Vector
	buf []byte
}

func newEncoded() *encoded { return &encoded{Vector: batch.NewVector(types.Of(types.Bytes))} }

func (e *encoded) reset(rows int) {
	e.Reset(rows)
	e.buf = e.buf[:0]
}

// set takes buf, with a row's encoding appended.
func (e *encoded) set(row int32, buf []byte) {
	e.Strings[row], e.buf = batch.View(buf[len(e.buf):]), buf
}

// keyedColumns makes the first columns of rows on their way to a keyed step.
type keyedColumns struct {
	*encoded
	cols []*batch.Vector
}

func newKeyedColumns(rest ...*batch.Vector) keyedColumns {
	keys := newEncoded()
	return keyedColumns{keys, append([]*batch.Vector{keys.Vector, batch.NewVector(types.Of(types.BigInt))}, rest...)}
}

// attach hashes the keys of some rows, and makes these b's columns.
func (k keyedColumns) attach(b *batch.Batch, rows []int32) {
	hashes := k.cols[operator.HashColumn]
	hashes.Reset(b.Len)
	for _, row := range rows {
		hashes.Ints[row] = keyindex.Hash(k.Strings[row])
	}
	b.Cols = k.cols
}

// packer returns a step that keeps the first few columns, and adds the records' encodings as one more.
func packer[T any](records codec.Codec[T], keep int) func(step) operator.Operator {
	return func(s step) operator.Operator {
		coder, packed, cols := records.NewCoder(), newEncoded(), make([]*batch.Vector, keep+1)
		cols[keep] = packed.Vector
		return s.onRows(func(b *batch.Batch) error {
			in := valuesOf[T](b)
			packed.reset(b.Len)
			rows, err := each(&s, b, in, func(row int32) error {
				buf, err := coder.AppendFrom(packed.buf, &in[row])
				packed.set(row, buf)
				return err
			})
			copy(cols[:keep], b.Cols)
			b.Cols, b.Values = cols, nil
			return cmp.Or(err, s.pass(b, rows))
		})
	}
}

// unpacker undoes packer.
type unpacker[T any] struct {
	coder  *codec.Coder[T]
	values values[T]
}

// unpack sets b's Values from its last column, unless it has them still.
func (u *unpacker[T]) unpack(b *batch.Batch) (err error) {
	if b.Values != nil {
		return nil
	}
	defer catch(&err)
	packed := b.Cols[len(b.Cols)-1]
	b.Values, u.values.list = &u.values, batch.Resize(u.values.list, b.Len)
	block := rowmap.Own(packed, b.Sel)
	for _, row := range b.Sel {
		size := len(packed.Strings[row])
		if err := u.coder.DecodeInto(&u.values.list[row], block[:size]); err != nil {
			return err
		}
		block = block[size:]
	}
	return nil
}
