package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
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
	if q.Next != nil {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "query %q is being replaced", q.Name).At(tree.Query.Pos).
			WithHint("Wait for that with FLUSH, or run ALTER QUERY %s CANCEL REPLACE.", sql.QuoteIdentifier(q.Name))
	}
	scans, err := resetScans(q, tree)
	if err != nil {
		return nil, err
	}
	if s.e.node != nil {
		return done("ALTER QUERY"), s.resetInCluster(ctx, c, tree, q, scans)
	}
	return done("ALTER QUERY"), s.whileHalted(q, func() error {
		// A query that read on after the listing would be past LATEST, and so seem to go back.
		moves, err := s.resetMoves(ctx, c, tree, scans)
		if err != nil {
			return err
		}
		old, err := state.LoadCheckpoint(s.e.db, q.ID)
		if err != nil {
			return err
		}
		next, back := moved(old, moves, tree.Partition.Text == "")
		if back && keepsState(q.Root) {
			if err := checkRestart(q, tree, next, moves); err != nil {
				return err
			}
			// What is left is tables, which are read again from their start.
			next.Partitions = next.Partitions[:len(moves)]
		}
		err = s.editCatalog(func(edit *catalog.Edit) {
			if edit.Check(next.Save(edit.Batch, q.ID)); back {
				edit.Check(state.DropOperators(edit.Batch, q.ID))
				again := *q
				again.After = nil
				edit.PutQuery(&again)
			}
		})
		if err == nil && back {
			s.notify(wentBack(q))
		}
		return err
	})
}

func wentBack(q *catalog.Query) *sqlerr.Error {
	return sqlerr.New(sqlerr.Success, "query %s went back, so it starts with empty state and will emit rows again", q.Name)
}

// resetMoves returns where a RESET puts the partitions of some scans.
func (s *Session) resetMoves(ctx context.Context, c *call, tree *ast.ResetQuery, scans []*plan.Node) ([]move, error) {
	var moves []move
	for _, n := range scans {
		r := c.snapshot.Find(n.Scan.Relation)
		err := s.e.withPartitions(ctx, r, func(source connectors.Source, partitions []connectors.Partition) error {
			more, err := resetPositions(ctx, tree, n.ID, r, source, partitions)
			moves = append(moves, more...)
			return err
		})
		if err != nil {
			return nil, err
		}
		if tree.To == ast.ToTimestamp && r.TimeColumn != "" {
			s.notify(sqlerr.New(sqlerr.Success, "TIMESTAMP goes by the time that records were stamped with when written, not by column %q", r.TimeColumn))
		}
	}
	return moves, nil
}

// resetScans returns the scans that a RESET moves: those of the relation that it names, else
// those of streams, else those of declared tables.
func resetScans(q *catalog.Query, tree *ast.ResetQuery) ([]*plan.Node, error) {
	var streams, tables []*plan.Node
	for n := range q.Root.All {
		if n.Scan == nil || n.Scan.Relation == "" || q.Feeds[n.ID] != 0 || tree.Source.Text != "" && n.Scan.Relation != tree.Source.Text {
			continue
		}
		if n.Scan.Changelog {
			tables = append(tables, n)
		} else {
			streams = append(streams, n)
		}
	}
	if len(streams) == 0 {
		streams = tables
	}
	switch {
	case len(streams) == 0 && tree.Source.Text != "":
		return nil, sqlerr.New(sqlerr.WrongObjectType, "query %q reads no stream or declared table named %q", q.Name, tree.Source.Text).At(tree.Source.Pos)
	case len(streams) == 0:
		return nil, keepsNoHistory(tree, "be reset")
	case (tree.To == ast.ToOffset || tree.Partition.Text != "") &&
		slices.ContainsFunc(streams, func(n *plan.Node) bool { return n.Scan.Relation != streams[0].Scan.Relation }):
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "query %q reads more than one source", q.Name).At(tree.Query.Pos).
			WithHint("Name one at the end, as in … OF %s.", sql.QuoteIdentifier(streams[0].Scan.Relation))
	}
	return streams, nil
}

// checkRestart refuses to empty a query's state where reading again could not rebuild it.
func checkRestart(q *catalog.Query, tree *ast.ResetQuery, next state.Checkpoint, moves []move) error {
	if len(q.Feeds) > 0 {
		return keepsNoHistory(tree, "go back")
	}
	for n := range q.Root.All {
		left := func(p state.Partition) bool { return p.Scan == n.ID }
		if n.Scan != nil && !n.Scan.Changelog && slices.ContainsFunc(next.Partitions[len(moves):], left) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "one partition or source cannot go back alone: the state of query %q mixes them all", q.Name).
				At(cmp.Or(tree.Partition.Pos, tree.Source.Pos)).WithHint("Leave out PARTITION and OF.")
		}
	}
	return nil
}

func keepsNoHistory(tree *ast.ResetQuery, action string) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "query %q cannot %s: it follows a table that keeps no history", tree.Query.Text, action).
		At(tree.Query.Pos).WithHint("DROP it and create it again.")
}

// move is a partition's new position. Identified is true if its identity tells one topic from another of the same name.
type move struct {
	state.Partition
	identified bool
}

// moved returns a checkpoint with the moved partitions first, and whether any has gone back over records already read.
// With all, a scan that moves forgets the partitions that its source no longer has.
func moved(old state.Checkpoint, moves []move, all bool) (next state.Checkpoint, back bool) {
	next, back = state.Checkpoint{Counts: old.Counts, Emitted: old.Emitted}, old.Finished
	// places holds each move's index, by scan and partition.
	places := map[int]map[string]int{}
	for at, m := range moves {
		if places[m.Scan] == nil {
			places[m.Scan] = map[string]int{}
		}
		places[m.Scan][m.Name], next.Partitions = at, append(next.Partitions, m.Partition)
	}
	for _, was := range old.Partitions {
		at, found := places[was.Scan][was.Name]
		if !found {
			if !all || places[was.Scan] == nil {
				next.Partitions = append(next.Partitions, was)
			}
			continue
		}
		now := &next.Partitions[at]
		// A topic that has been made again has none of the old records, whatever its offsets.
		replaced := moves[at].identified && now.Position.Identity != was.Position.Identity
		back = back || !replaced && now.Position.Offset < was.Position.Offset
		if now.Watermark = was.Watermark; !replaced {
			now.First = was.First
		}
	}
	if back {
		next.Emitted = new(batch.NoTime)
	}
	for i := 0; back && i < len(moves); i++ {
		next.Partitions[i].Watermark, next.Partitions[i].First = batch.NoTime, moves[i].First
	}
	return next, back
}

func resetPositions(ctx context.Context, tree *ast.ResetQuery, scan int, r *catalog.Relation, source connectors.Source, partitions []connectors.Partition) (moves []move, err error) {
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
		moves = append(moves, move{startingAt(scan, p.Name, position), r.Connector.Kind == plan.Kafka})
	}
	if len(moves) == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "%q has no partition %s", r.Name, tree.Partition.Text).At(tree.Partition.Pos)
	}
	return moves, nil
}
