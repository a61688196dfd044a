package engine

import (
	"context"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

// keepState gives a halted query a new plan, which goes on from the state and positions of the old.
func (s *Session) keepState(ctx context.Context, x *replacement) error {
	e, old := s.e, x.old
	h := e.newHandover(old, x.Query, x.Relation)
	defer h.discard()
	h.next.ID, h.next.After = old.ID, old.After
	for scan := range h.next.Feeds {
		h.next.Feeds[scan] = old.Feeds[scan]
	}
	var err error
	if h.checkpoint, err = s.carryPositions(ctx, x); err != nil {
		return err
	}
	if err := h.open(); err != nil {
		return err
	}
	if x.Way == planner.Restate {
		if err := e.restate(ctx, x, h.add); err != nil {
			return err
		}
	}
	return s.handOver(h, func(edit *catalog.Edit) {
		e.dropNext(edit, old)
		kept := nodesOf(h.next.Root)
		for n := range old.Root.All {
			if !kept[n.ID] && holdsState(n) {
				edit.Check(state.DropOperator(edit.Batch, old.ID, n.ID))
			}
		}
	})
}

// carryPositions returns the old version's checkpoint for the scans of the new. A stream
// that only the new one reads counts from now on, and a table that it reads afresh is read whole.
func (s *Session) carryPositions(ctx context.Context, x *replacement) (state.Checkpoint, error) {
	old, err := state.LoadCheckpoint(s.e.db, x.old.ID)
	next, inherited, counterparts := old, nodesOf(x.old.Root), planner.Counterparts(x.old.Root, x.Query.Root)
	next.Partitions = nil
	for n := range x.Query.Root.All {
		switch {
		case err != nil || n.Scan == nil:
		case inherited[n.ID]:
			next.Partitions = append(next.Partitions, partitionsOf(old, n.ID)...)
		case counterparts[n.ID] != nil:
			for _, p := range partitionsOf(old, counterparts[n.ID].ID) {
				p.Scan = n.ID
				next.Partitions = append(next.Partitions, p)
			}
		case !n.Scan.Changelog:
			next.Finished = false
			err = s.e.withPartitions(ctx, s.e.catalog.Load().Find(n.Scan.Relation), func(source connectors.Source, partitions []connectors.Partition) error {
				// A bounded source has no later records, so it is read whole.
				if source.Bounded() {
					return nil
				}
				for _, p := range partitions {
					next.Partitions = append(next.Partitions, startingAt(n.ID, p.Name, p.End))
				}
				s.notify(sqlerr.New(sqlerr.Success, "%q is new to the query, and is read from its present end", n.Scan.Relation))
				return nil
			})
		}
	}
	return next, err
}

// restate passes emit the stored rows of a table with their new columns, but for those that would read as they do already.
func (e *Engine) restate(ctx context.Context, x *replacement, emit func(*batch.Batch) error) error {
	programs := make([]*expr.Program, len(x.Restated))
	onlyAdds := !slices.ContainsFunc(x.Restated[:len(x.was.Columns)], func(column *plan.Expr) bool { return column.Kind != plan.ColumnRef })
	for i, column := range x.Restated {
		var err error
		if programs[i], err = expr.Compile(column, func() int64 { return e.config.Now().UnixMicro() }); err != nil {
			return err
		}
	}
	source, err := e.openSource(x.was, &plan.Scan{}, 0)
	if err != nil {
		return err
	}
	var failed expr.Failures
	return e.readWhole(ctx, source, len(x.was.Columns), func(stored *batch.Batch) error {
		b := *stored
		b.Cols = nil
		for i, program := range programs {
			if b.Cols = append(b.Cols, program.Eval(stored, stored.Sel, &failed)); len(failed.List) > 0 {
				cause := sqlerr.From(failed.List[0].Err)
				return sqlerr.New(cause.Code, "cannot compute column %q for a row of %q: %s", x.Relation.Columns[i].Name, x.was.Name, cause.Message)
			}
		}
		b.Sel = slices.DeleteFunc(slices.Clone(b.Sel), func(row int32) bool {
			return onlyAdds && !slices.ContainsFunc(b.Cols[len(stored.Cols):], func(v *batch.Vector) bool { return !v.Nulls.Has(row) })
		})
		return emit(&b)
	})
}
