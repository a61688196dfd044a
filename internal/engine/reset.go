package engine

import (
	"context"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

// resetQuery moves a query in its source. Going forward keeps its state. Going
// back empties it, since the rows to be read again would otherwise count twice.
func (s *Session) resetQuery(ctx context.Context, c *call, tree *ast.ResetQuery) (*Result, error) {
	q, err := c.query(tree.Query)
	if err != nil {
		return nil, err
	}
	r := c.snapshot.Find(q.Source)
	if r == nil {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "query %q reads no stream", q.Name).At(tree.Query.Pos)
	}
	var moves []state.Partition
	err = s.e.withPartitions(ctx, r, func(source connectors.Source, partitions []connectors.Partition) (err error) {
		moves, err = resetPositions(ctx, tree, r, source, partitions)
		return err
	})
	if err != nil {
		return nil, err
	}
	return done("ALTER QUERY"), s.whileHalted(q, func() error {
		old, err := state.LoadCheckpoint(s.e.db, q.ID)
		if err != nil {
			return err
		}
		next, back := moved(old, moves, tree.Partition.Text == "", r.Connector.Kind == plan.Kafka)
		stateful := hasAggregate(q.Root)
		if back && stateful && len(next.Partitions) > len(moves) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "one partition cannot go back alone: the state of query %q mixes them all", q.Name).
				At(tree.Partition.Pos).WithHint("Leave out PARTITION.")
		}
		err = s.editCatalog(func(edit *catalog.Edit) {
			if edit.Check(next.Save(edit.Batch, q.ID)); back {
				edit.Check(state.DropOperators(edit.Batch, q.ID))
			}
		})
		if err == nil && back {
			s.notify(sqlerr.New(sqlerr.Success, "query %s went back, so it starts with empty state and will emit rows again", q.Name))
		}
		if err == nil && tree.To == ast.ToTimestamp && r.TimeColumn != "" {
			s.notify(sqlerr.New(sqlerr.Success, "TIMESTAMP goes by the time that records were stamped with when written, not by column %q", r.TimeColumn))
		}
		return err
	})
}

func hasAggregate(n *plan.Node) bool {
	return n != nil && (n.Aggregate != nil || hasAggregate(n.Input))
}

// moved returns a checkpoint with some partitions moved, and whether any has gone back over records already read.
func moved(old state.Checkpoint, moves []state.Partition, all, identified bool) (next state.Checkpoint, back bool) {
	next, back = state.Checkpoint{Counts: old.Counts, Partitions: slices.Clone(moves)}, old.Finished
	for _, was := range old.Partitions {
		at := slices.IndexFunc(moves, func(p state.Partition) bool { return p.Name == was.Name })
		if at < 0 {
			if !all {
				next.Partitions = append(next.Partitions, was)
			}
			continue
		}
		now := &next.Partitions[at]
		// A topic that has been made again has none of the old records, whatever its offsets.
		replaced := identified && now.Position.Identity != was.Position.Identity
		back = back || !replaced && now.Position.Offset < was.Position.Offset
		now.Watermark = was.Watermark
	}
	for i := 0; back && i < len(moves); i++ {
		next.Partitions[i].Watermark = batch.NoTime
	}
	return next, back
}

func resetPositions(ctx context.Context, tree *ast.ResetQuery, r *catalog.Relation, source connectors.Source, partitions []connectors.Partition) (moves []state.Partition, err error) {
	seeker, seeks := source.(connectors.Seeker)
	if !seeks && tree.To != ast.ToEarliest {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "a query over %s %q can only be reset to EARLIEST", r.Connector.Kind, r.Name).At(tree.Query.Pos)
	}
	for _, p := range partitions {
		if tree.Partition.Text != "" && tree.Partition.Text != p.Name {
			continue
		}
		position := p.Start
		switch tree.To {
		case ast.ToLatest:
			position = p.End
		case ast.ToTimestamp:
			if position, err = seeker.PositionAt(ctx, p.Name, tree.Value); err != nil {
				return nil, err
			}
		case ast.ToOffset:
			if position.Offset = tree.Value; tree.Value < p.Start.Offset || tree.Value > p.End.Offset {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "offset %d is outside partition %s of %q, which can be read from offsets %d to %d",
					tree.Value, p.Name, r.Name, p.Start.Offset, p.End.Offset).WithHint("Add PARTITION to move one partition only.")
			}
		}
		moves = append(moves, state.Partition{Name: p.Name, Position: position, Watermark: batch.NoTime})
	}
	if len(moves) == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "%q has no partition %s", r.Name, tree.Partition.Text).At(tree.Partition.Pos)
	}
	return moves, nil
}
