package engine

import (
	"context"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// maxMarks is how many of a stream's hand-set watermarks later queries replay.
const maxMarks = 100

func (s *Session) advanceWatermark(ctx context.Context, c *call, tree *ast.AdvanceWatermark) (*Result, error) {
	e := s.e
	found, err := c.relation(tree.Stream)
	if err != nil {
		return nil, err
	}
	r := *found
	if r.Kind != plan.Stream || r.ID < catalog.FirstID || r.Derived && !e.isLog(&r.Relation) && r.Connector.Kind != plan.Kafka {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a stream whose watermark can be set", r.Name).At(tree.Stream.Pos)
	}
	var mark exec.Mark
	err = e.withPartitions(ctx, &r, func(source connectors.Source, partitions []connectors.Partition) error {
		if mark = exec.MarkAt(partitions, tree.To); source.Bounded() {
			return sqlerr.New(sqlerr.WrongObjectType, "stream %q is bounded, and its end closes every window", r.Name).At(tree.Stream.Pos)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if last := len(r.Marks) - 1; last >= 0 && r.Marks[last].Watermark >= tree.To {
		s.notify(sqlerr.New(sqlerr.Success, "the watermark of %q has been set that far already, and never goes back", r.Name))
		return done("ALTER STREAM"), nil
	}
	r.Marks = append(slices.Clone(r.Marks[max(len(r.Marks)-maxMarks+1, 0):]), mark)
	if err := s.editCatalog(func(edit *catalog.Edit) { edit.PutRelation(&r) }); err != nil {
		return nil, err
	}
	e.opening.Lock()
	readers := e.readers()
	e.opening.Unlock()
	for _, reader := range readers {
		if reader.run != nil {
			reader.run.Raise(r.Name, mark)
		}
	}
	return done("ALTER STREAM"), nil
}

// publishedWatermark returns the least watermark that the queries writing a topic
// have published, and whether any query still writes it.
func (e *Engine) publishedWatermark(stream string) (watermark int64, written bool) {
	if e.node != nil {
		return e.committedWatermark(stream)
	}
	watermark = batch.EndOfTime
	for _, q := range e.catalog.Load().WritersOf(stream) {
		if !q.Carries {
			continue
		}
		// One that is being created or terminated has no publisher.
		var p persistent
		if listed := e.persistent(q); listed != nil {
			p = listed.status()
		}
		if p.finished && !q.Owns && p.publisher != nil && p.publisher.Backlog() == 0 {
			continue
		}
		if written = true; p.publisher == nil {
			return batch.NoTime, true
		}
		watermark = min(watermark, p.publisher.Watermark())
	}
	return watermark, written
}

// committedWatermark is publishedWatermark in a cluster.
func (e *Engine) committedWatermark(relation string) (least int64, written bool) {
	least = batch.EndOfTime
	for _, q := range e.catalog.Load().WritersOf(relation) {
		if q.Carries && (q.Owns || !e.node.Finished(q)) {
			least, written = min(least, e.node.Watermark(q)), true
		}
	}
	return least, written
}
