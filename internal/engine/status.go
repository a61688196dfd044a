package engine

import (
	"cmp"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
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
