package stream

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/stream/internal/codec"
)

// Sink takes a stream exactly once, by a commit in two phases. It is the typed form of connectors.Sink.
//
// In the first phase, records are numbered and made durable in the data directory, as part of a checkpoint. In the second, Publish
// stores some of them together with the number reached. So a sink holds no open transaction between calls, and after any failure
// Recover tells which records it has. One goroutine calls it. It is tried again after an [Outage]; any other error ends the pipeline.
type Sink[T any] interface {
	// Recover returns the position stored by the last Publish that succeeded, or 0. It is called first, and after each error.
	Recover(ctx context.Context) (position int64, err error)
	// Publish stores the records between two positions, and the position to: all or nothing. The sink may keep the slice.
	Publish(ctx context.Context, from, to int64, records []T) error
}

// sink adds a node that passes no record on.
func (s Stream[T]) sink(name string) *node {
	n := s.n.p.add(name, s.n)
	n.p.sinks = append(n.p.sinks, n)
	return n
}

// To sends the records to a sink, exactly once, about 100 ms after they are made. Those that it has yet to take are kept under the name.
func (s Stream[T]) To(name string, sink Sink[T]) {
	n := s.sink(name)
	records, err := codec.For[T]()
	n.check(err)
	n.plan = func(c *compiler, inputs []*plan.Node) (*plan.Node, error) {
		target, _, err := c.Write(engine.Endpoint{
			Part: n.name, Columns: []types.Column{{Name: "record", Type: types.Of(types.Bytes)}},
			Sink: &typedSink[T]{sink: sink, in: unpacker[T]{coder: records.NewCoder()}},
		}, "a sink of "+records.Shape())
		return c.then(c.then(inputs[0], n.factory(packer(records, 0))), deliverTo(target)), err
	}
}

func deliverTo(target int) exec.Factory {
	return func(site *exec.Site, next operator.Operator) (operator.Operator, error) {
		return &pusher{next, func(b *batch.Batch) error { return site.Deliver(target, b) }}, nil
	}
}

// typedSink makes a connectors.Sink of a Sink.
type typedSink[T any] struct {
	sink Sink[T]
	in   unpacker[T]
}

// publicationBytes bounds the encoded size of one Publish, whose records are all in memory at once.
const publicationBytes = 4 << 20

func (*typedSink[T]) Linger() (int64, time.Duration) { return publicationBytes, 0 }

func (t *typedSink[T]) Recover(ctx context.Context) (_ int64, err error) {
	defer catch(&err)
	return t.sink.Recover(ctx)
}

func (t *typedSink[T]) Publish(ctx context.Context, from, to int64, rows iter.Seq2[*batch.Batch, error]) error {
	records := make([]T, 0, to-from)
	for b, err := range rows {
		if err != nil {
			return err
		}
		own := *b
		if err := t.in.unpack(&own); err != nil {
			return err
		}
		for _, row := range own.Sel {
			records = append(records, t.in.values.list[row])
		}
	}
	return try(func() error { return t.sink.Publish(ctx, from, to, records) })
}

func (*typedSink[T]) Close() {}

// ForEach calls f with each record as soon as it is made, one call at a time. After a crash, it gets the records since the last
// checkpoint again; see [Stream.To] for exactly once. An error ends the pipeline, while a panic follows its [ErrorPolicy].
func (s Stream[T]) ForEach(f func(T) error) {
	var mu sync.Mutex
	s.sink("foreach").local = func(s step) operator.Operator {
		return s.onRows(func(b *batch.Batch) error {
			mu.Lock()
			defer mu.Unlock()
			in := valuesOf[T](b)
			rows, err := each(&s, b, in, func(row int32) error { return asFatal(f(in[row])) })
			s.site.Count(len(rows))
			return err
		})
	}
}

var errBroken = errors.New("the loop over the records has ended")

// All runs the stream's pipeline as [Pipeline.Run] does, and yields the stream's
// records as they are made. An error comes last. Leaving the loop stops the pipeline.
func (s Stream[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		batches := make(chan []T)
		p := *s.n.p
		p.sinks = append(slices.Clip(p.sinks), &node{p: &p, name: "all", inputs: []*node{s.n}, local: sendTo(ctx, batches)})
		var err error
		go func() {
			defer close(batches)
			err = p.Run(ctx)
		}()
		defer func() {
			for cancel(); ; {
				if _, open := <-batches; !open {
					return
				}
			}
		}()
		for records := range batches {
			for _, record := range records {
				if !yield(record, nil) {
					return
				}
			}
		}
		if errors.Is(err, errBroken) {
			err = context.Cause(ctx)
		}
		if err != nil {
			yield(*new(T), err)
		}
	}
}

func sendTo[T any](ctx context.Context, batches chan<- []T) func(step) operator.Operator {
	return func(s step) operator.Operator {
		return s.onRows(func(b *batch.Batch) error {
			in, records := valuesOf[T](b), make([]T, len(b.Sel))
			for i, row := range b.Sel {
				records[i] = in[row]
			}
			select {
			case batches <- records:
				return nil
			case <-ctx.Done():
				return errBroken
			}
		})
	}
}

// Collect returns the records of [Stream.All], or those that came before an error.
func (s Stream[T]) Collect(ctx context.Context) (records []T, _ error) {
	for record, err := range s.All(ctx) {
		if err != nil {
			return records, err
		}
		records = append(records, record)
	}
	return records, nil
}
