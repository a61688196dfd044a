package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/state"
)

// QueryStates are those that a persistent query can be in.
var QueryStates = []string{running, paused, finished, failed}

// QueryStatus is how a persistent query is doing.
type QueryStatus struct {
	Name, State, SQL, Target string
	Sources                  []string
	// Trouble is what has stopped it, or what it is waiting out.
	Trouble                  error
	Stats                    exec.Stats
	StateBytes, BacklogBytes int64
	Instruments              *exec.Instruments
	// EndsKnown is false if Stats does not say how far the partitions now go, since the query is not reading.
	EndsKnown bool
	// Replacement is rebuilding, failed or empty. ReplacementRows is how many records a rebuild has read.
	Replacement     string
	ReplacementRows int64
}

// Queries returns the persistent queries that the session's user may see, oldest first.
func (s *Session) Queries() ([]QueryStatus, error) { return s.e.statuses(s.rights().seesQuery) }

func (e *Engine) statuses(wanted func(name string) bool) (list []QueryStatus, _ error) {
	for _, p := range e.livePersistents() {
		status := p.status()
		q := status.definition
		if !wanted(q.Name) {
			continue
		}
		stats, err := e.stats(status.run, q)
		if err != nil {
			return nil, err
		}
		stored, err := state.DiskBytes(e.db, q.ID)
		if err != nil {
			return nil, err
		}
		if status.finished {
			stored = 0
		}
		var backlog int64
		trouble := cmp.Or(status.failure, stats.Outage)
		if status.run == nil || status.run.Counted().Epochs == 0 {
			trouble = cmp.Or(trouble, status.retrying)
		}
		if status.publisher != nil {
			trouble, backlog = cmp.Or(trouble, status.publisher.Outage()), status.publisher.Backlog()
		}
		shown := QueryStatus{
			Name: q.Name, State: status.state(), SQL: q.SQL, Target: q.Target, Sources: q.Root.Relations(),
			Trouble: trouble, Stats: stats, StateBytes: max(stats.MemoryBytes, stored), BacklogBytes: backlog,
			Instruments: status.instruments, EndsKnown: status.run != nil || status.finished || e.node != nil && status.state() == running,
		}
		if err := status.showReplacement(&shown); err != nil {
			return nil, err
		}
		list = append(list, shown)
	}
	for _, p := range e.livePipelines() {
		if wanted(p.name) {
			list = append(list, p.status())
		}
	}
	return list, nil
}

// RelationSummary describes a stream, table or view.
type RelationSummary struct {
	Name, Kind, Connector, Location string
	Columns                         []types.Column
}

// Relations returns, by name, those on which the session's user has any privilege.
func (s *Session) Relations() (list []RelationSummary) {
	viewer := s.rights()
	for _, name := range viewer.snapshot.Names() {
		r := viewer.snapshot.Find(name)
		if r.ID < catalog.FirstID || !viewer.sees(name) {
			continue
		}
		summary := RelationSummary{Name: name, Kind: string(r.Kind), Connector: string(r.Connector.Kind)}
		summary.Location, _ = whereAndHow(r.Connector)
		for _, c := range describeColumns(&r.Relation) {
			summary.Columns = append(summary.Columns, c.Column)
		}
		list = append(list, summary)
	}
	return list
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

// listPartitions returns nil if a relation cannot say.
func (e *Engine) listPartitions(ctx context.Context, name string) []connectors.Partition {
	// A query follows another's table through a log of its own.
	r := e.catalog.Load().Find(name)
	if r == nil || r.Derived && r.Kind == plan.Table || ctx.Err() != nil {
		return nil
	}
	source, err := e.openIfPresent(r, wholeHistory)
	if err != nil {
		return nil
	}
	defer source.Close()
	partitions, err := source.Partitions(ctx)
	if err != nil {
		return nil
	}
	return append([]connectors.Partition{}, partitions...)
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

// stats returns a run's progress or, without one, that of the query's last commit.
func (e *Engine) stats(run *exec.Query, q *catalog.Query) (exec.Stats, error) {
	if run != nil {
		return run.Stats(), nil
	}
	if e.node != nil {
		return e.node.Stats(q), nil
	}
	checkpoint, err := state.LoadCheckpoint(e.db, q.ID)
	return exec.StatsOf(q.Root, checkpoint), err
}

// reader is a query that follows its sources.
type reader struct {
	name string
	// run is nil for a persistent query that is not reading, whose definition then finds its checkpoint.
	run        *exec.Query
	definition *catalog.Query
}

// readers returns the persistent queries and then the push queries.
func (e *Engine) readers() (list []reader) {
	for _, p := range e.livePersistents() {
		status := p.status()
		list = append(list, reader{status.definition.Name, status.run, status.definition})
	}
	for _, t := range e.liveTransients() {
		if t.push {
			list = append(list, reader{name: t.name, run: t.run})
		}
	}
	return list
}
