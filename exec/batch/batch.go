// Package batch holds rows as columns, and encodes them as keys and blocks.
//
// It is plain data, and every package may import it.
//
// A batch is borrowed. Whoever receives one may read it until the call returns
// (or, where it was returned to them, until they ask for the next) and must
// not change it. That goes for its strings too, which usually point into a
// buffer that is about to be reused: copy whatever you keep.
package batch

import (
	"math"

	"github.com/chronos-sql/chronos/sql/types"
)

const (
	// DefaultRows keeps a batch and the input that it points into within a core's cache.
	DefaultRows = 1024
	// MaxRows is the most rows that any batch has.
	MaxRows = 1 << 14
	// NoTime is the event time of a row that has none, and the watermark before any row.
	NoTime int64 = math.MinInt64
	// EndOfTime is the watermark after the last row of a bounded input.
	EndOfTime int64 = math.MaxInt64
)

// Op says what a row does to a result. Its sign is the row's weight.
type Op int8

// The ops.
const (
	// Put adds the row or, in a keyed result, replaces the row of its key.
	Put Op = 1
	// Delete withdraws the row, which holds the values that it had.
	Delete Op = -1
	// Replaced withdraws the row in favour of the Put in the next position.
	// Where a filter has dropped that Put, it amounts to a Delete.
	Replaced Op = -2
)

// Batch is Len rows, of which those in Sel count. Every per-row slice is
// indexed by row number, and holds anything at rows outside Sel.
type Batch struct {
	Cols []*Vector
	Len  int
	// Sel lists the live rows in ascending order.
	Sel []int32
	// Time is each row's event time in microseconds, or NoTime.
	Time []int64
	// Watermarks is, for each row, its partition's watermark just before it. Sources leave it empty.
	Watermarks []int64
	// Ops is empty where every row is a Put.
	Ops []Op
	// Valueless marks the rows made from a record whose value was null.
	Valueless Bitmap
	// Partial is true, between the two halves of an aggregate, where rows hold partial results.
	Partial bool
	// Values holds, between the steps of a Go pipeline, the rows as values of the program's own type. Nothing here copies them.
	Values any
	// Origin is empty once rows no longer stand for single records.
	Origin Origin
}

// Origin says where the rows of a batch were read, for reports about them.
type Origin struct {
	Partition string
	// Positions holds each row's offset or, in a file, its line number.
	Positions []int64
	// Records holds each row's undecoded bytes, if it had any.
	Records [][]byte
}

// Append adds the origins of the given rows of src, which it goes on borrowing.
func (o *Origin) Append(src Origin, rows []int32) {
	o.Partition = src.Partition
	if len(src.Positions) > 0 {
		o.Positions = gather(o.Positions, src.Positions, rows)
	}
	if len(src.Records) > 0 {
		o.Records = gather(o.Records, src.Records, rows)
	}
}

// New returns an empty batch with columns of the given types.
func New(columns []types.Type) *Batch {
	b := &Batch{Cols: make([]*Vector, len(columns))}
	for i, t := range columns {
		b.Cols[i] = NewVector(t)
	}
	return b
}

// TypesOf returns the types of columns.
func TypesOf(columns []types.Column) []types.Type {
	list := make([]types.Type, len(columns))
	for i, c := range columns {
		list[i] = c.Type
	}
	return list
}

// Types returns the types of b's columns.
func (b *Batch) Types() []types.Type {
	list := make([]types.Type, len(b.Cols))
	for i, c := range b.Cols {
		list[i] = c.Type
	}
	return list
}

// Reset makes b n live Puts with no nulls, whose values and times are yet to be set.
func (b *Batch) Reset(n int) {
	for _, c := range b.Cols {
		c.Reset(n)
	}
	b.Len, b.Sel = n, All(n)
	b.Time = Resize(b.Time, n)
	b.Watermarks, b.Ops = b.Watermarks[:0], b.Ops[:0]
	b.Valueless.Reset()
	b.Partial = false
	b.Origin = Origin{Positions: b.Origin.Positions[:0], Records: b.Origin.Records[:0]}
}

// Op returns what a row does.
func (b *Batch) Op(row int32) Op {
	if len(b.Ops) == 0 {
		return Put
	}
	return b.Ops[row]
}

// Append copies the given rows of src, strings included, to the end of b, all
// of whose rows are live. The origin is not copied.
func (b *Batch) Append(src *Batch, rows []int32) {
	for i, c := range b.Cols {
		c.Append(src.Cols[i], rows)
	}
	b.Time = gather(b.Time, src.Time, rows)
	// The arms of a union may differ in whether their rows have watermarks.
	if len(src.Watermarks) > 0 {
		b.Watermarks = gather(padTimes(b.Watermarks, b.Len), src.Watermarks, rows)
	} else if len(b.Watermarks) > 0 {
		b.Watermarks = padTimes(b.Watermarks, b.Len+len(rows))
	}
	if len(src.Ops) > 0 || len(b.Ops) > 0 {
		for len(b.Ops) < b.Len {
			b.Ops = append(b.Ops, Put)
		}
		for _, row := range rows {
			b.Ops = append(b.Ops, src.Op(row))
		}
	}
	b.Valueless.gather(b.Len, src.Valueless, rows)
	b.Len += len(rows)
	b.Sel = All(b.Len)
}

func padTimes(times []int64, n int) []int64 {
	for len(times) < n {
		times = append(times, NoTime)
	}
	return times
}

// AppendValues adds one row with no event time to the end of b, all of whose rows are live Puts.
func (b *Batch) AppendValues(values ...types.Value) {
	for i, c := range b.Cols {
		c.Resize(b.Len + 1)
		c.Set(int32(b.Len), values[i])
	}
	b.Time = append(b.Time, NoTime)
	b.Len++
	b.Sel = All(b.Len)
}

// Clone returns a copy of the live rows that the caller owns.
func (b *Batch) Clone() *Batch {
	clone := New(b.Types())
	clone.Append(b, b.Sel)
	return clone
}

var identity = func() (rows [MaxRows]int32) {
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}()

// All returns the selection of rows 0 to n-1. It is shared: never write to it.
func All(n int) []int32 { return identity[:n:n] }

func gather[T any](dst, src []T, rows []int32) []T {
	at := len(dst)
	dst = Resize(dst, at+len(rows))
	tail := dst[at:][:len(rows)]
	for i, row := range rows {
		tail[i] = src[row]
	}
	return dst
}
