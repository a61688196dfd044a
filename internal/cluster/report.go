package cluster

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

const (
	// reportEvery is how often what nothing waits for is looked at.
	reportEvery = time.Second
	// repeatEvery is how often a report is posted though nothing has changed. A former owner's may have displaced it.
	repeatEvery = time.Minute
)

// tell makes a change under the shard's lock, and has it reported.
func (s *shard) tell(change func(*report)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.said)
	s.news.send()
}

// noteCommit has a commit reported: at once if a query waits for that, and otherwise at the next look, since every node reads every report.
func (s *shard) noteCommit(h head) {
	s.mu.Lock()
	s.committed = h
	s.mu.Unlock()
	if s.isAwaited() {
		s.news.send()
	}
}

// isAwaited reports whether the query's stream waits for its table, or another query for its watermark.
func (s *shard) isAwaited() bool {
	q := s.query
	for n := range q.Root.All {
		if n.Join != nil && n.Join.Temporal && q.Spread.Shards > 1 {
			return true
		}
	}
	if now := s.n.catalog().Snapshot; q.Carries && now != s.readIn {
		s.readIn, s.read = now, slices.ContainsFunc(now.Queries(), func(reader *catalog.Query) bool { return reader.Reads(q.Target) })
	}
	return s.read
}

func (s *shard) report() report {
	s.mu.Lock()
	r, h, run := s.said, s.committed, s.run
	s.mu.Unlock()
	r.Node, r.Revision = s.n.name, s.query.Spread.Revision
	r.Checkpoint, r.Watermark, r.Shuffled = h.Checkpoint, h.Watermark, h.Shuffled
	r.Checkpoint.Inboxes = slices.Clone(r.Checkpoint.Inboxes)
	for i := range r.Checkpoint.Inboxes {
		r.Checkpoint.Inboxes[i].Watermarks = nil
	}
	stats := exec.StatsOf(s.query.Root, r.Checkpoint)
	if run != nil {
		stats = run.Stats()
	}
	if r.Partitions = stats.Partitions; stats.Outage != nil {
		r.Trouble = sqlerr.From(stats.Outage)
	}
	if stored, err := state.DiskBytes(s.replica.db, s.replica.id); err == nil && !r.Checkpoint.Finished {
		r.StateBytes = max(stored, stats.MemoryBytes)
	}
	return r
}

func (s *shard) reportRegularly(ctx context.Context) error {
	return s.n.postRegularly(ctx, keyOf(reportKey, s.replica.id), s.news, func() ([]byte, error) { return json.Marshal(s.report()) })
}

// postRegularly keeps a key of the board up to date until ctx ends.
func (n *Node) postRegularly(ctx context.Context, key string, news signal, text func() ([]byte, error)) error {
	p := n.newPoster(key)
	look, repeat := time.NewTicker(reportEvery), time.NewTicker(repeatEvery)
	defer look.Stop()
	defer repeat.Stop()
	for {
		latest, err := text()
		if err != nil {
			return err
		}
		_ = p.post(ctx, latest) // The next look tries again.
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-news:
		case <-look.C:
		case <-repeat.C:
			p.last = nil
		}
	}
}

// reportTrouble adds to the shard's last report, whoever made it, why it is not running.
func (s *shard) reportTrouble(ctx context.Context, cause error) {
	r := report{Watermark: batch.NoTime}
	s.n.mu.Lock()
	if last := s.n.board.reports[s.replica.id]; last != nil {
		r = *last
	}
	s.n.mu.Unlock()
	r.Node, r.Trouble = s.n.name, sqlerr.From(cause)
	if text, err := json.Marshal(r); err == nil {
		_ = s.n.newPoster(keyOf(reportKey, s.replica.id)).post(ctx, text) // The trouble may be with Kafka itself.
	}
}
