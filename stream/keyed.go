package stream

import (
	"cmp"
	"errors"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/stream/internal/codec"
)

// Keyed is a stream whose records meet by key, for [Keyed.Window] and [Process].
type Keyed[K comparable, T any] struct {
	n       *node
	keys    codec.Codec[K]
	records codec.Codec[T]
	// declared holds the states that have been declared on it.
	declared *declarations
}

// KeyBy sends the records of each key to one task. Those of one partition keep their order.
// A key cannot hold a pointer or an interface. Times in it are equal if their instants are.
func KeyBy[K comparable, T any](s Stream[T], key func(T) K) Keyed[K, T] {
	keys, keyErr := codec.ForKey[K]()
	records, err := codec.For[T]()
	n := s.n.then("keyby", func(s step) operator.Operator {
		coder, out := keys.NewCoder(), newKeyedColumns()
		return s.onRows(func(b *batch.Batch) error {
			in := valuesOf[T](b)
			out.reset(b.Len)
			rows, err := each(&s, b, in, func(row int32) error {
				buf, err := coder.Append(out.buf, key(in[row]))
				out.set(row, buf)
				return err
			})
			out.attach(b, rows)
			return cmp.Or(err, s.pass(b, rows))
		})
	})
	n.check(cmp.Or(keyErr, err))
	return Keyed[K, T]{n, keys, records, new(declarations)}
}

// keyedStep describes a step that keeps state by key.
type keyedStep[T any] struct {
	name string
	// shape describes what it stores, apart from its key and its declared states.
	shape    string
	declared declarations
	// home is the clock whose cabinet holds what is not a timer.
	home Clock
	// holdback is how far the time of results to come may lie behind the watermark.
	holdback int64
	logic    func(*store) logic[T]
}

// addKeyed adds a keyed step, and returns its main output.
func addKeyed[U any, K comparable, T any](k Keyed[K, T], spec keyedStep[T]) Stream[U] {
	n := k.n.p.add(spec.name, append([]*node{k.n}, spec.declared.broadcasts...)...)
	n.sides = map[*sideID]bool{}
	n.plan = func(c *compiler, inputs []*plan.Node) (*plan.Node, error) {
		id, err := c.Claim(n.name, spec.shape+" by "+k.keys.Shape(), spec.declared.shapes())
		planned := &plan.Node{ID: id, Step: &plan.Step{Keyed: true}, Input: inputs[0]}
		if len(inputs) > 1 {
			planned.Right = c.gather(inputs[1:])
		}
		return c.Add(planned, exec.Step{
			Pack: n.factory(packer(k.records, keyColumns)),
			New: func(site *exec.Site, next operator.Operator) (operator.Operator, error) {
				return newRunner(step{Operator: next, site: site, node: n}, id, spec, k.records)
			},
		}), err
	}
	return pick[U](n, nil)
}

// pick returns one output of a keyed step.
func pick[U any](from *node, side *sideID) Stream[U] {
	n := from.then("output", func(s step) operator.Operator {
		return &pusher{s.Operator, func(b *batch.Batch) error {
			if out, is := b.Values.(*values[U]); !is || out.side != side {
				return nil
			}
			return s.Push(b)
		}}
	})
	n.owner = from
	return Stream[U]{n}
}

// sideID tells side outputs apart by its address, for which it must have a size.
type sideID struct{ _ byte }

// Side is an output that a window or a process function has besides its main one.
type Side[T any] struct{ id *sideID }

// NewSide returns a side output, which several steps may use.
func NewSide[T any]() Side[T] { return Side[T]{new(sideID)} }

// Emit adds a record to the side output of the step that is calling. If nothing reads that, the record is dropped.
func (side Side[T]) Emit(c Scope, record T) { side.emit(c.scope(), record) }

func (side Side[T]) emit(s *store, record T) {
	if !s.node.sides[side.id] {
		return
	}
	out, made := s.sides[side.id].(*output[T])
	if !made {
		out = newOutput[T](s, side.id)
		s.sides[side.id] = out
	}
	out.add(record, s.time)
}

// SideOutput returns what the window or process function that gives a stream has emitted to a side output.
func SideOutput[T, U any](of Stream[U], side Side[T]) Stream[T] {
	from := of.n.known()
	switch {
	case from.sides == nil:
		from.check(errors.New("only a window or a process function has side outputs"))
	case side.id == nil:
		from.check(errors.New("a Side must come from NewSide"))
	default:
		from.sides[side.id] = true
	}
	return pick[T](from, side.id)
}
