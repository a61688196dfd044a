package batch

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// A block is stored, so its encoding never changes. Numbers are little-endian.
//
//	block  = rows:u32 columns:u32 time:ints ops:ints valueless:set column...
//	column = size:u32, and in that many bytes: layout:u8 nulls:set values
//	values = ints                for integers, and for the bits of doubles
//	       | high:ints low:ints  for decimals
//	       | lengths:ints bytes  for strings
//	ints   = width:u8 base:i64, then each row's value less base in width (0, 1, 2, 4 or 8) bytes
//	set    = words:u32, then that many u64, in which bit n is row n
//
// A null string is empty, and another null repeats a value of its column.

var little = binary.LittleEndian

// scratchInts holds one column's values on their way into a block.
var scratchInts = sync.Pool{New: func() any { return new([]int64) }}

// AppendBlock appends the given rows of b, without their watermarks and origin,
// as one block. Their strings must total less than 4 GiB.
func AppendBlock(dst []byte, b *Batch, rows []int32) []byte {
	scratch := scratchInts.Get().(*[]int64)
	defer scratchInts.Put(scratch)
	*scratch = gather((*scratch)[:0], b.Time, rows)
	values := *scratch

	dst = little.AppendUint32(dst, uint32(len(rows)))
	dst = little.AppendUint32(dst, uint32(len(b.Cols)))
	dst = appendInts(dst, values)
	ops := []int64{int64(Put)}
	if len(b.Ops) > 0 {
		for i, row := range rows {
			values[i] = int64(b.Ops[row])
		}
		ops = values
	}
	dst = appendInts(dst, ops)
	dst = appendSet(dst, b.Valueless, rows)
	for _, v := range b.Cols {
		at := len(dst)
		dst = append(dst, 0, 0, 0, 0, byte(v.Type.Layout()))
		dst = appendValues(appendSet(dst, v.Nulls, rows), v, rows, values)
		little.PutUint32(dst[at:], uint32(len(dst)-at-4))
	}
	return dst
}

func appendValues(dst []byte, v *Vector, rows []int32, values []int64) []byte {
	switch v.Type.Layout() {
	case types.Ints:
		gather(values[:0], v.Ints, rows)
	case types.Floats:
		for i, row := range rows {
			values[i] = int64(math.Float64bits(v.Floats[row]))
		}
	case types.Decimals:
		for i, row := range rows {
			values[i] = v.Decimals[row].Hi
		}
		dst = appendInts(dst, maskNulls(values, v.Nulls, rows))
		for i, row := range rows {
			values[i] = int64(v.Decimals[row].Lo)
		}
	case types.Strings:
		return appendStrings(dst, v, rows, values)
	}
	return appendInts(dst, maskNulls(values, v.Nulls, rows))
}

func appendStrings(dst []byte, v *Vector, rows []int32, lengths []int64) []byte {
	var total int64
	for i, row := range rows {
		lengths[i] = int64(len(v.Strings[row]))
		if v.Nulls.Has(row) {
			lengths[i] = 0
		}
		total += lengths[i]
	}
	dst = slices.Grow(appendInts(dst, lengths), int(total))
	for i, row := range rows {
		dst = append(dst, v.Strings[row][:lengths[i]]...)
	}
	return dst
}

// maskNulls overwrites whatever the null rows hold, so that it is not stored and widens nothing.
func maskNulls(values []int64, nulls Bitmap, rows []int32) []int64 {
	if !nulls.Any() {
		return values
	}
	var filler int64
	if i := slices.IndexFunc(rows, func(row int32) bool { return !nulls.Has(row) }); i >= 0 {
		filler = values[i]
	}
	for i, row := range rows {
		if nulls.Has(row) {
			values[i] = filler
		}
	}
	return values
}

func appendInts(dst []byte, values []int64) []byte {
	if len(values) == 0 {
		return little.AppendUint64(append(dst, 0), 0)
	}
	base, top := values[0], values[0]
	for _, v := range values {
		base, top = min(base, v), max(top, v)
	}
	width := int("\x00\x01\x02\x04\x04\x08\x08\x08\x08"[(bits.Len64(uint64(top-base))+7)/8])
	dst = little.AppendUint64(append(dst, byte(width)), uint64(base))
	at := len(dst)
	dst = Resize(dst, at+width*len(values))
	switch out := dst[at:]; width {
	case 1:
		for i, v := range values {
			out[i] = byte(v - base)
		}
	case 2:
		for i, v := range values {
			little.PutUint16(out[2*i:2*i+2], uint16(v-base))
		}
	case 4:
		for i, v := range values {
			little.PutUint32(out[4*i:4*i+4], uint32(v-base))
		}
	case 8:
		for i, v := range values {
			little.PutUint64(out[8*i:8*i+8], uint64(v-base))
		}
	}
	return dst
}

func appendSet(dst []byte, set Bitmap, rows []int32) []byte {
	if !set.Any() || !slices.ContainsFunc(rows, set.Has) {
		return little.AppendUint32(dst, 0)
	}
	dst = little.AppendUint32(dst, uint32((len(rows)+63)/64))
	for group := range slices.Chunk(rows, 64) {
		var word uint64
		for i, row := range group {
			if set.Has(row) {
				word |= 1 << i
			}
		}
		dst = little.AppendUint64(dst, word)
	}
	return dst
}

// BlockDecoder decodes some columns of blocks, for one goroutine.
type BlockDecoder struct {
	wanted  []int
	batch   *Batch
	columns [][]byte
	values  []int64
}

// NewBlockDecoder returns a decoder for blocks of the given columns. Its
// batches have those at the wanted positions, and the rest cost nothing.
// A block may have more columns, or fewer: those that it lacks are null.
func NewBlockDecoder(columns []types.Type, wanted []int) *BlockDecoder {
	d := &BlockDecoder{wanted: wanted, batch: &Batch{}, columns: make([][]byte, len(columns))}
	for _, position := range wanted {
		d.batch.Cols = append(d.batch.Cols, NewVector(columns[position]))
	}
	return d
}

// Decode returns a block's rows, which last until the next call. Their strings point into block.
func (d *BlockDecoder) Decode(block []byte) (*Batch, error) {
	r := blockReader{rest: block}
	rows, columns := r.uint32(), r.uint32()
	if r.failed || rows > MaxRows {
		return nil, errMalformedBlock
	}
	b := d.batch
	b.Reset(int(rows))
	d.values = Resize(d.values, b.Len)
	r.ints(b.Time)
	r.ops(b, d.values)
	r.set(&b.Valueless, b.Len)
	for i := 0; i < int(columns) && !r.failed; i++ {
		if column := r.take(int64(r.uint32())); i < len(d.columns) {
			d.columns[i] = column
		}
	}
	if !r.finished() {
		return nil, errMalformedBlock
	}
	for i, v := range b.Cols {
		if d.wanted[i] >= int(columns) {
			for _, row := range b.Sel {
				v.Nulls.Add(row)
			}
			continue
		}
		r = blockReader{rest: d.columns[d.wanted[i]]}
		if r.column(v, d.values); !r.finished() {
			return nil, errMalformedBlock
		}
	}
	return b, nil
}

var errMalformedBlock = sqlerr.New(sqlerr.DataCorrupted, "a stored block of rows is malformed")

// blockReader consumes a block's bytes. What it yields once it has failed means nothing.
type blockReader struct {
	rest   []byte
	failed bool
}

func (r *blockReader) finished() bool { return !r.failed && len(r.rest) == 0 }

func (r *blockReader) take(n int64) []byte {
	if uint64(n) > uint64(len(r.rest)) {
		r.failed = true
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *blockReader) uint32() uint32 {
	if b := r.take(4); !r.failed {
		return little.Uint32(b)
	}
	return 0
}

func (r *blockReader) ints(values []int64) {
	head := r.take(9)
	if r.failed {
		return
	}
	width, base := int(head[0]), int64(little.Uint64(head[1:]))
	in := r.take(int64(width * len(values)))
	if r.failed {
		return
	}
	switch width {
	case 0:
		for i := range values {
			values[i] = base
		}
	case 1:
		for i := range values {
			values[i] = base + int64(in[i])
		}
	case 2:
		for i := range values {
			values[i] = base + int64(little.Uint16(in[2*i:2*i+2]))
		}
	case 4:
		for i := range values {
			values[i] = base + int64(little.Uint32(in[4*i:4*i+4]))
		}
	case 8:
		for i := range values {
			values[i] = base + int64(little.Uint64(in[8*i:8*i+8]))
		}
	default:
		r.failed = true
	}
}

func (r *blockReader) ops(b *Batch, values []int64) {
	r.ints(values)
	if !slices.ContainsFunc(values, func(op int64) bool { return op != int64(Put) }) {
		return
	}
	b.Ops = Resize(b.Ops, len(values))
	for i, op := range values {
		r.failed = r.failed || op != int64(Put) && op != int64(Delete) && op != int64(Replaced)
		b.Ops[i] = Op(op)
	}
}

func (r *blockReader) set(set *Bitmap, rows int) {
	words := int(r.uint32())
	if words != 0 && words != (rows+63)/64 {
		r.failed = true
		return
	}
	for word := range slices.Chunk(r.take(int64(8*words)), 8) {
		set.words = append(set.words, little.Uint64(word))
	}
	if last := len(set.words) - 1; last >= 0 && set.words[last]>>(rows-64*last) != 0 {
		r.failed = true
	}
}

func (r *blockReader) column(v *Vector, values []int64) {
	if layout := r.take(1); r.failed || types.Layout(layout[0]) != v.Type.Layout() {
		r.failed = true
		return
	}
	r.set(&v.Nulls, len(values))
	switch v.Type.Layout() {
	case types.Ints:
		r.ints(v.Ints)
	case types.Floats:
		r.ints(values)
		for i, value := range values {
			v.Floats[i] = math.Float64frombits(uint64(value))
		}
	case types.Decimals:
		r.ints(values)
		for i, value := range values {
			v.Decimals[i].Hi = value
		}
		r.ints(values)
		for i, value := range values {
			v.Decimals[i].Lo = uint64(value)
		}
	case types.Strings:
		r.ints(values)
		for i, length := range values {
			v.Strings[i] = View(r.take(length))
		}
	}
}
