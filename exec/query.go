package exec

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/chronos-sql/chronos/exec/operator"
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
	scans  []*scan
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
	// turnWanted says that a scan has a record that it may not yet read.
	turnWanted chan struct{}
	// committed is closed once the epoch under way is. It is set before that epoch's barrier is sent.
	committed chan struct{}

	instruments *Instruments
	// sourceTasks is set before any task runs.
	sourceTasks int

	// working is the query's memory that cannot spill, and widest the size of its widest row.
	working *state.Account
	widest  atomic.Int64

	// The gauges. Unsaved and output are the bytes of the open epoch.
	account                   *state.Account
	unsaved, output           atomic.Int64
	rowsIn, rowsOut, rejected atomic.Int64
	commits                   atomic.Int64
	progressed, awaited       atomic.Bool
	tasks                     atomic.Pointer[[]*task]
	notices                   noticeLimiter
}

// Start begins a query. Any failure to do so is the query's error.
func (rt *Runtime) Start(config Config) *Query {
	q := &Query{
		rt: rt, config: config, id: config.ID, account: rt.Budget.Open(),
		done: make(chan struct{}), attention: make(chan struct{}, 1), requests: make(chan func(*coordinator)),
		turnWanted: make(chan struct{}, 1),
	}
	q.instruments = cmp.Or(config.Instruments, &Instruments{})
	q.instruments.measure(config.Root)
	q.working = rt.sharedPools().working.Open()
	if results := config.Output.Results; results != nil {
		results.account = rt.sharedPools().queues.Open()
	}
	if q.id == 0 {
		q.id = state.FirstTransientQuery + rt.transients.Add(1)
	}
	q.findScans(config.Root, scanRole{}, map[visit]bool{})
	q.assignTurns()
	q.tasks.Store(new([]*task))
	q.ctx, q.cancel = context.WithCancelCause(context.Background())
	c := newCoordinator(q)
	q.spawn(c.run)
	go q.cleanUp(c)
	return q
}

var errExited = errors.New("a Go function ended its goroutine, as runtime.Goexit and t.Fatal do")

// spawn runs a part of the query. Its error, or its panic, ends the query and nothing else.
func (q *Query) spawn(part func() error) {
	q.group.Go(func() {
		err := errExited
		defer func() {
			if cause := recover(); cause != nil {
				err = sqlerr.New(sqlerr.InternalError, "internal error: %v", cause).WithDetail("%s", debug.Stack())
			}
			if err != nil {
				q.cancel(err)
			}
		}()
		err = part()
	})
}

func (q *Query) cleanUp(c *coordinator) {
	q.group.Wait()
	for _, s := range q.scans {
		s.recaller.close()
		s.Source.Close()
	}
	if q.err = context.Cause(q.ctx); errors.Is(q.err, errFinished) || errors.Is(q.err, operator.ErrLimitReached) {
		q.err = nil
	}
	if err := c.discard(); q.err == nil {
		q.err = err
	}
	q.working.Clear()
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
	if results := q.config.Output.Results; results != nil {
		results.release()
	}
}

// Stop commits what a persistent query has processed, ends it, and waits for it. No window closes.
func (q *Query) Stop() {
	_ = q.request(context.Background(), func(c *coordinator) { c.stopping = true }) // It fails only if the query has ended.
	<-q.done
}

// Raise gives the query's scans of a relation one more mark.
func (q *Query) Raise(relation string, mark Mark) {
	_ = q.request(context.Background(), func(c *coordinator) { // It fails only if the query has ended.
		for s, p := range c.progress {
			if s.spec.Relation == relation {
				p.addMark(mark)
			}
		}
	})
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
func (q *Query) bounded() bool {
	return !slices.ContainsFunc(q.scans, func(s *scan) bool { return !s.bounded() })
}

func (q *Query) persistent() bool { return q.config.ID != 0 }

func (q *Query) now() int64 { return q.rt.Now().UnixMicro() }

// mustCommit reports whether the open epoch has to end before the query takes more input.
func (q *Query) mustCommit() bool {
	unsaved := q.unsaved.Load()
	return unsaved > q.rt.maxUnsavedBytes() || q.config.Shard != nil && unsaved > maxShardUnsaved ||
		q.output.Load() > q.rt.maxOutputBytes() || q.account.MustSpill()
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
