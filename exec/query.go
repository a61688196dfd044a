package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

var (
	// ErrStopped is the end of a query that was stopped or cancelled.
	ErrStopped = sqlerr.New(sqlerr.QueryCanceled, "the query was stopped")
	// ErrBlocked is why a query cannot be flushed while its client is not reading.
	ErrBlocked = errors.New("its client is not reading")

	errFinished = errors.New("the input has ended")
)

// Query is one run of a plan.
type Query struct {
	rt     *Runtime
	config Config
	scan   *plan.Scan
	// id names the query's state, transient or not.
	id uint64

	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}
	err    error
	group  sync.WaitGroup

	// attention asks the coordinator to look at the gauges, and requests to run a function.
	attention chan struct{}
	requests  chan func(*coordinator)
	shares    chan share
	// committed is closed once the epoch under way is. It is set before that epoch's barrier is sent.
	committed chan struct{}

	// The gauges. Unsaved and output are the bytes of the open epoch.
	account                      *state.Account
	unsaved, output              atomic.Int64
	rowsIn, rowsOut, rejected    atomic.Int64
	commits                      atomic.Int64
	progressed, awaited, written atomic.Bool
	partitions                   atomic.Pointer[[]*partition]
	tasks                        atomic.Pointer[[]*task]
	listingOutage                atomic.Pointer[error]
	notices                      noticeLimiter
	recaller                     recaller
}

// Start begins a query. Any failure to do so is the query's error.
func (rt *Runtime) Start(config Config) *Query {
	q := &Query{
		rt: rt, config: config, scan: config.Root.Leaf().Scan, id: config.ID, account: rt.Budget.Open(),
		done: make(chan struct{}), attention: make(chan struct{}, 1), requests: make(chan func(*coordinator)),
	}
	if q.id == 0 {
		q.id = state.FirstTransientQuery + rt.transients.Add(1)
	}
	q.written.Store(config.Carried != nil)
	q.partitions.Store(new([]*partition))
	q.tasks.Store(new([]*task))
	q.ctx, q.cancel = context.WithCancelCause(context.Background())
	c := newCoordinator(q)
	q.spawn(c.run)
	go q.cleanUp(c)
	return q
}

// spawn runs a part of the query. Its error, or its panic, ends the query and nothing else.
func (q *Query) spawn(part func() error) {
	q.group.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				q.cancel(sqlerr.New(sqlerr.InternalError, "internal error: %v", cause).WithDetail("%s", debug.Stack()))
			}
		}()
		if err := part(); err != nil {
			q.cancel(err)
		}
	})
}

func (q *Query) cleanUp(c *coordinator) {
	q.group.Wait()
	q.recaller.close()
	q.config.Source.Close()
	if q.err = context.Cause(q.ctx); errors.Is(q.err, errFinished) || errors.Is(q.err, operator.ErrLimitReached) {
		q.err = nil
	}
	if err := c.discard(); q.err == nil {
		q.err = err
	}
	// Closed first, so that whoever reads the last result finds the query done.
	close(q.done)
	if results := q.config.Output.Results; results != nil {
		results.end(q.err)
	}
}

// Done is closed once the query has ended and freed all that it held.
func (q *Query) Done() <-chan struct{} { return q.done }

// Wait returns, once the query is done, why it ended: nil if it had given all its rows.
func (q *Query) Wait() error {
	<-q.done
	return q.err
}

// Cancel ends the query at once, dropping its open epoch, and waits for it.
// Its client gets the rows so far and then cause or, if that is nil, an ordinary end.
func (q *Query) Cancel(cause error) {
	q.cancel(cmp.Or(cause, errFinished))
	<-q.done
}

// Stop commits what a persistent query has processed, ends it, and waits for it. No window closes.
func (q *Query) Stop() {
	_ = q.request(context.Background(), func(c *coordinator) { c.stopping = true }) // It fails only if the query has ended.
	<-q.done
}

// Raise gives the query one more mark.
func (q *Query) Raise(mark Mark) {
	_ = q.request(context.Background(), func(c *coordinator) { c.progress.addMark(mark) }) // It fails only if the query has ended.
}

// Flush returns once the query has processed, and committed, all the input that
// exists now or, if that is bounded, all of it. It waits through an outage of the
// source. Unless patient, it gives ErrBlocked if the query's client stops reading.
func (q *Query) Flush(ctx context.Context, patient bool) error {
	w := &waiter{patient: patient, done: make(chan error, 1), ctx: ctx}
	err := q.listForFlush(ctx, w)
	if err == nil {
		err = q.request(ctx, func(c *coordinator) { c.await(w) })
	}
	if err == nil {
		select {
		case err = <-w.done:
			return err
		case <-ctx.Done():
		case <-q.ctx.Done():
		}
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case q.ctx.Err() != nil:
		return q.Wait()
	}
	return err
}

// listForFlush finds the present end of the input. Only the coordinator knows
// that the source is still open, so it is the one to start each attempt.
func (q *Query) listForFlush(ctx context.Context, w *waiter) error {
	for failures := 0; !q.bounded(); failures++ {
		listed := make(chan listing, 1)
		if err := q.request(ctx, func(*coordinator) { q.listInBackground(listed) }); err != nil {
			return err
		}
		select {
		case w.listing = <-listed:
		case <-ctx.Done():
			return ctx.Err()
		case <-q.ctx.Done():
			return q.ctx.Err()
		}
		if !connectors.IsOutage(w.listing.err) {
			return w.listing.err
		}
		select {
		case <-time.After(connectors.Backoff(failures)):
		case <-ctx.Done():
		}
	}
	return nil
}

func (q *Query) request(ctx context.Context, do func(*coordinator)) error {
	select {
	case q.requests <- do:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-q.ctx.Done():
		return q.ctx.Err()
	}
}

// bounded reports whether the query ends by itself.
func (q *Query) bounded() bool { return !q.scan.Follow || q.config.Source.Bounded() }

func (q *Query) persistent() bool { return q.config.ID != 0 }

func (q *Query) now() int64 { return q.rt.Now().UnixMicro() }

// mustCommit reports whether the open epoch has to end before the query takes more input.
func (q *Query) mustCommit() bool {
	return q.unsaved.Load() > q.rt.maxUnsavedBytes() || q.output.Load() > q.rt.maxOutputBytes() || q.account.MustSpill()
}

// maxBacklog is how much output may wait on disk for a sink before its query waits too.
const maxBacklog = 1 << 30

func (q *Query) full() bool {
	backlog := q.config.Output.Backlog
	return q.mustCommit() || backlog != nil && backlog() > maxBacklog
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (q *Query) sourceName() string {
	if q.config.Relation == nil {
		return ""
	}
	return q.config.Relation.Name
}

func (q *Query) describePartition(name string) string {
	if q.config.Relation != nil && q.config.Relation.Connector.Kind == plan.File {
		return "file " + name
	}
	return fmt.Sprintf("partition %s of %s", name, q.sourceName())
}
