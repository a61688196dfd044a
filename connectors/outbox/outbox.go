// Package outbox publishes a log to a sink, exactly once, in the background.
//
// The sink stores the position that it has reached, so after any failure the
// publisher asks it and goes on from there. Published rows are trimmed: the
// log's start is always a position that the sink is known to have reached, and
// nothing else may trim the log. A Publisher is safe for concurrent use.
package outbox

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// ErrSinkAhead is the failure of a publisher whose sink has rows that the log has not produced.
var ErrSinkAhead = errors.New("the sink is ahead of this data directory")

var errClosed = sqlerr.New(sqlerr.ObjectNotInRequiredState, "the query stopped before its output was published")

// Options configures a Publisher.
type Options struct {
	// Skip lists the positions of rows to leave out, as a connectors.RowError gives them.
	Skip []int64
	// AcceptAhead publishes the log's rows after the position of a sink that is
	// ahead at the start, which may repeat rows. By default that is ErrSinkAhead.
	AcceptAhead bool
	// OnFailure is called once, from the publisher's goroutine, with the error that stopped it. It may call Close.
	OnFailure func(error)
	// Log takes the start and end of each outage. Nil is slog's default.
	Log *slog.Logger
}

// Publisher publishes one log.
type Publisher struct {
	log     *native.Log
	options Options
	// wake says that the log has changed or a Flush is waiting.
	wake   chan struct{}
	cancel context.CancelFunc
	done   chan struct{}

	mu sync.Mutex
	// progress is closed and replaced whenever a Flush should look again.
	progress chan struct{}
	// flushTo is the offset up to which rows may not linger.
	flushTo int64
	// tried is true once the sink has been reached, or found unreachable.
	tried           bool
	outage, failure error
	// peek reads the watermark at the log's start, which was last seen to be watermark.
	peek      connectors.Reader
	watermark int64
}

// Start begins publishing, and owns the sink from then on. Call it before
// committing new rows to the log, which would hide a sink that is ahead.
func Start(log *native.Log, columns []types.Type, sink connectors.Sink, o Options) *Publisher {
	o.Skip, o.Log = slices.Sorted(slices.Values(o.Skip)), cmp.Or(o.Log, slog.Default())
	ctx, cancel := context.WithCancel(context.Background())
	p := &Publisher{
		log: log, options: o, wake: make(chan struct{}, 1), cancel: cancel, done: make(chan struct{}),
		progress: make(chan struct{}), watermark: batch.NoTime,
	}
	w, err := newWorker(p, len(columns), sink)
	go func() {
		if err == nil {
			err = w.run(ctx)
		}
		closed := ctx.Err() != nil
		if closed {
			err = errClosed
		}
		w.close()
		p.update(func() { p.failure, p.outage = err, nil })
		close(p.done)
		if !closed && o.OnFailure != nil {
			o.OnFailure(err)
		}
	}()
	return p
}

func (p *Publisher) nudge() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// update makes a change under the lock and tells every Flush.
func (p *Publisher) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	close(p.progress)
	p.progress = make(chan struct{})
}

// Flush returns once all that is in the log now is published, without lingering,
// or with the error that stopped the publisher. It waits through an outage.
func (p *Publisher) Flush(ctx context.Context) error {
	_, end := p.log.Bounds()
	p.update(func() { p.flushTo = max(p.flushTo, end) })
	p.nudge()
	for {
		p.mu.Lock()
		progress, tried, failure := p.progress, p.tried, p.failure
		p.mu.Unlock()
		if published, _ := p.log.Bounds(); failure != nil || tried && published >= end {
			return failure
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Outage returns why the sink is being retried, or nil.
func (p *Publisher) Outage() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.outage
}

// Backlog returns how many bytes of rows wait.
func (p *Publisher) Backlog() int64 { return p.log.Bytes() }

// Watermark returns the log's watermark before its first unpublished row or, if none waits, the present one.
func (p *Publisher) Watermark() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	published, _ := p.log.Bounds()
	// A read fails if a trim overtakes it, and the earlier answer then still holds.
	if p.peek != nil && p.peek.Assign(partition, connectors.Position{Offset: published}) == nil {
		if chunk, err := p.peek.Read(partition); err == nil {
			p.watermark = chunk.Watermark
		}
	}
	return p.watermark
}

// Close abandons any publication under way, and closes the sink.
func (p *Publisher) Close() {
	p.cancel()
	<-p.done
}
