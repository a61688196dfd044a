package stream

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/types"
)

// origin is where a source node's records come from.
type origin struct {
	open func(*compiler) (engine.Endpoint, error)
	// decode returns the step that makes records of the scan's columns. It is nil if the reader gives records.
	decode func([]types.Column) (func(step) operator.Operator, error)
}

// fromOwn returns a source whose readers set Batch.Values. Each run opens its own.
func fromOwn[T any](p *Pipeline, name string, open func() connectors.Source) Stream[T] {
	n := p.add(name)
	n.source = &origin{open: func(*compiler) (engine.Endpoint, error) { return engine.Endpoint{Source: open()}, nil }}
	return Stream[T]{n}
}

// chunker lends a reader's records to the runtime.
type chunker[T any] struct {
	options connectors.ReadOptions
	values  values[T]
	rows    batch.Batch
}

// lend returns a batch of records that have just been read, or nil if there are none.
func (c *chunker[T]) lend(records []T, positions []int64) *batch.Batch {
	if len(records) == 0 {
		return nil
	}
	c.rows.Reset(len(records))
	c.rows.Values, c.values.list, c.rows.Origin.Positions = &c.values, records, positions
	now := c.options.Now().UnixMicro()
	for row := range c.rows.Time {
		c.rows.Time[row] = now
	}
	return &c.rows
}

// FromSlice gives the elements of some slices, and ends. Each slice is a partition, so several are read in parallel.
func FromSlice[T any](p *Pipeline, partitions ...[]T) Stream[T] {
	if len(partitions) == 0 {
		partitions = [][]T{nil}
	}
	return fromOwn[T](p, "slice", func() connectors.Source { return sliceSource[T](partitions) })
}

type sliceSource[T any] [][]T

func (s sliceSource[T]) Partitions(context.Context) (list []connectors.Partition, _ error) {
	for i, records := range s {
		list = append(list, connectors.Partition{Name: strconv.Itoa(i), End: connectors.Position{Offset: int64(len(records))}})
	}
	return list, nil
}

func (sliceSource[T]) Bounded() bool { return true }

func (sliceSource[T]) Close() {}

func (s sliceSource[T]) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	return &sliceReader[T]{chunker: chunker[T]{options: options}, source: s, cursors: map[string]*sliceCursor[T]{}}, nil
}

type sliceReader[T any] struct {
	chunker[T]
	source    sliceSource[T]
	cursors   map[string]*sliceCursor[T]
	positions []int64
}

type sliceCursor[T any] struct {
	rest []T
	next int64
}

func (r *sliceReader[T]) Assign(partition string, from connectors.Position) error {
	i, err := strconv.Atoi(partition)
	if err != nil || i >= len(r.source) || from.Offset > int64(len(r.source[i])) {
		return fmt.Errorf("an earlier run read %d records of slice %s, which no longer has them", from.Offset, partition)
	}
	r.cursors[partition] = &sliceCursor[T]{r.source[i][from.Offset:], from.Offset}
	return nil
}

func (r *sliceReader[T]) Read(partition string) (connectors.Chunk, error) {
	c := r.cursors[partition]
	records := c.rest[:min(len(c.rest), r.options.MaxRows)]
	r.positions = batch.Resize(r.positions, len(records))
	for row := range r.positions {
		r.positions[row] = c.next + int64(row)
	}
	c.rest, c.next = c.rest[len(records):], c.next+int64(len(records))
	return connectors.Chunk{Batch: r.lend(records, r.positions), Next: connectors.Position{Offset: c.next}, End: len(c.rest) == 0}, nil
}

func (*sliceReader[T]) Close() {}

// FromSeq gives what an iterator yields, and ends when it does. It may block. To resume, a later run
// ranges over it again and skips as many records as were read, so it should yield the same ones.
func FromSeq[T any](p *Pipeline, seq iter.Seq[T]) Stream[T] {
	return fromCounted(p, "seq", func(yield func(T) bool) error {
		seq(yield)
		return nil
	})
}

// maxLine is the longest line that FromLines reads.
const maxLine = 64 << 20

// FromLines gives the lines of some text, without their endings, as [FromSeq] would. A line may be up to 64 MiB long.
// A reader serves one run. To resume, build the pipeline again with one that starts where this did.
func FromLines(p *Pipeline, text io.Reader) Stream[string] {
	var used atomic.Bool
	return fromCounted(p, "lines", func(yield func(string) bool) error {
		if used.Swap(true) {
			return errors.New("an earlier run has used its reader, so build the pipeline again with a new one")
		}
		lines := bufio.NewScanner(text)
		lines.Buffer(nil, maxLine+len("\r\n"))
		for lines.Scan() {
			if !yield(lines.Text()) {
				return nil
			}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			return fmt.Errorf("a line is longer than %d MiB", maxLine>>20)
		}
		return lines.Err()
	})
}

// fromCounted returns a source whose positions count the records of an iterator that can fail.
func fromCounted[T any](p *Pipeline, name string, seq func(yield func(T) bool) error) Stream[T] {
	read := SourceFunc[T](func(_ context.Context, from int64, emit func(T, int64) error) error {
		var next int64
		var stopped error
		err := seq(func(record T) bool {
			if next++; next > from {
				stopped = emit(record, next)
			}
			return stopped == nil
		})
		if err = cmp.Or(stopped, err); err != nil || next >= from {
			return err
		}
		return fmt.Errorf("an earlier run read %d records, and there are now only %d", from, next)
	})
	// An iterator has no context to end it, so stopping cannot wait for it.
	return fromOwn[T](p, name, func() connectors.Source { return &pumpSource[T]{source: read, detached: true} })
}

// FromChannel gives what is sent on a channel, and ends when that is closed. Nothing else may receive from it.
//
// A channel cannot be replayed, so the records since the last checkpoint are lost in a crash, and those not
// yet processed at a stop. To lose none, close the channel and wait, or call [Job.Flush] first.
func FromChannel[T any](p *Pipeline, records <-chan T) Stream[T] {
	return fromOwn[T](p, "channel", func() connectors.Source {
		return &pumpSource[T]{source: &channelSource[T]{records: records, ends: make(chan chan<- int64), done: make(chan struct{})}}
	})
}

type channelSource[T any] struct {
	records <-chan T
	// ends asks Read for the channel's end, since only it knows whether it has a record in hand.
	ends    chan chan<- int64
	reading atomic.Bool
	done    chan struct{}
}

func (c *channelSource[T]) Partitions(ctx context.Context) ([]Partition, error) {
	only := slices.Clone(onePartition)
	if !c.reading.Load() {
		only[0].End = int64(len(c.records))
		return only, nil
	}
	end := make(chan int64, 1)
	select {
	case c.ends <- end:
		only[0].End = <-end
	case <-c.done:
	case <-ctx.Done():
	}
	return only, ctx.Err()
}

func (c *channelSource[T]) Read(ctx context.Context, _ string, next int64, emit func(T, int64) error) error {
	c.reading.Store(true)
	defer close(c.done)
	for {
		select {
		case record, open := <-c.records:
			if !open {
				return nil
			}
			next++
			if err := emit(record, next); err != nil {
				return err
			}
		case end := <-c.ends:
			end <- next + int64(len(c.records))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
