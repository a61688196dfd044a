package exec

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/state"
)

// Stats is a query's progress, its open epoch included.
type Stats struct {
	Counts      state.Counts
	MemoryBytes int64
	Partitions  []PartitionStats
	// Bounded is true if the query ends by itself.
	Bounded bool
	// Outage is why the source cannot be read for now.
	Outage error
}

// PartitionStats is a query's progress through one partition.
type PartitionStats struct {
	// Source is the relation that it belongs to.
	Source, Name string
	Watermark    int64
	// Offset is how far it has been read, and End how far it went when it was last listed.
	Offset, End int64
	Idle        bool
	// Blocking is true if the query's watermark waits for this partition's.
	Blocking bool
	// scan is nil where the query is not running.
	scan *scan
}

// Counted returns the totals of this run alone.
func (q *Query) Counted() state.Counts {
	return state.Counts{In: q.rowsIn.Load(), Out: q.rowsOut.Load(), Rejected: q.rejected.Load(), Epochs: q.commits.Load()}
}

// Stats returns the query's progress. It may be called after the query has ended.
func (q *Query) Stats() Stats {
	stats := StatsOf(q.config.Root, q.config.From)
	stats.Counts, stats.MemoryBytes, stats.Bounded = stats.Counts.Plus(q.Counted()), q.account.Used(), q.bounded()
	var partitions []PartitionStats
	for _, s := range q.scans {
		if outage := s.listingOutage.Load(); outage != nil {
			stats.Outage = *outage
		}
		for _, p := range *s.partitions.Load() {
			offset := p.offset.Load()
			partitions = append(partitions, PartitionStats{
				Source: s.spec.Relation, Name: p.name, Watermark: p.watermark.Load(), Offset: offset, End: max(p.end.Load(), offset), Idle: p.idle.Load(), scan: s,
			})
			if outage := p.outage.Load(); outage != nil {
				stats.Outage = *outage
			}
		}
	}
	if partitions != nil {
		stats.Partitions = partitions
		stats.markBlocking()
	}
	return stats
}

// StatsOf returns the progress of a query that is not running.
func StatsOf(root *plan.Node, checkpoint state.Checkpoint) Stats {
	stats := Stats{Counts: checkpoint.Counts}
	for n := range root.All {
		for _, p := range checkpoint.Partitions {
			if n.Scan != nil && p.Scan == n.ID {
				stats.Partitions = append(stats.Partitions,
					PartitionStats{Source: n.Scan.Relation, Name: p.Name, Watermark: p.Watermark, Offset: p.Position.Offset, End: p.Position.Offset})
			}
		}
	}
	stats.markBlocking()
	return stats
}

// Lag returns how much is unread, in the partitions' own offsets.
func (s *Stats) Lag() (lag int64) {
	for _, p := range s.Partitions {
		lag += p.End - p.Offset
	}
	return lag
}

// Watermark returns the least of those that the query depends on. A partition that has none yet is left
// out, so that there is something to show. If that leaves only those that have ended, it is batch.NoTime.
func (s *Stats) Watermark() int64 {
	least, unheard := batch.EndOfTime, len(s.Partitions) == 0
	for _, p := range s.Partitions {
		switch {
		case !p.timed():
		case p.Watermark == batch.NoTime:
			unheard = true
		default:
			least = min(least, p.Watermark)
		}
	}
	if unheard && least == batch.EndOfTime {
		return batch.NoTime
	}
	return least
}

// timed reports whether the query's watermark depends on the partition's.
func (p *PartitionStats) timed() bool { return p.scan == nil || p.scan.timed }

// markBlocking marks the slowest of the partitions that are not idle. Those that are follow them.
func (s *Stats) markBlocking() {
	least := batch.EndOfTime
	for _, p := range s.Partitions {
		if !p.Idle && p.timed() {
			least = min(least, p.Watermark)
		}
	}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		p.Blocking = p.Watermark == least && least != batch.EndOfTime && !p.Idle && p.timed()
	}
}
