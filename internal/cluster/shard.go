package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

const (
	// transactionTimeout is the longest that an epoch takes to commit. A dead owner's ends sooner, when the next fences it.
	transactionTimeout = time.Minute
	// stopTimeout is how long a shard that is being given up may take over its last commit.
	stopTimeout = 5 * time.Second
)

// shard is one shard of one revision of a query, on the node that owns it.
type shard struct {
	n        *Node
	query    *catalog.Query
	target   *catalog.Relation
	index    int
	topology exec.Topology
	replica  *replica
	// news tells the goroutine that reports that there is some.
	news signal
	// read is whether any query of the catalog readIn reads this one's target. They belong to whoever commits.
	read   bool
	readIn *catalog.Snapshot

	mu sync.Mutex
	// said is the report as it stands, but for what only run knows. Committed is the head that it comes from.
	said      report
	committed head
	run       *exec.Query
}

func (n *Node) newShard(q *catalog.Query, target *catalog.Relation, r *replica) *shard {
	return &shard{n: n, query: q, target: target, index: r.partition, topology: exec.TopologyOf(q.Root, q.Spread.Layout), replica: r, news: make(signal, 1)}
}

// own serves one term as the shard's owner. An error that time will not mend fails the query.
func (s *shard) own(ctx context.Context) error {
	// A node that has been cut off may be about to learn that the shard is another's, or is no more.
	if err := cmp.Or(s.n.group.confirm(ctx), s.n.Sync(ctx)); err != nil {
		return err
	}
	if now := s.n.catalog().Query(s.query.Name); now == nil || now.Spread.FirstShard != s.query.Spread.FirstShard || now.Spread.Revision != s.query.Spread.Revision {
		<-ctx.Done()
		return ctx.Err()
	}
	err := s.serve(ctx)
	switch {
	case ctx.Err() != nil || errors.Is(err, kafka.ErrFenced):
	case connectors.IsOutage(err) || sqlerr.From(err).Code == sqlerr.DiskFull:
		s.reportTrouble(ctx, err)
	case s.replica.wasOvertaken(ctx):
		// A former owner finds the records that it was to read trimmed, which is no fault of the query's.
		return kafka.ErrFenced
	default:
		// What fails first may be a topic of a query that has just been dropped.
		if failure := errors.Join(s.n.Sync(ctx), s.n.fail(ctx, s.query, err)); failure != nil {
			return failure
		}
		// The failure is a new revision, for which this worker is about to be replaced.
		_ = sleep(ctx, time.Second)
	}
	return err
}

// serve fences the earlier owners, takes up where they left off, and runs the shard until ctx ends.
func (s *shard) serve(ctx context.Context) error {
	c, err := s.newCommitter(ctx)
	if err != nil {
		return err
	}
	defer c.transactor.Close()
	if err := s.replica.catchUp(ctx, func() bool { return false }); err != nil {
		return err
	}
	if err := c.takeOver(ctx); err != nil {
		return err
	}
	// The last commit and report outlast ctx a little.
	grace, expire := context.WithCancel(context.WithoutCancel(ctx))
	defer expire()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopTimeout, expire) })()
	var run *exec.Query
	if !s.query.Paused && !s.query.Spread.Failed() && !s.replica.Checkpoint.Finished {
		if run, err = s.start(grace, c); err != nil {
			return err
		}
	}
	s.tell(func(*report) { s.run = run })
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return s.supervise(ctx, run) })
	parts.Go(func() error { return s.answer(ctx, run) })
	parts.Go(func() error { return s.awaitSuccessor(ctx) })
	parts.Go(func() error { return s.trimRegularly(ctx) })
	parts.Go(func() error { return s.reportRegularly(ctx) })
	if s.query.Spread.Outbox != "" && s.index < s.topology.Writers && !s.query.Spread.Failed() {
		parts.Go(func() error { return s.publish(ctx) })
	}
	return parts.Wait()
}

// start starts a run from the replica's state.
func (s *shard) start(ctx context.Context, c *committer) (*exec.Query, error) {
	q, from := s.query, s.replica.Checkpoint
	config, err := s.n.host.Configure(q)
	if err != nil {
		return nil, err
	}
	config.ID, config.From = s.replica.id, from
	config.Shard = &exec.Shard{Layout: q.Spread.Layout, Index: s.index, Commit: func(epoch *exec.Epoch) error { return c.commit(ctx, epoch) }}
	if s.target.Connector.Kind != plan.Blackhole {
		config.Output.Targets = []exec.Target{{}}
	}
	if q.Spread.Shards > 1 {
		config.Shard.Exchanges = s.n.packed(q.Spread.Exchanges)
		for scan, input := range config.Inputs {
			config.Inputs[scan] = s.divide(scan, input)
		}
	}
	return s.n.runtime.Start(config), nil
}

// supervise waits for a run to fail, or stops it when ctx ends.
func (s *shard) supervise(ctx context.Context, run *exec.Query) error {
	if run != nil {
		select {
		case <-run.Done():
			if err := run.Wait(); err != nil {
				return err
			}
		case <-ctx.Done():
			run.Stop()
		}
	}
	<-ctx.Done()
	return ctx.Err()
}

// awaitSuccessor ends the term once a later one has begun. A shard with nothing to commit
// would not find out otherwise, and every node ignores its reports from then on.
func (s *shard) awaitSuccessor(ctx context.Context) error {
	s.mu.Lock()
	term := s.said.Term
	s.mu.Unlock()
	return cmp.Or(s.n.await(ctx, func() bool {
		latest := s.n.board.reports[s.replica.id]
		return latest != nil && latest.Term > term
	}), kafka.ErrFenced)
}

// answer gives the run the watermarks that are set by hand, and meets the requests to flush it.
func (s *shard) answer(ctx context.Context, run *exec.Query) error {
	n := s.n
	var seen *catalog.Snapshot
	raised := map[string]int64{}
	for met := int64(0); ; {
		var asked int64
		if err := n.await(ctx, func() bool {
			asked = n.board.requests[s.query.ID]
			return asked > met || n.replayed.Snapshot != seen
		}); err != nil {
			return err
		}
		if asked > met {
			if _, err := patiently(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, n.Sync(ctx) }); err != nil {
				return err
			}
		}
		if seen = n.catalog().Snapshot; run != nil {
			raise(run, s.query, seen, raised)
		}
		if asked <= met {
			continue
		}
		if err := s.flush(ctx, run); err != nil {
			return err
		}
		met = asked
		s.tell(func(r *report) { r.Flushed = met })
	}
}

// raise gives a run the marks of its sources that are past those in raised.
func raise(run *exec.Query, q *catalog.Query, snapshot *catalog.Snapshot, raised map[string]int64) {
	for _, name := range q.Root.Relations() {
		r := snapshot.Find(name)
		for i := 0; r != nil && i < len(r.Marks); i++ {
			if last, some := raised[name]; !some || r.Marks[i].Watermark > last {
				run.Raise(name, r.Marks[i])
				raised[name] = r.Marks[i].Watermark
			}
		}
	}
}

// flush has the run commit what it has been sent so far, by its sources and by the other shards.
func (s *shard) flush(ctx context.Context, run *exec.Query) error {
	if run == nil {
		return nil
	}
	if topic := s.query.Spread.Exchanges; topic != "" {
		ends, err := s.n.ends(ctx, topic)
		if err != nil {
			return err
		}
		// If the run has ended, Flush says why.
		_ = run.AwaitExchanges(ctx, ends)
	}
	return run.Flush(ctx, true)
}

// begin returns the head with which a term starts: the replica's, moved to where the query has been told to start.
func (s *shard) begin() head {
	h, spread := s.replica.head, s.query.Spread
	if h.Starts < spread.Starts {
		h.Starts, h.Checkpoint.Finished = spread.Starts, h.Checkpoint.Finished && !spread.Rewinds
		for _, to := range spread.From {
			if readerOf(spread, to.Scan, to.Name) == s.index {
				h.Checkpoint.Partitions = moveTo(h.Checkpoint.Partitions, to, spread.Rewinds)
			}
		}
	}
	if s.index >= s.topology.Writers {
		h.Watermark = batch.EndOfTime
	}
	return h
}

func moveTo(partitions []state.Partition, to state.Partition, rewinds bool) []state.Partition {
	at := slices.IndexFunc(partitions, func(p state.Partition) bool { return p.Scan == to.Scan && p.Name == to.Name })
	switch {
	case at < 0:
		return append(partitions, to)
	case rewinds:
		partitions[at] = to
	case to.Position.Identity != partitions[at].Position.Identity || to.Position.Offset > partitions[at].Position.Offset:
		partitions[at].Position = to.Position
	}
	return partitions
}

// trimEvery is how often a shard frees the records that it has no more need of.
const trimEvery = 10 * time.Second

func (s *shard) trimRegularly(ctx context.Context) error {
	type part struct {
		topic     string
		partition int
	}
	spread, trimmed := s.query.Spread, map[part]int64{}
	for sleep(ctx, trimEvery) == nil {
		s.mu.Lock()
		needed := map[part]int64{{spread.Changelog, s.index}: s.committed.Needed}
		for _, inbox := range s.committed.Checkpoint.Inboxes {
			needed[part{spread.Exchanges, inbox.Partition}] = inbox.Position.Offset
		}
		s.mu.Unlock()
		for p, offset := range needed {
			if offset <= trimmed[p] {
				continue
			}
			if err := s.n.kafka.Trim(ctx, p.topic, map[int]int64{p.partition: offset}); err == nil {
				trimmed[p] = offset
			} else if ctx.Err() == nil && !connectors.IsOutage(err) {
				s.n.log.Warn("cannot trim a topic", "query", s.query.Name, "error", err.Error())
			}
		}
	}
	return ctx.Err()
}
