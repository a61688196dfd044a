package exec

import (
	"github.com/chronos-sql/chronos/exec/batch"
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
	Name      string
	Watermark int64
	// Offset is how far it has been read, and End how far it went when it was last listed.
	Offset, End int64
	Idle        bool
	// Blocking is true if the query's watermark waits for this partition's.
	Blocking bool
}

// Counted returns the totals of this run alone.
func (q *Query) Counted() state.Counts {
	return state.Counts{In: q.rowsIn.Load(), Out: q.rowsOut.Load(), Rejected: q.rejected.Load(), Epochs: q.commits.Load()}
}

// Stats returns the query's progress. It may be called after the query has ended.
func (q *Query) Stats() Stats {
	stats := StatsOf(q.config.From)
	stats.Counts, stats.MemoryBytes, stats.Bounded = stats.Counts.Plus(q.Counted()), q.account.Used(), q.bounded()
	if outage := q.listingOutage.Load(); outage != nil {
		stats.Outage = *outage
	}
	partitions := *q.partitions.Load()
	if len(partitions) > 0 {
		stats.Partitions = nil
	}
	for _, p := range partitions {
		offset := p.offset.Load()
		stats.Partitions = append(stats.Partitions,
			PartitionStats{Name: p.name, Watermark: p.watermark.Load(), Offset: offset, End: max(p.end.Load(), offset), Idle: p.idle.Load()})
		if outage := p.outage.Load(); outage != nil {
			stats.Outage = *outage
		}
	}
	stats.markBlocking()
	return stats
}

// StatsOf returns the progress of a query that is not running.
func StatsOf(checkpoint state.Checkpoint) Stats {
	stats := Stats{Counts: checkpoint.Counts}
	for _, p := range checkpoint.Partitions {
		stats.Partitions = append(stats.Partitions, PartitionStats{Name: p.Name, Watermark: p.Watermark, Offset: p.Position.Offset, End: p.Position.Offset})
	}
	stats.markBlocking()
	return stats
}

// markBlocking marks the slowest of the partitions that are not idle. Those that are follow them.
func (s *Stats) markBlocking() {
	least := batch.EndOfTime
	for _, p := range s.Partitions {
		if !p.Idle {
			least = min(least, p.Watermark)
		}
	}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		p.Blocking = p.Watermark == least && least != batch.EndOfTime && !p.Idle
	}
}
