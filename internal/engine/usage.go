package engine

import (
	"context"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
)

// Usage is what the engine as a whole takes. Sizes are in bytes.
type Usage struct {
	Version                               string
	ClientQueries                         int
	MemoryLimit, StateBudget, StateMemory int64
	// DiskFree is -1 if it cannot be measured.
	DiskUsed, DiskFree int64
}

// Usage returns what the engine takes now.
func (e *Engine) Usage() Usage {
	budget := e.runtime.Budget
	return Usage{
		Version: e.config.Version, ClientQueries: len(e.liveTransients()),
		MemoryLimit: e.config.MemoryLimit, StateBudget: budget.Limit(), StateMemory: budget.Limit() - budget.Free(),
		DiskUsed: int64(e.db.Metrics().DiskSpaceUsage()), DiskFree: e.db.FreeBytes(),
	}
}

// findEndsTimeout bounds the wait for all sources, so that a broker's outage does not silence monitoring.
const findEndsTimeout = time.Second

// FindEnds asks the sources of the queries that are not reading how far their partitions go, as far as it can.
func (e *Engine) FindEnds(ctx context.Context, queries []QueryStatus) {
	ctx, cancel := context.WithTimeout(ctx, findEndsTimeout)
	defer cancel()
	// Nil marks a source that cannot say.
	listings := map[string][]connectors.Partition{}
	for i := range queries {
		q := &queries[i]
		if q.EndsKnown {
			continue
		}
		q.EndsKnown = true
		for _, source := range q.Sources {
			if _, asked := listings[source]; !asked {
				listings[source] = e.listPartitions(ctx, source)
			}
			q.EndsKnown = q.EndsKnown && listings[source] != nil
			q.Stats.Partitions = withEnds(q.Stats.Partitions, source, listings[source])
		}
	}
}

func (e *Engine) listPartitions(ctx context.Context, name string) (listed []connectors.Partition) {
	e.opening.RLock()
	defer e.opening.RUnlock()
	// A query follows another's table through a log of its own.
	r := e.catalog.Load().Find(name)
	if r == nil || r.Derived && r.Kind == plan.Table || ctx.Err() != nil {
		return nil
	}
	_ = e.withPartitions(ctx, r, func(_ connectors.Source, partitions []connectors.Partition) error { // Without them, the lag is left out.
		listed = append([]connectors.Partition{}, partitions...)
		return nil
	})
	return listed
}

// withEnds adds what a source has listed to a query's progress.
func withEnds(progress []exec.PartitionStats, source string, listed []connectors.Partition) []exec.PartitionStats {
	ends, begun := map[string]int64{}, map[string]bool{}
	for _, p := range listed {
		ends[p.Name] = p.End.Offset
	}
	for i, p := range progress {
		if p.Source == source {
			progress[i].End, begun[p.Name] = max(p.End, ends[p.Name]), true
		}
	}
	for _, p := range listed {
		if !begun[p.Name] {
			progress = append(progress, exec.PartitionStats{Source: source, Name: p.Name, Watermark: batch.NoTime, Offset: p.Start.Offset, End: p.End.Offset})
		}
	}
	return progress
}
