package cluster

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/watermark"
)

// readerOf returns the shard that reads one of a scan's partitions. Only those with numbers for names are shared out.
func readerOf(spread *catalog.Spread, scan int, partition string) int {
	number, _ := strconv.Atoi(partition)
	return number % spread.Readers[scan]
}

// confirmationLife is how long a listing's word that a partition is drained holds. Sources are listed twice as often.
const confirmationLife = 2 * time.Second

// portion is the partitions of a source that one of several shards reads.
type portion struct {
	connectors.Source
	s    *shard
	scan int

	mu sync.Mutex
	// others is the rest of the last listing, which was asked for at listed.
	others []connectors.Partition
	listed time.Time
}

// acknowledgedPortion is a portion that still shows its positions to outside tools.
type acknowledgedPortion struct {
	*portion
	connectors.Acknowledger
}

// divide returns a shard's part of an input.
func (s *shard) divide(scan int, whole exec.Input) exec.Input {
	p, part := &portion{Source: whole.Source, s: s, scan: scan}, whole
	if part.Source, part.Elsewhere = p, p.elsewhere; whole.CatchUp != nil {
		part.CatchUp = func(ctx context.Context) error {
			if err := whole.CatchUp(ctx); err != nil {
				return err
			}
			return p.awaitDelivery(ctx)
		}
	}
	if acknowledger, ok := whole.Source.(connectors.Acknowledger); ok && s.index < s.query.Spread.Readers[scan] {
		part.Source = acknowledgedPortion{p, acknowledger}
	}
	return part
}

func (p *portion) Partitions(ctx context.Context) (own []connectors.Partition, err error) {
	spread := p.s.query.Spread
	if p.s.index >= spread.Readers[p.scan] {
		return nil, nil
	}
	asked := time.Now()
	all, err := p.Source.Partitions(ctx)
	if err != nil {
		return nil, err
	}
	var others []connectors.Partition
	for _, listed := range all {
		if readerOf(spread, p.scan, listed.Name) == p.s.index {
			own = append(own, listed)
		} else {
			others = append(others, listed)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if asked.After(p.listed) {
		p.others, p.listed = others, asked
	}
	return own, nil
}

// elsewhere tells the rules of idleness about the other shards' partitions. One counts as drained only if its shard has
// committed all that Kafka has just listed, so a shard that is slow, or has no owner, holds the watermark back.
func (p *portion) elsewhere() []watermark.Report {
	p.mu.Lock()
	others, fresh := p.others, time.Since(p.listed) < confirmationLife
	p.mu.Unlock()
	n := p.s.n
	n.mu.Lock()
	defer n.mu.Unlock()
	reports := make([]watermark.Report, len(others))
	for i, listed := range others {
		reports[i].Watermark = batch.NoTime
		if read, ok := n.board.committed(p.s.query, p.scan, listed.Name); ok {
			offset := read.Position.Offset
			reports[i] = watermark.Report{Watermark: read.Watermark, Delivered: offset, Drained: fresh && listed.Unsettled == 0 && offset >= listed.End.Offset}
		}
	}
	return reports
}

// awaitDelivery returns once all that a table has now has been committed to the exchange at which a stream is
// joined to it. Each of that exchange's partitions is one log, so the stream's later rows come after the table's.
func (p *portion) awaitDelivery(ctx context.Context) error {
	n, q := p.s.n, p.s.query
	partitions, err := patiently(ctx, p.Source.Partitions)
	if err == nil {
		err = n.await(ctx, func() bool {
			return !slices.ContainsFunc(partitions, func(listed connectors.Partition) bool {
				read, ok := n.board.committed(q, p.scan, listed.Name)
				return !ok || read.Position.Offset < listed.End.Offset && !read.Ended
			})
		})
	}
	for _, exchange := range p.s.topology.Lookups {
		if err != nil {
			break
		}
		var ends []int64
		if ends, err = n.ends(ctx, q.Spread.Exchanges); err == nil {
			err = n.await(ctx, func() bool { return n.board.received(q, exchange, ends) })
		}
	}
	return err
}

// received reports whether a query has committed some of its exchanges' partitions up to their ends.
func (b *board) received(q *catalog.Query, partitions []int, ends []int64) bool {
	return b.all(q, func(_ int, r *report) bool {
		for _, inbox := range r.Checkpoint.Inboxes {
			if slices.Contains(partitions, inbox.Partition) && inbox.Position.Offset < ends[inbox.Partition] {
				return false
			}
		}
		return r.Checkpoint.Counts.Epochs > 0
	})
}

// ends waits out an outage to find the ends of a topic's partitions.
func (n *Node) ends(ctx context.Context, topic string) ([]int64, error) {
	return patiently(ctx, func(ctx context.Context) ([]int64, error) { return n.kafka.Ends(ctx, topic) })
}

// patiently asks until the answer is not an outage.
func patiently[T any](ctx context.Context, ask func(context.Context) (T, error)) (T, error) {
	for failures := 0; ; failures++ {
		if answer, err := ask(ctx); !connectors.IsOutage(err) {
			return answer, err
		} else if sleep(ctx, connectors.Backoff(failures)) != nil {
			return answer, context.Cause(ctx)
		}
	}
}
