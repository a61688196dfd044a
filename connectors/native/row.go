package native

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// A table's row is stored under batch.AppendKey of its key. The value is its
// time and then each other column in order: a byte 0 for null, or a byte 1 and
// an integer, a double's bits, a decimal's high and low halves, or a string's
// length and bytes. Every number is a signed varint. Nulls at the end may be left out.

// rowCodec converts between stored rows and the rows of one batch.
type rowCodec struct {
	batch     *batch.Batch
	key, rest []*batch.Vector
}

// newRowCodec takes a batch with all of a table's columns.
func newRowCodec(b *batch.Batch, key []int) rowCodec {
	c := rowCodec{batch: b, key: pick(b.Cols, key)}
	for i, v := range b.Cols {
		if !slices.Contains(key, i) {
			c.rest = append(c.rest, v)
		}
	}
	return c
}

func (c *rowCodec) appendValue(dst []byte, row int32) []byte {
	return batch.AppendRow(binary.AppendVarint(dst, c.batch.Time[row]), c.rest, row)
}

// decode adds a copy of a stored row to the end of the batch. Unlike batch.DecodeRow, it checks what it reads.
func (c *rowCodec) decode(key, value []byte) error {
	b := c.batch
	row := int32(b.Len)
	b.Len++
	b.Sel = batch.All(b.Len)
	for _, v := range b.Cols {
		v.Resize(b.Len)
	}
	if len(c.key) > 0 {
		batch.DecodeKey(c.key[0].Arena.Copy(batch.View(key)), c.key, row)
	}
	r := valueReader{rest: value}
	b.Time = append(b.Time, r.number())
	for _, v := range c.rest {
		if len(r.rest) == 0 || r.take(1) != "\x01" {
			v.Nulls.Add(row)
			continue
		}
		switch v.Type.Layout() {
		case types.Ints:
			v.Ints[row] = r.number()
		case types.Floats:
			v.Floats[row] = math.Float64frombits(uint64(r.number()))
		case types.Decimals:
			v.Decimals[row] = types.Int128{Hi: r.number(), Lo: uint64(r.number())}
		case types.Strings:
			v.Strings[row] = v.Arena.Copy(r.take(r.number()))
		}
	}
	if r.failed || len(bytes.TrimLeft(r.rest, "\x00")) > 0 {
		return errMalformed
	}
	return nil
}

// rowPicker decodes whole rows of a table, and shows some of their columns.
type rowPicker struct {
	codec  rowCodec
	wanted batch.Batch
}

func (t *Table) newRowPicker(columns []int) rowPicker {
	all := batch.New(t.types())
	return rowPicker{codec: newRowCodec(all, t.schema.Key), wanted: batch.Batch{Cols: pick(all.Cols, columns)}}
}

// picked returns the rows that have been decoded.
func (p *rowPicker) picked() *batch.Batch {
	all, b := p.codec.batch, &p.wanted
	b.Len, b.Sel, b.Time, b.Watermarks = all.Len, all.Sel, all.Time, b.Watermarks[:0]
	return b
}

// keyEncoder makes the stored keys of a table's rows from values.
type keyEncoder struct {
	rows    keyspace
	columns *batch.Batch
}

func (t *Table) newKeyEncoder() keyEncoder {
	return keyEncoder{t.rows, batch.New(pick(t.types(), t.schema.Key))}
}

// append appends the key, or the start of the keys, whose leading columns have some values.
func (e keyEncoder) append(dst []byte, values []types.Value) []byte {
	e.columns.Reset(1)
	for i, value := range values {
		e.columns.Cols[i].Set(0, value)
	}
	return batch.AppendKey(append(dst, e.rows...), e.columns.Cols[:len(values)], 0)
}

type valueReader struct {
	rest   []byte
	failed bool
}

func (r *valueReader) number() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.failed = true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *valueReader) take(n int64) string {
	if uint64(n) > uint64(len(r.rest)) {
		r.failed = true
		return ""
	}
	taken := batch.View(r.rest[:n])
	r.rest = r.rest[n:]
	return taken
}
