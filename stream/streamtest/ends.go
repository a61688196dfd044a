package streamtest

import (
	"context"
	"sync"

	"github.com/chronos-sql/chronos/stream"
)

// Input is a replayable [stream.Source] of one partition, which a test fills. Read it with [stream.From].
type Input[T any] struct {
	h *Harness

	mu      sync.Mutex
	records []T
	ended   bool
	// changed is closed, and replaced, when either of those does.
	changed chan struct{}
}

// NewInput returns an empty input.
func NewInput[T any](h *Harness) *Input[T] {
	in := &Input[T]{h: h, changed: make(chan struct{})}
	h.inputs = append(h.inputs, in)
	return in
}

// Send adds records, and returns once any pipeline that is running has processed them.
func (in *Input[T]) Send(records ...T) {
	in.h.t.Helper()
	in.update(func() { in.records = append(in.records, records...) })
	in.h.settle()
}

func (in *Input[T]) end() { in.update(func() { in.ended = true }) }

func (in *Input[T]) update(change func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change()
	close(in.changed)
	in.changed = make(chan struct{})
}

// Partitions lists the one partition.
func (in *Input[T]) Partitions(context.Context) ([]stream.Partition, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return []stream.Partition{{Name: "0", End: int64(len(in.records))}}, nil
}

// Read emits the records from a position on, and waits for more.
func (in *Input[T]) Read(ctx context.Context, _ string, next int64, emit func(T, int64) error) error {
	for {
		in.mu.Lock()
		records, ended, changed := in.records, in.ended, in.changed
		in.mu.Unlock()
		for ; next < int64(len(records)); next++ {
			if err := emit(records[next], next+1); err != nil {
				return err
			}
		}
		if ended {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Output is a [stream.Sink] that keeps records in memory. Write it with [stream.Stream.To]. The zero value is ready, and safe for concurrent use.
type Output[T any] struct {
	mu       sync.Mutex
	records  []T
	position int64
}

// Take returns the records that have come since it was last called.
func (out *Output[T]) Take() (records []T) {
	out.mu.Lock()
	defer out.mu.Unlock()
	records, out.records = out.records, nil
	return records
}

// Recover returns the position after the last record.
func (out *Output[T]) Recover(context.Context) (int64, error) {
	out.mu.Lock()
	defer out.mu.Unlock()
	return out.position, nil
}

// Publish adds records.
func (out *Output[T]) Publish(_ context.Context, _, to int64, records []T) error {
	out.mu.Lock()
	defer out.mu.Unlock()
	out.records, out.position = append(out.records, records...), to
	return nil
}
