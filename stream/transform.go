package stream

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/stream/internal/codec"
)

// Map gives f's result for each record. Adjacent steps with no state are fused: they run in one task, on the values as they are.
func Map[T, U any](s Stream[T], f func(T) U) Stream[U] {
	return mapRows(s, func(in []T, out []U) func(int32) error {
		return func(row int32) error {
			out[row] = f(in[row])
			return nil
		}
	})
}

// TryMap is [Map] for a function that can fail. An error follows the pipeline's [ErrorPolicy].
func TryMap[T, U any](s Stream[T], f func(T) (U, error)) Stream[U] {
	return mapRows(s, func(in []T, out []U) func(int32) error {
		return func(row int32) (err error) {
			out[row], err = f(in[row])
			return err
		}
	})
}

func mapRows[T, U any](s Stream[T], mapper func(in []T, out []U) func(row int32) error) Stream[U] {
	return Stream[U]{s.n.then("map", func(s step) operator.Operator {
		out := new(values[U])
		return s.onRows(func(b *batch.Batch) error {
			in := valuesOf[T](b)
			b.Values, out.list = out, batch.Resize(out.list, b.Len)
			rows, err := each(&s, b, in, mapper(in, out.list))
			return cmp.Or(err, s.pass(b, rows))
		})
	})}
}

// Filter keeps the records of which keep is true.
func (s Stream[T]) Filter(keep func(T) bool) Stream[T] {
	return Stream[T]{s.n.then("filter", func(s step) operator.Operator {
		var kept []int32
		return s.onRows(func(b *batch.Batch) error {
			in := valuesOf[T](b)
			kept = kept[:0]
			if _, err := each(&s, b, in, func(row int32) error {
				if keep(in[row]) {
					kept = append(kept, row)
				}
				return nil
			}); err != nil {
				return err
			}
			return s.pass(b, kept)
		})
	})}
}

// FlatMap gives what f emits for each record, with that record's time. An error follows the pipeline's [ErrorPolicy].
func FlatMap[T, U any](s Stream[T], f func(record T, emit func(U)) error) Stream[U] {
	return Stream[U]{s.n.then("flatmap", func(s step) operator.Operator {
		m := &flatMapper[T, U]{step: s, f: f}
		m.emit = func(v U) { m.list, m.from = append(m.list, v), append(m.from, m.row) }
		return m
	})}
}

type flatMapper[T, U any] struct {
	step
	f    func(T, func(U)) error
	emit func(U)
	// list holds what has been emitted, and from the row that each came of. The first kept came of calls that succeeded.
	list []U
	from []int32
	kept int
	row  int32

	values values[U]
	out    batch.Batch
}

func (m *flatMapper[T, U]) Push(b *batch.Batch) error {
	in := valuesOf[T](b)
	if _, err := each(&m.step, b, in, func(row int32) error {
		m.row, m.list, m.from = row, m.list[:m.kept], m.from[:m.kept]
		if err := m.f(in[row], m.emit); err != nil {
			return err
		}
		if m.kept = len(m.list); m.kept < m.site.BatchRows {
			return nil
		}
		return asFatal(m.flush(b))
	}); err != nil {
		return err
	}
	return m.flush(b)
}

func (m *flatMapper[T, U]) flush(b *batch.Batch) error {
	list, from := m.list[:m.kept], m.from[:m.kept]
	m.kept = 0
	for rows := range slices.Chunk(from, 2*m.site.BatchRows) {
		m.out.Reset(0)
		m.out.Append(b, rows)
		m.out.Origin.Append(b.Origin, rows)
		m.out.Values, m.values.list, list = &m.values, list[:len(rows)], list[len(rows):]
		if err := m.Operator.Push(&m.out); err != nil {
			return err
		}
	}
	return nil
}

// Union gives the records of several streams, in no fixed order. Its watermark is the least of theirs.
func (s Stream[T]) Union(others ...Stream[T]) Stream[T] {
	if len(others) == 0 {
		return s
	}
	n := s.n.p.add("union", s.n, others[0].n)
	records, err := codec.For[T]()
	n.check(err)
	n.plan = func(c *compiler, inputs []*plan.Node) (*plan.Node, error) {
		return c.Add(&plan.Node{Step: &plan.Step{}, Input: inputs[0], Right: inputs[1]}, exec.Step{
			Pack: n.factory(packer(records, 0)),
			New: n.factory(func(s step) operator.Operator {
				in := unpacker[T]{coder: records.NewCoder()}
				return s.onRows(func(b *batch.Batch) error {
					if err := in.unpack(b); err != nil {
						return err
					}
					return s.pass(b, b.Sel)
				})
			}),
		}), nil
	}
	return Stream[T]{n}.Union(others[1:]...)
}
