package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/state"
)

// changeTimeout is how long a change to the catalog waits for Kafka.
const changeTimeout = 30 * time.Second

func notInCluster(what, why string) *sqlerr.Error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%s is not available in a cluster: %s", what, why)
}

// executeInCluster runs a statement against the cluster's latest catalog, and again if another node changes what it rests on first.
func (s *Session) executeInCluster(ctx context.Context, statement *Statement, params []types.Value) (*Result, error) {
	defer func() { s.basis = nil }()
	for marks := s.unmarked; ; s.unmarked = marks {
		if err := s.e.node.Sync(ctx); err != nil {
			return nil, err
		}
		c := s.newCall(statement, params)
		// After the snapshot is taken, so that a mark which comes later makes the change stale.
		if ran, err := s.e.anyHasRun(marks); err != nil || ran && s.transaction == nil {
			s.unmarked = nil
			return done("SKIPPED"), err
		}
		if err := cmp.Or(c.authorize(), refuseInCluster(c)); err != nil {
			return nil, err
		}
		s.basis = c.snapshot
		r, err := s.dispatch(ctx, c)
		if !errors.Is(err, cluster.ErrStale) && (!errors.Is(err, errTableChanged) || s.transaction != nil || !rewrites(statement.AST)) {
			return r, err
		}
	}
}

func refuseInCluster(c *call) error {
	switch c.AST.(type) {
	case *ast.Backup, *ast.DropBackupSchedule:
		return notInCluster("BACKUP", "a node's data directory is only a cache of Kafka's topics").
			WithHint("Replicate or back up the topics whose names start with _chronos.")
	case *ast.SkipRecord:
		return notInCluster("SKIP RECORD", "a row of output has no position of its own by which to leave it out").
			WithHint("Have the sink accept the row and RESUME the query, or pass over its input with ALTER QUERY … RESET TO OFFSET.")
	}
	return nil
}

// admit refuses a relation that a cluster cannot have, and makes the topic of a new one that is declared and native.
func (e *Engine) admit(ctx context.Context, r *catalog.Relation) error {
	if r.Connector.Kind == plan.File {
		return notInCluster("the file connector", "a file is on one machine, and any node must be able to take over a query").
			WithHint("Use a Kafka topic, or load the file into a native stream with COPY.")
	}
	if r.ID != 0 {
		return nil
	}
	var err error
	if r.FirstReject, err = e.node.RejectsEnd(ctx); err != nil || r.Derived || e.connector(&r.Relation) != plan.Native {
		return err
	}
	return e.node.MakeRows(ctx, e.catalog.Load().Version, r, 1)
}

// startInCluster is the rest of startPersistent in a cluster.
func (s *Session) startInCluster(ctx context.Context, c *call, q *catalog.Query, target *catalog.Relation, from state.Checkpoint) error {
	e := s.e
	if e.connector(&target.Relation) == plan.Kafka && target.Connector.Connection != "" {
		return notInCluster("a query that writes through a Kafka connection", "its output and its state are committed in one transaction, on the cluster's own brokers").
			WithHint("Write to a topic of the brokers that --kafka names. A query may read from any.")
	}
	// Kafka takes a shard's output in its own transaction, and needs no outbox.
	if target.Connector.Kind == plan.Postgres {
		q.Writer = newWriterName()
		if err := s.reachSink(ctx, &target.Relation, cluster.WriterOf(q, 0)); err != nil {
			return err
		}
	}
	feedFromTopics(c.snapshot, q)
	partitions := map[int]int{}
	for n := range q.Root.All {
		if n.Scan == nil {
			continue
		}
		if partitions[n.ID] = 1; n.Scan.Relation == "" {
			continue
		}
		source, err := e.openSource(c.snapshot.Find(n.Scan.Relation), n.Scan, q.Feeds[n.ID])
		if err != nil {
			return err
		}
		listed, err := source.Partitions(ctx)
		if source.Close(); err != nil {
			return err
		}
		partitions[n.ID] = len(listed)
	}
	layout := e.node.Layout(partitions, &target.Relation)
	if q.Owns && (e.isLog(&target.Relation) || e.isStoredTable(&target.Relation)) {
		if err := e.node.MakeRows(ctx, c.snapshot.Version, target, exec.TopologyOf(q.Root, layout).Writers); err != nil {
			return err
		}
	}
	if err := e.node.MakeSpread(ctx, c.snapshot.Version, q, layout, from.Partitions); err != nil {
		return err
	}
	return s.editCatalog(func(edit *catalog.Edit) {
		if q.Owns {
			e.putTarget(edit, target)
		}
		q.ID, q.Spread.FirstShard = edit.NewID(), newShardIDs(edit, layout)
		edit.PutQuery(q)
	})
}

// feedFromTopics has a query follow tables in their own topics, which have all their changes.
func feedFromTopics(snapshot *catalog.Snapshot, q *catalog.Query) {
	for n, table := range fedScans(snapshot, q) {
		q.Feeds[n.ID] = table.ID
	}
}

func newShardIDs(edit *catalog.Edit, layout exec.Layout) uint64 {
	first := edit.NewID()
	for range layout.Shards - 1 {
		edit.NewID()
	}
	return first
}

// revise has the shards of some queries start again under changed definitions, and waits until they have. It clears any failure.
func (s *Session) revise(ctx context.Context, queries []*catalog.Query, change func(*catalog.Edit, *catalog.Query)) error {
	if len(queries) == 0 {
		return nil
	}
	revised := make([]*catalog.Query, len(queries))
	if err := s.editCatalog(func(edit *catalog.Edit) {
		for i, q := range queries {
			revised[i] = q.Revised()
			revised[i].Spread.Failure = nil
			change(edit, revised[i])
			edit.PutQuery(revised[i])
		}
	}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	for _, q := range revised {
		if s.e.node.AwaitRevision(ctx, q) != nil {
			s.notify(sqlerr.New(sqlerr.Warning, "the change is stored, but some shards of query %s have yet to act on it", q.Name).WithHint("See chronos.shards."))
		}
	}
	return nil
}

// setPaused pauses or resumes queries in a cluster.
func (s *Session) setPaused(ctx context.Context, queries []*catalog.Query, pause bool) error {
	queries = slices.DeleteFunc(slices.Clone(queries), func(q *catalog.Query) bool { return q.Paused == pause && (pause || !q.Spread.Failed()) })
	return s.revise(ctx, queries, func(_ *catalog.Edit, q *catalog.Query) { q.Paused = pause })
}

// terminateInCluster is terminate in a cluster. Once it returns, no shard of the query commits anything more.
func (s *Session) terminateInCluster(q *catalog.Query, also func(*catalog.Edit)) error {
	node := s.e.node
	draining, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	unpublished := node.AwaitSink(draining, q)
	if err := s.editCatalog(func(edit *catalog.Edit) {
		edit.DeleteQuery(q)
		also(edit)
	}); err != nil {
		return err
	}
	if unpublished != nil {
		s.notify(sqlerr.New(sqlerr.Warning, "query %s had output that its sink had not taken, which is dropped with it", q.Name))
	}
	s.retire(q)
	return nil
}

// retire shuts out the shards that the catalog no longer has, and deletes their topics.
func (s *Session) retire(q *catalog.Query) {
	ctx, cancel := context.WithTimeout(context.Background(), changeTimeout)
	defer cancel()
	if err := s.e.node.Retire(ctx, q); err != nil {
		s.notify(sqlerr.New(sqlerr.Warning, "query %s may take a moment longer to stop: %v", q.Name, err))
	}
}

// resetInCluster moves a query as resetQuery does, but with no halt. Its shards may have read on since
// they last reported, so one that is told to go forward stays where it is if it is past the place by then.
func (s *Session) resetInCluster(ctx context.Context, c *call, tree *ast.ResetQuery, q *catalog.Query, scans []*plan.Node) error {
	// These come before the listing, or a shard could seem to be past the latest record.
	old, _ := s.e.node.Checkpoint(q)
	moves, err := s.resetMoves(ctx, c, tree, scans)
	if err != nil {
		return err
	}
	next, back := moved(old, moves, tree.Partition.Text == "")
	from := next.Partitions[:len(moves)]
	if !back || !keepsState(q.Root) {
		err = s.revise(ctx, []*catalog.Query{q}, func(_ *catalog.Edit, q *catalog.Query) {
			q.Spread.From, q.Spread.Starts, q.Spread.Rewinds = from, q.Spread.Starts+1, back
		})
	} else if err = checkRestart(q, tree, next, moves); err == nil {
		err = s.restartInCluster(ctx, c, q, from)
	}
	if err == nil && back {
		s.notify(wentBack(q))
	}
	return err
}

// restartInCluster gives a query new shards, with no state.
func (s *Session) restartInCluster(ctx context.Context, c *call, q *catalog.Query, from []state.Partition) error {
	fresh := *q
	if q.Writer != "" {
		fresh.Writer = newWriterName()
	}
	if err := s.e.node.MakeSpread(ctx, c.snapshot.Version, &fresh, q.Spread.Layout, from); err != nil {
		return err
	}
	fresh.Spread.Revision = q.Spread.Revision + 1
	if err := s.editCatalog(func(edit *catalog.Edit) {
		fresh.Spread.FirstShard = newShardIDs(edit, q.Spread.Layout)
		edit.PutQuery(&fresh)
	}); err != nil {
		return err
	}
	s.retire(q)
	return nil
}
