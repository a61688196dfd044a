package engine

import (
	"context"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/setting"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

// startingPoint returns where a new query begins in its streams. Its tables are read whole.
func (s *Session) startingPoint(ctx context.Context, snapshot *catalog.Snapshot, q *planner.Query) (from state.Checkpoint, err error) {
	var chosen ast.ResetQuery
	if q.Push {
		chosen, _ = setting.ParseStart(s.Setting(setting.OffsetReset), s.e.config.Now())
	}
	for n := range q.Root.All {
		if n.Scan == nil || n.Scan.Relation == "" {
			continue
		}
		r := snapshot.Find(n.Scan.Relation)
		start := startOf(&r.Relation, chosen)
		if r.Kind != plan.Stream || start.To == ast.ToEarliest {
			continue
		}
		err := s.e.withPartitions(ctx, r, func(source connectors.Source, partitions []connectors.Partition) error {
			seeker, seeks := source.(connectors.Seeker)
			// A bounded source has no later records, so its latest would be nothing at all.
			if start.To == ast.ToLatest && source.Bounded() {
				return nil
			}
			if start.To == ast.ToTimestamp && !seeks {
				s.notify(sqlerr.New(sqlerr.Warning, "%s stream %q cannot start at a time, so it is read from its beginning", r.Connector.Kind, r.Name))
				return nil
			}
			for _, p := range partitions {
				if start.To == ast.ToTimestamp {
					if p.End, err = seeker.PositionAt(ctx, p.Name, start.Value); err != nil {
						return err
					}
				}
				from.Partitions = append(from.Partitions, startingAt(n.ID, p.Name, p.End))
			}
			return nil
		})
		if err != nil {
			return from, err
		}
	}
	return from, nil
}

// startOf returns the later of what a session has chosen and a stream's own START_TIMESTAMP.
func startOf(r *plan.Relation, chosen ast.ResetQuery) ast.ResetQuery {
	o := r.Connector.Kafka
	if o == nil || o.Start == nil || chosen.To == ast.ToLatest || chosen.To == ast.ToTimestamp && chosen.Value > *o.Start {
		return chosen
	}
	return ast.ResetQuery{To: ast.ToTimestamp, Value: *o.Start}
}

// startingAt returns the progress of a scan's partition that has yet to be read from a position.
func startingAt(scan int, partition string, from connectors.Position) state.Partition {
	return state.Partition{Scan: scan, Name: partition, Position: from, Watermark: batch.NoTime, First: from.Offset}
}
