package operator

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// sorter holds every row, or the first few, until its input ends.
type sorter struct {
	Operator
	env  *Env
	by   []plan.SortKey
	keep int64
	held *sortBuffer
	out  *batch.Batch
	key  []byte
	// accounted is what Env.Hold has been asked for.
	accounted int64
}

// sortBuffer is rows, with keys whose byte order is the order wanted.
type sortBuffer struct {
	cols  []*batch.Vector
	keys  *batch.Vector
	bytes int64
}

// NewSort returns an operator that orders a finite input. Unless keep is negative, only that many rows are wanted.
func NewSort(env *Env, columns []types.Type, by []plan.SortKey, keep int64, next Operator) Operator {
	return &sorter{Operator: next, env: env, by: by, keep: keep, held: newSortBuffer(columns), out: batch.New(columns)}
}

func newSortBuffer(columns []types.Type) *sortBuffer {
	return &sortBuffer{cols: batch.New(columns).Cols, keys: batch.NewVector(types.Of(types.Bytes))}
}

func (s *sorter) Push(b *batch.Batch) error {
	held := s.held
	for i, c := range held.cols {
		c.Append(b.Cols[i], b.Sel)
		held.bytes += b.Cols[i].Bytes(b.Sel)
	}
	for _, row := range b.Sel {
		s.key = appendSortKey(s.key[:0], s.by, b, row)
		held.keys.Strings = append(held.keys.Strings, held.keys.Arena.Copy(batch.View(s.key)))
		held.bytes += int64(len(s.key)) + 20
	}
	if rows := int64(held.keys.Len()); s.keep >= 0 && rows/2 > s.keep+int64(s.env.BatchRows) {
		s.trim()
	}
	return s.account()
}

// account holds memory for the rows, whose growing arrays may take twice their size.
func (s *sorter) account() error {
	more := 2*s.held.bytes - s.accounted
	s.accounted += more
	return s.env.Hold(more, "ORDER BY")
}

// appendSortKey appends bytes whose order is that of the rows. No such key is a prefix of another.
func appendSortKey(dst []byte, order []plan.SortKey, b *batch.Batch, row int32) []byte {
	for _, by := range order {
		dst = batch.AppendSortKey(dst, b.Cols[by.Column:by.Column+1], row, by.Descending, by.NullsFirst)
	}
	return dst
}

// order returns the rows wanted, in order; ties keep the order in which they came.
func (s *sorter) order() []int32 {
	keys := s.held.keys.Strings
	rows := make([]int32, len(keys))
	for i := range rows {
		rows[i] = int32(i)
	}
	slices.SortFunc(rows, func(a, b int32) int {
		if order := strings.Compare(keys[a], keys[b]); order != 0 {
			return order
		}
		return int(a - b)
	})
	if s.keep >= 0 {
		rows = rows[:min(int64(len(rows)), s.keep)]
	}
	return rows
}

func (s *sorter) trim() {
	rows, kept := s.order(), newSortBuffer(s.out.Types())
	for i, c := range kept.cols {
		c.Append(s.held.cols[i], rows)
		kept.bytes += s.held.cols[i].Bytes(rows)
	}
	kept.keys.Append(s.held.keys, rows)
	kept.bytes += s.held.keys.Bytes(rows)
	s.held = kept
}

func (s *sorter) Advance(watermark int64) error {
	if watermark != batch.EndOfTime {
		return nil
	}
	for rows := range slices.Chunk(s.order(), s.env.BatchRows) {
		s.out.Reset(len(rows))
		for i, c := range s.out.Cols {
			c.Reset(0)
			c.Append(s.held.cols[i], rows)
		}
		for row := range s.out.Time {
			s.out.Time[row] = batch.NoTime
		}
		if err := s.Operator.Push(s.out); err != nil {
			return err
		}
	}
	s.held = newSortBuffer(s.out.Types())
	if err := s.account(); err != nil {
		return err
	}
	return s.Operator.Advance(watermark)
}
