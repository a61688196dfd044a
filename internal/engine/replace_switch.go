package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/lineage"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/window"
)

// errNotYet is why a switch is put off until after more rounds.
var errNotYet = errors.New("the two versions do not stand at the same place")

// switchOver runs the last round of a halted query's rebuild, for no longer than patience, and hands over to the new version.
func (s *Session) switchOver(ctx context.Context, p *persistent, q *catalog.Query, patience time.Duration) error {
	e, next := s.e, q.Next
	limit, err := state.LoadCheckpoint(e.db, q.ID)
	if err != nil {
		return err
	}
	if next.AppendOnly && limit.Emitted == nil && limit.Counts.Out > 0 {
		if p.status().failure == nil {
			return errNotYet
		}
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "the old version failed part-way through emitting its rows").WithHint("RESUME it first.")
	}
	if err := p.readyToRetire(q); err != nil {
		return err
	}
	hurried, cancel := context.WithTimeoutCause(ctx, patience, errNotYet)
	defer cancel()
	if err := p.round(hurried, q, limit); err != nil {
		return err
	}

	h := e.newHandover(q, next.Query, next.Relation)
	defer h.discard()
	if h.checkpoint, err = state.LoadCheckpoint(e.db, next.Query.ID); err != nil {
		return err
	}
	h.checkpoint.Counts.Out = limit.Counts.Out
	if next.Reshapes {
		return s.handOver(h, func(*catalog.Edit) {})
	}
	if h.now.ID = h.was.ID; next.AppendOnly {
		h.now.Feed, h.next.After = h.was.Feed, q.After
	}
	if err := h.open(); err != nil {
		return err
	}
	var moved map[uint64]state.Checkpoint
	switch {
	case next.AppendOnly && dividesByTime(q):
		h.next.After = new(emittedUpTo(q, limit))
		err = h.addHeldWindows(ctx)
	case !next.AppendOnly && e.isStoredTable(&h.was.Relation):
		if moved, err = h.moveFollowers(hurried); err == nil {
			err = h.diff(len(h.now.Columns), h.add)
		}
	}
	if err != nil {
		return err
	}
	// A file can show a delete only with a column _op.
	if h.deletes && h.now.Connector.Kind == plan.File {
		h.now.Changes, h.now.Feed, h.next.Carries = max(h.now.Changes, plan.Deletes), 0, false
	}
	return s.handOver(h, func(edit *catalog.Edit) {
		if e.dropStorage(edit, next.Relation.ID); h.now.Feed != next.Relation.Feed {
			e.dropStorage(edit, next.Relation.Feed)
		}
		for id, checkpoint := range moved {
			edit.Check(checkpoint.Save(edit.Batch, id))
		}
	})
}

// dividesByTime reports whether a query and its next version both give closed windows, so that each can have its own span of time.
func dividesByTime(q *catalog.Query) bool {
	return planner.ClosesWindows(q.Root) != nil && planner.ClosesWindows(q.Next.Query.Root) != nil
}

// emittedUpTo returns the time up to which such a query, with its earlier versions, had emitted its windows at a checkpoint.
func emittedUpTo(q *catalog.Query, checkpoint state.Checkpoint) int64 {
	upTo := batch.NoTime
	if checkpoint.Emitted != nil {
		upTo = *checkpoint.Emitted
	}
	switch {
	case upTo == batch.NoTime || upTo == batch.EndOfTime:
	case planner.ClosesWindows(q.Root).Window.Kind == window.Session:
		upTo--
	default:
		upTo -= window.TimeBeforeEnd
	}
	if q.After != nil {
		return max(upTo, *q.After)
	}
	return upTo
}

// addHeldWindows adds the windows that the new version has closed and the old one has not.
func (h *handover) addHeldWindows(ctx context.Context) error {
	held := &h.old.Next.Relation
	source, err := h.e.logSource(held.ID, held)
	if err != nil {
		return err
	}
	return h.e.readWhole(ctx, source, len(held.Columns), func(b *batch.Batch) error {
		later := *b
		later.Sel = slices.DeleteFunc(slices.Clone(b.Sel), func(row int32) bool { return b.Time[row] <= *h.next.After })
		return h.add(&later)
	})
}

// diff passes emit what the rebuilt table has otherwise than the old one, in that many leading columns.
func (h *handover) diff(columns int, emit func(*batch.Batch) error) error {
	old, err := h.e.store.Table(&h.was.Relation)
	if err != nil {
		return err
	}
	rebuilt, err := h.e.store.Table(&h.old.Next.Relation.Relation)
	if err != nil {
		return err
	}
	// The sink has had the windows that have expired since.
	expired := batch.NoTime
	if watermark := h.checkpoint.Watermark(); h.now.Retention > 0 && watermark != batch.NoTime && watermark != batch.EndOfTime {
		expired = watermark - h.now.Retention
	}
	return old.Diff(rebuilt, columns, expired, emit)
}

// moveFollowers halts the queries that read the feed of a table which only appends, once they are at its end, and
// returns their checkpoints as at the end of the rebuilt feed. That is right only if the rows have just gained columns.
func (h *handover) moveFollowers(ctx context.Context) (map[uint64]state.Checkpoint, error) {
	e, snapshot := h.e, h.e.catalog.Load()
	followers := snapshot.FollowersOf(h.was.Name)
	if h.was.Feed == 0 || len(followers) == 0 {
		return nil, nil
	}
	refusal := reliedOn(h.was, followers)
	if h.now.Feed == 0 || !sameJSON(h.was.RowWindow, h.now.RowWindow) {
		return nil, refusal
	}
	if err := h.diff(len(h.was.Columns), func(*batch.Batch) error { return refusal }); err != nil {
		return nil, err
	}
	var ends [2]int64
	for i, r := range []*catalog.Relation{h.was, h.now} {
		feed, err := e.store.Log(r.Feed, r.Types())
		if err != nil {
			return nil, err
		}
		_, ends[i] = feed.Bounds()
	}
	moved := map[uint64]state.Checkpoint{}
	for _, q := range followers {
		// Its own replacement reads the feed from the start, and so goes first.
		if owner := snapshot.Query(q.Name); owner.Next != nil && owner.Paused {
			return nil, stalled(owner, paused, h.was)
		} else if owner.Next != nil {
			return nil, errNotYet
		}
		// Whether it has got there is seen below.
		p := e.persistent(q)
		_ = p.flush(ctx, false)
		h.halted.add(p)
		checkpoint, err := state.LoadCheckpoint(e.db, q.ID)
		if err != nil {
			return nil, err
		}
		for n := range q.Root.All {
			if !lineage.Follows(n, h.was.Name) {
				continue
			}
			at := slices.IndexFunc(checkpoint.Partitions, func(p state.Partition) bool { return p.Scan == n.ID })
			switch status := p.status(); {
			case at >= 0 && checkpoint.Partitions[at].Position.Offset == ends[0]:
				checkpoint.Partitions[at].Position.Offset, checkpoint.Partitions[at].First = ends[1], 0
			case at < 0:
			case status.failure != nil || q.Paused:
				return nil, stalled(q, status.state(), h.was)
			default:
				return nil, errNotYet
			}
		}
		moved[q.ID] = checkpoint
	}
	return moved, nil
}

func stalled(follower *catalog.Query, state string, table *catalog.Relation) error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "query %q, which is %s, has yet to read some rows of %q", follower.Name, state, table.Name).
		WithHint("RESUME it first.")
}
