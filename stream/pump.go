package stream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chronos-sql/chronos/connectors"
)

// Source is a replayable input of the program's own: the typed form of [connectors.Source], with reads that may block.
// Its methods are called concurrently. They are tried again after an [Outage]; any other error ends the pipeline.
type Source[T any] interface {
	// Partitions lists the partitions, of which there is one at least. It is called about every second, and may add new ones.
	Partitions(ctx context.Context) ([]Partition, error)
	// Read emits a partition's records from a position on, which at first is 0. With each it gives the higher position
	// from which to read after it. It returns nil if the partition has ended for good, and returns once emit fails or ctx ends.
	Read(ctx context.Context, partition string, from int64, emit func(record T, next int64) error) error
}

// Partition is one ordered sequence of a source's records, with a watermark of its own.
type Partition struct {
	Name string
	// End is the position after the last record that exists now. [Job.Flush] waits for it,
	// and a partition that is behind it is never idle. The default, 0, stands for whatever Read has emitted.
	End int64
}

var onePartition = []Partition{{Name: "0"}}

// SourceFunc is a [Source] of one partition.
type SourceFunc[T any] func(ctx context.Context, from int64, emit func(record T, next int64) error) error

// Partitions returns the one partition.
func (SourceFunc[T]) Partitions(context.Context) ([]Partition, error) {
	return []Partition{onePartition[0]}, nil
}

// Read calls f.
func (f SourceFunc[T]) Read(ctx context.Context, _ string, from int64, emit func(record T, next int64) error) error {
	return f(ctx, from, emit)
}

// Outage marks the error of a [Source] or [Sink] as one that time may mend. The pipeline waits, and tries again with back-off.
func Outage(err error) error {
	if err == nil {
		return nil
	}
	return &connectors.Outage{Err: err}
}

// From gives the records of a source. Its positions are checkpointed under the name, with the state that its records led to.
func From[T any](p *Pipeline, name string, source Source[T]) Stream[T] {
	return fromOwn[T](p, name, func() connectors.Source { return &pumpSource[T]{source: source} })
}

// pumpSource makes a connectors.Source of a Source, with a goroutine for each partition.
type pumpSource[T any] struct {
	source Source[T]
	// detached is true if closing a reader does not wait for those goroutines.
	detached bool

	mu    sync.Mutex
	pumps map[string]*pump[T]
}

func (s *pumpSource[T]) pump(partition string) *pump[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pumps[partition]
}

func (s *pumpSource[T]) Partitions(ctx context.Context) (list []connectors.Partition, err error) {
	defer catch(&err)
	partitions, err := s.source.Partitions(ctx)
	if err == nil && len(partitions) == 0 {
		err = errors.New("a source must have a partition")
	}
	for _, listed := range partitions {
		if p := s.pump(listed.Name); p != nil {
			listed.End = max(listed.End, p.end())
		}
		list = append(list, connectors.Partition{Name: listed.Name, End: connectors.Position{Offset: listed.End}})
	}
	return list, err
}

// Bounded is false even of a source that will end, since that is known only when it does.
func (*pumpSource[T]) Bounded() bool { return false }

func (*pumpSource[T]) Close() {}

func (s *pumpSource[T]) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	r := &pumpReader[T]{chunker: chunker[T]{options: options}, source: s}
	r.ctx, r.stop = context.WithCancel(context.Background())
	return r, nil
}

type pumpReader[T any] struct {
	chunker[T]
	source  *pumpSource[T]
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

func (r *pumpReader[T]) Assign(partition string, from connectors.Position) error {
	p := &pump[T]{ctx: r.ctx, options: r.options, taken: make(chan struct{}, 1), next: from.Offset}
	r.source.mu.Lock()
	defer r.source.mu.Unlock()
	if r.source.pumps == nil {
		r.source.pumps = map[string]*pump[T]{}
	}
	r.source.pumps[partition] = p
	r.running.Go(func() { p.run(r.source.source, partition) })
	return nil
}

func (r *pumpReader[T]) Read(partition string) (connectors.Chunk, error) {
	p := r.source.pump(partition)
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.filling.records) == 0 && p.failure != nil {
		return connectors.Chunk{}, fmt.Errorf("cannot read partition %s: %w", partition, p.failure)
	}
	p.lent, p.filling = p.filling, pumped[T]{p.lent.records[:0], p.lent.positions[:0]}
	select {
	case p.taken <- struct{}{}:
	default:
	}
	return connectors.Chunk{Batch: r.lend(p.lent.records, p.lent.positions), Next: connectors.Position{Offset: p.next}, End: p.ended, Outage: p.outage}, nil
}

func (r *pumpReader[T]) Close() {
	if r.stop(); !r.source.detached {
		r.running.Wait()
	}
}

// pump holds the records of one partition that have been emitted and not yet read, up to a batch of them.
type pump[T any] struct {
	ctx     context.Context
	options connectors.ReadOptions
	taken   chan struct{}

	mu            sync.Mutex
	filling, lent pumped[T]
	// next is the position after the last record emitted.
	next            int64
	ended           bool
	outage, failure error
}

type pumped[T any] struct {
	records   []T
	positions []int64
}

func (p *pump[T]) end() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.next
}

func (p *pump[T]) run(source Source[T], partition string) {
	for failures := 0; p.ctx.Err() == nil; failures++ {
		from := p.end()
		err := try(func() error { return source.Read(p.ctx, partition, from, p.emit) })
		retry := connectors.IsOutage(err)
		p.mu.Lock()
		if retry {
			p.outage = err
		} else if p.failure == nil {
			p.ended, p.failure, p.outage = err == nil, err, nil
		}
		p.mu.Unlock()
		if p.options.Wake(); !retry {
			return
		}
		if p.end() > from {
			failures = 0
		}
		select {
		case <-time.After(connectors.Backoff(failures)):
		case <-p.ctx.Done():
		}
	}
}

func (p *pump[T]) emit(record T, next int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.filling.records) == p.options.MaxRows && p.ctx.Err() == nil {
		p.mu.Unlock()
		select {
		case <-p.taken:
		case <-p.ctx.Done():
		}
		p.mu.Lock()
	}
	if next <= p.next && p.failure == nil {
		p.failure = fmt.Errorf("the position after a record must be higher than that before it, but %d followed %d", next, p.next)
	}
	if err := p.ctx.Err(); err != nil || p.failure != nil {
		return errors.Join(err, p.failure)
	}
	p.filling.records, p.filling.positions = append(p.filling.records, record), append(p.filling.positions, p.next)
	if p.next, p.outage = next, nil; len(p.filling.records) == 1 {
		p.options.Wake()
	}
	return nil
}
