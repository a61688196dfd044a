package exec

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/connectors"
)

// waiter waits until some scans have been read up to their listings, and those rows have passed through every task.
type waiter struct {
	ctx      context.Context
	listings []listing
	// flush also asks for idleness to be judged and the epoch committed.
	flush, patient bool
	// covered is true once the epoch under way will satisfy it.
	covered bool
	done    chan error
}

// Flush returns once the query has processed, and committed, all the input that
// exists now or, where that is bounded, all of it. It waits through an outage of a
// source, but not for the queries that write one. Unless patient, it gives ErrBlocked if the query's client stops reading.
func (q *Query) Flush(ctx context.Context, patient bool) error {
	listings, err := q.listAll(ctx, false)
	if err == nil {
		err = q.await(&waiter{ctx: ctx, listings: listings, flush: true, patient: patient})
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case q.ctx.Err() != nil:
		return q.Wait()
	}
	return err
}

func (q *Query) await(w *waiter) error {
	w.done = make(chan error, 1)
	if err := q.request(w.ctx, func(c *coordinator) { c.await(w) }); err != nil {
		return err
	}
	select {
	case err := <-w.done:
		return err
	case <-w.ctx.Done():
		return w.ctx.Err()
	case <-q.ctx.Done():
		return q.ctx.Err()
	}
}

// listAll finds the present end of every input, those of later turns first. With catchUp, it waits for the writers of tables.
func (q *Query) listAll(ctx context.Context, catchUp bool) (listings []listing, err error) {
	for _, s := range slices.SortedStableFunc(slices.Values(q.scans), func(a, b *scan) int { return cmp.Compare(b.turn, a.turn) }) {
		// A table that a query is still loading has not reached its present end.
		if catchUp && s.CatchUp != nil && (!s.timed || q.rt.InTurns) {
			if err := s.CatchUp(ctx); err != nil {
				return nil, err
			}
		}
		l := listing{scan: s}
		if !s.bounded() {
			if l, err = s.listPatiently(ctx); err != nil {
				return nil, err
			}
		}
		listings = append(listings, l)
	}
	return listings, nil
}

// listPatiently waits out an outage. Only the coordinator knows that the source
// is still open, so it is the one to start each attempt.
func (s *scan) listPatiently(ctx context.Context) (l listing, err error) {
	for failures := 0; ; failures++ {
		listed := make(chan listing, 1)
		if err := s.q.request(ctx, func(*coordinator) { s.listInBackground(listed) }); err != nil {
			return l, err
		}
		select {
		case l = <-listed:
		case <-ctx.Done():
			return l, ctx.Err()
		case <-s.q.ctx.Done():
			return l, s.q.ctx.Err()
		}
		if !connectors.IsOutage(l.err) {
			return l, l.err
		}
		select {
		case <-time.After(connectors.Backoff(failures)):
		case <-ctx.Done():
		}
	}
}

// giveTurns lets the scans that wait for others read on, whenever one has a record that it may not.
func (q *Query) giveTurns() error {
	for {
		select {
		case <-q.turnWanted:
		case <-q.ctx.Done():
			return nil
		}
		// Once the query has ended, this error is not the one that it keeps.
		if err := q.goRound(); err != nil {
			return err
		}
	}
}

func (q *Query) goRound() error {
	listings, err := q.listAll(q.ctx, true)
	for i := len(listings) - 1; i >= 0 && err == nil; i-- {
		l := listings[i]
		if l.scan.turn == 0 {
			continue
		}
		earlier := slices.DeleteFunc(slices.Clone(listings), func(other listing) bool { return other.scan.turn >= l.scan.turn })
		if err = q.await(&waiter{ctx: q.ctx, listings: earlier, patient: true}); err == nil {
			err = q.request(q.ctx, func(c *coordinator) { c.progress[l.scan].clear(l) })
		}
	}
	return err
}

// clear lets the scan read all that a listing has.
func (p *progress) clear(l listing) {
	if p.scan.bounded() {
		for _, each := range p.partitions {
			each.cleared.Store(math.MaxInt64)
		}
	} else {
		p.take(l)
	}
	for _, listed := range l.partitions {
		cleared := &p.byName[listed.Name].cleared
		cleared.Store(max(cleared.Load(), listed.End.Offset))
	}
	for _, s := range p.tasks {
		signal(s.wake)
	}
}
