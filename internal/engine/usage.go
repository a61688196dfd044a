package engine

import (
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/state"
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

// Progress is how much input has been read.
type Progress struct {
	// Rows counts records since Open.
	Rows int64
	// Done and Total measure the bounded inputs now being read, in their own offsets.
	Done, Total int64
}

// Progress returns how much input has been read.
func (e *Engine) Progress() Progress {
	counts, runs := e.totals()
	progress := Progress{Rows: counts.In}
	for _, run := range runs {
		if stats := run.Stats(); stats.Bounded {
			for _, p := range stats.Partitions {
				progress.Done, progress.Total = progress.Done+p.Offset, progress.Total+p.End
			}
		}
	}
	return progress
}

// SetAside returns how many records all queries have set aside since Open.
func (e *Engine) SetAside() int64 {
	counts, _ := e.totals()
	return counts.Rejected
}

func (e *Engine) totals() (state.Counts, []*exec.Query) {
	e.mu.Lock()
	defer e.mu.Unlock()
	counts := e.ended
	var runs []*exec.Query
	for t := range e.transients {
		runs = append(runs, t.run)
	}
	for _, p := range e.persistents {
		if p.run != nil {
			runs = append(runs, p.run)
		}
	}
	for _, run := range runs {
		counts = counts.Plus(run.Counted())
	}
	return counts, runs
}

// MemoryLimit returns the bytes that the whole process should stay within.
func (e *Engine) MemoryLimit() int64 { return e.config.MemoryLimit }
