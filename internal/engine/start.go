package engine

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

var offsetReset = setting{
	name: offsetResetSetting, initial: "earliest", summary: "Where new push and persistent queries start in a stream.",
	allowed: "earliest, latest, a timestamp, or a time ago such as by_duration:PT1H",
	accept: func(value string) (string, bool) {
		start, ok := parseStart(value, time.Time{})
		if start.To != ast.ToTimestamp {
			value = strings.ToLower(value)
		}
		return value, ok
	},
}

// isoDuration is what Java's Duration reads, less its signs.
var isoDuration = regexp.MustCompile(`(?i)^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?$`)

// parseStart reads a value of auto.offset.reset as the move that it asks for.
func parseStart(value string, now time.Time) (_ ast.ResetQuery, ok bool) {
	switch lower := strings.ToLower(value); {
	case lower == "earliest":
		return ast.ResetQuery{To: ast.ToEarliest}, true
	case lower == "latest":
		return ast.ResetQuery{To: ast.ToLatest}, true
	case strings.HasPrefix(lower, "by_duration:"):
		_, length, _ := strings.Cut(lower, ":")
		if parts := isoDuration.FindStringSubmatch(length); parts != nil {
			length = ""
			for i, unit := range []string{" days ", " hours ", " minutes ", " seconds"} {
				if parts[i+1] != "" {
					length += parts[i+1] + unit
				}
			}
		}
		ago, err := planner.ParseDuration(length)
		return ast.ResetQuery{To: ast.ToTimestamp, Value: now.UnixMicro() - ago}, err == nil
	}
	micros, err := planner.ParseInstant(value)
	return ast.ResetQuery{To: ast.ToTimestamp, Value: micros}, err == nil
}

// startingPoint returns where a new query begins in its streams. Its tables are read whole.
func (s *Session) startingPoint(ctx context.Context, snapshot *catalog.Snapshot, q *planner.Query) (from state.Checkpoint, err error) {
	var chosen ast.ResetQuery
	if q.Push {
		chosen, _ = parseStart(s.Setting(offsetResetSetting), s.e.config.Now())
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
				from.Partitions = append(from.Partitions, state.Partition{Scan: n.ID, Name: p.Name, Position: p.End, Watermark: batch.NoTime, First: p.End.Offset})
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
