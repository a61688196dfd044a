package exec

import (
	"context"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/window"
)

const (
	// tick is the length of an epoch while a query is caught up.
	tick = 100 * time.Millisecond
	// While it is catching up, an epoch stretches until saving its state will take
	// about a thirtieth of its length, within these bounds.
	minStretch, maxStretch = time.Second, time.Minute
	stretchPerUnsavedByte  = 30 * 8 * time.Nanosecond
	// Every checkpoint lists every partition, so thousands of them stretch any epoch.
	stretchPerPartition = 50 * time.Microsecond
)

// coordinator starts a query's tasks, decides when epochs end, and commits them.
type coordinator struct {
	q        *Query
	tasks    []*task
	sources  []*sourceTask
	inboxes  []*inbox
	progress map[*scan]*progress
	listings chan listing
	stall    stall
	commits  committer
	// clocked is true if the tasks have work to do as wall-clock time passes.
	clocked bool
	// started is true once there are tasks.
	started bool

	// barrier is that of the epoch being ended, whose shares are being collected.
	barrier *operator.Barrier
	shares  []share
	// evicting counts the tasks that have yet to free their memory.
	evicting int
	// final is true if the query stops after the epoch being ended.
	final      bool
	epochBegan time.Time

	waiters  []*waiter
	stopping bool
}

func newCoordinator(q *Query) *coordinator {
	c := &coordinator{q: q, commits: newCommitter(q), epochBegan: time.Now()}
	c.progress, c.listings = map[*scan]*progress{}, make(chan listing, len(q.scans))
	for _, s := range q.scans {
		c.progress[s] = newProgress(c, s)
	}
	for n := range q.config.Root.All {
		c.clocked = c.clocked || n.Scan != nil && n.Scan.ProcessingTime || n.Rank != nil && n.Rank.Every > 0 || n.Step != nil && n.Step.Keyed ||
			n.Aggregate != nil && n.Aggregate.Trigger != nil && n.Aggregate.Trigger.Has(window.EveryPeriod)
	}
	return c
}

func (c *coordinator) run() error {
	if err := c.start(); err != nil {
		return err
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		var err error
		ticked := false
		select {
		case <-c.q.ctx.Done():
			return nil
		case do := <-c.q.requests:
			do(c)
		case s := <-c.q.shares:
			err = c.collect(s)
		case l := <-c.listings:
			err = c.progress[l.scan].takeRegular(l)
		case <-c.q.attention:
		case <-ticker.C:
			ticked = true
			for _, p := range c.progress {
				p.tick()
			}
			if c.stall.check(c.q, c.caughtUp()); c.clocked {
				c.wakeTasks()
			}
		}
		if err != nil {
			return err
		}
		c.decide(ticked)
	}
}

func (c *coordinator) start() error {
	q := c.q
	var first []listing
	partitions := map[*scan]int{}
	for _, s := range q.scans {
		l, err := c.firstListing(s)
		if err != nil {
			return err
		}
		first, partitions[s] = append(first, l), len(l.partitions)
		if s.follower() != nil {
			partitions[s] = 1
		}
	}
	tasks, err := q.wire(q.planStages(partitions))
	if err != nil {
		return err
	}
	c.sources, c.inboxes, c.started = tasks.sources, tasks.inboxes, true
	for _, s := range tasks.sources {
		c.tasks, c.progress[s.scan].tasks = append(c.tasks, s.task), append(c.progress[s.scan].tasks, s)
	}
	for _, r := range tasks.receivers {
		c.tasks = append(c.tasks, r.task)
	}
	for _, in := range c.inboxes {
		c.tasks = append(c.tasks, in.task)
	}
	q.tasks.Store(&c.tasks)
	q.shares = make(chan share, 2*len(c.tasks))
	for _, l := range first {
		c.progress[l.scan].begin(l)
	}
	for _, s := range tasks.sources {
		q.spawn(s.run)
	}
	for _, r := range tasks.receivers {
		q.spawn(r.run)
	}
	for _, in := range c.inboxes {
		q.spawn(in.run)
	}
	if slices.ContainsFunc(q.scans, func(s *scan) bool { return s.turn > 0 }) {
		q.spawn(q.giveTurns)
	}
	return nil
}

// firstListing lists a scan's partitions. A persistent query waits out an outage.
func (c *coordinator) firstListing(s *scan) (listing, error) {
	q := c.q
	if s.bounded() {
		l := s.list()
		return l, l.err
	}
	listed := make(chan listing, 1)
	s.listInBackground(listed)
	var retry <-chan time.Time
	for failures := 0; ; {
		select {
		case <-q.ctx.Done():
			return listing{}, context.Cause(q.ctx)
		case do := <-q.requests:
			if do(c); c.stopping {
				return listing{}, ErrStopped
			}
		case <-retry:
			s.listInBackground(listed)
		case l := <-listed:
			if !q.persistent() || !s.noteOutage(l.err) {
				return l, l.err
			}
			retry = time.After(connectors.Backoff(failures))
			failures++
		}
	}
}

func (c *coordinator) wakeTasks() {
	for _, t := range c.tasks {
		signal(t.wake)
	}
}

func (c *coordinator) await(w *waiter) {
	c.waiters = append(c.waiters, w)
	c.q.awaited.Store(true)
}

// decide ends the open epoch if it is time to.
func (c *coordinator) decide(ticked bool) {
	q := c.q
	c.dismissWaiters()
	if c.barrier != nil || c.evicting > 0 {
		return
	}
	// Only what has no end has partitions enough to be spread.
	finished, flushing, covering := !q.spread(), false, false
	for _, p := range c.progress {
		finished = finished && p.ended()
	}
	c.waiters = slices.DeleteFunc(c.waiters, func(w *waiter) bool {
		if w.covered = c.reached(w); w.covered && !w.flush && c.settled(w) {
			w.done <- nil
			return true
		}
		flushing, covering = flushing || w.covered && w.flush, covering || w.covered
		return false
	})
	if !finished && !covering && !c.stopping && !q.mustCommit() && (!ticked || !c.commitDue()) {
		return
	}
	for _, p := range c.progress {
		p.settling = p.delivered()
	}
	evict := q.account.MustSpill()
	// Nothing of a finished query's state is kept.
	save := !finished && (q.persistent() || evict || q.unsaved.Load() > q.rt.maxUnsavedBytes())
	b := operator.Barrier{Save: save, Evict: evict && save, Last: finished, Now: q.now()}
	c.barrier, c.final, c.epochBegan, q.committed = &b, finished || c.stopping, time.Now(), make(chan struct{})
	q.progressed.Store(false)
	for _, s := range c.sources {
		s.rested.Store(false)
		s.post(func() error { return s.barrier(b, flushing) })
	}
	for _, in := range c.inboxes {
		in.post(&b)
	}
}

// reached reports whether all that a waiter waits for has been read. For a flush, it then judges idleness.
func (c *coordinator) reached(w *waiter) bool {
	if slices.ContainsFunc(w.listings, func(l listing) bool { return !c.progress[l.scan].reached(l) }) {
		return false
	}
	for _, l := range w.listings {
		if w.flush && !l.scan.bounded() {
			c.progress[l.scan].judgeIdleness(l)
		}
	}
	return true
}

// settled reports whether the records that a waiter waits for have all been followed by a barrier already.
func (c *coordinator) settled(w *waiter) bool {
	return !slices.ContainsFunc(w.listings, func(l listing) bool { p := c.progress[l.scan]; return p.delivered() != p.settled })
}

// commitDue reports whether the open epoch has something to commit, and has run long enough.
func (c *coordinator) commitDue() bool {
	q := c.q
	if q.output.Load() == 0 && (!q.persistent() || q.unsaved.Load() == 0 && !q.progressed.Load()) {
		return false
	}
	partitions := 0
	for _, p := range c.progress {
		partitions += len(p.partitions)
	}
	if q.persistent() && time.Since(c.epochBegan) < time.Duration(partitions)*stretchPerPartition {
		return false
	}
	stretch := min(max(time.Duration(q.unsaved.Load())*stretchPerUnsavedByte, minStretch), maxStretch)
	return c.caughtUp() || time.Since(c.epochBegan) >= stretch
}

// caughtUp reports whether every source task has run out of input during the open epoch.
func (c *coordinator) caughtUp() bool {
	return !slices.ContainsFunc(c.sources, func(s *sourceTask) bool { return !s.rested.Load() && !s.asleep.Load() }) &&
		!slices.ContainsFunc(c.inboxes, (*inbox).working)
}

// dismissWaiters drops the waiters that have gone, and those that a blocked client would keep waiting.
func (c *coordinator) dismissWaiters() {
	results := c.q.config.Output.Results
	c.waiters = slices.DeleteFunc(c.waiters, func(w *waiter) bool {
		if !w.patient && results != nil && results.blocked() {
			w.done <- ErrBlocked
			return true
		}
		return w.ctx.Err() != nil
	})
	c.q.awaited.Store(len(c.waiters) > 0)
}

// collect takes a task's share, and commits the epoch once it has them all.
func (c *coordinator) collect(s share) error {
	if c.evicting > 0 {
		if c.evicting--; c.evicting == 0 {
			c.wakeTasks()
		}
		return nil
	}
	if c.shares = append(c.shares, s); len(c.shares) < len(c.tasks) {
		return nil
	}
	busy := false
	for _, s := range c.shares {
		if busy = busy || s.busy; s.evicts {
			c.evicting++
		}
	}
	c.wakeTasks()
	if err := c.commits.commit(c.shares, *c.barrier); err != nil {
		return err
	}
	c.shares = c.shares[:0]
	if c.barrier.Last {
		return errFinished
	}
	if c.final {
		return ErrStopped
	}
	close(c.q.committed)
	for _, p := range c.progress {
		p.settled = p.settling
	}
	c.barrier = nil
	c.waiters = slices.DeleteFunc(c.waiters, func(w *waiter) bool {
		if w.covered && !busy {
			c.stall.check(c.q, w.flush)
			w.done <- nil
		}
		return w.covered && !busy
	})
	return nil
}

// discard frees what the query holds, once all its goroutines have returned.
func (c *coordinator) discard() error {
	for len(c.q.shares) > 0 {
		c.shares = append(c.shares, <-c.q.shares)
	}
	for _, t := range c.tasks {
		c.shares = append(c.shares, t.open)
		t.discard()
	}
	err := c.commits.close(c.shares)
	for _, s := range c.shares {
		s.discard()
	}
	return err
}
